"""kneighbors on real data, k=10, beside our exact mode, the cascade and the peers."""

from common import Peers, geometric_mean, header, hold_out, load, np, parser, row, seconds

# isort: split
from cascade import searcher

from skdtwnys import DTWNeighbors
from skdtwnys.metrics import neighbor_recall

UNIVARIATE = ["Crop", "ElectricDevices", "ECG5000", "TwoPatterns", "Appliances720"]
MULTIVARIATE = ["Auslan", "SpokenArabicDigits"]


def one_at_a_time(search, Q):
    for at in range(len(Q)):
        search.kneighbors(Q[at : at + 1])


def measure(peers, X, Q, window):
    """The default's recall, the fastest package, and each side's seconds."""
    default, exact = (
        DTWNeighbors(10, recall=recall, window=window, random_state=0) for recall in (0.99, 1.0)
    )
    times = {"fit": seconds(default.fit(X).fit, X)}  # the first one may compile
    recall = neighbor_recall(exact.fit(X).kneighbors(Q)[0], default.kneighbors(Q)[0])
    peer, times["peer"] = peers.fastest("search", X, Q, 10, window)
    calls = {
        "default": lambda: default.kneighbors(Q),
        "exact": lambda: exact.kneighbors(Q),
        "alone": lambda: one_at_a_time(default, Q),
    }
    if X.ndim == 2:
        cascade = searcher(X, int(np.ceil((window or 1) * X.shape[1])))
        np.testing.assert_allclose(cascade(Q[:3], 10), exact.kneighbors(Q[:3])[0], atol=1e-9)
        calls["cascade"] = lambda: cascade(Q, 10)
    for _ in range(2):  # in turns, so that a slow spell of the machine meets every side
        for name, call in calls.items():
            times[name] = min(times.get(name, np.inf), seconds(call))
    return "exact" if default.is_exact_ else f"{recall:.3f}", peer, times


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=UNIVARIATE + MULTIVARIATE)
    arguments.add_argument("--seed", type=int, default=0, help="chooses the queries")
    options = arguments.parse_args()
    peers = Peers(options.peers)
    DTWNeighbors().fit(np.random.default_rng(0).normal(size=(2000, 9))).kneighbors()
    for window in (None, 0.1):
        header(
            f"window={window}",
            "default's recall",
            "speed-up over the fastest package",
            "speed-up over the cascade",
            "ms per query in a batch",
            "ms for one query alone",
            "seconds to fit",
        )
        gains = []
        for name in options.names:
            X, Q = hold_out(load(options.data, name)[0], seed=options.seed)
            recall, peer, times = measure(peers, X, Q, window)
            ours = np.array([times["default"], times["exact"]])
            over_peer, over_cascade = times["peer"] / ours, times.get("cascade", np.nan) / ours
            row(
                name,
                recall,
                "{:.0f}x / {:.0f}x ({})".format(*over_peer, peer),
                "{:.0f}x / {:.0f}x".format(*over_cascade) if "cascade" in times else "",
                "{:.2f} / {:.2f}".format(*ours / len(Q) * 1e3),
                f"{times['alone'] / len(Q) * 1e3:.1f}",
                f"{times['fit']:.2f}",
            )
            gains += [[*over_peer, *over_cascade]] * (name in UNIVARIATE)
        if gains:
            means = list(map(geometric_mean, np.transpose(gains)))
            both = ("{:.0f}x / {:.0f}x".format(*means[at : at + 2]) for at in (0, 2))
            row("geometric mean, one channel", "", *both, "", "", "")


if __name__ == "__main__":
    main()

"""kneighbors on real data, k=10, beside our exact mode, our scan, the cascade and the peers."""

from common import Peers, geometric_mean, header, hold_out, load, np, parser, row, seconds

# isort: split
from cascade import searcher

from skdtwnys import DTWNeighbors
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import neighbor_recall

UNIVARIATE = ["Crop", "ElectricDevices", "ECG5000", "TwoPatterns", "Appliances720"]
MULTIVARIATE = ["Auslan", "SpokenArabicDigits"]


def one_at_a_time(search, Q):
    for at in range(len(Q)):
        search.kneighbors(Q[at : at + 1])


def measure(peers, name, X, Q, window):
    default, exact = (
        DTWNeighbors(10, recall=recall, window=window, random_state=0) for recall in (0.99, 1.0)
    )
    fitting = seconds(default.fit, X)
    recall = neighbor_recall(exact.fit(X).kneighbors(Q)[0], default.kneighbors(Q)[0])
    fast, sure = seconds(default.kneighbors, Q), seconds(exact.kneighbors, Q)
    lone = seconds(one_at_a_time, default, Q)
    scan = seconds(pairwise_dtw, Q[:32], X, window=window) / 32
    peer, theirs = peers.fastest("search", X, Q, 10, window)
    repaid = f"{fitting / (sure - fast) * len(Q):,.0f}" if sure > fast else "never"
    over_cascade = np.nan, np.nan
    if X.ndim == 2:
        cascade = searcher(X, int(np.ceil((window or 1) * X.shape[1])))
        np.testing.assert_allclose(cascade(Q[:3], 10), exact.kneighbors(Q[:3])[0], atol=1e-9)
        over_cascade = seconds(cascade, Q, 10) / np.array([fast, sure])
    row(
        name,
        f"{recall:.3f}",
        f"{theirs / fast:.0f}x",
        f"{theirs / sure:.0f}x",
        "{:.0f}x / {:.0f}x".format(*over_cascade) if X.ndim == 2 else "",
        f"{fast / len(Q) * 1e3:.2f} / {sure / len(Q) * 1e3:.2f} / {scan * 1e3:.1f}",
        f"{theirs / len(Q) * 1e3:.1f} ({peer})",
        f"{(lone - fast) / len(Q) * 1e3:+.2f}",
        f"{fitting / scan:.0f}",
        f"{fitting / (theirs - fast) * len(Q):.0f} / {repaid}",
    )
    return theirs / fast, theirs / sure, *over_cascade


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=UNIVARIATE + MULTIVARIATE)
    options = arguments.parse_args()
    peers = Peers(options.peers)
    DTWNeighbors().fit(np.random.default_rng(0).normal(size=(2000, 9))).kneighbors()
    for window in (None, 0.1):
        header(
            f"window={window}",
            "recall",
            "default",
            "exact",
            "over the cascade: default / exact",
            "ms: default / exact / scan",
            "ms: peer",
            "ms: alone",
            "fit, in scans",
            "queries to repay fit: peer / exact",
        )
        gains = {
            name: measure(peers, name, *hold_out(load(options.data, name)[0]), window)
            for name in options.names
        }
        if set(UNIVARIATE) <= set(gains):
            means = map(geometric_mean, np.transpose([gains[name] for name in UNIVARIATE]))
            print(
                "\nUnivariate geometric means: default {:.0f}x and exact {:.0f}x. "
                "Over the cascade: {:.0f}x and {:.0f}x.".format(*means)
            )


if __name__ == "__main__":
    main()

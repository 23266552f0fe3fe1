"""kneighbors on real data, k=10, beside our exact mode, our full scan and the fastest peer."""

from common import Peers, geometric_mean, header, hold_out, load, np, parser, row, seconds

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
    row(
        name,
        f"{recall:.3f}",
        f"{theirs / fast:.0f}x",
        f"{theirs / sure:.0f}x",
        f"{fast / len(Q) * 1e3:.2f} / {sure / len(Q) * 1e3:.2f} / {scan * 1e3:.1f}",
        f"{theirs / len(Q) * 1e3:.1f} ({peer})",
        f"{(lone - fast) / len(Q) * 1e3:+.2f}",
        f"{fitting / scan:.0f}",
        f"{fitting / (theirs - fast) * len(Q):.0f} / {fitting / (sure - fast) * len(Q):,.0f}",
    )
    return theirs / fast, theirs / sure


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
            fast, sure = (geometric_mean([gains[name][i] for name in UNIVARIATE]) for i in (0, 1))
            print(f"\nUnivariate geometric means: default {fast:.0f}x, exact {sure:.0f}x")


if __name__ == "__main__":
    main()

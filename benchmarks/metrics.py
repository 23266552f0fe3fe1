"""Every metric's matrices, searches and alignments, beside the fastest peer."""

from common import Peers, header, hold_out, load, np, parser, row, seconds, walks

from skdtwnys import DTWNeighbors
from skdtwnys.distances import alignment, alignments, pairwise_distances
from skdtwnys.metrics import neighbor_recall

METRICS = ("dtw", "ddtw", "wdtw", "adtw", "frechet", "twe", "erp", "lcss", "msm")
LENGTHS = (64, 256, 1024)
SETS = ("Crop", "ElectricDevices", "ECG5000", "TwoPatterns")


def matrices(peers, options):
    header("metric", *(f"length {length}" for length in LENGTHS))
    for metric in options.metrics:
        cells = []
        for length in LENGTHS:
            X, Q = walks(32_768 // length, length), walks(16_384 // length, length, seed=1)
            pairwise_distances(Q[:2], X, metric=metric)
            ratios = []
            for _ in range(5):  # in turns, as a shared machine changes speed by the second
                name, theirs = peers.fastest("elastic", X, Q, metric, budget=0.2)
                ratios.append(theirs / seconds(pairwise_distances, Q, X, metric=metric, budget=0.2))
            cells.append(f"{np.median(ratios):.0f}x {name}")
        row(metric, *cells)


def searches(peers, options):
    header("metric", *(f"{name} (recall)" for name in SETS))
    for metric in options.metrics:
        cells = []
        for name in SETS:
            X, Q = hold_out(load(options.data, name)[0], 200)
            search = DTWNeighbors(10, metric=metric, random_state=0).fit(X)
            truth = np.sort(pairwise_distances(Q, X, metric=metric))[:, :10]
            recall = neighbor_recall(truth, search.kneighbors(Q)[0])
            _, theirs = peers.fastest("elastic", X, Q, metric, 10, budget=2)
            cells.append(f"{theirs / seconds(search.kneighbors, Q):.0f}x ({recall:.3f})")
        row(metric, *cells)


def paths(peers, options):
    header("steps", "window", "series", "fastest peer", "one by one", "`alignments`")
    for length, window, n in (
        (50, None, 1000),
        (50, 5, 1000),
        (256, None, 256),
        (256, 25, 256),
        (1000, None, 64),
        (1000, 100, 64),
        (10_000, None, 1),
        (100_000, 100, 1),
    ):
        (a,), X = walks(1, length, seed=1), walks(n, length)
        name, theirs = peers.fastest("paths", a, X, window)
        alignments(a[:9], walks(9, 9)), alignment(a[:9], a[:9])
        each = seconds(lambda a=a, X=X, window=window: [alignment(a, x, window=window) for x in X])
        together = seconds(alignments, a, X, window=window)
        row(length, window, n, name, f"{theirs / each:.1f}x", f"{theirs / together:.1f}x")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--metrics", nargs="+", default=METRICS)
    arguments.add_argument("--parts", nargs="+", default=("matrices", "paths", "searches"))
    options = arguments.parse_args()
    peers = Peers(options.peers)
    for part in options.parts:
        {"matrices": matrices, "searches": searches, "paths": paths}[part](peers, options)

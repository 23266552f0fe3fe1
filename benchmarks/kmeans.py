"""DTWKMeans and barycenter beside their peers, and the growth of k-means with the collection."""

import tracemalloc
from time import perf_counter

from common import Peers, geometric_mean, header, load, np, parser, row, seconds, walks
from sklearn.metrics import adjusted_rand_score

from skdtwnys import DTWKMeans
from skdtwnys.cluster import barycenter
from skdtwnys.distances import pairwise_dtw
from skdtwnys.preprocessing import SeriesScaler

SETS = (
    "CBF",
    "Crop",
    "ECG200",
    "ECG5000",
    "ElectricDevices",
    "GunPoint",
    "ItalyPowerDemand",
    "SyntheticControl",
    "Trace",
    "TwoPatterns",
)
PEERS = ("tslearn", "dtaidistance", "kasba")


def labelled(options, name, most=None, scaled=True):
    X, data = load(options.data, name)
    ids = np.sort(np.random.default_rng(0).permutation(len(X))[:most])
    X, y = X[ids], data["labels"][ids]
    return (SeriesScaler().fit_transform(X) if scaled else X), y, len(set(y))


def inertia(X, centres):
    return np.square(pairwise_dtw(X, centres).min(axis=1)).sum()


def quality(peers, options):
    header("data set", "series", "clusters", "mean ARI", "worst seed", "mean ARI, not normalised")
    table = []
    for name in SETS:
        scores = []
        for scaled in (True, False):
            X, y, k = labelled(options, name, scaled=scaled)
            fits = (DTWKMeans(k, random_state=seed).fit(X) for seed in range(options.seeds))
            scores.append([adjusted_rand_score(y, model.labels_) for model in fits])
        table.append([np.mean(scores[0]), min(scores[0]), np.mean(scores[1])])
        row(name, f"{len(X):,}", k, *(f"{score:.2f}" for score in table[-1]))
    row("mean", "", "", *(f"{score:.3f}" for score in np.mean(table, axis=0)))


def speed(peers, options):
    header("data set", "series", "ms", *PEERS, "our inertia ÷ tslearn's")
    table = []
    for name in SETS:
        X, _, k = labelled(options, name, options.most)
        runs = []
        for seed in range(options.seeds):
            theirs = peers.times("kmeans", X, k, seed, PEERS)
            model = DTWKMeans(k, random_state=seed).fit(X)
            times = seconds(model.fit, X, budget=0.2), *(theirs[peer][0] for peer in PEERS)
            runs.append([*times, model.inertia_, inertia(X, theirs["tslearn"][1])])
        ours, *others, our_inertia, their_inertia = np.mean(runs, axis=0)
        table.append([*(np.array(others) / ours), our_inertia / their_inertia])
        ratios = (f"{ratio:.0f}x" for ratio in table[-1][:-1])
        row(name, f"{len(X):,}", f"{1e3 * ours:.0f}", *ratios, f"{table[-1][-1]:.3f}")
    *ratios, share = map(geometric_mean, np.transpose(table))
    row("geometric mean", "", "", *(f"{ratio:.0f}x" for ratio in ratios), f"{share:.3f}")


def averages(peers, options):
    header(
        "1,000 series",
        "length",
        "ms",
        "speed-up",
        "our cost ÷ tslearn's",
        "speed-up of ten iterations",
    )
    sets = {name: labelled(options, name, 1000)[0] for name in ("Crop", "ECG5000", "TwoPatterns")}
    for name, X in [*sets.items(), *(("random walks", walks(1000, n)) for n in (24, 256))]:
        cost, start = inertia(X, [barycenter(X)]), X.mean(axis=0)
        theirs, ours = peers.times("barycenter", X), seconds(barycenter, X)
        fastest = min(theirs, key=lambda peer: theirs[peer][0])
        fixed = min(time for time, _ in peers.times("barycenter", X, 10).values())
        fixed /= seconds(barycenter, X, init=start, max_iter=10, tol=0)
        share = cost / inertia(X, [theirs["tslearn"][1]])
        ratio = f"{theirs[fastest][0] / ours:.0f}x {fastest}"
        row(name, X.shape[1], f"{1e3 * ours:.0f}", ratio, f"{share:.3f}", f"{fixed:.0f}x")


def growth(peers, options):
    header("series of 48 steps", "precision", "seconds", "µs a series", "extra memory ÷ data")
    for dtype in (np.float64, np.float32):
        DTWKMeans(10).fit(walks(100, 48).astype(dtype))
        for n in (30_000, 100_000, 300_000, 1_000_000):
            X, model = walks(n, 48).astype(dtype), DTWKMeans(10, random_state=0)
            start = perf_counter()
            model.fit(X)
            time = perf_counter() - start
            tracemalloc.start()
            model.fit(X)
            peak = tracemalloc.get_traced_memory()[1] / X.nbytes
            tracemalloc.stop()
            row(f"{n:,}", X.dtype, f"{time:.2f}", f"{1e6 * time / n:.1f}", f"{peak:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed, averages, growth)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=parts, choices=parts)
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--most", type=int, default=1100, help="series that the peers are given")
    options = arguments.parse_args()
    peers = Peers(options.peers)
    for part in options.parts:
        parts[part](peers, options)

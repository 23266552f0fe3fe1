"""Recall and time of a search among a subset, and after series have been removed."""

from copy import copy

from common import header, load, np, parser, row, seconds

from skdtwnys import DTWNeighbors
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import neighbor_recall

SETS = ("Crop", "ElectricDevices", "ECG5000", "TwoPatterns", "SpokenArabicDigits")
SHARES, K, QUERIES = (0.001, 0.05, 0.13, 0.35, 0.99), 10, 200


def of_whole_classes(labels, share, rng):
    """A mask that takes one class after another, so that some queries lose their own."""
    classes = np.unique(labels, return_inverse=True)[1]
    order = (rng.permutation(classes.max() + 1)[classes] + rng.random(len(labels))).argsort()
    return np.isin(np.arange(len(labels)), order[: round(share * len(labels))])


def at_random(labels, share, rng):
    return rng.permutation(len(labels)) < max(K, share * len(labels))


def measure(name, options):
    series, data = load(options.data, name)
    rng = np.random.default_rng(options.seed)
    is_query = rng.permutation(len(series)) < QUERIES
    X, queries, labels = series[~is_query], series[is_query], data["labels"][~is_query]
    search = DTWNeighbors(K, window=options.window, random_state=options.seed).fit(X)
    distances = pairwise_dtw(queries, X, window=options.window)

    def recall(found, mask):
        return neighbor_recall(np.sort(distances[:, mask])[:, :K], found[0])

    def among(mask):
        scan = seconds(pairwise_dtw, queries, X[mask], window=options.window)
        speed = scan / seconds(search.kneighbors, queries, among=mask)
        return f"{recall(search.kneighbors(queries, among=mask), mask):.3f} ({speed:.1f}x)"

    def removed(mask):
        return f"{recall(copy(search).remove(mask).kneighbors(queries), ~mask):.3f}"

    subsets = [at_random(labels, share, rng) for share in SHARES]
    subsets.append(of_whole_classes(labels, 0.5, rng))
    removals = [choose(labels, 0.19, rng) for choose in (at_random, of_whole_classes)]
    row(name + " (exact)" * search.is_exact_, *map(among, subsets), *map(removed, removals))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--window", type=float)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    shares = (f"among {100 * share:g}%" for share in SHARES)
    header("data set", *shares, "among half, by class", "19% removed", "19% removed, by class")
    for name in SETS:
        measure(name, options)

"""The 1-NN classifier (fit and predict), a grid of five windows, and the graph of all of Crop."""

import tracemalloc

from common import Peers, header, load, parser, row, seconds
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from skdtwnys import DTWNeighborsClassifier, DTWNeighborsTransformer

PUBLISHED = ["ItalyPowerDemand", "ECG200", "GunPoint", "SyntheticControl", "CBF", "Trace"]
PUBLISHED += ["BasicMotions", "JapaneseVowels"]
LARGE = ["ECG5000", "TwoPatterns", "PLAID", "Crop"]
WINDOWS = [0.0, 0.05, 0.1, 0.2, None]
FOLDS = StratifiedKFold(3)


def peer_grid(peers, X, y):
    """The peer's fits and predictions, plus what GridSearchCV itself costs on a dummy."""
    dummy = GridSearchCV(DummyClassifier(), {"random_state": range(5)}, cv=FOLDS, refit=False)
    train, test = next(FOLDS.split(X, y))
    times = [peers.times("classify", X[train], y[train], X[test], w, 0.5) for w in WINDOWS]
    fold = min(sum(each[peer] for each in times) for peer in times[0])
    return FOLDS.n_splits * fold + seconds(dummy.fit, X, y)


def compare(peers, name, series, data):
    test, labels = data["is_test"], data["labels"]
    X, y, Q = series[~test], labels[~test], series[test]
    model = DTWNeighborsClassifier(1, random_state=0)
    ours = seconds(lambda: model.fit(X, y).predict(Q))
    peer, theirs = peers.fastest("classify", X, y, Q)
    cells = [f"{theirs:.2f} s ({peer})", f"{theirs / ours:.0f}x"]
    ours = seconds(GridSearchCV(model, {"window": WINDOWS}, cv=FOLDS, refit=False).fit, X, y)
    theirs = peer_grid(peers, X, y)
    row(name, *cells, f"{theirs:.2f} s", f"{theirs / ours:.1f}x")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=PUBLISHED + LARGE)
    options = arguments.parse_args()
    peers, crop = Peers(options.peers), load(options.data, "Crop")[0]
    DTWNeighborsTransformer().fit_transform(crop[:2000])
    header("data", "fastest peer's time", "our speed-up", "its grid search", "our speed-up of that")
    for name in options.names:
        compare(peers, name, *load(options.data, name))

    graph = DTWNeighborsTransformer(10, random_state=0)
    ours = seconds(graph.fit_transform, crop)
    peer, theirs = peers.fastest("search", crop, crop[::240], 11)
    print(f"\nGraph of Crop: {ours:.1f} s, {theirs * 240 / ours:.0f}x {peer}")
    for part in (crop[::2], crop):
        tracemalloc.start()
        graph.fit_transform(part)
        print(f"{len(part):,} series: peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    main()

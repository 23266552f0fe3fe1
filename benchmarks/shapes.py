"""Every search function on shapes that nothing was tuned for, at one size and at ten times it."""

import pandas as pd
from common import Peers, header, np, parser, row, seconds, walks

from skdtwnys import (
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
    NystromDTWEmbedding,
)
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import dtw, dtw_path, pairwise_dtw
from skdtwnys.metrics import neighbor_recall, retrieval_curve
from skdtwnys.preprocessing import SeriesScaler, series_from_frame


def uneven(n, seed=0):
    lengths = np.random.default_rng(seed).lognormal(3, 1.2, n).astype(int) + 2
    return np.fromiter((walks(1, length, seed=at)[0] for at, length in enumerate(lengths)), object)


def against_peers(peers):
    header("shape", "series", "queries", "k", "pairwise_dtw", "kneighbors", "fit and kneighbors")
    shapes = [
        ("length 8", lambda n, seed: walks(n, 8, seed=seed), (10, 1000, 10_000)),
        ("length 100", lambda n, seed: walks(n, 100, seed=seed), (10, 1000, 10_000)),
        ("length 5,000", lambda n, seed: walks(n, 5000, seed=seed), (2, 20)),
        ("3 channels", lambda n, seed: walks(n, 60, 3, seed), (10, 500, 5000)),
        ("64 channels", lambda n, seed: walks(n, 30, 64, seed), (10, 300, 3000)),
        ("very uneven", uneven, (10, 500, 5000)),
    ]
    for name, make, sizes in shapes:
        for n in sizes:
            X = make(n, 0)
            for n_queries, k in ((1, 1), (min(n, 50), min(n, 500))):
                Q, search = make(n_queries, 1), DTWNeighbors(k, random_state=0)
                matrix = peers.fastest("matrix", X, Q, budget=0.1)[1]
                theirs = peers.fastest("search", X, Q, k, budget=0.1)[1]
                fitting = seconds(search.fit, X, budget=0.1)
                asking = seconds(search.kneighbors, Q, budget=0.1)
                gains = matrix / seconds(pairwise_dtw, Q, X, budget=0.1), theirs / asking
                gains = (*gains, theirs / (fitting + asking))
                row(name, n, n_queries, k, *(f"{gain:.3g}x" for gain in gains))


def calls(n):
    """Calls whose work should be linear in n."""
    X, y = make_cbf(n, 64, random_state=0)
    Q, wide = X[:10] + 0.1, pd.DataFrame(X)
    long = wide.reset_index(names="id").melt("id", var_name="time").astype({"time": int})
    search = DTWNeighbors(random_state=0).fit(X)
    classifier, regressor = DTWNeighborsClassifier().fit(X, y), DTWNeighborsRegressor().fit(X, y)
    graph, ids = DTWNeighborsTransformer().fit(X), np.arange(10 * n).reshape(n, 10)
    a, b = walks(2, 10 * n)
    return {
        "make_cbf": lambda: make_cbf(n, 64),
        "dtw, window=20": lambda: dtw(a, b, window=20),
        "dtw_path": lambda: dtw_path(a[:100], b[:n]),
        "pairwise_dtw, DataFrame": lambda: pairwise_dtw(Q, wide),
        "pairwise_dtw, lists": lambda lists=X.tolist(): pairwise_dtw(Q, lists),  # noqa: B008
        "SeriesScaler": lambda: SeriesScaler().fit_transform(X),
        "series_from_frame": lambda: series_from_frame(long),
        "embedding, mds": lambda: NystromDTWEmbedding().fit_transform(X),
        "embedding, le": lambda: NystromDTWEmbedding(method="le").fit_transform(X),
        "fit": lambda: DTWNeighbors().fit(X),
        "fit, le": lambda: DTWNeighbors(method="le").fit(X),
        "radius_neighbors": lambda: search.radius_neighbors(Q, 5.5),
        "kneighbors_graph": lambda: search.kneighbors_graph(Q),
        "score": lambda: search.score(Q),
        "predict_proba": lambda: classifier.predict_proba(Q),
        "predict": lambda: regressor.predict(Q),
        "transform": lambda: graph.transform(Q),
        "partial_fit, 10 series": lambda: search.partial_fit(Q),
        "neighbor_recall": lambda: neighbor_recall(ids, ids),
        "retrieval_curve": lambda: retrieval_curve(ids, ids),
    }


def growth():
    sizes = (30, 3000, 30_000)
    times = [{name: seconds(f, budget=0.3) for name, f in calls(n).items()} for n in (30, *sizes)]
    header("ms", *(f"n={n:,}" for n in sizes), "growth")
    for name in times[0]:
        own = [each[name] for each in times[1:]]  # the first pass only compiles
        row(name, *(f"{time * 1e3:.2f}" for time in own), f"{own[2] / own[1]:.1f}x")


if __name__ == "__main__":
    peers = Peers(parser(__doc__).parse_args().peers)
    growth()
    against_peers(peers)

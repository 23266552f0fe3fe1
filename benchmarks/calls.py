"""Every public call of the search, at three sizes and beside a peer; then each form of input."""

import io
import pickle

from common import Peers, header, np, parser, row, seconds, walks

# isort: split
import matplotlib.pyplot as plt
import pandas as pd
import polars as pl
from sklearn.base import clone

from skdtwnys import (
    DTWKMeans,
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
    NystromDTWEmbedding,
    distances,
    plotting,
)
from skdtwnys.cluster import barycenter
from skdtwnys.datasets import make_cbf
from skdtwnys.metrics import neighbor_recall, retrieval_curve, silhouette_score
from skdtwnys.preprocessing import SeriesScaler, series_from_frame
from skdtwnys.subsequence import find_matches

SIZES, LENGTH, N_QUERIES, K = (20, 4000, 40_000), 52, 12, 5
COLUMNS = [*(f"ms, n={n:,}" for n in SIZES), "growth", *(f"speed-up, n={n:,}" for n in SIZES[:2])]


def long_table(X):
    """Its rows are in order of time, as a logger writes them."""
    n, length = X.shape
    columns = {"id": np.tile(np.arange(n), length), "time": np.arange(length).repeat(n)}
    return pd.DataFrame(columns | {"value": X.T.ravel()})


def drawn(make):
    def draw():
        make().figure_.savefig(io.BytesIO())
        plt.close("all")

    return draw


def calls(n):
    """Each name has a call whose work grows with n at most in proportion, and a task for peers."""
    X, Q, y = walks(n, LENGTH, seed=7), walks(N_QUERIES, LENGTH, seed=8), np.arange(n) % 3
    (a, b), recording, table = walks(2, n, seed=9), X.ravel(), long_table(X)
    search, classifier, regressor, graph, kmeans, embedding, scaler = (
        model.fit(X, y)
        for model in (
            DTWNeighbors(K, random_state=0),
            DTWNeighborsClassifier(K, random_state=0),
            DTWNeighborsRegressor(K, random_state=0),
            DTWNeighborsTransformer(K, random_state=0),
            DTWKMeans(4, random_state=0),
            NystromDTWEmbedding(random_state=0),
            SeriesScaler("channel"),
        )
    )
    radius, saved = np.median(search.kneighbors(Q)[0]), pickle.dumps(search)
    changing, doomed = pickle.loads(saved), iter(range(n))
    ids, found = np.arange(K * n).reshape(n, K), find_matches(Q[0], recording, n_matches=K)
    nearest, matrix = ("search", X, Q, K), ("matrix", X, Q)
    centres, judged = ("matrix", X, kmeans.cluster_centers_[..., 0]), X[:N_QUERIES]
    return {
        "dtw": (lambda: distances.dtw(Q[0], b), "once", "dtw", Q[0], b),
        "dtw, window=20": (lambda: distances.dtw(a, b, window=20), "once", "band", a, b, 20),
        "distance, MSM": (
            lambda: distances.distance(Q[0], b, metric="msm"),
            "once",
            "msm",
            Q[0],
            b,
        ),
        "dtw_path": (lambda: distances.dtw_path(Q[0], b), "once", "path", Q[0], b),
        "warp": (lambda: distances.warp(b, Q[0]), "once", "warp", b, Q[0]),
        "alignments": (lambda: distances.alignments(Q[0], X), "paths", Q[0], X),
        "pairwise_dtw": (lambda: distances.pairwise_dtw(Q, X), *matrix),
        "DTWNeighbors.fit": (lambda: clone(search).fit(X),),
        "kneighbors": (lambda: search.kneighbors(Q), *nearest),
        "kneighbors, one query": (lambda: search.kneighbors(Q[:1]), "search", X, Q[:1], K),
        "kneighbors, among half": (
            lambda: search.kneighbors(Q, among=np.arange(0, n, 2)),
            *("search", X[::2], Q, K),
        ),
        "kneighbors_graph": (lambda: search.kneighbors_graph(Q), *nearest),
        "neighbors_of": (lambda: search.neighbors_of(range(N_QUERIES)), "search", X, judged, K + 1),
        "radius_neighbors": (lambda: search.radius_neighbors(Q, radius), *matrix),
        "radius_neighbors_graph": (lambda: search.radius_neighbors_graph(Q, radius), *matrix),
        "score": (lambda: search.score(Q),),
        "align": (lambda: search.align(Q[0], range(K)), "paths", Q[0], X[:K]),
        "get_series": (lambda: search.get_series(range(K)),),
        "partial_fit": (lambda: changing.partial_fit(Q[:1]),),
        "remove": (lambda: changing.remove(next(doomed)),),
        "pickle.dumps": (lambda: pickle.dumps(search),),
        "pickle.loads": (lambda: pickle.loads(saved),),
        "classifier, predict": (lambda: classifier.predict(Q), *nearest),
        "classifier, predict_proba": (lambda: classifier.predict_proba(Q), *nearest),
        "regressor, predict": (lambda: regressor.predict(Q), *nearest),
        "transformer, transform": (lambda: graph.transform(Q), *nearest),
        "embedding, mds": (lambda: NystromDTWEmbedding().fit_transform(X),),
        "embedding, le": (lambda: NystromDTWEmbedding(method="le").fit_transform(X),),
        "DTWKMeans.fit": (lambda: clone(kmeans).fit(X), "once", "kmeans", X, 4),
        "DTWKMeans.predict": (lambda: kmeans.predict(X), *centres),
        "DTWKMeans.transform": (lambda: kmeans.transform(X), *centres),
        "barycenter": (lambda: barycenter(X), "once", "barycenter", X),
        "silhouette_score, sampled": (
            lambda: silhouette_score(X, y, sample_size=N_QUERIES),
            *matrix,
        ),
        "find_matches": (lambda: find_matches(Q[0], recording), "once", "span", Q[0], recording),
        "find_matches, free": (
            lambda: find_matches(Q[0], recording, length="free", normalize=False),
            *("once", "span", Q[0], recording),
        ),
        "SeriesScaler": (lambda: SeriesScaler().fit_transform(X), "once", "scaler", X),
        "inverse_transform": (lambda: scaler.inverse_transform(X),),
        "series_from_frame": (lambda: series_from_frame(table), "once", "groupby", table),
        "make_cbf": (lambda: make_cbf(n, LENGTH),),
        "neighbor_recall": (lambda: neighbor_recall(ids, ids),),
        "retrieval_curve": (lambda: retrieval_curve(ids, ids),),
        "NeighborsDisplay": (
            drawn(lambda: plotting.NeighborsDisplay.from_estimator(search, Q[0])),
        ),
        "ClusterDisplay": (drawn(lambda: plotting.ClusterDisplay.from_estimator(kmeans, X)),),
        "EmbeddingDisplay": (
            drawn(lambda: plotting.EmbeddingDisplay.from_estimator(embedding, X, y)),
        ),
        "RetrievalCurveDisplay": (
            drawn(lambda: plotting.RetrievalCurveDisplay.from_estimator(embedding, X, Q)),
        ),
        "MatchesDisplay": (
            drawn(lambda: plotting.MatchesDisplay.from_matches(found, Q[0], recording)),
        ),
    }


def every_call(peers, options):
    tables = [calls(n) for n in SIZES]
    header("call", *COLUMNS)
    for name in options.calls or tables[0]:
        for table in tables:  # a first call may compile, or wait for fresh pages of memory
            table[name][0]()
        times = [seconds(table[name][0]) for table in tables]
        gains = ["", ""]
        for at in range(2 if len(tables[0][name]) > 1 else 0):
            peer, theirs = peers.fastest(*tables[at][name][1:], budget=0.3)
            gains[at] = f"{theirs / times[at]:.1f}x {peer}"
        row(name, *(f"{1e3 * time:.3g}" for time in times), f"{times[2] / times[1]:.0f}x", *gains)


def forms(n):
    X = walks(n, LENGTH, seed=7)
    table, padded = long_table(X), X.copy()
    padded[::2, -5:] = np.nan
    return {
        "array": X,
        "float32": X.astype(np.float32),
        "integers": (100 * X).astype(int),
        "Fortran order": np.asfortranarray(X),
        "3-D array": X[..., None],
        "padded with NaN": padded,
        "list of arrays": list(X),
        "list of lists": X.tolist(),
        "pandas": pd.DataFrame(X),
        "polars": pl.DataFrame(X, orient="row"),
        "MultiIndex": table.set_index(["id", "time"]),
        "cells of Series": pd.DataFrame({"value": list(map(pd.Series, X))}),
        "series_from_frame's": series_from_frame(table)[0],
    }


def every_form(peers, options):
    """All calls read series in one way. One query makes that the largest share of the time."""
    query, tables = walks(1, LENGTH, seed=8), [forms(n) for n in SIZES]
    theirs = [peers.fastest("matrix", table["array"], query)[1] for table in tables[:2]]
    header("form", *COLUMNS)
    for name in tables[0]:
        own = query.astype(np.float32) if name == "float32" else query
        distances.pairwise_dtw(own, tables[1][name])
        times = [seconds(distances.pairwise_dtw, own, table[name]) for table in tables]
        gains = (f"{peer / time:.1f}x" for peer, time in zip(theirs, times, strict=False))
        row(name, *(f"{1e3 * time:.3g}" for time in times), f"{times[2] / times[1]:.0f}x", *gains)


if __name__ == "__main__":
    parts = {"calls": every_call, "forms": every_form}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=parts, choices=parts)
    arguments.add_argument("--calls", nargs="+", help="names from the first column")
    options = arguments.parse_args()
    peers = Peers(options.peers)
    for part in options.parts:
        parts[part](peers, options)

"""The thin estimators agree with scikit-learn's, and with published results."""

import csv

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from skdtwnys import (
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
)
from skdtwnys.distances import pairwise_dtw

X = naive.walks(60, 5, 14)
Q = naive.walks(9, 5, 14, seed=1) + X[:1]
AMONG, ACROSS = pairwise_dtw(X), pairwise_dtw(Q, X)
WORDS = np.random.default_rng(0).choice(["up", "down", "flat"], (60, 2))
NUMBERS = np.random.default_rng(0).normal(size=(60, 2))
weightings = pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])


@weightings
@pytest.mark.parametrize("y", [WORDS[:, 0], WORDS], ids=["one output", "two"])
def test_classifier(weights, y):
    ours = DTWNeighborsClassifier(4, weights=weights).fit(X, y)
    theirs = neighbors.KNeighborsClassifier(4, weights=weights, metric="precomputed").fit(AMONG, y)
    assert_array_equal(ours.predict(Q), theirs.predict(ACROSS))
    assert_array_equal(ours.predict(None), theirs.predict(None))
    assert_allclose(ours.predict_proba(Q), theirs.predict_proba(ACROSS))


@weightings
@pytest.mark.parametrize("y", [NUMBERS[:, 0], NUMBERS], ids=["one output", "two"])
def test_regressor(weights, y):
    ours = DTWNeighborsRegressor(4, weights=weights).fit(X[:25], y[:25]).partial_fit(X[25:], y[25:])
    theirs = neighbors.KNeighborsRegressor(4, weights=weights, metric="precomputed").fit(AMONG, y)
    assert_allclose(ours.predict(Q), theirs.predict(ACROSS))


def test_targets_keep_their_meaning():
    labels = pd.Series([2**60, 2**60 + 1], dtype="Int64")
    assert DTWNeighborsClassifier(1).fit([[0], [1]], labels).predict([[1]]) == 2**60 + 1
    with pytest.raises(ValueError, match="y holds dates or durations"):
        DTWNeighborsRegressor(1).fit([[0], [1]], pd.to_timedelta(["1s", None]))


def test_new_classes_may_arrive_later():
    model = DTWNeighborsClassifier(1).partial_fit([[1], [2]], ["b", "d"], classes=["b", "c", "d"])
    model.partial_fit([[3]], ["a longer label"])
    assert model.classes_.tolist() == ["a longer label", "b", "c", "d"]
    assert model.predict([[1], [2], [3]]).tolist() == ["b", "d", "a longer label"]
    with pytest.raises(ValueError, match="Mix of label input types"):
        model.partial_fit([[4]], [7])
    assert model.n_samples_fit_ == 3


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_graphs(mode):
    ours = DTWNeighbors(3, radius=2.5).fit(X)
    theirs = neighbors.NearestNeighbors(n_neighbors=3, radius=2.5, metric="precomputed").fit(AMONG)
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        for queries, distances in ((Q, ACROSS), (None, None)):
            graph = getattr(ours, method)(queries, mode=mode)
            expected = getattr(theirs, method)(distances, mode=mode)
            assert (type(graph), graph.nnz) == (type(expected), expected.nnz)
            assert_array_equal(graph.toarray(), expected.toarray())
    graph = DTWNeighborsTransformer(3, mode=mode).fit_transform(X)
    expected = neighbors.KNeighborsTransformer(n_neighbors=3, mode=mode, metric="precomputed")
    assert_array_equal(graph.toarray(), expected.fit_transform(AMONG).toarray())


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_the_graph_feeds_scikit_learn():
    labels = np.arange(60) % 2
    apart = [series + 100 * label for series, label in zip(X, labels, strict=True)]
    spectral = SpectralClustering(2, affinity="precomputed_nearest_neighbors", random_state=0)
    for clusterer in (DBSCAN(50, metric="precomputed"), spectral):
        found = make_pipeline(DTWNeighborsTransformer(15), clusterer).fit_predict(apart)
        assert adjusted_rand_score(labels, found) == 1
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250, random_state=0)
    for manifold in (tsne, Isomap(n_neighbors=10, metric="precomputed")):
        points = make_pipeline(DTWNeighborsTransformer(20), manifold).fit_transform(X)
        assert points.shape == (60, 2)
        assert np.isfinite(points).all()


def nearest_neighbour_error(folder, name, window):
    data = np.load(folder / f"{name}.npz")
    series = np.fromiter(np.split(data["values"], data["lengths"].cumsum()[:-1]), object)
    labels, test = data["labels"], data["is_test"]
    model = DTWNeighborsClassifier(1, window=window).fit(series[~test], labels[~test])
    return 1 - model.score(series[test], labels[test])


@pytest.mark.parametrize(
    "name", ["GunPoint", "ECG200", "ItalyPowerDemand", "Trace", "SyntheticControl", "CBF"]
)
def test_published_ucr_errors(real_data, name):
    with open(real_data / "UCR_DataSummary.csv") as file:
        (row,) = (row for row in csv.reader(file) if row[2] == name)
    euclidean, learned, unconstrained = row[7:10]
    error, percent = learned.strip(") ").split("(")
    for window, published in ((0, euclidean), (int(percent) / 100, error), (None, unconstrained)):
        measured = nearest_neighbour_error(real_data, name, window)
        assert measured == pytest.approx(float(published), abs=1e-4)


@pytest.mark.parametrize("name", ["BasicMotions", "JapaneseVowels"])
def test_published_uea_accuracies(real_data, name):
    with open(real_data / "UEA_DTW_accuracy.csv") as file:
        published = float(dict(csv.reader(file))[name])
    assert 1 - nearest_neighbour_error(real_data, name, None) == pytest.approx(published, abs=1e-3)


LABELS = [True, False, True, False, False, True]


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(LABELS),
        pd.Series(LABELS, dtype="boolean"),
        pd.Series(LABELS, dtype="category"),
        pd.Series(LABELS, dtype=object),
        pl.Series(LABELS),
        pd.DataFrame({"a": LABELS, "b": LABELS}, dtype="boolean"),
        pl.DataFrame({"a": LABELS, "b": LABELS}),
        pd.Series(LABELS, dtype="Int64"),
        pd.DataFrame({"a": LABELS, "b": LABELS}).astype("Int64"),
    ],
)
def test_labels_come_back_as_they_went_in(y):
    expected = np.array(y.to_numpy().tolist())
    model = DTWNeighborsClassifier(1, window=0).fit(np.eye(6), y).partial_fit(np.eye(6) + 9, y)
    assert_array_equal(model.predict(np.eye(6)), expected, strict=True)


def test_a_missing_label_is_named():
    with pytest.raises(ValueError, match=r"missing label \(NaN\) in row 1"):
        DTWNeighborsClassifier(1).fit(np.eye(3), pd.Series([True, None, False], dtype="boolean"))


@pytest.mark.parametrize("kind", [DTWNeighborsClassifier, DTWNeighborsRegressor])
def test_no_weights_are_equal_weights(kind):
    X, y = naive.walks(12, 3, 6), np.arange(12) % 3
    assert_array_equal(kind(weights=None).fit(X, y).predict(X), kind().fit(X, y).predict(X))


def test_one_index_gives_one_series():
    search = DTWNeighbors().fit(np.eye(6))
    assert_array_equal(search.get_series(3), np.eye(6)[3, :, None], strict=True)
    with pytest.raises(ValueError, match=r"one index or a row of them; got shape \(1, 1\)"):
        search.get_series([[3]])


@pytest.mark.filterwarnings("error")
def test_a_graph_of_float32_series_suits_spectral_clustering():
    X = np.array(naive.walks(60, 8, 8), np.float32)
    clustering = SpectralClustering(2, affinity="precomputed_nearest_neighbors", random_state=0)
    assert set(make_pipeline(DTWNeighborsTransformer(10), clustering).fit_predict(X)) == {0, 1}

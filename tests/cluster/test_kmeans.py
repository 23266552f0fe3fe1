import tracemalloc

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skdtwnys import DTWKMeans
from skdtwnys.distances import pairwise_distances


def shapes(n=90, seed=0):
    """A peak, a trough or a step, at any time, in series of any length."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    X = [rng.normal(0, 0.1, length) for length in rng.integers(20, 30, n)]
    for series, kind in zip(X, y, strict=True):
        at = rng.integers(3, len(series) - 6)
        series[at : at + 3 if kind < 2 else None] += [3, -3, 2][kind]
    return X, y


def assert_consistent(model, X, weights=1):
    how = {name: getattr(model, name) for name in ("window", "metric", "metric_params")}
    distances = pairwise_distances(X, model.cluster_centers_, **how)
    assert_allclose(model.transform(X), distances, rtol=1e-6)
    assert_array_equal(model.labels_, model.transform(X).argmin(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert_allclose(model.inertia_, np.sum(weights * distances.min(axis=1) ** 2), rtol=1e-5)
    assert model.score(X, sample_weight=weights) == -model.inertia_


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_warped_shapes(seed):
    X, y = shapes(seed=seed)
    model = DTWKMeans(3, random_state=seed).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert_array_equal(model.medoid_indices_, model.transform(X).argmin(axis=0))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(naive.seeds, naive.windows, st.integers(1, 2), st.integers(1, 6), st.integers(0, 9))
def test_labels_distances_and_inertia_agree(seed, window, channels, k, spare):
    X = naive.walks(k + spare, 1, 9, channels, seed, (np.float32, np.float64)[seed % 2])
    weights = np.random.default_rng(seed).integers(0, 3, len(X)) + (np.arange(len(X)) == 0)
    model = DTWKMeans(k, window=window, random_state=seed).fit(X, sample_weight=weights)
    assert_consistent(model, X, weights)
    assert all(centre.dtype == X[0].dtype for centre in model.cluster_centers_)
    assert weights[model.medoid_indices_].all()


@pytest.mark.parametrize("metric", ["ddtw", "msm", "lcss", lambda a, b: abs(a.sum() - b.sum())])
def test_without_an_average_the_centres_are_the_best_members(metric):
    X, _ = shapes(24)
    model = DTWKMeans(2, metric=metric, tol=0, random_state=0).fit(X)
    assert_consistent(model, X)
    costs = pairwise_distances(X, metric=metric) ** 2
    for cluster, index in enumerate(model.medoid_indices_):
        assert_array_equal(model.cluster_centers_[cluster][:, 0], X[index])
        own = model.labels_ == cluster
        assert costs[index, own].sum() == pytest.approx(costs[own][:, own].sum(axis=1).min())


@pytest.mark.parametrize(
    ("metric", "parameters"), [("adtw", None), ("wdtw", None), ("dtw", {"independent": True})]
)
def test_other_averages_cost_less_than_any_member(metric, parameters):
    X, how = naive.walks(30, 12, 12, 2), {"metric": metric, "metric_params": parameters}
    model = DTWKMeans(1, random_state=0, **how).fit(X)
    assert_consistent(model, X)
    assert model.inertia_ < np.square(pairwise_distances(X, **how)).sum(axis=1).min()


def test_without_warping_it_is_scikit_learns_kmeans():
    X, weights = np.array(naive.walks(200, 6, 6))[:, :, 0], np.arange(200) % 4 + 1
    ours = DTWKMeans(5, window=0, init=X[:5], tol=0).fit(X, sample_weight=weights)
    theirs = KMeans(5, init=X[:5], tol=0).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_[:, :, 0], theirs.cluster_centers_, atol=1e-5)


@pytest.mark.parametrize("metric", ["dtw", "msm"])
def test_weights_are_repeats_and_order_and_threads_do_not_matter(metric, monkeypatch):
    monkeypatch.setattr("skdtwnys._clustering.space._BLOCK_CELLS", 1e4)
    X, weights = np.array(naive.walks(2000, 8, 8)), np.arange(2000) % 3
    rows = np.random.default_rng(0).permutation(np.arange(2000).repeat(weights))
    model = DTWKMeans(4, metric=metric, random_state=0)
    labels, centres = model.fit_predict(X, sample_weight=weights), model.cluster_centers_
    assert_array_equal(model.fit_predict(X[rows]), labels[rows])
    assert_allclose(model.cluster_centers_, centres, atol=1e-6)
    model.set_params(n_jobs=2).fit(X, sample_weight=weights)
    assert_array_equal(model.cluster_centers_, centres)


def test_more_starts_never_cost_more():
    X = naive.walks(80, 10, 10)
    one, many = (DTWKMeans(6, n_init=n, random_state=0).fit(X).inertia_ for n in (1, 8))
    assert many < one


@pytest.mark.parametrize("metric", ["dtw", "msm"])
def test_an_empty_cluster_takes_a_far_series(metric):
    X, _ = shapes(30)
    model = DTWKMeans(3, metric=metric, init=[X[0], X[0], X[0]]).fit(X)
    assert np.bincount(model.labels_, minlength=3).all()


@pytest.mark.parametrize("X", [[[1, 2], [1, 2], [5, 6], [5, 6]], [[1, 2], [1, 1, 2], [5], [5, 5]]])
def test_fewer_distinct_series_than_clusters(X):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)") as caught:
        model = DTWKMeans(3, random_state=0).fit(X)
    assert caught[0].filename == __file__
    assert model.inertia_ == 0
    assert len(model.cluster_centers_) == 3
    assert adjusted_rand_score([0, 0, 1, 1], model.labels_) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (1e-3, 1e3)])
def test_any_scale_or_offset(scale, offset):
    X, y = shapes()
    labels = DTWKMeans(3, random_state=0).fit_predict([x * scale + offset for x in X])
    assert adjusted_rand_score(y, labels) == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_small_far_group_gets_a_cluster(seed):
    y = np.r_[np.arange(20_000) % 2, [2] * 5]
    X = np.random.default_rng(seed).normal(size=(len(y), 4)) + np.array([0, 9, 2000])[y, None]
    assert adjusted_rand_score(y, DTWKMeans(3, random_state=seed).fit_predict(X)) == 1


def test_a_long_table_keeps_its_ids_and_channel_names():
    X = np.array(naive.walks(9, 5, 5, 2))
    index = pd.MultiIndex.from_product([list("abcdefghi"), range(5)], names=["id", "time"])
    table = pd.DataFrame(X.reshape(-1, 2), index, ["flow", "heat"])
    model = DTWKMeans(2, random_state=0).set_output(transform="pandas").fit(table)
    assert_array_equal(model.labels_, DTWKMeans(2, random_state=0).fit_predict(X))
    assert_array_equal(model.predict(table[["heat", "flow"]]), model.labels_)
    assert list(model.transform(table).index) == list("abcdefghi")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 4}, "n_samples=3 should be >= n_clusters=4"),
        ({"n_init": 0}, "n_init"),
        ({"init": "k-means++"}, "a series for each cluster"),
        ({"init": np.eye(3)}, "init has 3 series"),
        ({"metric": "precomputed"}, "precomputed"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(parameters, message):
    model = DTWKMeans(2, random_state=0).fit(np.eye(5))
    centres = model.cluster_centers_
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(np.eye(3))
    assert model.cluster_centers_ is centres


def test_a_changed_distance_needs_a_new_fit():
    model = DTWKMeans(2, random_state=0).fit(np.eye(5)).set_params(window=0)
    with pytest.raises(ValueError, match="window"):
        model.predict(np.eye(5))


def test_memory_follows_the_data():
    X, model = np.random.default_rng(0).normal(size=(40_000, 48)), DTWKMeans(10, random_state=0)
    model.fit(X[:200])  # compiles
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_progress(capsys):
    DTWKMeans(2, verbose=True).fit(shapes(9)[0])
    assert "Iterations" in capsys.readouterr().err

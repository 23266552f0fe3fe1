import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tslearn.utils import to_time_series_dataset

from skdtwnys import NystromDTWEmbedding
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import retrieval_curve

both_methods = pytest.mark.parametrize("method", ["mds", "le"])


@given(naive.seeds, st.integers(6, 40), st.integers(1, 4))
def test_mds_without_warping_is_classical_mds(seed, n, width):
    X = np.random.default_rng(seed).normal(size=(n, 6))
    left, strengths, _ = np.linalg.svd(X - X.mean(axis=0))
    embedding = NystromDTWEmbedding(width, n_landmarks=n, window=0)
    coordinates = embedding.fit_transform(X)
    assert_allclose(np.abs(coordinates), np.abs(left[:, :width] * strengths[:width]), atol=1e-7)
    assert_allclose(embedding.eigenvalues_, strengths[:width] ** 2)


@pytest.mark.parametrize("n_landmarks", [10, 700])
def test_a_few_landmarks_place_unseen_euclidean_points_exactly(n_landmarks):
    X, unseen = np.split(np.random.default_rng(0).normal(size=(730, 4)), [700])
    embedding = NystromDTWEmbedding(6, n_landmarks=n_landmarks, window=0, random_state=0).fit(X)
    assert_allclose(pdist(embedding.transform(unseen)), pdist(unseen))


@given(naive.seeds, st.integers(4, 25), st.sampled_from([None, 30.0, np.inf]))
def test_le_solves_the_generalised_eigenproblem(seed, n_neighbors, bandwidth):
    X = naive.walks(40, 5, 12, seed=seed)
    embedding = NystromDTWEmbedding(2, method="le", n_neighbors=n_neighbors, bandwidth=bandwidth)
    vectors = embedding.fit(X).transform(embedding.landmarks_)
    W = embedding.affinity_matrix_
    D = np.diag(W.sum(axis=1))
    assert_array_equal(W, W.T)
    assert_allclose((D - W) @ vectors, D @ vectors * embedding.eigenvalues_, atol=1e-8)
    assert_allclose(W.sum(axis=1) @ vectors, 0, atol=1e-8)
    spectrum = np.sort(np.linalg.eigvals(np.linalg.solve(D, D - W)).real)
    assert_allclose(embedding.eigenvalues_, spectrum[1:3], atol=1e-8)
    if bandwidth is not None:
        heat = np.exp(-(pairwise_dtw(embedding.landmarks_) ** 2) / bandwidth)
        assert_allclose(W[W > 0], heat[W > 0])


@both_methods
@given(naive.seeds)
def test_batch_order_padding_and_threads_change_nothing(method, seed):
    X = naive.walks(50, 2, 15, channels=2, seed=seed)
    order = np.random.default_rng(seed).permutation(50)
    options = {"method": method, "n_landmarks": 20, "random_state": 0}
    embedding = NystromDTWEmbedding(4, **options)
    expected = embedding.fit_transform(X)
    assert_allclose(embedding.transform(X[7:8]), expected[7:8], atol=1e-9)
    shuffled = to_time_series_dataset(X)[order]
    again = NystromDTWEmbedding(4, n_jobs=2, **options).fit_transform(shuffled)
    assert_allclose(again, expected[order], atol=1e-9)


@both_methods
@pytest.mark.parametrize("X", [[[0], [1], [1, 1, 1, 1]], np.ones((9, 4)), [[2.0, 1.0]]])
def test_degenerate_collections_give_finite_output_of_the_asked_width(method, X):
    coordinates = NystromDTWEmbedding(5, method=method).fit(X).transform([*X, [1e9, -3.0, 0.0]])
    assert coordinates.shape == (len(X) + 1, 5)
    assert np.isfinite(coordinates).all()


def test_a_split_graph_keeps_its_clusters_apart():
    X = np.random.default_rng(0).normal(size=(60, 8)) + np.repeat([0, 1e4], 30)[:, None]
    coordinates = NystromDTWEmbedding(3, method="le", n_neighbors=5).fit_transform(X)
    nearest = np.argsort(cdist(coordinates, coordinates), axis=1)[:, :4]
    assert_array_equal(nearest // 30, np.broadcast_to(np.arange(60)[:, None] // 30, (60, 4)))


@both_methods
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scale_changes_only_the_scale(method, scale):
    X = np.array(naive.walks(30, 8, 8))
    embedding = NystromDTWEmbedding(3, method=method, n_landmarks=12, random_state=0)
    scaled = embedding.fit_transform(X * scale) / (scale if method == "mds" else 1)
    assert_allclose(scaled, embedding.fit_transform(X), atol=1e-8)


@both_methods
def test_precomputed_and_callable_metrics_agree_with_dtw(method):
    X, unseen = naive.walks(20, 4, 9), naive.walks(5, 4, 9, seed=1)

    def spacing(metric, train, test):
        embedding = NystromDTWEmbedding(3, method=method, metric=metric)
        return pdist(embedding.fit(train).transform(test))

    expected = spacing("dtw", X, unseen)
    assert_allclose(spacing(naive.dtw, X, unseen), expected)
    assert_allclose(spacing("precomputed", pairwise_dtw(X), pairwise_dtw(unseen, X)), expected)


@both_methods
def test_the_embedding_ranks_true_neighbours_early(method):
    X, Q = make_cbf(3000, random_state=0)[0], make_cbf(50, random_state=1)[0]
    embedding = NystromDTWEmbedding(50, method=method, n_landmarks=500, random_state=0).fit(X)
    ranked = np.argsort(cdist(embedding.transform(Q), embedding.transform(X)), axis=1)
    recall, _ = retrieval_curve(naive.nearest(pairwise_dtw(Q, X), 10)[1], ranked)
    assert recall[299] > 0.9


def test_a_changed_window_is_never_ignored():
    embedding = NystromDTWEmbedding(2, window=1).fit(np.eye(4))
    with pytest.raises(ValueError, match="changed since fit"):
        embedding.set_params(window=1.0).transform(np.eye(4))


def test_too_many_landmarks_are_refused():
    with pytest.raises(ValueError, match=r"7\.2 GB each; n_landmarks is limited to 20,000"):
        NystromDTWEmbedding(n_landmarks=30_000).fit(np.zeros((30_000, 2)))


@both_methods
@pytest.mark.parametrize("n_components", [10, 30, 100])
@pytest.mark.parametrize("copies", [1, 2])
def test_new_series_land_on_the_scale_of_a_small_training_set(method, n_components, copies):
    X, y = make_cbf(600, random_state=1)
    train, labels = np.tile(X[:40], (copies, 1)), np.tile(y[:40], copies)
    embedding = NystromDTWEmbedding(n_components, method=method).fit(train)
    old, new = embedding.transform(train), embedding.transform(X[40:])
    reach = pairwise_dtw(X[40:], train).max(axis=1) if method == "mds" else 2
    assert (new.std(axis=0) <= 3 * old.std(axis=0)).all()
    assert (np.linalg.norm(new, axis=1) <= reach + 1e-9).all()
    assert SVC().fit(old, labels).score(new, y[40:]) > 0.95


@both_methods
@pytest.mark.parametrize("name", ["Trace", "ItalyPowerDemand", "BasicMotions"])
def test_more_components_do_no_harm(real_data, method, name):
    data = np.load(real_data / f"{name}.npz")
    X = data["values"].reshape(len(data["lengths"]), data["lengths"][0], -1)
    y, test = data["labels"], data["is_test"]

    def accuracy(n_components):
        embedding = NystromDTWEmbedding(n_components, method=method)
        model = make_pipeline(embedding, StandardScaler(), LogisticRegression(max_iter=1000))
        return model.fit(X[~test], y[~test]).score(X[test], y[test])

    assert accuracy(100) > accuracy(10) - 0.1

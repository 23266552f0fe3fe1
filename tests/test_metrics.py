"""Every metric, by every route, against its definition."""

import csv
import pickle

import naive
import naive_metrics
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from tslearn.metrics import frechet

from skdtwnys import DTWNeighbors, DTWNeighborsClassifier, NystromDTWEmbedding
from skdtwnys._engine import alignments as engine
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import alignment, alignments, distance, pairwise_distances, warp
from skdtwnys.metrics import neighbor_recall

pytestmark = pytest.mark.usefixtures("approximate")

CASES = [
    ("dtw", {}),
    ("dtw", {"independent": True}),
    ("ddtw", {}),
    ("wdtw", {"g": 0.3}),
    ("adtw", {"warp_penalty": 0.7}),
    ("msm", {"c": 0.4}),
    ("msm", {"c": 0.4, "independent": False}),
    ("twe", {"nu": 0.1, "lmbda": 0.3}),
    ("erp", {"g": 0.5}),
    ("lcss", {"epsilon": 1.5}),
    ("frechet", {}),
]
each_metric = pytest.mark.parametrize(("metric", "parameters"), CASES, ids=str)
WINDOWS = (None, 0, 2, 0.3)


def expected_matrix(X, Y, *definition):
    return np.array([[naive_metrics.distance(x, y, *definition) for y in Y] for x in X])


def options(metric, parameters, window=None):
    return {"metric": metric, "metric_params": parameters, "window": window}


@each_metric
@pytest.mark.parametrize("channels", [1, 3])
def test_distances_follow_the_definition_by_every_route(metric, parameters, channels):
    shortest = 3 if metric == "ddtw" else 1
    X = naive.walks(4, 9, 9, channels) + naive.walks(33, shortest, 22, channels, seed=1)
    for window in WINDOWS:
        how = options(metric, parameters, window)
        square = pairwise_distances(X, **how)
        assert_allclose(square[2:7], expected_matrix(X[2:7], X, metric, parameters, window), 1e-11)
        assert_array_equal(square, pairwise_distances(X, X, **how))
        assert_array_equal(square[:4, :4], pairwise_distances(X[:4], **how))
        assert_array_equal(square[5], [distance(X[5], x, **how) for x in X])


def scaled(metric, parameters, scale):
    powers = {"warp_penalty": 2, "independent": 0} | ({"g": 0} if metric == "wdtw" else {})
    return {
        name: value * scale ** powers.get(name, 1) if powers.get(name, 1) else value
        for name, value in parameters.items()
    }


@pytest.mark.parametrize(("metric", "parameters"), CASES[:6] + CASES[7:], ids=str)
@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_float32_at_any_scale(metric, parameters, scale):
    X = [(series * scale).astype(np.float32) for series in naive.walks(6, 5, 9, 2)]
    for own in (parameters, scaled(metric, parameters, scale)):
        how, expected = options(metric, own), expected_matrix(X, X, metric, own)
        distances = pairwise_distances(X, **how)
        assert distances.dtype == np.float32
        assert_allclose(distances, expected, rtol=1e-5)
        found = [distance(X[0], X[1], **how), alignment(X[0], X[1], **how)[1]]
        assert_allclose(found, expected[0, 1], rtol=1e-5)


@pytest.mark.parametrize(("metric", "parameters"), [CASES[5], *CASES[7:]], ids=str)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_float64_beyond_its_squares(metric, parameters, scale):
    X, how = naive.walks(6, 5, 9, 2), options(metric, scaled(metric, parameters, scale))
    expected = expected_matrix(X, X, metric, parameters) * (1 if metric == "lcss" else scale)
    X = [series * scale for series in X]
    assert_allclose(pairwise_distances(X, **how), expected, rtol=1e-11)
    assert_allclose(alignments(X[0], X, **how)[1], expected[0], rtol=1e-11)


A = np.array([[0.3, 1.2, 2.9, 2.1, -0.4, -1.5, 0.2], [1, 0.4, -0.7, 0.1, 1.9, 2.2, 0.6]]).T
B = np.array([[0.1, 2.4, 2.6, -1.1, 0.9], [1.3, -0.2, 0.5, 2.8, 0.3]]).T
FROM_AEON_1_7 = [
    ("ddtw", {}, 6.569375),
    ("wdtw", {}, 2.44618928101),
    ("adtw", {}, 7.24),
    ("msm", {}, 10.9),
    ("msm", {"independent": False, "c": 0.3}, 5.21),
    ("twe", {}, 11.333364376278),
    ("erp", {}, 6.397221746118),
    ("erp", {"g_arr": [0.5, -1.0]}, 7.792354772543),
    ("lcss", {}, 0.0),
    ("lcss", {"epsilon": 0.5}, 0.6),
]


@pytest.mark.parametrize(("metric", "parameters", "theirs"), FROM_AEON_1_7)
def test_values_and_defaults_are_aeons(metric, parameters, theirs):
    power = 2 if metric.endswith("dtw") else 1
    assert distance(A, B, **options(metric, parameters)) ** power == pytest.approx(theirs, 1e-10)


def test_frechet_is_tslearns():
    assert distance(A, B, metric="frechet") == pytest.approx(frechet(A, B))


@pytest.mark.parametrize(
    "name", ["CBF", "ECG200", "GunPoint", "ItalyPowerDemand", "SyntheticControl", "Trace"]
)
def test_published_accuracies(real_data, name):
    with (real_data / "UCR_elastic_1NN.csv").open() as file:
        published = next(row for row in csv.DictReader(file) if row["dataset"] == name)
    data = np.load(real_data / f"{name}.npz")
    X, y, test = (
        data["values"].astype(float).reshape(len(data["labels"]), -1),
        data["labels"],
        data["is_test"],
    )
    for metric, key in (("msm", "c"), ("wdtw", "g"), ("adtw", "warp_penalty")):
        how = options(metric, {key: float(published[f"{metric}_{key}"])})
        model = DTWNeighborsClassifier(1, **how).fit(X[~test], y[~test])
        assert model.score(X[test], y[test]) == pytest.approx(float(published[metric]), abs=1e-5)


def cost_along(path, a, b, metric, parameters, window):
    if not isinstance(path, list):
        return naive_metrics.distance(a, b, metric, parameters, window, path)
    parts = [
        cost_along(own, a[:, c], b[:, c], metric, parameters, window) for c, own in enumerate(path)
    ]
    return np.linalg.norm(parts, 2 if metric == "dtw" else 1)


@each_metric
def test_a_path_is_a_best_one(metric, parameters, monkeypatch):
    X = naive.walks(20, 3, 40, 2)
    for window in WINDOWS:
        how = options(metric, parameters, window)
        paths, distances = alignments(X[1], X, n_jobs=2, **how)
        assert_allclose(distances, pairwise_distances(X[1:2], X, **how)[0], 1e-12)
        for path, found, x in zip(paths, distances, X, strict=True):
            assert cost_along(path, X[1], x, metric, parameters, window) == pytest.approx(found)
        for x, expected in zip(X[:8], distances, strict=False):
            path, found = alignment(X[1], x, **how)
            assert cost_along(path, X[1], x, metric, parameters, window) == pytest.approx(expected)
            with monkeypatch.context() as patch:  # as if the series were too long to hold
                patch.setattr(engine, "_HELD_CELLS", 1)
                patch.setattr(engine, "_LEAST_STRETCH", 1)
                np.testing.assert_equal(alignment(X[1], x, **how), (path, found))


@pytest.mark.parametrize(("length", "window"), [(20_000, None), (300_000, 20)])
def test_long_series_are_aligned(length, window):
    a, b = naive.walks(2, length, length)
    path, found = alignment(a, b, window=window)
    assert path[-1].tolist() == [length - 1] * 2
    assert np.linalg.norm(a[path[:, 0]] - b[path[:, 1]]) == pytest.approx(found)


def test_warping_undoes_a_stretch():
    (a,) = naive.walks(1, 30, 30, 2)
    stretched = np.repeat(a, np.arange(30) % 3 + 1, axis=0)
    assert_allclose(warp(stretched, a), a)
    assert_allclose(warp(a, stretched, metric="msm"), stretched)
    assert_allclose(warp([0, 99, 4], [0, 50, 4], metric="lcss"), [0, 2, 4])


@each_metric
@pytest.mark.parametrize(
    ("channels", "scale", "offset"), [(1, 1, 0), (2, 1e-25, 0), (2, 1e4, 1e10)]
)
def test_the_exact_search_equals_brute_force(metric, parameters, channels, scale, offset):
    X = [(x * 4).round() / 4 * scale + offset for x in naive.walks(700, 6, 24, channels)]
    for window in (None, 1):
        how = options(metric, scaled(metric, parameters, scale), window)
        search = DTWNeighbors(5, **how).fit(X[20:600]).partial_fit(X[600:])
        truth = pairwise_distances(X[:20], X[20:], **how)
        np.testing.assert_equal(search.kneighbors(X[:20]), naive.nearest(truth, 5))
        radius = np.quantile(truth, 0.02, method="lower")
        found = search.radius_neighbors(X[:20], radius, return_distance=False)
        assert list(map(sorted, found)) == [np.flatnonzero(row <= radius).tolist() for row in truth]
    assert_array_equal(search.get_series(650), X[670])


@pytest.mark.parametrize("metric", ["ddtw", "wdtw", "adtw", "msm", "twe", "erp", "lcss", "frechet"])
def test_the_default_search_keeps_its_recall_after_saving(metric, pairs):
    X, _ = make_cbf(3100, 96, random_state=0)
    X, how = X + np.linspace(0, 9, 3100)[::-1, None] ** 2 % 5, {"metric": metric}
    search = pickle.loads(pickle.dumps(DTWNeighbors(10, random_state=0, **how).fit(X[100:])))
    truth, _ = naive.nearest(pairwise_distances(X[:100], X[100:], **how), 10)
    pairs.clear()
    assert neighbor_recall(truth, search.kneighbors(X[:100])[0]) >= 0.98
    assert sum(pairs) < 0.5 * 100 * 3000


def test_a_changed_metric_is_never_answered_from_the_old_index():
    X, parameters = naive.walks(60, 8, 12), {"c": 1.0}
    search = DTWNeighbors(3, metric="ddtw").fit(X)
    embedding = NystromDTWEmbedding(metric="msm", metric_params=parameters).fit(X)
    for how in (options("msm", parameters), options("ddtw", None, 1)):
        truth = naive.nearest(pairwise_distances(X[:5], X, **how), 3)
        np.testing.assert_equal(search.set_params(**how).kneighbors(X[:5]), truth)
    assert_array_equal(search.partial_fit(X[:1]).get_series(60), X[0])
    parameters["c"] = 2.0
    with pytest.raises(ValueError, match="changed since fit"):
        embedding.transform(X)


def test_a_grid_searches_over_metrics():
    X = np.array(naive.walks(30, 20, 20))[:, :, 0] * 0.1 + np.arange(30)[:, None] % 2 * 9
    grid = [{"metric": ["ddtw"]}, {"metric": ["msm"], "metric_params": [{"c": 0.1}, {"c": 1}]}]
    search = GridSearchCV(DTWNeighborsClassifier(1), grid, cv=2, error_score="raise")
    assert search.fit(X, np.arange(30) % 2).best_params_["metric"] == "msm"


def test_a_callable_gets_its_parameters():
    how = options(lambda a, b, extra: abs(len(a) - len(b)) + extra, {"extra": 0.5})
    assert distance([1], [1, 2], **how) == pairwise_distances([[1]], [[1, 2]], **how) == 1.5


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (options("edr", None), "one of 'dtw', 'ddtw'"),
        (options("msm", {"g": 1}), "no parameter 'g'.*c, independent"),
        (options("frechet", {"window": 1}), "none. Give the window as window="),
        (options("msm", {"c": -1}), r"\['c'\] of 'msm' must be a finite number, 0 or more"),
        (options("twe", {"nu": np.nan}), "'nu'"),
        (options("lcss", {"epsilon": "1"}), "'epsilon'"),
        (options("dtw", {"independent": 1}), "True or False"),
        (options("erp", {"g_arr": [0, 1]}), "each of the 1 channel"),
        (options("dtw", [("c", 1)]), "must be a dict"),
        (options("ddtw", None), "3 or more steps; series 1 has 2"),
        (options("twe", None) | {"device": "cuda"}, "cannot compute metric='twe'"),
    ],
)
def test_what_is_wrong_with_a_metric_is_named(how, message):
    X = [[1, 2, 3], [1, 2]]
    for call in (DTWNeighbors(**how).fit, lambda X: pairwise_distances(X, **how)):
        with pytest.raises(ValueError, match=message):
            call(X)


def test_a_search_ends_once_it_has_enough_at_distance_zero(pairs):
    X = np.random.default_rng(0).random((1900, 30))
    X[::3] += 5
    ids = DTWNeighbors(4, metric="lcss").fit(X).kneighbors(X[-2:])[1]
    assert ids.tolist() == [[1, 2, 4, 5], [0, 3, 6, 9]]
    assert sum(pairs) < len(X) / 2

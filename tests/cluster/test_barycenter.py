import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tslearn.barycenters import dtw_barycenter_averaging

from skdtwnys.cluster import barycenter
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_distances


def cost(centre, X, weights=1, **how):
    return np.sum(weights * pairwise_distances([centre], X, **how)[0] ** 2)


@pytest.mark.parametrize(("shortest", "channels", "window"), [(20, 1, 3), (9, 2, None)])
def test_it_matches_tslearn_from_the_same_start(shortest, channels, window):
    X, weights = naive.walks(40, shortest, 20, channels), np.random.default_rng(0).random(40)
    start = naive.walks(1, 20, 20, channels, seed=1)[0]
    band = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": window} if window else {}
    theirs = dtw_barycenter_averaging(
        X, init_barycenter=start.copy(), max_iter=4, tol=0, weights=weights, metric_params=band
    )
    ours = barycenter(X, init=start, max_iter=4, tol=0, weights=weights, window=window)
    assert_allclose(ours, theirs, atol=1e-12)


@given(
    naive.seeds,
    naive.windows,
    st.integers(1, 2),
    st.sampled_from(
        [("dtw", None), ("dtw", {"independent": True}), ("adtw", None), ("wdtw", {"g": 0.5})]
    ),
)
def test_no_iteration_raises_the_cost(seed, window, channels, metric):
    X, weights = naive.walks(7, 1, 12, channels, seed), np.random.default_rng(seed).random(7)
    how = {"window": window, "metric": metric[0], "metric_params": metric[1]}
    centres = [barycenter(X, weights=weights, init=X[0], max_iter=n, **how) for n in (1, 2, 3, 9)]
    costs = np.array([cost(centre, X, weights, **how) for centre in (X[0], *centres)])
    assert (np.diff(costs) <= 1e-12 * costs[0]).all()


def test_the_default_start_beats_the_mean_and_every_member():
    X, y = make_cbf(150, random_state=0)
    X = X[y == y[0]]
    found = cost(barycenter(X), X)
    assert found < cost(barycenter(X, init=X.mean(axis=0)), X)
    assert found < np.square(pairwise_distances(X)).sum(axis=1).min()


def test_without_warping_it_is_the_weighted_mean():
    X, weights = np.array(naive.walks(300, 9, 9, 2)), np.arange(300)
    expected = np.average(X, axis=0, weights=weights)
    assert_allclose(barycenter(X, weights=weights, window=0), expected, atol=1e-12)


def test_weights_are_repeats_and_order_and_threads_do_not_matter(monkeypatch):
    monkeypatch.setattr("skdtwnys._clustering.space._PATH_STEPS", 500)
    X, weights = naive.walks(150, 8, 14), np.arange(150) % 3
    repeated = [X[i] for i in np.random.default_rng(0).permutation(np.arange(150).repeat(weights))]
    expected = barycenter(X, weights=weights)
    assert_allclose(barycenter(repeated), expected, atol=1e-12)
    assert_array_equal(barycenter(X, weights=weights, n_jobs=2), expected)


def test_lengths():
    X = [np.arange(n) for n in (3, 4, 30)]
    assert barycenter(X).shape == (4, 1)
    assert barycenter(X, weights=[1, 1, 5]).shape == (30, 1)
    assert barycenter(X, init=np.ones(6)).shape == (6, 1)
    for length in (1, 2, 50):
        assert barycenter(X, length=length, window=0).shape == (length, 1)
        assert barycenter(X, length=length, init=X[0]).shape == (length, 1)


def test_one_series_is_its_own_average():
    x = naive.walks(1, 9, 9, 2, dtype=np.float32)[0]
    assert_array_equal(barycenter([x, x, x]), x, strict=True)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_any_scale_or_offset_gives_as_good_an_average(scale, offset):
    X = np.array(naive.walks(60, 16, 16))
    found = (barycenter(X * scale + offset) - offset) / scale
    assert cost(found, X) < 1.05 * cost(barycenter(X), X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [1, 2]}, "one for each series"),
        ({"weights": [1, -1, 1]}, "series 1 is -1"),
        ({"weights": [1, 1, np.nan]}, "series 2 is nan"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"length": 0}, "length"),
        ({"init": np.ones((4, 2))}, "channel"),
        ({"metric": "msm"}, "most central member"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        barycenter(np.eye(3), **arguments)


def test_a_length_that_cannot_be_held_is_refused():
    with pytest.raises(ValueError, match="length=1,000,000,000,000"):
        barycenter(np.eye(3), length=10**12)

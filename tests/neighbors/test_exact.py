"""recall=1.0 returns what brute force returns."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys.distances import pairwise_dtw


@st.composite
def collections(draw):
    """Series and queries, often tied, at awkward scales and offsets."""
    seed, channels = draw(naive.seeds), draw(st.integers(1, 3))
    longest = draw(st.integers(1, 30))
    shortest = draw(st.sampled_from([1, longest]))
    n = draw(st.sampled_from([12, 150, 700, 2100]))
    X = naive.walks(n + 5, shortest, longest, channels, seed)
    if draw(st.booleans()):
        X = [np.round(series / 2) for series in X]
    dtype, scale, offset = draw(
        st.sampled_from(
            [
                *[(np.float64, scale, 0) for scale in (1, 1e-25, 1e25, 1e-200, 1e200)],
                *[(np.float32, scale, 0) for scale in (1, 1e-25, 1e25)],
                (np.float64, 0.01, 1e9),
                (np.float32, 1, 1e5),
            ]
        )
    )
    shifted = draw(st.sampled_from([1, 2]))  # every series, or every other
    X = [(x * scale + offset * (at % shifted == 0)).astype(dtype) for at, x in enumerate(X)]
    return X[5:], X[: draw(st.sampled_from([7, 17]))]  # a large batch shares the sieve's tiles


def assert_brute_force(search, X, Q, k):
    expected = naive.nearest(pairwise_dtw(Q, X, window=search.window), k)
    distances, ids = search.kneighbors(Q, k)
    assert_array_equal(ids, expected[1])
    assert_array_equal(distances, expected[0])


@given(collections(), naive.windows, st.integers(1, 12))
def test_nearest(data, window, k):
    assert_brute_force(DTWNeighbors(recall=1.0, window=window).fit(data[0]), *data, k)


@given(collections(), naive.windows, st.floats(0, 1))
def test_radius_includes_its_boundary(data, window, share):
    X, Q = data
    truth = pairwise_dtw(Q, X, window=window)
    radius = float(np.quantile(truth[0], share**3, method="lower"))
    search = DTWNeighbors(recall=1.0, window=window).fit(X)
    for row, distances, ids in zip(truth, *search.radius_neighbors(Q, radius), strict=True):
        assert_array_equal(ids, np.argsort(row, kind="stable")[: (row <= radius).sum()])
        assert_array_equal(distances, row[ids])


@given(collections())
def test_a_shortlist_of_everything_is_brute_force(data):
    X, Q = data[0][:200], data[1]
    assert_brute_force(DTWNeighbors(n_candidates=200, n_landmarks=20).fit(X), X, Q, 5)


@pytest.mark.parametrize("recall", [1.0, 0.99])
def test_series_of_wildly_different_sizes_share_a_collection(recall):
    X = np.array(naive.walks(2400, 24, 24))
    X *= np.resize([1e-25, 1, 1e25, 1e18], 2400)[:, None, None]
    search = DTWNeighbors(recall=recall, random_state=0).fit(X[8:])
    assert search.score(X[:8]) >= recall - 0.05
    assert_brute_force(search.set_params(recall=1.0), X[8:], X[:8], 5)


def test_distances_are_the_reference_distances():
    X, Q = naive.walks(60, 3, 12, channels=2), naive.walks(4, 3, 12, channels=2, seed=1)
    distances, ids = DTWNeighbors(6, window=2).fit(X).kneighbors(Q)
    expected = naive.nearest(naive.pairwise(Q, X, 2), 6)
    assert_array_equal(ids, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-12)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("n", [60, 20_000])
def test_ties_go_by_index(n, n_jobs):
    X = np.random.default_rng(0).integers(0, 2, (n, 3))
    assert_brute_force(DTWNeighbors(n_jobs=n_jobs, random_state=0).fit(X), X, X[:40], 5)


def test_a_bound_equal_to_the_distance_is_found():
    distances, ids = DTWNeighbors().fit([np.zeros(3)]).radius_neighbors([np.ones(3)], np.sqrt(3))
    assert (distances[0].tolist(), ids[0].tolist()) == ([np.sqrt(3)], [0])


def test_self_is_dropped_by_index():
    a, b = [1, 2, 3], [5, 5]
    assert DTWNeighbors(1).fit([a, a, b]).kneighbors()[1].tolist() == [[1], [0], [0]]
    assert DTWNeighbors(1).fit([a, a, a, a]).kneighbors()[1].tolist() == [[1], [0], [0], [0]]
    found = DTWNeighbors().fit([a, a, b]).radius_neighbors(radius=0, return_distance=False)
    assert [ids.tolist() for ids in found] == [[1], [0], []]


@pytest.mark.parametrize("options", [{}, {"n_candidates": 5}, {"method": "le"}])
def test_identical_series(options):
    distances, ids = DTWNeighbors(3, **options).fit(np.ones((2100, 4))).kneighbors([[3] * 4])
    assert (distances.tolist(), ids.tolist()) == ([[4, 4, 4]], [[0, 1, 2]])


def test_a_window_set_after_fit_is_obeyed():
    search = DTWNeighbors(1, window=0).fit([[0, 1, 0, 0]])
    assert search.kneighbors([[0, 0, 1, 0]])[0] == np.sqrt(2)
    assert search.set_params(window=1).kneighbors([[0, 0, 1, 0]])[0] == 0


def test_precisions_may_be_mixed():
    X = np.array(naive.walks(300, 9, 9))
    coarse = X.astype(np.float32)
    assert_brute_force(DTWNeighbors().fit(coarse), coarse, X[:9], 5)
    assert_brute_force(DTWNeighbors().fit(X), X, coarse[:9], 5)
    grown = DTWNeighbors().fit(coarse[:200]).partial_fit(X[200:])
    assert_brute_force(grown, [*coarse[:200], *X[200:]], X[::30], 5)


def test_alignment_explains_the_distance():
    X, (query,) = naive.walks(20, 5, 15, channels=2), naive.walks(1, 9, 9, channels=2, seed=1)
    search = DTWNeighbors(1, window=1).fit(X)
    ((distance,),), ((index,),) = search.kneighbors([query])
    path, cost = search.align(query, index)
    assert cost == distance
    assert np.linalg.norm(query[path[:, 0]] - X[index][path[:, 1]]) == pytest.approx(distance)
    with pytest.raises(ValueError, match="from 0 to 19"):
        search.align(query, 20)

import itertools

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tslearn import metrics

from skdtwnys._engine import backends, measures
from skdtwnys._engine.packed import count
from skdtwnys._validation import read_collection, resolve_measure
from skdtwnys.distances import dtw, dtw_path, pairwise_dtw

TOLERANCE = {np.float64: 1e-12, np.float32: 1e-5}
precisions = st.sampled_from([np.float64, np.float32])


@pytest.mark.parametrize("window", [None, *range(12), 0.0, 0.1, 0.34, 1.0])
def test_all_short_lengths_match_the_reference_in_both_orders(window):
    X = [naive.walks(1, length, length, seed=length)[0] for length in range(1, 13)]
    expected = naive.pairwise(X, X, window)
    assert_allclose(pairwise_dtw(X, X, window=window), expected, rtol=1e-12)
    for i, j in itertools.product(range(12), repeat=2):
        assert dtw(X[i], X[j], window=window) == pytest.approx(expected[i, j], rel=1e-12)
        assert dtw(X[i], X[j], window=window) == dtw(X[j], X[i], window=window)


@given(st.integers(1, 70), st.integers(1, 25), st.integers(1, 4), naive.windows, precisions)
def test_pairwise_matches_the_reference(n, longest, channels, window, dtype):
    X = naive.walks(3, 1, longest, channels, seed=n, dtype=dtype)
    Y = naive.walks(n, 1 + longest * (n % 2) // 2, longest, channels, seed=n + 1, dtype=dtype)
    distances = pairwise_dtw(X, Y, window=window)
    assert distances.dtype == dtype
    assert_allclose(distances, naive.pairwise(X, Y, window), rtol=TOLERANCE[dtype])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("radius", [None, 0, 7])
def test_long_ragged_series_match_tslearn(channels, radius):
    X = naive.walks(20, 90, 300, channels)
    expected = [[metrics.dtw(x, y, sakoe_chiba_radius=radius) for y in X] for x in X[:3]]
    assert_allclose(pairwise_dtw(X[:3], X, window=radius), expected, rtol=1e-12)
    assert dtw(X[0], X[1], window=radius) == pytest.approx(expected[0][1], rel=1e-12)


@given(naive.seeds, st.integers(1, 3), naive.windows)
def test_every_route_agrees_to_the_bit(seed, channels, window):
    X = naive.walks(45, 1, 40, channels, seed) + naive.walks(1, 400, 400, channels, seed)
    square = pairwise_dtw(X, window=window)
    assert_array_equal(square, square.T)
    assert_array_equal(square, pairwise_dtw(X, X, window=window, n_jobs=2))
    assert_array_equal(square[:, :2], pairwise_dtw(X, X[:2], window=window))
    assert_array_equal(square[-1], [dtw(X[-1], x, window=window) for x in X])


@pytest.mark.parametrize("longest", [8, 20])
def test_blocks_cover_the_matrix_and_each_pair_once(monkeypatch, longest):
    X = naive.walks(150, 8, longest)
    expected = pairwise_dtw(X, X)
    computed = []
    original = backends.block_totals

    def counting(queries, collection, lists, *rest):
        computed.append((lists.stops - lists.starts).sum())
        original(queries, collection, lists, *rest)

    monkeypatch.setattr(backends, "block_totals", counting)
    monkeypatch.setattr(backends.Backend, "block_cells", 2e5)
    assert_array_equal(pairwise_dtw(X, n_jobs=2), expected)
    assert len(computed) > 5
    assert sum(computed) == 150 * 149 // 2
    assert_array_equal(pairwise_dtw(X[:70], X), expected[:70])


@given(naive.seeds, st.integers(1, 3), st.booleans(), naive.windows, st.floats(0, 1))
def test_a_cutoff_changes_only_costs_above_it(seed, channels, ragged, window, share):
    length = 1 + seed % 50
    X = read_collection(naive.walks(90, 1 if ragged else length, length, channels, seed)).series
    queries = read_collection(naive.walks(4, 1, 50, channels, seed + 1)).series
    measure = resolve_measure(window, "cpu", "dtw", None)
    lists = measures.against_all(np.arange(4), np.arange(count(X)))
    full = measure.costs(queries, X, lists)
    cutoffs = np.quantile(full, share**3, axis=1)
    pruned = measure.costs(queries, X, lists, cutoffs * (1 + 1e-12))
    wanted = full <= cutoffs[:, None]
    assert_array_equal(pruned[wanted], full[wanted])
    assert (pruned >= full).all()


def test_a_share_rounds_up_as_the_ucr_archive_does():
    a, b = np.zeros((2, 100))
    a[10] = b[18] = 1
    assert dtw(a, b, window=0.07) == dtw(a, b, window=np.float32(0.07)) == np.sqrt(2)
    assert dtw(a, b, window=0.071) == 0


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float32, 1e-25), (np.float32, 1e25), (np.float64, 1e-200), (np.float64, 1e200)],
)
def test_squares_out_of_range_do_not_spoil_distances(dtype, scale):
    X = np.array(naive.walks(6, 9, 9))
    mixed = np.concatenate([X * scale, X]).astype(dtype)
    distances = pairwise_dtw(mixed)
    assert_allclose(distances[:6, :6], naive.pairwise(X, X) * scale, rtol=1e-5)
    assert_allclose(distances[6:, 6:], naive.pairwise(X, X), rtol=1e-5)
    assert dtw(mixed[0], mixed[1]) == pytest.approx(distances[0, 1], rel=1e-6, abs=0)


def test_mixed_precision_is_computed_in_float64():
    coarse, fine = np.float32([[1e9, 1e9]]), np.array([[1e9 + 0.25, 1e9]])
    assert pairwise_dtw(coarse, fine)[0, 0] == dtw(coarse[0], fine[0]) == 0.25


@given(naive.seeds, naive.windows)
def test_the_path_has_the_distance_as_its_cost(seed, window):
    a, b = naive.walks(2, 1, 30, 2, seed)
    path, distance = dtw_path(a, b, window=window)
    assert distance == dtw(a, b, window=window)
    assert np.linalg.norm(a[path[:, 0]] - b[path[:, 1]]) == pytest.approx(distance)


@given(naive.seeds)
def test_ties_in_a_path_fall_as_in_tslearn(seed):
    a, b = (series.round() for series in naive.walks(2, 1, 30, 1, seed))
    assert dtw_path(a, b)[0].tolist() == list(map(list, metrics.dtw_path(a, b)[0]))

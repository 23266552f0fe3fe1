"""The back end against the naive reference: on a GPU, or when test_simulator.py starts it."""

import gc
import os
import sys

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys import DTWNeighbors, NystromDTWEmbedding
from skdtwnys._engine.cuda.backend import gpu_obstacle
from skdtwnys._kernels.layout import Lists
from skdtwnys._validation import read_collection, resolve_measure
from skdtwnys.distances import pairwise_distances, pairwise_dtw

if obstacle := gpu_obstacle():
    pytest.skip(obstacle, allow_module_level=True)

from skdtwnys._engine.cuda import card as cuda_card
from skdtwnys._engine.cuda import plan as cuda_plan

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
TOLERANCE = {np.float64: 1e-12, np.float32: 1e-5}

if SIMULATED:
    sys.setswitchinterval(1e-5)  # the simulator spins for this long at every barrier


@pytest.fixture(autouse=True)
def card(monkeypatch):
    monkeypatch.setattr(cuda_card, "CARD", cuda_card.Card())
    return cuda_card.CARD


@pytest.fixture
def uploads(monkeypatch):
    """The size in bytes of each array that goes to the card."""
    sizes, to_device = [], cuda_card.cuda.to_device

    def recording(array):
        sizes.append(array.nbytes)
        return to_device(array)

    monkeypatch.setattr(cuda_card.cuda, "to_device", recording)
    return sizes


def of_lengths(lengths, channels=1, dtype=np.float64):
    return [naive.walks(1, n, n, channels, seed, dtype)[0] for seed, n in enumerate(lengths)]


def assert_costs_match(queries, collection, lists, window):
    packed = (read_collection(series).series for series in (queries, collection))
    costs = resolve_measure(window, "cuda", "dtw", None).costs(*packed, lists)
    expected = np.full(costs.shape, np.inf)
    for a, (row, start, stop) in enumerate(zip(lists.rows, *lists[2:], strict=True)):
        for place, other in enumerate(lists.candidates[start:stop]):
            expected[a, place] = naive.dtw(queries[row], collection[other], window) ** 2
    assert costs.dtype == collection[0].dtype
    assert_allclose(costs, expected, rtol=TOLERANCE[costs.dtype.type])


def assert_all_pairs_match(queries, collection, window):
    starts = np.zeros(len(queries), np.int64)
    rows, candidates = np.arange(len(queries)), np.arange(len(collection))
    lists = Lists(rows, candidates, starts, starts + len(collection))
    assert_costs_match(queries, collection, lists, window)


@pytest.mark.parametrize("window", [None, 0, 1, 3, 0.1, 0.34])
def test_short_lengths_match_the_reference(window):
    X = of_lengths([1, 2, 3, 7, 15, 16, 17, 20])
    assert_all_pairs_match(X, X, window)


@pytest.mark.parametrize("window", [None, 2])
@pytest.mark.parametrize("lanes", [1, 2, 4, 8, 16, 32])
def test_every_team_size_at_the_edges_of_its_passes(monkeypatch, lanes, window):
    monkeypatch.setattr(cuda_plan, "_TEAM_SIZES", [lanes])
    rows = 16 * lanes
    collection = of_lengths([rows + 1, rows, 2 * rows + 3, 5][: max(1, 32 // lanes)])
    assert_all_pairs_match(of_lengths([4]), collection, window)


@pytest.mark.parametrize(("lanes", "window"), [(1, 0), (1, 5), (2, 0), (2, 0.07), (4, 3)])
def test_a_narrow_band_crosses_the_borders_between_passes(monkeypatch, lanes, window):
    monkeypatch.setattr(cuda_plan, "_TEAM_SIZES", [lanes])
    assert_all_pairs_match(of_lengths([70, 66]), of_lengths([61, 70, 75, 64]), window)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("channels", "window"), [(1, 4), (2, None), (5, 2), (19, None)])
def test_channels_in_both_precisions(channels, window, dtype):
    X, Y = (naive.walks(n, 1, 20, channels, n, dtype) for n in (2, 4))
    assert_all_pairs_match(X, Y, window)


@pytest.mark.parametrize(("metric", "channels"), [("ddtw", 1), ("adtw", 1), ("frechet", 2)])
def test_other_metrics_run_the_step_that_the_cpu_runs(metric, channels):
    X, how = naive.walks(4, 3, 20, channels), {"metric": metric, "window": 3}
    assert_allclose(pairwise_distances(X, device="cuda", **how), pairwise_distances(X, **how))


def test_a_block_takes_several_turns(monkeypatch):
    monkeypatch.setattr(cuda_plan, "_MOST_BLOCKS", 2)
    monkeypatch.setattr(cuda_plan, "_TEAM_SIZES", [2])
    assert_all_pairs_match(naive.walks(5, 1, 5), naive.walks(15, 20, 40), 1)


@pytest.mark.parametrize("capacity", [2**30, 2200], ids=["whole", "in pieces"])
def test_shared_ragged_and_empty_lists(card, capacity):
    card.capacity = capacity
    rows, candidates = np.array([2, 0, 0, 1, 69]), np.int32([5, 3, 3, 0, 69, 1, 7, 4])
    lists = Lists(rows, candidates, np.array([0, 0, 3, 2, 8]), np.array([1, 4, 3, 7, 8]))
    assert_costs_match(naive.walks(70, 1, 4), naive.walks(70, 2, 4, seed=1), lists, None)


def test_the_triangle_in_many_blocks_on_threads(monkeypatch):
    monkeypatch.setattr("skdtwnys._engine.cuda.backend.Cuda.block_pairs", 200)
    X = naive.walks(20, 1, 3)
    assert_allclose(pairwise_dtw(X, device="cuda", n_jobs=2), naive.pairwise(X, X), rtol=1e-12)


@pytest.mark.filterwarnings("ignore:.*encountered in scalar")  # from the simulator's arithmetic
@pytest.mark.parametrize(
    ("dtype", "scale"), [(np.float32, 1e-25), (np.float32, 1e25), (np.float64, 1e-200)]
)
def test_squares_out_of_range_do_not_spoil_distances(dtype, scale):
    X = np.array(naive.walks(3, 4, 4))
    distances = pairwise_dtw(np.concatenate([X * scale, X]).astype(dtype), device="cuda")
    assert_allclose(distances[:3, :3], naive.pairwise(X, X) * scale, rtol=1e-5)
    assert_allclose(distances[3:, 3:], naive.pairwise(X, X), rtol=1e-5)


def test_an_array_changed_between_calls_is_read_again(card):
    X = np.array(naive.walks(3, 4, 4))
    read_only = X.view()
    read_only.flags.writeable = False
    for _ in range(2):
        assert_allclose(pairwise_dtw(read_only, device="cuda"), naive.pairwise(X, X), rtol=1e-12)
        X[0] += 1
    gc.collect()
    assert not card._copies


def test_the_collection_goes_to_the_card_once_and_leaves_with_its_model(card, uploads, monkeypatch):
    monkeypatch.setattr("skdtwnys._search.index._SMALL_JOB", 0)  # or nothing would be screened
    X, queries = np.array(naive.walks(30, 6, 6)), naive.walks(3, 3, 3, seed=1)
    model = DTWNeighbors(2, device="cuda").fit(X)
    found = [model.kneighbors([query]) for query in queries]
    distances, ids = naive.nearest(naive.pairwise(queries, X), 2)
    assert_allclose(np.concatenate([pair[0] for pair in found]), distances, rtol=1e-12)
    assert_array_equal(np.concatenate([pair[1] for pair in found]), ids)
    assert uploads.count(X.nbytes) == uploads.count(X.nbytes // 2) == 1  # values, and stand-ins

    model.partial_fit([queries[0]])
    assert model.kneighbors(queries[:1], 1, return_distance=False) == [[30]]
    del model
    gc.collect()
    assert not card._copies


def test_a_collection_larger_than_the_card_goes_in_pieces(card, uploads):
    X, Y = naive.walks(1, 2, 2), naive.walks(32, 100, 100, dtype=np.float32)
    card.capacity = 20_000
    assert_allclose(pairwise_dtw(X, Y, device="cuda"), naive.pairwise(X, Y), rtol=1e-12)
    assert max(uploads) <= card.capacity / 10


def test_a_pair_larger_than_the_card_is_refused(card):
    card.capacity = 1000
    with pytest.raises(MemoryError, match=r"One pair of series needs [\d,]+ bytes"):
        pairwise_dtw(np.ones((2, 500)), device="cuda")


def test_the_embedding_matches_the_one_from_reference_distances():
    X = naive.walks(6, 3, 5)
    embedding = NystromDTWEmbedding(2, n_landmarks=6, window=1, device="cuda", random_state=0)
    reference = NystromDTWEmbedding(2, n_landmarks=6, metric="precomputed", random_state=0)
    expected = reference.fit_transform(naive.pairwise(X, X, 1))
    assert_allclose(np.abs(embedding.fit(X).transform(X)), np.abs(expected), atol=1e-9)


@pytest.mark.skipif(SIMULATED, reason="too much work for the simulator")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("window", [None, 0, 0.1])
@pytest.mark.parametrize(("n", "longest", "channels"), [(300, 40, 1), (12, 1500, 1), (30, 200, 3)])
def test_larger_work_matches_the_cpu(n, longest, channels, window, dtype):
    X = naive.walks(n, longest // 3, longest, channels, dtype=dtype)
    on_gpu, on_cpu = (pairwise_dtw(X, window=window, device=name) for name in ("cuda", "cpu"))
    assert_allclose(on_gpu, on_cpu, rtol=TOLERANCE[dtype])


@pytest.mark.skipif(SIMULATED, reason="too much work for the simulator")
def test_an_indexed_search_finds_what_the_cpu_finds():
    X, queries = naive.walks(1500, 20, 30), naive.walks(20, 20, 30, seed=1)
    model = DTWNeighbors(n_candidates=500, n_landmarks=32, device="cuda", random_state=0).fit(X)
    distances, ids = model.kneighbors(queries)
    expected_distances, expected_ids = model.set_params(device="cpu").kneighbors(queries)
    assert_array_equal(ids, expected_ids)
    assert_allclose(distances, expected_distances, rtol=1e-12)

"""The 16-bit sieve never drops a pair within its cutoff, and drops most that are well beyond it."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skdtwnys._engine.measures import against_all
from skdtwnys._engine.sifting import sifted, sifted_costs
from skdtwnys._validation import read_collection, read_measure

N = 230
METRICS = [("dtw", None), ("dtw", {"independent": True}), ("adtw", {"warp_penalty": 0.3})]


def sift(X, n_queries, window=None, metric=("dtw", None), rank=3):
    """Check the sieve's promise, at cutoffs equal to a cost. Return how many each query keeps."""
    series = read_collection([np.asarray(x, np.float32) for x in X]).series
    measure = read_measure(window, "cpu", *metric)
    lists = against_all(np.arange(n_queries), np.arange(len(X))[::-1].copy())
    costs = measure.costs(series, series, lists)
    cutoffs = np.sort(costs)[:, rank].astype(float)
    kept = sifted(measure, series, series, lists, cutoffs)
    for own, cutoff, start, stop in zip(costs, cutoffs, kept.starts, kept.stops, strict=True):
        ids = kept.candidates[start:stop]
        assert len(set(ids)) == len(ids)
        assert set(lists.candidates[own <= cutoff / 1.0001]) <= set(ids)
    found = sifted_costs(measure, series, series, lists, cutoffs * 1.0001)
    assert_array_equal(found[costs <= cutoffs[:, None]], costs[costs <= cutoffs[:, None]])
    assert (found >= costs).all()
    return kept.stops - kept.starts


@given(
    naive.seeds,
    st.integers(1, 40),
    st.booleans(),
    st.integers(1, 5),
    naive.windows,
    st.sampled_from(METRICS),
    st.sampled_from([1, 17]),
    st.sampled_from([0, 3, 200]),
)
def test_the_sieve_drops_only_pairs_beyond_the_cutoff(
    seed, length, is_ragged, channels, window, metric, n_queries, rank
):
    X = naive.walks(N, 1 if is_ragged else length, length, channels, seed)
    sift(X, n_queries, window, metric, rank)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "distort",
    [
        lambda X, random: X * 1e-17,
        lambda X, random: X * 1e17,
        lambda X, random: X + 1e6,
        lambda X, random: X * random.lognormal(0, 5, (N, 1, 1)),
        lambda X, random: X + 1e4 * (random.random(X.shape) < 0.01),
        lambda X, random: X[:1] + X * 1e-4,
        lambda X, random: np.sign(X),
        lambda X, random: [x.repeat(300 if at == 50 else 1, 0) for at, x in enumerate(X)],
    ],
    ids=["tiny", "huge", "offset", "sizes", "spikes", "crowd", "ties", "one long"],
)
def test_values_that_the_grid_clips_or_cannot_tell_apart(distort, channels):
    random = np.random.default_rng(0)
    X = distort(random.normal(size=(N, 20, channels)).cumsum(axis=1), random)
    for n_queries in (1, 17):
        sift(X, n_queries)
        sift(X, n_queries, window=2)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("shortest", "channels"), [(60, 1), (55, 1), (60, 3), (55, 3)])
def test_it_keeps_little_more_than_it_must_where_lb_keogh_fails(metric, shortest, channels):
    random = np.random.default_rng(0)
    X = [random.random((length, channels)) for length in random.integers(shortest, 61, 256)]
    for n_queries in (5, 17):
        assert 4 <= np.median(sift(X, n_queries, metric=metric)) <= 8

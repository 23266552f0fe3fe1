"""Recall for the series that an average hides, and stored series that look for themselves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys._kernels.ranking.nearest import kth_smallest

pytestmark = pytest.mark.usefixtures("approximate")


def sales(rng, levels):
    season = np.sin(2 * np.pi * np.arange(64) / 7 + rng.uniform(0, 6.3, levels.shape))
    return rng.poisson(levels * (1 + 0.5 * season)).astype(float)


@pytest.mark.parametrize(("method", "window"), [("mds", 0.1), ("mds", None), ("le", 0.1)])
def test_best_and_worst_sellers(method, window):
    rng = np.random.default_rng(0)
    X = sales(rng, rng.lognormal(2, 2, (20_000, 1)))
    queries = sales(rng, 3000 * rng.lognormal(0, 0.3, (200, 1)))
    search = DTWNeighbors(10, method=method, window=window, random_state=6).fit(X)
    by_size = X[np.argsort(X.sum(axis=1))]
    for group in (queries, by_size[:200], by_size[-200:]):
        assert search.score(group) >= 0.99


@pytest.mark.parametrize("options", [{"n_candidates": 1}, {"recall": 0.5}], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_stored_series_finds_itself_however_poor_the_ranking(options, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(6000, 48)).cumsum(axis=1) * rng.lognormal(0, 2, (6000, 1))).astype(dtype)
    search = DTWNeighbors(1, n_components=2, random_state=0, **options).fit(X)
    assert search._index.calibration or "n_candidates" in options
    distances, ids = search.kneighbors(X.astype(np.float64))
    assert not distances.any()
    assert_array_equal(ids.ravel(), np.arange(len(X)))


@given(st.lists(st.sampled_from([0.0, 1.0, 2.5, 3.0, 7.0, np.inf])), st.integers(1, 12))
def test_the_kth_smallest_cost_is_that_of_a_sort(costs, k):
    table = np.array([[-1.0] * (len(costs) + 1), [*costs, -1.0]], np.float32)
    expected = sorted(costs + [np.inf] * k)[k - 1]
    assert kth_smallest(table, np.array([1]), len(costs), k).tolist() == [expected]

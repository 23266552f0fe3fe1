"""The default search is approximate only where that saves at least half of the exact one's work."""

import warnings
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys._search import index
from skdtwnys.datasets import make_cbf

X = make_cbf(6020, 128, random_state=0)[0].astype(np.float32)
Q, X = X[:20], X[20:]


def test_where_the_bounds_rule_out_little_it_is_approximate():
    search = DTWNeighbors(random_state=0).fit(X)
    assert not search.is_exact_
    assert search.set_params(recall=1.0).is_exact_
    assert search.set_params(recall=0.99, window=5).is_exact_


def test_beyond_what_the_calibration_covers_it_is_exact(monkeypatch):
    search = DTWNeighbors(random_state=0).fit(X)
    monkeypatch.setattr(index, "search_adaptively", walk := Mock(wraps=index.search_adaptively))
    cases = [(0.995, 5, False), (0.999, 5, True), (0.99, 101, False), (0.99, 102, True)]
    for recall, k, is_exact in cases:
        walk.reset_mock()
        search.set_params(recall=recall, n_neighbors=k).kneighbors(Q[:2])
        assert walk.called is not is_exact
        assert search.is_exact_ is is_exact


@pytest.mark.parametrize(
    ("window", "levels"), [(3, 0), (None, 100)], ids=["narrow window", "distant levels"]
)
def test_where_they_rule_out_most_it_is_exact_and_not_calibrated(window, levels, monkeypatch):
    monkeypatch.delattr("skdtwnys._search.building._calibrate")
    series = X + levels * np.random.default_rng(0).normal(size=(len(X), 1))
    search = DTWNeighbors(window=window, random_state=0).fit(series)
    assert search.is_exact_
    assert search.recall_ == 1
    assert_array_equal(search.kneighbors(Q), search.set_params(recall=1.0).kneighbors(Q))


def test_a_recall_of_one_is_a_guarantee_even_with_a_shortlist():
    search = DTWNeighbors(n_candidates=5, random_state=0).fit(X[:500])
    assert not search.is_exact_
    assert search.score(Q) < 0.9
    assert search.set_params(recall=1.0).is_exact_
    assert_array_equal(search.kneighbors(Q), DTWNeighbors().fit(X[:500]).kneighbors(Q))


def test_a_penalty_beyond_16_bits_is_searched_exactly():
    how = {"metric": "adtw", "metric_params": {"warp_penalty": 1e12}}
    with warnings.catch_warnings(action="error"):
        found = DTWNeighbors(**how).fit(X[:900]).kneighbors(Q)[1]
    assert_array_equal(found, DTWNeighbors(window=0).fit(X[:900]).kneighbors(Q)[1])

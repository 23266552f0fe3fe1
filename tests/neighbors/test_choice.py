"""The default search is approximate only where that saves at least half of the exact one's work."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys.datasets import make_cbf

X = make_cbf(6020, 128, random_state=0)[0].astype(np.float32)
Q, X = X[:20], X[20:]


def test_where_the_bounds_rule_out_little_it_is_approximate():
    assert DTWNeighbors(random_state=0).fit(X)._index.calibration


@pytest.mark.parametrize(
    ("window", "levels"), [(3, 0), (None, 100)], ids=["narrow window", "distant levels"]
)
def test_where_they_rule_out_most_it_is_exact_and_not_calibrated(window, levels, monkeypatch):
    monkeypatch.delattr("skdtwnys._search.building._calibrate")
    series = X + levels * np.random.default_rng(0).normal(size=(len(X), 1))
    search = DTWNeighbors(window=window, random_state=0).fit(series)
    assert search.recall_ == 1
    assert_array_equal(search.kneighbors(Q), search.set_params(recall=1.0).kneighbors(Q))

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys._search.approximate.vector_index import VectorIndex

pytestmark = pytest.mark.usefixtures("approximate")

X = np.random.default_rng(0).normal(size=(64_200, 32)).cumsum(axis=1).astype(np.float32)
Q, ADDED, X = np.split(X, [200, 2200])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "search.joblib"
    joblib.dump(DTWNeighbors(10, random_state=0).fit(X), path)
    return path


def test_a_large_collection_is_searched_through_the_index(saved, monkeypatch):
    calls, below = [], VectorIndex.below
    monkeypatch.setattr(VectorIndex, "below", lambda *given: calls.append(1) or below(*given))
    search = joblib.load(saved, mmap_mode="r")
    assert_array_equal(search.kneighbors(Q)[1], joblib.load(saved).kneighbors(Q)[1])
    assert len(calls) >= 2 * len(Q)
    assert search.score(Q) >= 0.985


def test_series_added_later_are_found(saved):
    search = joblib.load(saved, mmap_mode="r").partial_fit(ADDED)
    assert_array_equal(search.kneighbors(ADDED[:99], 1)[1].ravel(), len(X) + np.arange(99))


def test_the_codes_rank_as_the_features_do_even_for_outliers():
    random = np.random.default_rng(0)
    features = random.normal(size=(5000, 16)) * np.geomspace(1, 0.05, 16)
    features = (features * random.choice([1, 1e4], (5000, 1), p=[0.99, 0.01])).astype(np.float32)
    features[:, -1], weights = 0, random.normal(size=16).astype(np.float32)
    scores = features @ weights
    found = VectorIndex.of(features).below(weights, np.quantile(scores, 0.1), np.arange(5000))
    assert len(set(found)) == len(found)
    assert set(scores.argsort()[:480]) <= set(found) <= set(scores.argsort()[:520])

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys._search.approximate import ranking
from skdtwnys._search.approximate.vector_index import VectorIndex

pytest.importorskip("faiss")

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


def test_it_loads_and_runs_without_faiss(saved, monkeypatch):
    monkeypatch.setattr(ranking, "has_faiss", lambda: False)
    monkeypatch.delattr(VectorIndex, "below")
    assert joblib.load(saved).score(Q) >= 0.985

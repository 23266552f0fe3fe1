import gzip
import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved.write import examples

from skdtwnys import DTWNeighbors, DTWNeighborsRegressor, NystromDTWEmbedding, _base


def saved_cases(version):
    path = Path(__file__).parent / "saved" / f"format_{version}.pickle.gz"
    return pickle.loads(gzip.decompress(path.read_bytes()))


def assert_all_answer_as_saved(cases):
    for estimator, method, queries, expected in cases:
        for ours, saved in zip(getattr(estimator, method)(queries), expected, strict=True):
            assert_allclose(ours, saved, rtol=1e-5)


@pytest.mark.parametrize("version", range(1, _base.FORMAT_VERSION + 1))
def test_every_format_still_loads(version):
    cases = saved_cases(version)
    assert_all_answer_as_saved(cases)
    assert any(getattr(case[0], "_index", None) and case[0]._index.calibration for case in cases)


def test_dynamics_saved_without_drifts_get_none():
    old, new = (saved_cases(version)[-1][0] for version in (1, 2))
    assert vars(old).keys() == vars(new).keys()
    assert_array_equal([old.drift_memory_, old.drift_variance_], np.zeros((2, 6)))
    assert new.drift_variance_.all()


def test_a_pickle_names_only_public_classes_and_numpy():
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            assert module in ("skdtwnys", "skdtwnys.preprocessing") or module.startswith("numpy")
            return super().find_class(module, name)

    assert_all_answer_as_saved(Strict(io.BytesIO(pickle.dumps(examples()))).load())


def test_memory_mapped_estimators_answer_and_grow(tmp_path):
    joblib.dump(examples(), tmp_path / "all.joblib")
    cases = joblib.load(tmp_path / "all.joblib", mmap_mode="r")
    assert_all_answer_as_saved(cases)
    search, _, queries, _ = cases[2]
    assert not search._index.collection.series.values.flags.owndata
    search.partial_fit(queries + 50)
    assert search.kneighbors(queries + 50, 1)[1].ravel().tolist() == [2400, 2401, 2402, 2403]


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_base, "FORMAT_VERSION", 99)
        saved = pickle.dumps(DTWNeighbors().fit(np.eye(6)))
    with pytest.raises(ValueError, match=r"saved in format 99.*Upgrade"):
        pickle.loads(saved)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_callers_arrays_are_not_kept(dtype):
    X, y = np.random.default_rng(0).normal(size=(20, 5)).astype(dtype), np.arange(20.0)
    queries = X.copy()
    model, embedding = DTWNeighborsRegressor(2).fit(X, y), NystromDTWEmbedding(3).fit(X)
    before = model.predict(queries), embedding.transform(queries)
    X[:], y[:] = 0, 0
    assert_array_equal(model.predict(queries), before[0])
    assert_array_equal(embedding.transform(queries), before[1])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_failed_fit_changes_nothing(method):
    model = DTWNeighborsRegressor(2).fit(np.eye(4), np.arange(4))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="2 series, but y has 3"):
        getattr(model, method)([[1, 2], [3]], [1, 2, 3])
    assert pickle.dumps(model) == before

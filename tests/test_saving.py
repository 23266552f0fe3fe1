import copy
import gzip
import io
import pickle
import re
from collections import namedtuple
from pathlib import Path
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved.write import examples

from skdtwnys import (
    BinaryLinearDynamics,
    DTWKMeans,
    DTWNeighbors,
    DTWNeighborsRegressor,
    NystromDTWEmbedding,
    _saving,
    rebuild,
)
from skdtwnys._search.approximate.vector_index import VectorIndex
from skdtwnys._validation import options
from skdtwnys.distances import dtw
from skdtwnys.dynamics._filters.steady import SteadyFilter
from skdtwnys.preprocessing import bin_events, series_from_frame
from skdtwnys.subsequence import find_matches


def saved_cases(version):
    path = Path(__file__).parent / "saved" / f"format_{version}.pickle.gz"
    return pickle.loads(gzip.decompress(path.read_bytes()))


def assert_all_answer_as_saved(cases):
    for estimator, method, queries, expected in cases:
        for ours, saved in zip(getattr(estimator, method)(queries), expected, strict=True):
            assert_allclose(ours, saved, rtol=1e-5)


VERSIONS = range(1, _saving.FORMAT_VERSION + 1)
LARGE = [f"{version}_large" for version in VERSIONS[1:]]
CLUSTERS = [f"{version}_clusters" for version in VERSIONS[4:]]


@pytest.mark.parametrize("version", [*VERSIONS, *LARGE, *CLUSTERS])
def test_every_format_still_loads(version):
    assert_all_answer_as_saved(saved_cases(version))


@pytest.mark.parametrize(
    ("version", "place"), [*((each, 2) for each in VERSIONS), *((each, 0) for each in LARGE)]
)
def test_a_loaded_index_is_used(version, place, pairs):
    search, _, queries, _ = saved_cases(version)[place]
    with patch("skdtwnys._search.index.search_exactly", side_effect=AssertionError):
        search.kneighbors(queries)
    assert sum(pairs) < len(queries) * search.n_samples_fit_ / 3


@pytest.mark.parametrize("version", LARGE)
def test_a_loaded_vector_index_is_used(version):
    search, _, queries, _ = saved_cases(version)[0]
    with patch.object(VectorIndex, "below", autospec=True, side_effect=VectorIndex.below) as below:
        search.kneighbors(queries)
    assert below.call_count >= len(queries)


@pytest.mark.parametrize("version", LARGE)
def test_a_model_keeps_its_filter_when_the_threshold_moves(version, monkeypatch):
    many, few = saved_cases(version)[1], saved_cases(2)[-2]
    for threshold in (0, 1000):
        monkeypatch.setattr("skdtwnys.dynamics._filters.passes.FULL_COVARIANCE_UP_TO", threshold)
        assert isinstance(many[0]._predictor().filter, SteadyFilter)
        assert_all_answer_as_saved([many, few])


@pytest.mark.parametrize("version", VERSIONS)
def test_changed_defaults_do_not_reach_a_saved_model(version, pairs, monkeypatch):
    assert_all_answer_as_saved(saved_cases(version))
    work = list(pairs)
    changes = {
        "dynamics._fit.design.ACTIVITY": (0.5, 0.6, 0.7),
        "_search.approximate.calibration.KS": (1, 2, 3),
        "_search.approximate.calibration._PATIENCE": 100.0,
        "_search.approximate.calibration._CAUTION": {},
        "_search.approximate.sketch.FIRST_ROUND": 512,
        "_search.approximate.sketch._RIDGE": 1e9,
    }
    for name, value in changes.items():
        monkeypatch.setattr(f"skdtwnys.{name}", value)
    pairs.clear()
    assert_all_answer_as_saved(saved_cases(version))
    assert pairs == work


@pytest.mark.parametrize("version", LARGE)
def test_a_new_field_in_window_leaves_a_saved_index_in_use(version, monkeypatch):
    wider = namedtuple("Window", ["steps", "share", "slope"], defaults=[1.0])
    monkeypatch.setattr("skdtwnys._validation.options.Window", wider)
    # Past the cache, which would hand this Window to later tests.
    monkeypatch.setattr(options, "_usual_measure", options._usual_measure.__wrapped__)
    search = saved_cases(version)[0][0]
    assert search._usable_index(search._settings()).calibration
    assert not search.set_params(window=0.1)._usable_index(search._settings()).calibration


def test_objects_are_built_from_what_a_migration_returns(monkeypatch):
    saved = pickle.dumps(DTWNeighborsRegressor(1, window=0).fit(np.eye(4), np.arange(4)))

    def migrate(state):
        return {"_index": state["_index"] | {"built_size": 77}, "_targets": state["_targets"] + 10}

    monkeypatch.setitem(_saving.MIGRATIONS, _saving.FORMAT_VERSION, {"_index": migrate})
    monkeypatch.setattr(_saving, "FORMAT_VERSION", _saving.FORMAT_VERSION + 1)
    model = pickle.loads(saved)
    assert model._index.built_size == 77
    assert_array_equal(model.predict(np.eye(4)), [10, 11, 12, 13])


def test_a_migrated_estimator_has_the_attributes_of_a_new_one():
    fresh = list(examples())
    for version in VERSIONS[:-1]:
        for (old, *_), (new, *_) in zip(saved_cases(version), fresh, strict=False):
            assert vars(old).keys() == vars(new).keys()


def test_dynamics_saved_without_drifts_get_none():
    old, new = (saved_cases(version)[-1][0] for version in (1, 2))
    assert_array_equal([old.drift_memory_, old.drift_variance_], np.zeros((2, 6)))
    assert new.drift_variance_.all()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_old_dynamics_keep_their_public_attributes_and_list_their_edges(version):
    def keep(estimator, state):
        estimator.__dict__.update(state)

    with patch.object(BinaryLinearDynamics, "__setstate__", keep):
        saved = vars(saved_cases(version)[-1][0])
    model = saved_cases(version)[-1][0]
    for name in (name for name in saved if not name.startswith("_")):
        assert_array_equal(getattr(model, name), saved[name])
    edges, off_diagonal = model.edges(), model.A_ - np.diag(np.diag(model.A_))
    assert len(edges["source"]) == np.count_nonzero(off_diagonal) > 0
    assert off_diagonal[edges["target"], edges["source"]].all()
    assert len(model.history_["weight"]) == np.count_nonzero(
        saved["_echo_weights"][:, 2:] * (saved["_echo_inputs"] < 2 * len(model.A_))
    )


def test_a_pickle_names_only_public_classes_and_numpy():
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            assert module in ("skdtwnys", "skdtwnys.preprocessing") or module.startswith("numpy")
            return super().find_class(module, name)

    saved = pickle.dumps(examples())
    assert not re.findall(rb"skdtwnys[\w.]*\._\w+", saved)
    assert_all_answer_as_saved(Strict(io.BytesIO(saved)).load())


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_other_public_objects_are_saved_under_public_names(protocol):
    table = pd.DataFrame({"id": "a", "timestamp": [0, 1], "bar": [1, 2], "sensor": [3, 4]})
    model = BinaryLinearDynamics().fit(np.eye(3))
    objects = [
        DTWKMeans(metric=dtw),
        series_from_frame(table, time="timestamp")[0][0],
        bin_events(table, 1, by="id"),
        find_matches([0, 1], [1, 0, 1]),
        model.monitor(),
        model.report(np.eye(3), np.eye(3)),
    ]
    saved = pickle.dumps(objects, protocol)
    assert not re.findall(rb"skdtwnys[\w.]*\._\w+", saved)
    assert list(map(type, pickle.loads(saved))) == list(map(type, objects))


def test_a_subclass_keeps_its_type_and_attributes():
    class Mine(DTWNeighbors):
        pass

    twin = copy.deepcopy(Mine(3))  # copies take the same route as pickles
    assert (type(twin), twin.n_neighbors) == (Mine, 3)


@pytest.mark.parametrize("name", [("skdtwnys", "FromTheFuture"), ("pathlib", "Path")])
def test_only_our_public_classes_are_rebuilt(name):
    with pytest.raises(ValueError, match="has no"):
        rebuild(*name)


def test_memory_mapped_estimators_answer_and_grow(tmp_path):
    joblib.dump(examples(), tmp_path / "all.joblib")
    cases = joblib.load(tmp_path / "all.joblib", mmap_mode="r")
    assert_all_answer_as_saved(cases)
    search, _, queries, _ = cases[2]
    assert not search._index.collection.series.values.flags.owndata
    search.partial_fit(queries + 50)
    assert search.kneighbors(queries + 50, 1)[1].ravel().tolist() == [2400, 2401, 2402, 2403]


def test_a_newer_format_is_refused():
    with patch.object(_saving, "FORMAT_VERSION", 99):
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

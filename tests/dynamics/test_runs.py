"""Devices and trials stay apart, in every form that they come in."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sensor_logs import family_tree
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer

from skdtwnys import BinaryLinearDynamics
from skdtwnys.preprocessing import bin_events

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def log():
    logs = {
        name: family_tree(0, 3000 + 50 * k, [2], 4, 200 + k)[0] for k, name in enumerate("cabd")
    }
    return pd.concat(logs, names=["device"]).reset_index(0).sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def runs(log):
    return bin_events(log, 1, by="device")


@pytest.fixture(scope="module")
def model(runs):
    return BinaryLinearDynamics().fit(runs)


def test_each_run_is_its_own_device_binned_alone(log):
    log = log.assign(end=log["timestamp"] + log["sensor"] * 7)
    runs = bin_events(log, 3, by="device", end="end")
    assert runs.ids.tolist() == list("abcd")
    for name, table in zip(runs.ids, runs, strict=True):
        alone = bin_events(log[log["device"] == name], 3, end="end", sensors=runs.columns)
        pd.testing.assert_frame_equal(table, alone)
    stacked = pd.concat(list(runs), keys=runs.ids, names=["device"])
    pd.testing.assert_frame_equal(runs.to_pandas(), stacked, check_index_type=False)
    assert list(zip(*runs.locate([0, 1500]), strict=True)) == stacked.index[[0, 1500]].tolist()
    in_polars = bin_events(pl.DataFrame(log.to_dict("list")), 3, by="device", end="end")
    assert_array_equal(in_polars[-1].to_numpy(), runs[-1])


@pytest.mark.parametrize("key", [slice(1, None, 2), [3, 0], np.array([True, False, False, True])])
def test_selecting_runs(runs, key):
    chosen = pickle.loads(pickle.dumps(runs[key]))
    for table, position in zip(chosen, np.arange(4)[key], strict=True):
        pd.testing.assert_frame_equal(table, runs[position])


def test_labels_of_several_columns_or_of_none(log):
    runs = bin_events(log.assign(late=log["timestamp"] > 2000), 1, by=["device", "late"])
    assert runs.ids[:3].tolist() == [("a", False), ("a", True), ("b", False)]
    assert runs.to_pandas().index.names == ["device", "late", "timestamp"]
    pd.testing.assert_frame_equal(bin_events(log, 1, by=[]).to_pandas(), bin_events(log, 1))


def test_all_forms_of_runs_give_the_same_results(runs, model):
    table, ids = runs.to_pandas(), np.repeat(runs.ids, runs.lengths)
    flat = table.reset_index(drop=True)
    for X, options in ((table, {}), (list(runs), {}), (flat, {"sequence_ids": ids})):
        assert_array_equal(BinaryLinearDynamics().fit(X, **options).evidence_, model.evidence_)
        for name in ("score", "transform", "one_step_proba", "surprise", "impute"):
            assert_array_equal(getattr(model, name)(X, **options), getattr(model, name)(runs))
        assert pd.DataFrame(model.causes(X, **options)).equals(pd.DataFrame(model.causes(runs)))
    arrays = [sparse.coo_array(runs[0].to_numpy()), *(run.to_numpy() for run in runs[1:])]
    assert_array_equal(BinaryLinearDynamics().fit(arrays).evidence_, model.evidence_)


def test_no_run_sees_another(runs, model):
    for method in (model.one_step_proba, model.transform, lambda X: model.surprise(X, 30)):
        assert_allclose(method(runs), np.vstack([method(run) for run in runs]), atol=1e-9)
    causes = pd.DataFrame(model.causes(runs)).query("kind == 'event'")
    assert_array_equal(runs.locate(causes["row"])[0], runs.locate(causes["source_row"])[0])
    assert_array_equal(model.forecast(runs, 3), model.forecast(runs[-1], 3))


def test_the_end_of_one_device_does_not_drive_the_start_of_the_next():
    starts = np.arange(300) * 21
    log = pd.DataFrame({"timestamp": np.r_[starts, starts + 20], "device": [*range(300)] * 2})
    runs = bin_events(log.assign(sensor=np.repeat(["up", "down"], 300)), 1, by="device")
    assert "down" not in BinaryLinearDynamics().fit(runs).edges()["source"]


def test_cross_validation_holds_out_whole_runs(runs):
    by_hand = [
        BinaryLinearDynamics().fit([runs[k] for k in train]).score([runs[k] for k in test])
        for train, test in KFold(2).split(range(4))
    ]
    assert_allclose(cross_val_score(make_pipeline(BinaryLinearDynamics()), runs, cv=2), by_hand)
    search = GridSearchCV(BinaryLinearDynamics(), {"alpha": [1, 100]}, cv=2).fit(runs)
    assert search.best_params_ == {"alpha": 1}


def test_results_carry_the_runs_labels(runs, model):
    model = pickle.loads(pickle.dumps(model)).set_output(transform="pandas")
    for result in (model.surprise(runs), *model.transform(runs, return_std=True)):
        assert result.index.equals(runs.to_pandas().index)
        assert result.columns.tolist() == runs.columns
    assert model.transform(list(runs)).loc[2].index.equals(runs[2].index)
    plain = BinaryLinearDynamics().set_output(transform="pandas")
    index = plain.fit_transform([[[0, 1], [1, 0]], [[1, 1]]]).index
    assert index.tolist() == [(0, 0), (0, 1), (1, 0)]


def test_what_would_join_or_mislabel_runs_is_refused(log, runs, model):
    with pytest.raises(TypeError, match="would join them"):
        make_pipeline(Binarizer(), BinaryLinearDynamics()).fit(runs)
    with pytest.raises(ValueError, match="leave out sequence_ids"):
        model.score(runs, sequence_ids=range(4))
    with pytest.raises(ValueError, match="feature names"):
        model.score(bin_events(log, 1, by="device", sensors=[3, 2, 1, 0]))
    with pytest.raises(ValueError, match="no runs"):
        model.score(runs[:0])
    with pytest.raises(ValueError, match="'device' is empty"):
        bin_events(log.assign(device=log["device"].replace("a", None)), 1, by="device")


def test_cross_validation_never_joins_runs_in_silence(runs):
    Q, ids = runs.to_pandas().to_numpy(), np.repeat(runs.ids, runs.lengths)
    options = {"cv": GroupKFold(2), "error_score": "raise"}
    with pytest.raises(ValueError, match="as a list of tables"):
        cross_val_score(
            BinaryLinearDynamics(), Q, groups=ids, params={"sequence_ids": ids}, **options
        )
    with config_context(enable_metadata_routing=True):
        params = {"sequence_ids": ids, "groups": ids}
        scores = cross_val_score(BinaryLinearDynamics(), Q, params=params, **options)
    train, test = next(GroupKFold(2).split(Q, groups=ids))
    model = BinaryLinearDynamics().fit(Q[train], sequence_ids=ids[train])
    assert scores[0] == model.score(Q[test], sequence_ids=ids[test]) != model.score([Q[test]])


def test_dated_rows_out_of_order_are_refused(runs):
    Q = runs[0].set_axis(pd.to_datetime(runs[0].index, unit="s"))
    with pytest.raises(ValueError, match=r"goes back in time at row 1.*sort_index"):
        BinaryLinearDynamics().fit(Q[::-1])

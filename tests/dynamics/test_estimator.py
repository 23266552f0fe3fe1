"""The estimator's contract: input forms, invariants, failures and saving."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sensor_logs import cascades
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.utils import estimator_checks

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics

pytestmark = pytest.mark.filterwarnings("ignore:Sensors", "error::RuntimeWarning")

SMALL = make_binary_dynamics(3000, 4, random_state=0)[0]
NAMES = ["tap", "door", "lamp", "fan"]


@pytest.fixture(scope="module", params=["FullFilter", "SteadyFilter", "DriftFilter"])
def fitted(request):
    if request.param == "DriftFilter":
        Q = cascades(0, 20_000, 8, drift=0.7, rates=(0.01, 0.05))[0]
    else:
        Q = make_binary_dynamics(12_000, 8 if "Full" in request.param else 36, random_state=1)[0]
    model = BinaryLinearDynamics().fit(Q)
    assert type(model._predictor().filter).__name__ == request.param
    return model, Q


def test_stock_checks():
    estimator_checks.check_estimator(BinaryLinearDynamics(), on_skip=None)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_feature_name_and_output_checks(check):
    check("BinaryLinearDynamics", BinaryLinearDynamics())


@pytest.mark.slow
def test_grid_search_prefers_keeping_the_edges():
    Q = make_binary_dynamics(12_000, 20, random_state=0)[0]
    search = GridSearchCV(BinaryLinearDynamics(), {"alpha": [50, 1]}, cv=TimeSeriesSplit(2))
    assert search.fit(Q).best_params_ == {"alpha": 1}


@pytest.mark.parametrize(
    "form",
    [
        lambda Q: Q.astype(bool),
        lambda Q: Q * 2.0 - 1,
        lambda Q: Q * np.arange(1, 5),
        lambda Q: np.asfortranarray(Q, np.float16),
        lambda Q: Q.tolist(),
        sparse.coo_array,
        sparse.csc_matrix,
        lambda Q: pd.DataFrame(Q, columns=NAMES).astype(
            {"tap": bool, "door": "Int8", "fan": object}
        ),
        lambda Q: pl.DataFrame(Q, schema=NAMES).cast({"tap": pl.Boolean}),
    ],
)
def test_every_form_of_the_same_data_gives_the_same_model(form):
    expected, model = BinaryLinearDynamics().fit(SMALL), BinaryLinearDynamics().fit(form(SMALL))
    assert expected.A_.any()
    assert_array_equal(model.A_, expected.A_)
    assert model.score(form(SMALL)) == expected.score(SMALL)


def test_every_form_of_an_outage_gives_the_same_states():
    model, gaps = BinaryLinearDynamics().fit(SMALL), np.arange(SMALL.size).reshape(-1, 4) % 7 == 0
    Q = np.where(gaps, np.nan, SMALL)
    for form in (
        np.ma.array(SMALL, mask=gaps),
        pd.DataFrame(Q).astype("boolean"),
        pd.DataFrame(Q).astype("Int8").astype(object),
        np.where(gaps, None, SMALL).tolist(),
    ):
        assert_array_equal(model.transform(form), model.transform(Q))


def test_binarize_thresholds_readings():
    model = BinaryLinearDynamics(binarize=20).fit(18 + 5.0 * SMALL)
    assert_array_equal(model.A_, BinaryLinearDynamics().fit(SMALL).A_)


@pytest.mark.parametrize(
    "readings",
    [
        18 + 5 * SMALL[:, 1],
        3 * SMALL[:, 1] + np.random.default_rng(0).normal(0, 0.3, len(SMALL)),
        np.where(SMALL[:, 0], np.nan, -70.0 + 30 * SMALL[:, 1]),
        np.arange(len(SMALL)) % 9 - 3,
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_raw_readings_need_a_threshold(readings, form):
    X = np.c_[SMALL[:, 0], readings]
    with pytest.warns(UserWarning, match="never change|raw readings") as caught:
        BinaryLinearDynamics().fit(form(X))
    assert "Sensors [1] hold raw readings" in str(caught[0].message)
    BinaryLinearDynamics(inputs=[1]).fit(form(X))


@pytest.mark.filterwarnings("error:.*raw readings")
def test_clear_values_beyond_0_and_1_need_no_threshold():
    rounded = np.random.default_rng(0).random(len(SMALL)).round(1) * (1 + 1e-9)
    X = np.c_[3.3 * SMALL[:, 0], 10 * SMALL[:, 1] - 5, rounded, np.full(len(SMALL), 7)]
    assert_array_equal(
        BinaryLinearDynamics().fit(X).A_, BinaryLinearDynamics().fit(X.clip(0, 1)).A_
    )


def test_sensor_order_changes_nothing(fitted):
    model, Q = fitted
    order = np.random.default_rng(0).permutation(Q.shape[1])
    other = clone(model).fit(Q[:, order])
    assert_array_equal(other.A_, model.A_[np.ix_(order, order)])
    assert_array_equal(other.transform(Q[:, order]), model.transform(Q)[:, order])
    assert_array_equal(other.forecast(Q[:, order], 2), model.forecast(Q, 2)[:, order])


@given(cut=st.integers(1, 59))
def test_filtering_and_prediction_are_causal(fitted, cut):
    model, Q = fitted[0], fitted[1][:60]
    changed = np.vstack([Q[:cut], 1 - Q[cut:]])
    assert_array_equal(model.transform(changed)[:cut], model.transform(Q)[:cut])
    assert_array_equal(model.one_step_proba(changed)[: cut + 1], model.one_step_proba(Q)[: cut + 1])
    assert_allclose(model.forecast(Q[:cut], 1)[0], model.one_step_proba(Q)[cut], rtol=0.02)


@given(ids=arrays("U1", 40, elements=st.sampled_from("abc")), smooth=st.booleans())
def test_runs_are_independent(fitted, ids, smooth):
    model, Q = pickle.loads(pickle.dumps(fitted[0])), fitted[1][:40]
    model.set_params(inference="smooth" if smooth else "filter")
    run = ids == ids[0]
    for method in (model.transform, model.one_step_proba):
        assert_allclose(method(Q, sequence_ids=ids)[run], method(Q[run]), atol=1e-5)


def test_score_is_the_log_likelihood_of_observed_entries(fitted):
    model, Q = fitted[0], fitted[1][:500].astype(float)
    Q[100:200, 1] = np.nan
    P = model.one_step_proba(Q)
    assert model.score(Q) == pytest.approx(np.nanmean(Q * np.log(P) + (1 - Q) * np.log1p(-P)))


def test_samples_and_distant_forecasts_have_the_rates_of_the_data(fitted):
    model, Q = fitted
    sample = model.sample(40_000, random_state=0)
    assert_array_equal(sample, model.sample(40_000, random_state=0))
    assert_allclose(sample.mean(axis=0), Q.mean(axis=0), atol=0.02)
    assert_allclose(model.forecast(Q, 300)[-1], Q.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("library", [pd, pl])
def test_sensor_names_follow_set_output(library):
    frame = library.DataFrame(dict(zip(NAMES, SMALL.T, strict=True)))
    model = BinaryLinearDynamics().set_output(transform=library.__name__).fit(frame)
    for result in (model.one_step_proba(frame), model.forecast(frame, 2), model.sample(2)):
        assert isinstance(result, library.DataFrame)
        assert list(result.columns) == NAMES


def assert_all_finite(model, Q):
    with_outage = np.vstack([Q[:50], np.full((2000, Q.shape[1]), np.nan), Q[:50]])
    results = [
        model.A_,
        model.intercept_,
        model.forecast(Q, 200),
        model.one_step_proba(with_outage),
    ]
    for inference in ("filter", "smooth"):
        results.append(model.set_params(inference=inference).transform(with_outage))
    assert all(np.isfinite(result).all() for result in results)
    assert model.sample(100, random_state=0).max() <= 1


def hard_cases():
    lone = np.zeros((1_000_000, 2), np.uint8)
    lone[1234, 0] = 1
    steps, alarms = np.arange(600)[:, None], cascades(0, 5000, 5)[0]
    return {
        "constant": np.c_[SMALL, np.ones(3000), np.zeros(3000), np.full(3000, np.nan)],
        "duplicated": np.c_[SMALL, SMALL, 1 - SMALL],
        "one event": lone,
        "wide": np.tile(steps[:30] // 10 % 2, 32) ^ (np.eye(30, 32) > 0),
        "duplicated alarms": np.c_[alarms, alarms, 1 - alarms, np.roll(alarms, 1, axis=0)],
        "one row": SMALL[:1],
        "periodic": steps % [2, 3, 7, 50] == 0,
        "one switch": steps > [100, 300, 500],
        "unstable": make_binary_dynamics(600, eigenvalues=[1.05, -1.1, 0.5], random_state=0)[0],
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["auto", "alternating"])
@pytest.mark.parametrize("case", list(hard_cases()))
def test_degenerate_data_gives_finite_results(case, solver):
    Q = hard_cases()[case]
    assert_all_finite(BinaryLinearDynamics(solver=solver).fit(Q), Q[:3000])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    rows=arrays(
        float,
        st.tuples(st.integers(1, 12), st.integers(1, 4)),
        elements=st.sampled_from([0, 1, 0.3, np.nan]),
    ),
    dwell=st.integers(1, 20),
    fit_intercept=st.booleans(),
)
def test_any_table_gives_finite_results(rows, dwell, fit_intercept):
    Q = np.repeat(rows, dwell, axis=0)
    assert_all_finite(BinaryLinearDynamics(fit_intercept=fit_intercept).fit(Q), Q)


def test_constant_sensors_are_named():
    frame = pd.DataFrame(SMALL, columns=NAMES).assign(broken=1)
    with pytest.warns(UserWarning, match=r"\['broken'\] never change"):
        model = BinaryLinearDynamics().fit(frame)
    assert not model.A_[4].any()
    assert not model.A_[:, 4].any()
    assert model.one_step_proba(frame)[:, 4].min() > 0.999


def test_failing_to_converge_warns(monkeypatch):
    monkeypatch.setattr("skdtwnys.dynamics._fit.network.whittle._MAX_ITERATIONS", 12)
    with pytest.warns(ConvergenceWarning, match="12 iterations"):
        BinaryLinearDynamics().fit(make_binary_dynamics(20_000, 10, random_state=0)[0])


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"alpha": 0}, {}, "alpha must be a positive"),
        ({"solver": "em"}, {}, "'auto', 'alternating'"),
        ({"inference": "both"}, {}, "'filter', 'smooth'"),
        ({"periods": [1.5]}, {}, "periods must be numbers of steps"),
        ({"periods": "1d"}, {}, "Set bin_seconds"),
        ({"inputs": [4]}, {}, "positions from 0 to 3"),
        ({"inputs": "valve"}, {}, "no column names; got 'valve'"),
        ({"inputs": [3, -1]}, {}, "a column twice"),
        ({"inputs": range(4)}, {}, "leaves no sensor"),
        ({"inputs": [0], "solver": "alternating"}, {}, "takes no inputs"),
        ({"binarize": "1"}, {}, "binarize must be a number"),
        ({"fit_intercept": "no"}, {}, "True or False"),
        ({}, {"sequence_ids": [1, 2]}, "each of the 3000 rows"),
        ({}, {"sequence_ids": [1.0] * 2999 + [np.nan]}, "none missing"),
        ({}, {"X": SMALL + np.inf}, "infinity"),
        ({}, {"X": pd.DataFrame({"on": [1], "day": pd.to_datetime(["2024-01-01"])})}, "'day'"),
        ({}, {"X": pl.DataFrame({"on": [1], "level": ["0,5"]})}, "'level'.*'0,5'"),
        ({}, {"X": sparse.eye_array(1_000_000)}, "1,000,000 sensors would need about [0-9,]+ GB"),
        ({"solver": "alternating"}, {"X": np.eye(40)}, "at most 32 sensors"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(fitted, parameters, arguments, message):
    model = pickle.loads(pickle.dumps(fitted[0])).set_params(**parameters)
    before = joblib.hash(model)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": SMALL, **arguments})
    assert joblib.hash(model) == before


def test_an_interrupted_fit_changes_nothing(fitted, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("skdtwnys.dynamics._fitted.transition_matrix", interrupt)
    before = joblib.hash(fitted[0])
    with pytest.raises(KeyboardInterrupt):
        fitted[0].fit(SMALL)
    assert joblib.hash(fitted[0]) == before


def test_saved_state_is_plain_and_can_be_mapped(fitted, tmp_path):
    model, Q = fitted
    assert b"skdtwnys." not in pickle.dumps(model)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(loaded.one_step_proba(Q), model.one_step_proba(Q))
    assert_array_equal(loaded.sample(9, random_state=0), model.sample(9, random_state=0))


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_shown_only_on_request(verbose, capsys):
    BinaryLinearDynamics(verbose=verbose).fit_transform(SMALL)
    shown = capsys.readouterr().err
    assert ("fit" in shown, "transform: 100%" in shown) == (verbose, verbose)

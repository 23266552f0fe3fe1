"""Causes, surprise, imputation and the report, against known answers and plain baselines."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sensor_logs import as_table, delayed_pair, family_tree, parents_named, shared_causes
from sklearn.metrics import log_loss

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def pair():
    Q = delayed_pair(0, 3)
    return BinaryLinearDynamics().fit(Q), Q


@pytest.fixture(scope="module")
def network():
    Q = make_binary_dynamics(20_000, 6, random_state=0)[0]
    return BinaryLinearDynamics().fit(Q), Q


@pytest.fixture(scope="module")
def home():
    """Bursts of activity, by day alone; a day is 240 steps."""
    rng, is_day = np.random.default_rng(0), np.arange(24_000)[:, None] % 240 < 150
    bursts = rng.random((24_000, 4)) < 0.06 * is_day + 0.001
    Q = bursts | np.roll(bursts, 1, axis=0) & (rng.random(bursts.shape) < 0.6)
    return BinaryLinearDynamics(periods=[240]).fit(Q[:19_200]), Q.astype(float)


@pytest.mark.parametrize(("lags", "least"), [([1], 0.95), ([2, 3, 4, 5], 0.85)])
def test_causes_name_the_parent(lags, least):
    log = family_tree(3, 30_000, lags, 6, 1200)[0]
    Q = as_table(log, 30_000, 6)
    causes = pd.DataFrame(BinaryLinearDynamics().fit(Q).causes(Q))
    ours, latest = parents_named(log, Q, causes)
    assert ours > max(latest, least)
    totals = causes.groupby(["row", "sensor"])["share"].sum()
    assert_array_equal(totals.index.tolist(), np.argwhere(Q))
    assert_allclose(totals, 1)
    background = causes.query("kind == 'background'")["share"].sum()
    assert background == pytest.approx(1200, rel=0.1)


def test_causes_do_not_depend_on_blocks_or_the_order_of_runs(pair, monkeypatch):
    model, Q = pair[0], pair[1][:2000]
    expected = pd.DataFrame(model.causes(Q, np.arange(2000) // 1000))
    monkeypatch.setattr("skdtwnys.dynamics._data.recording.BLOCK_ENTRIES", 14)
    woven = np.arange(2000).reshape(2, -1).T.ravel()
    causes = pd.DataFrame(model.causes(Q[woven], np.arange(2000) % 2))
    causes["row"], causes["source_row"] = (
        woven[causes["row"]],
        np.r_[woven, -1][causes["source_row"]],
    )
    assert causes.sort_values("row", kind="stable", ignore_index=True).equals(expected)
    assert not len(model.causes(0 * Q)["share"])


def test_causes_follow_hidden_edges(network):
    model, Q = network
    causes = pd.DataFrame(model.causes(Q[:3000])).query("kind == 'event' and source != sensor")
    edges = pd.DataFrame(model.edges()).query("effect > 0")
    assert set(causes.groupby(["source", "sensor"]).groups) == set(
        edges.groupby(["source", "target"]).groups
    )


def test_a_withheld_link_s_share_goes_to_the_background(network):
    model, Q = copy.deepcopy(network)
    before = pd.DataFrame(model.causes(Q[:3000]))
    source, target = pd.DataFrame(model.edges()).query("effect > 0").iloc[0][:2].astype(int)
    model._history_effects[target, source] = np.nan
    after = pd.DataFrame(model.causes(Q[:3000]))
    is_withheld = (before["sensor"] == target) & (before["source"] == source)
    assert is_withheld.any()
    others = before[~is_withheld], after
    pd.testing.assert_frame_equal(
        *(each.query("kind == 'event'").reset_index(drop=True) for each in others)
    )
    assert after.groupby(["row", "sensor"])["share"].sum().to_numpy() == pytest.approx(1)


def test_an_input_gets_its_share_and_its_delay():
    rng, valve = np.random.default_rng(0), np.arange(20_000) % 400 < 30
    cell = rng.random(20_000) < 0.02 + 0.38 * np.roll(valve, 16)
    table = pd.DataFrame({"cell": cell, "valve": valve})
    model = BinaryLinearDynamics(inputs=["valve"], bin_seconds=0.01).fit(table)
    assert model.edges()["delay_seconds"] == pytest.approx([0.16], abs=0.02)
    causes = pd.DataFrame(model.causes(table)).query("kind == 'input'")
    assert causes["share"].sum() == pytest.approx(0.38 * valve.sum(), rel=0.15)
    assert np.abs(model.surprise(table, 30)).max() < 4.5


def test_surprise_is_the_binomial_mid_p_value():
    Q = np.random.default_rng(0).random((4000, 1)) < 0.01
    model = BinaryLinearDynamics().fit(Q)
    rate = Q.mean()
    assert_allclose(
        model.surprise([[1], [0]])[:, 0], stats.norm.ppf([1 - rate / 2, (1 - rate) / 2]), atol=2e-3
    )
    apart = (np.arange(60) % 15 == 14)[:, None]
    tail = stats.binom.sf([3, 4], 57, rate).mean()
    assert model.surprise(apart, 60)[-1, 0] == pytest.approx(stats.norm.isf(tail), abs=2e-3)


@pytest.mark.parametrize("window", [1, 10, 100])
def test_surprise_is_calibrated(network, home, window):
    for model, Q in (network, home):
        z = model.surprise(Q, window)
        assert np.mean(np.abs(z) > 3) < 0.007
        assert abs(z.mean()) < 0.15
        assert window < 100 or z.std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("first", "values", "sign"),
    [
        (170, np.arange(60) % 8 < 2, 1),  # a day's activity at night
        (30, np.arange(60) % 2, 1),
        (30, np.ones(60), 1),
        (0, np.zeros(390), -1),
    ],
    ids=["night", "chatter", "stuck", "silence"],
)
def test_surprise_finds_each_kind_of_fault(home, first, values, sign):
    model, Q = home[0], home[1].copy()
    stop = 21_600 + first + len(values)
    Q[stop - len(values) : stop, 2] = values
    z = model.surprise(Q, len(values))[stop - 1]
    assert sign * z[2] > 3 > np.abs(z[[0, 1, 3]]).max()


def test_an_event_that_was_to_be_expected_is_no_surprise(pair):
    z = pair[0].surprise([[0, 0]] * 9 + [[0, 1], [1, 0], [0, 0], [0, 0], [0, 1]])[:, 1]
    assert z[9] > 2.5 > 0.5 > z[-1] > 0
    with pytest.raises(ValueError, match="window must be an integer"):
        pair[0].surprise(pair[1], "1h")


@pytest.mark.parametrize("length", [1, 30])
def test_imputation_is_calibrated_and_beats_the_rates(network, home, pair, length):
    for (model, Q), period in ((network, 1), (home, 240), (pair, 1)):
        rng, n = np.random.default_rng(7), Q.shape[1]
        gaps = (rng.random((len(Q), n)) < 0.2).repeat(length, axis=0)[: len(Q)]
        filled = model.impute(np.where(gaps, np.nan, Q))
        assert_array_equal(filled[~gaps], Q[~gaps])
        rates = np.tile(Q.reshape(-1, period, n).mean(axis=0), (len(Q) // period, 1))
        if period > 1:
            rates = rates.reshape(-1, 10, n).mean(axis=1).repeat(10, axis=0)
        # In a long gap of the home, these rates are all that there is to know.
        most = 1.05 if period > 1 and length > 1 else 0.9
        assert log_loss(Q[gaps], filled[gaps]) < most * log_loss(Q[gaps], rates[gaps])
        for part in (gaps & (filled > 0.2), gaps & (filled <= 0.2)):
            assert filled[part].sum() == pytest.approx(Q[part].sum(), rel=0.25, abs=20)


def test_an_effect_shows_its_missing_cause(pair):
    Q = np.zeros((40, 2))
    Q[10:30, 0], Q[23, 1] = np.nan, 1
    filled = pair[0].impute(Q)[:, 0]
    assert filled[20] == pytest.approx(0.016 / 0.021, abs=0.15)
    assert np.delete(filled, 20).max() < 0.01
    assert pair[0].impute(Q, np.arange(40) > 21)[20, 0] == pytest.approx(0.02, abs=0.005)


def test_the_states_are_less_sure_in_a_gap(network):
    model, Q = pickle.loads(pickle.dumps(network[0])), network[1][:400].astype(float)
    Q[100:300] = np.nan
    means, filtered = model.transform(Q, return_std=True)
    smoothed = model.set_params(inference="smooth").transform(Q, return_std=True)[1]
    assert_array_equal(means, network[0].transform(Q))
    assert_allclose(filtered[290], np.sqrt(np.diag(model.initial_covariance_)), rtol=0.01)
    assert (smoothed <= filtered + 1e-9).all()
    assert (smoothed[299] < filtered[299]).all()


def test_the_report_holds_rows_out(pair):
    model, Q = pair
    report, part = model.report(Q), BinaryLinearDynamics().fit(Q[:15_000])
    p = part.one_step_proba(Q)[15_000:]
    assert report.log_loss == pytest.approx(log_loss(Q[15_000:].ravel(), p.ravel()))
    after = [[Q[1:15_000, i][Q[:14_999, i] == last].mean() for i in (0, 1)] for last in (0, 1)]
    chain = np.take_along_axis(np.array(after), Q[14_999:-1], axis=0)
    assert report.markov_log_loss == pytest.approx(
        log_loss(Q[15_000:].ravel(), chain.ravel()), rel=2e-3
    )
    assert report.sensors["gain"][1] > 0.5
    assert "Edges:         1, through events" in str(report)
    assert str(report).endswith("Fit badly:     none")


def test_the_report_names_a_sensor_that_has_changed(pair):
    model, Q = pair
    later = delayed_pair(1, 9)
    report = model.report(Q, later)
    assert report.log_loss == pytest.approx(-model.score(later))
    assert report.sensors["problem"].tolist() == ["", "worse than a Markov chain"]
    assert "1: worse than a Markov chain" in str(report)


def test_dates_give_seconds_and_the_phase_of_a_rhythm():
    Q = shared_causes(0, 4800, 4)["a daily rhythm"]
    table = pd.DataFrame(Q, pd.date_range("2024-01-01", periods=4800, freq="h", tz="CET"))
    model = BinaryLinearDynamics(periods=["1d"]).fit(table)
    assert (model.bin_seconds_, model.rhythms_["period"][0]) == (3600, 24)
    assert "delay_seconds" in model.edges()
    assert_allclose(model.forecast(table[-5:], 24), model.forecast(table, 24), atol=0.04)
    with pytest.raises(ValueError, match=r"bins of 7200 s.*fitted on bins of 3600 s"):
        model.score(table[::2])
    with pytest.raises(ValueError, match="Set bin_seconds"):
        model.fit(Q)
    with pytest.raises(ValueError, match="bin_seconds is 60, but X has bins of 3600 s"):
        model.set_params(bin_seconds=60).fit(table)


def test_a_silence_that_comes_each_day_is_a_rhythm():
    Q = np.random.default_rng(0).random((14_400, 2)) < 0.3
    Q[np.arange(14_400) % 1440 > 500, 0] = False
    model = BinaryLinearDynamics(periods=[1440]).fit(Q)
    Q[12_960:, 0] = False
    z = model.surprise(Q, 400)[:, 0]
    assert z[13_400] < -2 < -1 < z[14_300]

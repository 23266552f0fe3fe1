"""Long silences are jumped over or sampled, and that changes no answer by much."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sensor_logs import as_sparse, as_table, edge_mask, family_tree, parents_named, rare_chain

from skdtwnys import BinaryLinearDynamics
from skdtwnys.dynamics._data.moments import lagged_moments, tally
from skdtwnys.dynamics._data.recording import make_recording
from skdtwnys.dynamics._data.screening import faulty_spans
from skdtwnys.dynamics._data.thinning import thinned
from skdtwnys.dynamics._fit.design import Design, Term
from skdtwnys.dynamics._fit.rhythms import no_rhythms
from skdtwnys.dynamics._fit.triggers import _lagged_sums, _thinned_sums
from skdtwnys.dynamics._fit.unlinked import repeats_and_changes
from skdtwnys.dynamics._model import Shape
from skdtwnys.dynamics._states import memoryless
from skdtwnys.preprocessing import bin_events

pytestmark = pytest.mark.filterwarnings("error")
STEPS = 600_000


@pytest.fixture(scope="module")
def spells():
    """Every step and a sample, of runs with events, long spells, gaps and a stuck sensor."""
    rng = np.random.default_rng(0)
    Q = (rng.random((STEPS, 3)) < 2e-4).astype(float)
    Q[:, 1:] = Q[:, 1:].cumsum(axis=0) % 2
    Q[5000:9000, 1], Q[400_000:550_000, 2] = np.nan, 1
    whole = make_recording(Q, None, np.arange(STEPS) // 250_000)
    sample = thinned(whole)
    assert sample.n_steps < STEPS / 10
    return whole, sample


def test_sums_over_a_sample_are_exact(spells):
    rates, lags = np.array([0.01, 0.4, 0.6]), np.array([1, 7, 500])
    assert_allclose(*(tally(each)[:3] for each in spells))
    assert_array_equal(*(repeats_and_changes(each, rates, lags) for each in spells))
    whole, sample = (lagged_moments(each, rates, 9) for each in spells)
    assert_array_equal(whole.pairs, sample.pairs)
    assert_allclose(whole.correlations, sample.correlations, atol=1e-4)
    assert faulty_spans(spells[0]) == faulty_spans(spells[1]) != ()


def test_the_design_of_a_sample_is_that_of_all_steps(spells):
    states, listed = memoryless(np.array([-8.0, 0, 0])), spells[1].times[:-1]
    whole, sample = (Design(states, no_rhythms(np.zeros(3)), each) for each in spells)
    for source in (0, 1, -1):
        for shape in (Shape(1, 0.999, True), Shape(20, 0.0, False), Shape(0, 0.5, False)):
            term = Term(source, shape)
            assert_allclose(sample.column(term), whole.column(term)[listed], rtol=1e-4, atol=1e-5)
    assert_allclose(sample.activity, whole.activity[listed], atol=1e-5)
    means = [each.window_means(each.values[1], 31) for each in (whole, sample)]
    assert_allclose(means[1], means[0][listed], atol=1e-6)
    assert means[0][250_000] == pytest.approx(whole.values[1, 250_000:250_016].mean())
    errors = np.zeros(STEPS, np.float32)
    errors[listed] = np.random.default_rng(0).random(len(listed))
    for source in range(3):
        given = sample.values[source], errors[listed], errors[listed], spells[1].remaining
        expected = _lagged_sums(whole.values[source], errors, errors, spells[0].remaining)
        assert_allclose(_thinned_sums(*given, spells[1].times), expected, rtol=1e-3)


@pytest.fixture(scope="module")
def quiet():
    log, chances = family_tree(1, STEPS, [3], 5, 500)
    Q = as_table(log, STEPS, 5)
    model = BinaryLinearDynamics(periods=[50_000]).fit(Q)
    assert not model.state_weight_.any()
    return model, Q, log, chances


def test_a_quiet_log_gives_its_edges_rates_and_causes(quiet):
    model, Q, log, chances = quiet
    edges = model.edges()
    assert_array_equal(edge_mask(model), chances > 0)
    assert_allclose(edges["effect"], chances[edges["target"], edges["source"]], atol=0.12)
    assert_allclose(edges["delay"], 3, atol=0.1)
    p = model.one_step_proba(Q)
    assert_allclose(p.sum(axis=0), Q.sum(axis=0), rtol=0.1)
    assert model.score(Q) == pytest.approx(np.log(np.where(Q, p, 1 - p)).mean(), rel=0.01)
    assert parents_named(log, Q, model.causes(Q))[0] > 0.98


@pytest.mark.parametrize("form", [sparse.csc_array, sparse.coo_matrix])
def test_the_container_changes_nothing(quiet, form):
    model, Q = quiet[:2]
    other = BinaryLinearDynamics(periods=[50_000]).fit(form(Q))
    assert_array_equal(other.evidence_, model.evidence_)
    assert other.score(form(Q)) == model.score(Q)


def test_a_jump_lands_where_single_steps_do(quiet):
    model, Q = pickle.loads(pickle.dumps(quiet[0])), quiet[1][:100_000]
    model.activity_["weight"][:], model.rhythms_["weight"][:] = 0.3, 0.2 + 0.1j
    model.rhythms_["phase_weight"][:] = 0.05j
    expected = logit(model.one_step_proba(Q))
    for stop in (700, np.flatnonzero(Q.any(axis=1))[40] + 3, 99_999):
        assert_allclose(logit(model.forecast(Q[:stop], 1)[0]), expected[stop], atol=1e-3)
    step = model.monitor(sparse.csc_array(Q[:-1]), window=5000).update(Q[-1])
    assert_allclose(step.surprise, model.surprise(Q, 5000)[-1], atol=1e-3)


def test_ten_billion_steps_take_little_memory(quiet):
    log, chances = family_tree(1, 10**10, [3], 5, 500)
    tracemalloc.start()
    runs = bin_events(log.assign(device=log["timestamp"] // 10**9), 1, by="device")
    model = BinaryLinearDynamics().fit(runs)
    causes, report = pd.DataFrame(model.causes(runs)), model.report(runs)
    model.monitor(runs).forecast(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6
    found = zip(model.edges()["target"], model.edges()["source"], strict=True)
    assert sorted([int(i), int(j)] for i, j in found) == np.argwhere(chances).tolist()
    assert causes["share"].sum() == pytest.approx(len(log.drop_duplicates(["timestamp", "sensor"])))
    assert report.gain > 0.1
    with pytest.raises(ValueError, match="GB of memory"):
        model.one_step_proba(runs)


def test_a_daily_rhythm_is_found_in_a_log_of_seconds():
    rng = np.random.default_rng(0)
    seconds = 86400 * rng.integers(60, size=1500) + rng.normal(40_000, 10_000, 1500).astype(int)
    log = pd.DataFrame({"timestamp": seconds, "sensor": rng.integers(3, size=1500)})
    model = BinaryLinearDynamics().fit(bin_events(log, 1, by=[]))
    assert model.rhythms_["period"][0] == pytest.approx(86400, rel=1e-3)
    assert not len(model.edges()["source"])


@pytest.mark.parametrize("period", [7.3, 50, 110, 1000])
def test_a_fast_rhythm_is_not_mistaken_for_its_alias(period):
    rng, steps = np.random.default_rng(0), 20_000_000 if period > 10 else 3_000_000
    times = rng.integers(steps, size=40_000)
    times = times[rng.random(len(times)) < (1 + np.cos(2 * np.pi * times / period)) / 2]
    model = BinaryLinearDynamics().fit(as_sparse([times], steps))
    assert_allclose(model.rhythms_["period"], [period], rtol=1e-4)


@pytest.mark.parametrize("gap", [10**4, 10**6, 10**8])
@pytest.mark.parametrize(("lags", "chance", "n_own"), [([1], 0.8, 0), ([3], 0.8, 90), ([3], 1, 0)])
def test_a_chain_is_found_however_rare_its_events(gap, lags, chance, n_own):
    model = BinaryLinearDynamics().fit(rare_chain(0, gap, lags, chance, n_own))
    assert_array_equal(edge_mask(model), np.eye(4, k=-1))
    assert_allclose(model.edges()["delay"], lags[0], atol=0.1)


@pytest.mark.parametrize("gap", [100, 10**4])
@pytest.mark.parametrize(("lags", "n_own"), [([0, 1], 0), ([0, 0, 1], 90), ([0, 3], 90)])
def test_effects_within_the_step_leave_a_chain_as_it_is(gap, lags, n_own):
    model = BinaryLinearDynamics().fit(rare_chain(3, gap, lags, 0.8, n_own))
    assert_array_equal(edge_mask(model), np.eye(4, k=-1))
    assert_allclose(model.edges()["effect"], 0.8 * np.mean(np.array(lags) > 0), atol=0.1)


@pytest.mark.parametrize("chance", [0.6, 1.0])
def test_a_rare_input(chance):
    pulses = np.random.default_rng(0).integers(10**8, size=300)
    answers = pulses[: int(300 * chance)] + 4
    entries = np.r_[pulses, answers], np.repeat([0, 1], [300, len(answers)])
    X = sparse.coo_array((np.ones(len(entries[0])), entries), (10**8 + 4, 2))
    edges = BinaryLinearDynamics(inputs=[0]).fit(X).edges()
    assert_allclose([edges["effect"], edges["delay"]], [[chance], [4]], atol=0.1)

"""The parts of the trigger model, against direct calculations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from scipy.special import expit
from sensor_logs import autoregressions, cascades

from skdtwnys._progress import silent
from skdtwnys.dynamics import _edge_beliefs
from skdtwnys.dynamics._coincidences import coincidences
from skdtwnys.dynamics._drift import fit_unlinked, repeats_and_changes, variogram
from skdtwnys.dynamics._inference import forwards, make_filter, predicted_odds, states
from skdtwnys.dynamics._model import Drift, Model, stationary_covariance
from skdtwnys.dynamics._recording import make_recording
from skdtwnys.dynamics._simulation import draw_first_state, simulate
from skdtwnys.dynamics._triggers import _with_memory_in_A, _with_unit_variances


def drifting_model(edge):
    A, noise = np.array([[0.5, 0, 0], [edge, 0.0, 0], [0, -edge, 0.3]]), np.array([3.0, 2, 1])
    drift = Drift(np.array([0.99, 0.9, 0.95]), np.array([2.0, 1, 3]))
    covariance = stationary_covariance(A, np.diag(noise))
    return Model(A, noise, np.zeros((3, 0)), np.array([-1.0, -2, 0]), covariance, drift)


def as_plain_model(model):
    """The states are x + s, followed by the drifts s, which no sensor sees."""
    zeros, (memory, variance) = np.zeros((3, 3)), map(np.diag, model.drift)
    push = np.sqrt(variance * (1 - memory**2))
    return Model(
        np.block([[model.A, memory - model.A], [zeros, memory]]),
        np.r_[model.own_noise, 0, 0, 0],
        np.vstack([push, push]),
        np.r_[model.intercept, 0, 0, 0],
        np.block([[model.initial_covariance + variance, variance], [variance, variance]]),
    )


def gappy_runs(model, n_steps):
    rng = np.random.default_rng(0)
    Q = simulate(model, draw_first_state(model, rng), n_steps, rng).astype(float)
    Q[rng.random(Q.shape) < 0.1] = np.nan
    return Q, np.arange(n_steps) // 150


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("edge", "tolerance"), [(0.0, 1e-9), (0.6, 0.1)])
def test_the_drift_filter_follows_the_full_one(edge, tolerance, smooth):
    model = drifting_model(edge)
    Q, runs = gappy_runs(model, 400)
    engine = make_filter(model)
    engine.block_steps = 7
    ours = states(engine, make_recording(Q, None, runs), smooth, silent)
    padded = make_recording(np.c_[Q, Q * np.nan], None, runs)
    full = states(make_filter(as_plain_model(model)), padded, smooth, silent)[:, :3]
    assert np.std(ours - full) < tolerance * np.std(full)


def test_simulated_drifts_have_their_variance_and_memory(monkeypatch):
    monkeypatch.setattr("skdtwnys.dynamics._simulation._BLOCK_ENTRIES", 300)
    model, hidden = drifting_model(0.6), np.empty((200_000, 3))
    simulate(model, np.zeros(3), len(hidden), np.random.default_rng(0), hidden)
    plain = as_plain_model(model)
    for lag in (0, 1, 20):
        expected = (np.linalg.matrix_power(plain.A, lag) @ plain.initial_covariance)[:3, :3]
        observed = hidden[lag:].T @ hidden[: len(hidden) - lag] / len(hidden)
        assert_allclose(observed, expected, atol=0.2)


def test_swapping_a_sensors_states_changes_no_prediction():
    model = drifting_model(0.0)
    swapped = _with_memory_in_A(model, model.drift)
    assert_array_equal(np.diag(swapped.A), [0.5, 0.9, 0.95])
    recording = make_recording(gappy_runs(model, 300)[0], None)
    assert_allclose(*(states(make_filter(m), recording, True, silent) for m in (model, swapped)))


def test_pair_counts_respect_gaps_runs_and_blocks(monkeypatch):
    monkeypatch.setattr("skdtwnys.dynamics._recording._BLOCK_ENTRIES", 100)
    Q, runs = gappy_runs(drifting_model(0.6), 400)
    lags, rarer = np.array([1, 5, 60]), np.c_[Q[:, :2], 1 - Q[:, 2]]
    counts = repeats_and_changes(make_recording(Q, None, runs), np.array([0.3, 0.2, 0.6]), lags)
    for k, lag in enumerate(lags):
        sums = (rarer[lag:] + rarer[:-lag])[runs[lag:] == runs[:-lag]]
        assert_array_equal(counts[:, k], [(sums == 2).sum(axis=0), (sums == 1).sum(axis=0)])


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.9])
@pytest.mark.parametrize("correlation", [-0.3, 0.4, 0.995])
def test_the_variogram_inverts_the_bivariate_normal(rate, correlation):
    rarer, pairs = min(rate, 1 - rate), 1e9
    normal = stats.multivariate_normal(cov=[[1, correlation], [correlation, 1]])
    both = normal.cdf([stats.norm.ppf(rarer)] * 2)
    found = variogram(rate, np.array([pairs * both]), np.array([2 * pairs * (rarer - both)]))[0]
    assert_allclose(found, 1 - correlation, rtol=0.02)


def test_two_time_scales_are_told_apart():
    rng = np.random.default_rng(0)
    fast, slow = (autoregressions(rng, 200_000, np.full(4, a)) for a in (0.75, 0.998))
    Q = rng.random(fast.shape) < expit(3 * fast + 2 * slow - 2)
    model = fit_unlinked(make_recording(Q, None), Q.mean(axis=0))
    assert_allclose(np.diag(model.A), 0.75)
    assert_allclose(np.diag(model.initial_covariance), 9, rtol=0.25)
    assert_allclose(model.drift.memory, 0.998, atol=0.002)
    assert_allclose(model.drift.variance, 4, rtol=0.35)


def test_coincidences_are_standard_normal_without_edges_and_ignore_blocks():
    Q = cascades(0, n=30)[0][np.random.default_rng(0).permutation(50_000)].astype(float)
    Q = np.transpose([np.roll(column, 1000 * i) for i, column in enumerate(Q.T)])
    rates = Q.mean(axis=0)
    Q[:5000, :10] = np.nan
    recording = make_recording(Q, None, np.arange(len(Q)) // 999)
    engine = make_filter(fit_unlinked(recording, rates))
    windows = coincidences(engine, recording)
    engine.block_steps = 100
    for window, again in zip(windows, coincidences(engine, recording), strict=True):
        z = (window.excess / np.sqrt(window.variance))[~np.eye(30, dtype=bool)]
        assert_allclose([z.mean(), z.std()], [0, 1], atol=0.12)
        assert_allclose(again.excess, window.excess, rtol=1e-5, atol=0.01)  # float32 sums


def test_the_next_steps_excess_is_the_gradient_of_the_likelihood():
    model = drifting_model(0.0)._replace(A=np.zeros((3, 3)), own_noise=np.ones(3))
    model = model._replace(initial_covariance=np.eye(3), drift=Drift(*np.zeros((2, 3))))
    Q = gappy_runs(drifting_model(0.6), 3000)[0]
    recording = make_recording(Q, None)

    def predicted(edge):
        engine = make_filter(model._replace(A=edge * np.outer([0, 1, 0], [1, 0, 0])))
        return np.vstack([predicted_odds(engine, b.tape) for b in forwards(engine, recording)])

    change = (predicted(1e-5) - predicted(-1e-5))[:, 1] / 2e-5
    errors = np.nan_to_num(Q - expit(predicted(0)))[:, 1]
    excess = coincidences(make_filter(model), recording)[1].excess[1, 0]
    assert excess == pytest.approx((change - change.mean()) @ errors, rel=1e-3)


@pytest.mark.parametrize(
    ("excess", "variance", "skew"),
    [(0, 1e-9, 0), (3, 20, 7), (-4, 30, 7), (9000, 3000, 7), (-900, 5000, 0), (50, 1e5, -2)],
)
def test_an_effect_is_weighed_as_by_quadrature(excess, variance, skew):
    sizes = np.linspace(_edge_beliefs._SMALLEST, _edge_beliefs._LARGEST, 200_001)
    effects, k = np.array([sizes, -sizes]), skew or 1e-5
    prior = [[0.8], [0.2]] * stats.expon(sizes[0], _edge_beliefs._TYPICAL).pdf(sizes)
    fit = effects * excess - variance * (np.expm1(k * effects) - k * effects) / k**2
    mass = prior * np.exp(fit - fit.max())
    total = integrate.trapezoid(mass, sizes).sum()
    evidence, size = _edge_beliefs.weigh_effect(excess, variance, skew, 0.8)[:2]
    assert evidence == pytest.approx(fit.max() + np.log(total), abs=0.1)
    assert size == pytest.approx(integrate.trapezoid(mass * effects, sizes).sum() / total, abs=0.01)


def test_effects_too_large_for_gaussian_states_are_made_stable():
    A = np.random.default_rng(0).uniform(-0.2, 1, (6, 6))
    model = _with_unit_variances(A, np.full((6, 1), 0.5))
    assert_allclose(stationary_covariance(model.A, model.W).diagonal(), 1, rtol=1e-5)
    assert_array_equal(np.sign(model.A), np.sign(A))
    assert model.own_noise.min() > 0

"""States beside drifts: their filter and their fit, against direct calculations."""

import numpy as np
import pytest
from inference import posterior
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sensor_logs import autoregressions, drifting_network, edge_mask

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets._simulation import draw_first_state, simulate
from skdtwnys.dynamics._data.recording import make_recording
from skdtwnys.dynamics._filters.passes import make_filter
from skdtwnys.dynamics._fit.drifts import _correlations, _log_odds_ratios, find_drifts
from skdtwnys.dynamics._fit.rhythms import no_rhythms
from skdtwnys.dynamics._fit.unlinked import fit_unlinked, repeats_and_changes, variogram
from skdtwnys.dynamics._states import Drift, States, stationary_covariance


def drifting_model(edge):
    A, noise = np.array([[0.5, 0, 0], [edge, 0.0, 0], [0, -edge, 0.3]]), np.array([3.0, 2, 1])
    drift = Drift(np.array([0.99, 0.9, 0.95]), np.array([2.0, 1, 3]))
    covariance = stationary_covariance(A, np.diag(noise))
    return States(A, noise, np.zeros((3, 0)), np.array([-1.0, -2, 0]), covariance, drift)


def as_plain_model(model):
    """The states are x + s, followed by the drifts s, which no sensor sees."""
    zeros, (memory, variance) = np.zeros((3, 3)), map(np.diag, model.drift)
    push = np.sqrt(variance * (1 - memory**2))
    return States(
        np.block([[model.A, memory - model.A], [zeros, memory]]),
        np.r_[model.own_noise, 0, 0, 0],
        np.vstack([push, push]),
        np.r_[model.intercept, 0, 0, 0],
        np.block([[model.initial_covariance + variance, variance], [variance, variance]]),
    )


def gappy_runs(model, n_steps):
    rng, plain = np.random.default_rng(0), as_plain_model(model)
    Q = simulate(plain, draw_first_state(plain, rng), n_steps, rng)[:, :3].astype(float)
    Q[rng.random(Q.shape) < 0.1] = np.nan
    return Q, np.arange(n_steps) // 150


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("edge", "tolerance"), [(0.0, 1e-9), (0.6, 0.1)])
def test_the_drift_filter_follows_the_full_one(edge, tolerance, smooth, monkeypatch):
    monkeypatch.setattr("skdtwnys.dynamics._filters.passes._TAPE_ENTRIES", 1)
    model = drifting_model(edge)
    Q, runs = gappy_runs(model, 400)
    ours = posterior(make_filter(model, None), make_recording(Q, None, runs), smooth)
    padded = make_recording(np.c_[Q, Q * np.nan], None, runs)
    full = posterior(make_filter(as_plain_model(model), None), padded, smooth)[..., :3]
    assert np.std(ours[0] - full[0]) < tolerance * np.std(full[0])
    assert np.abs(ours[1] / full[1] - 1).mean() < tolerance


def test_merging_a_drift_keeps_the_variance_and_the_first_correlation():
    model = drifting_model(0.0)
    merged, plain = model.without_drift(), as_plain_model(model)
    assert_allclose(stationary_covariance(merged.A, merged.W), plain.initial_covariance[:3, :3])
    lagged = [(each.A @ each.initial_covariance)[:3, :3] for each in (merged, plain)]
    assert_allclose(*lagged, atol=1e-12)


def test_pair_counts_respect_gaps_runs_and_blocks(monkeypatch):
    monkeypatch.setattr("skdtwnys.dynamics._data.recording.BLOCK_ENTRIES", 100)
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


def test_odds_ratios_and_correlations_are_inverses():
    rng = np.random.default_rng(0)
    Q = rng.normal(size=(1000, 1)) * [1, 1, -1] + rng.normal(size=(1000, 3)) > [1, -1, 0]
    correlations, pairs = np.corrcoef(Q.T), ~np.eye(3, dtype=bool)
    log_ratios = _log_odds_ratios(correlations, Q.mean(axis=0))
    neither, second, first, both = np.bincount(Q[:, :2] @ [2, 1])
    assert log_ratios[0, 1] == pytest.approx(np.log(neither * both / (first * second)))
    assert_allclose(_correlations(log_ratios, Q.mean(axis=0))[pairs], correlations[pairs])


@pytest.mark.parametrize("deviation", [0, 1])
def test_drifts_are_found_only_where_they_are(deviation):
    Q = drifting_network(0, 20_000, 10, deviation)[0].astype(float)
    Q[np.random.default_rng(0).random(Q.shape) < 0.1], Q[:500, 0] = np.nan, np.nan
    recording, rates = make_recording(Q, None, np.arange(len(Q)) // 7000), np.nanmean(Q, axis=0)
    assert (find_drifts(recording, rates, no_rhythms(rates)) is not None) == deviation


@pytest.mark.parametrize(
    ("deviation", "shared"), [(1.0, False), pytest.param(0.5, True, marks=pytest.mark.slow)]
)
def test_drifting_rates_add_no_edges_to_a_hidden_network(deviation, shared):
    Q, A = drifting_network(0, 30_000, 20, deviation, shared=shared)
    model = BinaryLinearDynamics().fit(Q)
    found = edge_mask(model)
    assert (A[found] != 0).mean() > 0.9
    assert found.sum() > 50
    assert np.linalg.norm(model.A_ - A) < 0.25 * np.linalg.norm(A)


def test_two_time_scales_are_told_apart():
    rng = np.random.default_rng(0)
    fast, slow = (autoregressions(rng, 200_000, np.full(4, a)) for a in (0.75, 0.998))
    Q = rng.random(fast.shape) < expit(3 * fast + 2 * slow - 2)
    model = fit_unlinked(make_recording(Q, None), Q.mean(axis=0))
    assert_allclose(np.diag(model.A), 0.75)
    assert_allclose(np.diag(model.initial_covariance), 9, rtol=0.25)
    assert_allclose(model.drift.memory, 0.998, atol=0.002)
    assert_allclose(model.drift.variance, 4, rtol=0.35)

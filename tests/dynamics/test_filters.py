"""The filters and smoothers against dense references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from skdtwnys._progress import silent
from skdtwnys.datasets._dynamics import _sparse_system
from skdtwnys.dynamics._full_filter import FullFilter
from skdtwnys.dynamics._inference import forwards, predicted_odds, states
from skdtwnys.dynamics._logistic import log_likelihoods
from skdtwnys.dynamics._polish import _Objective
from skdtwnys.dynamics._recording import make_recording
from skdtwnys.dynamics._simulation import draw_first_state, simulate
from skdtwnys.dynamics._steady_filter import SteadyFilter, steady_state


def simulated(n_steps, n_sensors, shared):
    rng = np.random.default_rng(0)
    model, hidden = _sparse_system(n_sensors, shared, rng), np.empty((n_steps, n_sensors))
    Q = simulate(model, draw_first_state(model, rng), n_steps, rng, hidden).astype(float)
    Q[rng.random(Q.shape) < 0.1] = np.nan
    return model, Q, hidden


def naive_filter_and_smoother(model, Q):
    """Match moments by quadrature, then run the textbook Rauch-Tung-Striebel pass."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    A, m, P, past = model.A, np.zeros(Q.shape[1]), model.initial_covariance, []
    for row in Q:
        for i in np.flatnonzero(~np.isnan(row)):
            shifts = np.sqrt(P[i, i]) * nodes
            mass = weights * expit((2 * row[i] - 1) * (m[i] + shifts + model.intercept[i]))
            shift = np.average(shifts, weights=mass)
            variance = np.average((shifts - shift) ** 2, weights=mass)
            gain = P[i] / P[i, i]
            m, P = m + gain * shift, P + np.outer(gain, gain) * (variance - P[i, i])
        past.append((m, P))
        m, P = A @ m, A @ P @ A.T + model.W
    smoothed = [past[-1][0]]
    for m, P in past[-2::-1]:
        smoothed.append(m + P @ A.T @ np.linalg.solve(A @ P @ A.T + model.W, smoothed[-1] - A @ m))
    return np.array([m for m, _ in past]), np.array(smoothed[::-1])


def test_full_filter_and_smoother_match_the_naive_ones():
    model, Q, _ = simulated(100, 4, 0.3)
    engine, recording = FullFilter(model), make_recording(Q, None)
    engine.block_steps = 7
    for smooth, expected in enumerate(naive_filter_and_smoother(model, Q)):
        assert_allclose(states(engine, recording, smooth, silent), expected, atol=0.02)


def test_gradient_matches_finite_differences(monkeypatch):
    monkeypatch.setattr("skdtwnys.dynamics._full_filter._TAPE_ENTRIES", 500)
    model, Q, _ = simulated(200, 4, 0.3)
    objective = _Objective(make_recording(Q, None, np.arange(200) // 70), model, model.A != 0, True)
    steps = 1e-6 * np.eye(len(objective.first))
    ups, downs = (
        [objective.at(objective.first + sign * h).loss for h in steps] for sign in (1, -1)
    )
    expected = (np.array(ups) - downs) / 2e-6
    assert_allclose(objective.at(objective.first).gradient, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("shared", [0.0, 0.3])
def test_steady_filter_is_nearly_as_good_as_the_full_one(shared):
    model, Q, hidden = simulated(2000, 40, shared)
    recording, scores, errors = make_recording(Q, None), [], []
    for engine in (FullFilter(model), SteadyFilter(model, steady_state(model))):
        odds = np.vstack([predicted_odds(engine, b.tape) for b in forwards(engine, recording)])
        scores.append(np.nanmean(log_likelihoods(Q, odds)))
        errors.append([np.var(states(engine, recording, s, silent) - hidden) for s in (0, 1)])
    assert scores[1] > scores[0] - 0.001
    assert_allclose(errors[1], errors[0], rtol=0.03)
    assert errors[1][1] < 0.95 * errors[1][0]

"""Correct one-step predictions for the direct echo of recent events.

Gaussian states cannot pass on a certain effect, nor keep a strict rhythm: a door stays open, and
the toilet is flushed right after it closes. So the filter's log-odds are corrected by a small logistic
regression, but only for sensors whose errors the recent events clearly predict.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skdtwnys._jit import jit
from skdtwnys.dynamics._inference import Filter, forwards, predicted_odds
from skdtwnys.dynamics._recording import Recording

FADING = 0.9  # per step, of the average of past rows
_N_INPUTS = 32  # for each sensor
_MAX_STEPS, _MAX_ENTRIES = 100_000, 10_000_000  # the latest of these suffice for so few weights


class Echo(NamedTuple):
    """Sensor i's log-odds z become z + weights[i] @ [1, z, recent[inputs[i]]]."""

    inputs: np.ndarray  # (sensors, k)
    weights: np.ndarray  # (sensors, 2 + k)

    def embedded(self, sensors: np.ndarray, n_sensors: int) -> "Echo":
        """The same echo, with its sensors placed among others that have none."""
        whole = Echo(*(np.zeros((n_sensors, part.shape[1]), part.dtype) for part in self))
        whole.inputs[sensors] = np.r_[sensors, n_sensors + sensors][self.inputs]
        whole.weights[sensors] = self.weights
        return whole


class Assessment(NamedTuple):
    echo: Echo
    log_likelihood: float  # of the filter's own predictions
    gain: float  # what the echo adds to that


def no_echo(n_sensors: int) -> Echo:
    return Echo(np.zeros((n_sensors, 0), np.intp), np.zeros((n_sensors, 2)))


@jit
def recent_events(
    values: np.ndarray, odds: np.ndarray, starts: np.ndarray, memory: np.ndarray
) -> np.ndarray:
    """Return for each step the previous row, followed by a fading average of all earlier rows.

    The filter's prediction stands in for what was not observed. `memory` is updated in place.
    """
    n = values.shape[1]
    recent = np.empty((len(values), 2 * n), np.float32)
    for t in range(len(values)):
        for i in range(n):
            value = values[t, i]
            if starts[t] or value != value:
                expected = 1 / (1 + np.exp(-odds[t, i]))
                value = value if value == value else expected
                if starts[t]:
                    memory[i] = memory[n + i] = expected
            recent[t, i], recent[t, n + i] = memory[i], memory[n + i]
            memory[i] = value
            average = FADING * memory[n + i] + (1 - FADING) * value
            memory[n + i] = average if average > 1e-12 else 0.0  # subnormal numbers are slow
    return recent


@jit
def correction(
    odds: np.ndarray, recent: np.ndarray, inputs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    change = np.zeros_like(odds)
    for t in range(len(odds)):
        for i in range(odds.shape[1]):
            if weights[i, 0] != 0:
                change[t, i] = weights[i, 0] + weights[i, 1] * odds[t, i]
                for k in range(inputs.shape[1]):
                    change[t, i] += weights[i, 2 + k] * recent[t, inputs[i, k]]
    return change


def fit_echo(engine: Filter, recording: Recording) -> Assessment:
    n = recording.n_sensors
    recording = recording.tail(min(_MAX_STEPS, _MAX_ENTRIES // n))
    values, odds = np.empty((2, n, recording.n_steps), np.float32)
    recent, memory = np.empty((2 * n, recording.n_steps), np.float32), np.zeros(2 * n)
    for steps, block, starts, tape in forwards(engine, recording):
        block_odds = predicted_odds(engine, tape)
        values[:, steps], odds[:, steps] = block.T, block_odds.T
        recent[:, steps] = recent_events(block, block_odds, starts, memory).T
    strengths = _score_tests(values, odds, recent)
    inputs = np.argsort(-strengths, axis=1, kind="stable")[:, :_N_INPUTS].copy()
    weights, total_gain = np.zeros((n, 2 + inputs.shape[1])), 0.0
    for i in np.flatnonzero(strengths.max(axis=1) > 2 * np.log(2 * n) + 4):
        design = np.vstack([np.ones_like(odds[i]), odds[i], recent[inputs[i]]])
        seen = ~np.isnan(values[i])
        fitted, gain, freedom = _logistic_regression(
            design.compress(seen, 1), odds[i, seen], values[i, seen]
        )
        # Picking the best few of many inputs gains this much by chance.
        if gain > freedom * (0.5 + np.log(2 * n / inputs.shape[1])):
            weights[i], total_gain = fitted, total_gain + gain
    fit = np.nansum(log_likelihoods(values, odds), dtype=np.float64)
    return Assessment(Echo(inputs, weights) if total_gain else no_echo(n), fit, total_gain)


def _score_tests(values: np.ndarray, odds: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """Return the squared z-score of each input (columns) for each sensor's errors (rows)."""
    expected = expit(odds)
    errors = np.nan_to_num(values - expected)
    # Counting the observed spread too keeps one coincidence of rare events from looking certain.
    spread = np.where(np.isnan(values), 0, expected * (1 - expected) + errors**2) / 2
    centred = recent - recent.mean(axis=1, keepdims=True)
    return (errors @ centred.T) ** 2 / (spread @ np.square(centred, out=centred).T + 0.1)


def _logistic_regression(
    design: np.ndarray, offset: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Return weights under a standard normal prior, the nats gained, and the degrees of freedom."""

    def evaluate(weights: np.ndarray) -> tuple[np.ndarray, float]:
        odds = offset + weights.astype(np.float32) @ design
        fit = log_likelihoods(values, odds).sum(dtype=np.float64)
        return odds, fit - weights @ weights / 2

    weights = np.zeros(len(design))
    odds, best = evaluate(weights)
    first = best
    for _ in range(20):
        expected = expit(odds)
        gradient = design @ (values - expected) - weights
        weighted = design * np.sqrt(expected * (1 - expected) + 1e-12)
        covariance = np.linalg.inv(weighted @ weighted.T + np.eye(len(design)))
        step = covariance @ gradient
        if step @ gradient < 0.1:
            break
        for length in 0.4 ** np.arange(8):
            trial_odds, trial = evaluate(weights + length * step)
            if trial > best:
                weights, odds, best = weights + length * step, trial_odds, trial
                break
    return weights, best - first, len(weights) - np.trace(covariance)


def log_likelihoods(values: np.ndarray, odds: np.ndarray) -> np.ndarray:
    softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds).clip(max=80)))
    return values * odds - softplus

"""Correct one-step predictions for the direct echo of recent events.

Gaussian states cannot pass on a certain effect, nor keep a strict rhythm: a door stays open, and
the toilet is flushed right after it closes. So the filter's log-odds are corrected by a small
logistic regression, but only for sensors whose errors the recent events clearly predict.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skdtwnys._jit import jit
from skdtwnys.dynamics._inference import Filter, forwards, predicted_odds
from skdtwnys.dynamics._logistic import log_likelihoods, logistic_regression
from skdtwnys.dynamics._recording import Recording

_N_INPUTS = 32  # for each sensor
_MAX_STEPS, _MAX_ENTRIES = 100_000, 10_000_000  # the latest of these suffice for so few weights


class Rates(NamedTuple):
    """These define the echo's inputs, so each model is saved with its own."""

    fading: float  # per step, of the average of past rows
    usual_fading: float
    quiet: float  # switches per step


RATES = Rates(0.9, 0.999, 0.01)


class Echo(NamedTuple):
    """Sensor i's log-odds z become z + weights[i] @ [1, z, recent[inputs[i]]]."""

    inputs: np.ndarray  # (sensors, k)
    weights: np.ndarray  # (sensors, 2 + k)

    def embedded(self, sensors: np.ndarray, n_sensors: int) -> "Echo":
        """The same echo, with its sensors placed among others that have none."""
        whole = Echo(*(np.zeros((n_sensors, part.shape[1]), part.dtype) for part in self))
        whole.inputs[sensors] = np.r_[sensors, n_sensors + sensors, 2 * n_sensors][self.inputs]
        whole.weights[sensors] = self.weights
        return whole


class Assessment(NamedTuple):
    echo: Echo
    log_likelihood: float  # of the filter's own predictions
    gain: float  # what the echo adds to that


def no_echo(n_sensors: int) -> Echo:
    return Echo(np.zeros((n_sensors, 0), np.intp), np.zeros((n_sensors, 2)))


def new_memory(n_sensors: int) -> np.ndarray:
    """The inputs for the coming step, then the two rates of switching and the steps they cover."""
    return np.zeros(2 * n_sensors + 4)


@jit
def recent_events(
    values: np.ndarray, odds: np.ndarray, starts: np.ndarray, memory: np.ndarray, rates: Rates
) -> np.ndarray:
    """Return for each step the previous row, a fading average of earlier rows, and the bustle.

    The bustle is the log of how much more than usual all sensors have lately switched. The filter's
    prediction stands in for what was not observed. `memory` is updated in place.
    """
    n, (fading, usual_fading, quiet) = values.shape[1], rates
    recent = np.empty((len(values), 2 * n + 1), np.float32)
    bustle, lately, usually, count = memory[-4], memory[-3], memory[-2], memory[-1]
    for t in range(len(values)):
        switches = 0.0
        for i in range(n):
            value = values[t, i]
            if starts[t] or value != value:
                expected = 1 / (1 + np.exp(-odds[t, i]))
                value = value if value == value else expected
                if starts[t]:
                    memory[i] = memory[n + i] = expected
            recent[t, i], recent[t, n + i] = memory[i], memory[n + i]
            switches += abs(value - memory[i])
            memory[i] = value
            average = fading * memory[n + i] + (1 - fading) * value
            memory[n + i] = average if average > 1e-12 else 0.0  # subnormal numbers are slow
        recent[t, -1] = 0.0 if starts[t] else bustle
        if starts[t]:  # nothing has switched yet
            lately = usually = quiet
            count = 0.0
        else:
            count += 1
            lately += (switches + quiet - lately) * max(1 / count, 1 - fading)
            usually += (switches + quiet - usually) * max(1 / count, 1 - usual_fading)
        bustle = np.log(lately / usually)
    memory[-4], memory[-3], memory[-2], memory[-1] = bustle, lately, usually, count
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
    recent, memory = np.empty((2 * n + 1, recording.n_steps), np.float32), new_memory(n)
    for steps, block, starts, tape in forwards(engine, recording):
        block_odds = predicted_odds(engine, tape)
        values[:, steps], odds[:, steps] = block.T, block_odds.T
        recent[:, steps] = recent_events(block, block_odds, starts, memory, RATES).T
    strengths = _score_tests(values, odds, recent)
    inputs = np.argsort(-strengths, axis=1, kind="stable")[:, :_N_INPUTS].copy()
    weights, gains = np.zeros((n, 2 + inputs.shape[1])), np.zeros(n)
    for i in np.flatnonzero(strengths.max(axis=1) > 2 * np.log(2 * n) + 4):
        fitted, gain, freedom = logistic_regression(values[i], odds[i], recent[inputs[i]])
        # Picking the best few of many inputs gains this much by chance.
        if gain > freedom * (0.5 + np.log(len(recent) / inputs.shape[1])):
            weights[i], gains[i] = fitted, gain
    fit = np.nansum(log_likelihoods(values, odds), dtype=np.float64)
    return Assessment(Echo(inputs, weights) if gains.any() else no_echo(n), fit, gains.sum())


def _score_tests(values: np.ndarray, odds: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """Return the squared z-score of each input (columns) for each sensor's errors (rows)."""
    expected = expit(odds)
    errors = np.nan_to_num(values - expected)
    # Counting the observed spread too keeps one coincidence of rare events from looking certain.
    spread = np.where(np.isnan(values), 0, expected * (1 - expected) + errors**2) / 2
    centred = recent - recent.mean(axis=1, keepdims=True)
    return (errors @ centred.T) ** 2 / (spread @ np.square(centred, out=centred).T + 0.1)

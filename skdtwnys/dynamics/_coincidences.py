"""How each sensor's surprises coincide with the other sensors' fast states.

A surprise is the score l' under a model without edges. It has no memory of its own, so sensors
that merely burst or stick show no more coincidences than chance gives. States and surprises are in
units of the fast state's deviation.
"""

from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys.dynamics._inference import Filter, forwards
from skdtwnys.dynamics._link import log_rate
from skdtwnys.dynamics._recording import Recording

_FADING, _LATER_WEIGHT = 0.9, 0.3  # an effect that is spread over many steps is small in each
_LEAST_CHANCE, _NEGLIGIBLE = 1e-8, 1e-5  # less would make subnormal products, which are slow


class Coincidences(NamedTuple):
    """Sums over steps of sensor i's surprise (rows) times an input from sensor j (columns)."""

    excess: np.ndarray  # the sum itself, which is the score of an effect of j on i
    variance: np.ndarray  # its second cumulant, if there is no effect
    skew: np.ndarray  # its third cumulant over the second: about what one coincidence adds
    overlap: np.ndarray  # [k, j]: the regression of input j on input k


def coincidences(engine: Filter, recording: Recording) -> list[Coincidences]:
    """Return the sums for inputs from the same step, the step before, and earlier steps."""
    n = recording.n_sensors
    deviations = np.sqrt(np.diag(engine.model.initial_covariance))
    products, totals, memory = np.zeros((3, 4, n, n)), np.zeros((3, n)), np.zeros((2, n))
    for _, values, starts, tape in forwards(engine, recording):
        inputs, cumulants = (np.empty((count, *values.shape), np.float32) for count in (3, 2))
        odds = (tape.predicted_mean + engine.model.intercept, tape.predicted_variance)
        _surprises(values, *odds, deviations, inputs[0], cumulants)
        _past_states(tape.filtered_fast / deviations, starts, memory, inputs[1], inputs[2])
        for sums, total, y in zip(products, totals, inputs, strict=True):
            squares = y * y
            sums[0] += inputs[0].T @ y
            sums[1] += cumulants[0].T @ squares
            sums[2] += cumulants[1].T @ (squares * y)
            sums[3] += y.T @ y
            total += np.ones(len(y), np.float32) @ y
    means = totals / recording.n_steps
    windows = []
    for (excess, variance, third, gram), total in zip(products, totals, strict=True):
        variance += 1e-9
        gram -= np.outer(total, total) / recording.n_steps
        overlap = gram / (np.diag(gram)[:, None] + 1e-9)
        windows.append(
            Coincidences(excess - np.outer(means[0], total), variance, third / variance, overlap)
        )
    return windows


@jit(fastmath={"contract", "arcp"})
def _surprises(
    values: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    deviations: np.ndarray,
    surprises: np.ndarray,
    cumulants: np.ndarray,
) -> None:
    """Write each surprise, and the second and third cumulant that the prediction gave it."""
    for t in range(len(values)):
        for i in range(len(deviations)):
            log_p, slope = log_rate(-abs(means[t, i]), variances[t, i])[:2]
            rarer = max(np.exp(log_p), _LEAST_CHANCE)
            p = rarer if means[t, i] < 0 else 1 - rarer
            seen = values[t, i] == values[t, i]
            scale = deviations[i] * slope / (1 - rarer) if seen else 0.0
            surprise = scale * (values[t, i] - p) if seen else 0.0
            surprises[t, i] = surprise if abs(surprise) > _NEGLIGIBLE else 0.0
            cumulants[0, t, i] = scale**2 * p * (1 - p)
            cumulants[1, t, i] = scale**3 * p * (1 - p) * (1 - 2 * p)


@jit
def _past_states(
    states: np.ndarray,
    starts: np.ndarray,
    memory: np.ndarray,
    previous: np.ndarray,
    earlier: np.ndarray,
) -> None:
    """Write the state before each step, and a fading sum of those before it. Updates `memory`."""
    for t in range(len(states)):
        for i in range(states.shape[1]):
            last, fading = (0.0, 0.0) if starts[t] else (memory[0, i], memory[1, i])
            previous[t, i] = last if abs(last) > _NEGLIGIBLE else 0.0
            earlier[t, i] = fading = fading if abs(fading) > _NEGLIGIBLE else 0.0
            memory[0, i], memory[1, i] = states[t, i], _FADING * fading + _LATER_WEIGHT * last

"""Assumed-density filtering for many sensors, in n² operations a step instead of n³.

Means and variances are tracked, while correlations stay at their steady-state values. Sensor i's
update then uses the column s_j = gains[i, j] √(its variance now) √(j's predicted variance).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from skdtwnys._jit import jit
from skdtwnys.dynamics._link import log_rate, observe
from skdtwnys.dynamics._model import Model

_FAST = {"contract", "reassoc"}
_RICCATI_STEPS = 12
_TINY = 1e-20


class Tape(NamedTuple):
    """What a pass over a block of steps computed; all but the last are (steps, sensors)."""

    predicted_mean: np.ndarray
    predicted_variance: np.ndarray
    filtered_mean: np.ndarray
    filtered_variance: np.ndarray
    updates: np.ndarray  # (steps, sensors, 3): l', l'' and the deviation at each sensor's turn


def steady_state(model: Model) -> np.ndarray:
    """Stack the gains, and the correlations after and before a row, of an equivalent linear model.

    In that model, each sensor is the best linear guess at its state, plus white noise.
    """
    variances = np.diag(model.initial_covariance)
    noise = np.array(list(map(_equivalent_noise, model.intercept, variances)))
    A, W, predicted = sparse.csr_array(model.A), model.W, model.initial_covariance
    for _ in range(_RICCATI_STEPS):
        before = predicted
        factor = linalg.cholesky(before + np.diag(noise), lower=True, check_finite=False)
        whitened = linalg.solve_triangular(factor, before, lower=True, check_finite=False)
        after = before - whitened.T @ whitened
        predicted = A @ (A @ after).T + W
    columns = whitened * np.diag(factor)[:, None]
    gains = columns / np.outer(_deviations(columns), _deviations(before))
    correlations = [P / np.outer(_deviations(P), _deviations(P)) for P in (after, before)]
    stack = np.array([gains, *correlations], np.float32).clip(-1, 1)
    stack[np.abs(stack) < 1e-7] = 0  # subnormal numbers are slow
    return stack


def _equivalent_noise(intercept: float, variance: float) -> float:
    log_p, relative_slope = log_rate(-abs(intercept), variance)[:2]
    total = np.expm1(min(-log_p, 50)) / relative_slope**2  # p (1 - p) / (∂p/∂b)²
    return total - variance


def _deviations(covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.diag(covariance).clip(_TINY))


class SteadyFilter:
    """Has the methods of `FullFilter`, but for the gradient."""

    def __init__(self, model: Model, steady: np.ndarray) -> None:
        self.model = model
        self.block_steps = max(2**18 // len(model.A), 16)
        self._gains, self._after, self._before = steady
        A = sparse.csr_array(model.A)
        self._A = (A.data, A.indices, A.indptr)
        self._noise = model.own_noise + (model.loadings**2).sum(axis=1)
        self._initial = np.diag(model.initial_covariance).copy()

    def new_state(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(self._initial)), self._initial.copy()

    def covariance(self, state: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return self._before * np.sqrt(np.outer(state[1], state[1]))

    def forward(
        self, values: np.ndarray, starts: np.ndarray, state: tuple[np.ndarray, np.ndarray]
    ) -> Tape:
        tape = Tape._make([*np.empty((4, *values.shape)), np.empty((*values.shape, 3))])
        constants = (self._noise, self.model.intercept, self._initial, self._gains, self._after)
        _forward(values, starts, *self._A, *constants, *state, *tape)
        return tape

    def smooth(self, tape: Tape, starts: np.ndarray, adjoint: np.ndarray) -> np.ndarray:
        pulled = np.empty_like(tape.filtered_mean)
        deviations = np.sqrt(tape.predicted_variance)
        _pull_back(starts, *self._A, self._gains, deviations, tape.updates, adjoint, pulled)
        deviations = np.sqrt(tape.filtered_variance)
        shift = (deviations * pulled).astype(np.float32) @ self._after
        return tape.filtered_mean + deviations * shift


@jit(fastmath=_FAST)
def _forward(
    values: np.ndarray,
    starts: np.ndarray,
    entries: np.ndarray,
    drivers: np.ndarray,
    offsets: np.ndarray,
    noise: np.ndarray,
    intercept: np.ndarray,
    initial: np.ndarray,
    gains: np.ndarray,
    correlation: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
    predicted_mean: np.ndarray,
    predicted_variance: np.ndarray,
    filtered_mean: np.ndarray,
    filtered_variance: np.ndarray,
    updates: np.ndarray,
) -> None:
    n = len(m)
    # Within a step, the mean is m + √v shift and the variance is v kept.
    shift, kept = np.empty(n, np.float32), np.empty(n, np.float32)
    d, spread = np.empty(7), np.empty(n)
    for t in range(len(values)):
        for i in range(n):
            if starts[t]:
                m[i], v[i] = 0.0, initial[i]
            predicted_mean[t, i], predicted_variance[t, i] = m[i], v[i]
            shift[i], kept[i] = 0, 1
        for i in range(n):
            variance = v[i] * kept[i]
            observe(values[t, i], m[i] + np.sqrt(v[i]) * shift[i] + intercept[i], variance, d)
            updates[t, i, 0], updates[t, i, 1], updates[t, i, 2] = d[1], d[2], np.sqrt(variance)
            push, squeeze = np.float32(d[1] * np.sqrt(variance)), np.float32(d[2] * variance)
            own_shift = shift[i] + push * np.sqrt(kept[i])
            own_kept = kept[i] * (1 + squeeze)
            row = gains[i]
            for j in range(n):
                shift[j] += push * row[j]
                kept[j] += kept[j] * squeeze * row[j] * row[j]
            shift[i], kept[i] = own_shift, max(own_kept, 1e-6)  # its own update is known exactly
        for i in range(n):
            filtered_mean[t, i] = m[i] + np.sqrt(v[i]) * shift[i]
            filtered_variance[t, i] = v[i] * max(kept[i], 1e-6)
            spread[i] = np.sqrt(filtered_variance[t, i])
        for i in range(n):
            m[i], v[i] = 0.0, noise[i]
            for p in range(offsets[i], offsets[i + 1]):
                j = drivers[p]
                m[i] += entries[p] * filtered_mean[t, j]
                for q in range(offsets[i], offsets[i + 1]):
                    k = drivers[q]
                    v[i] += entries[p] * entries[q] * spread[j] * spread[k] * correlation[j, k]
            v[i] = min(max(v[i], 0.0), initial[i])


@jit(fastmath=_FAST)
def _pull_back(
    starts: np.ndarray,
    entries: np.ndarray,
    drivers: np.ndarray,
    offsets: np.ndarray,
    gains: np.ndarray,
    deviations: np.ndarray,
    updates: np.ndarray,
    adjoint: np.ndarray,
    pulled: np.ndarray,
) -> None:
    """Write to pulled[t] the gradient of the later log-likelihood by the filtered mean at t."""
    n = len(adjoint)
    scaled = np.empty(n, np.float32)
    for t in range(len(starts) - 1, -1, -1):
        pulled[t] = 0.0
        for i in range(n):
            for p in range(offsets[i], offsets[i + 1]):
                pulled[t, drivers[p]] += entries[p] * adjoint[i]
        for i in range(n):
            scaled[i] = pulled[t, i] * deviations[t, i]
        for i in range(n - 1, -1, -1):
            first, second, deviation = updates[t, i, 0], updates[t, i, 1], updates[t, i, 2]
            scaled[i] = 0
            others, row = np.float32(0), gains[i]
            for j in range(n):
                others += row[j] * scaled[j]
            along_column = deviation * (others + deviation * pulled[t, i])
            back = pulled[t, i] + first + second * along_column
            scaled[i] = back * deviations[t, i]
            adjoint[i] = 0.0 if starts[t] else back

"""Assumed-density filtering where each sensor sees its fast state x plus a drift s of its own.

Each sensor keeps the joint Gaussian of its x and s, and covariances between sensors are dropped.
So a step costs as much as A has non-zeros.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdtwnys._jit import jit
from skdtwnys.dynamics._link import observe
from skdtwnys.dynamics._model import Drift, Model


class Tape(NamedTuple):
    """What a pass over a block of steps computed; all but the last are (steps, sensors)."""

    predicted_mean: np.ndarray  # of x + s
    predicted_variance: np.ndarray
    filtered_mean: np.ndarray
    filtered_fast: np.ndarray  # of x alone
    updates: np.ndarray  # (steps, sensors, 3): l', l'' and Cov(x, x + s)


class DriftFilter:
    """Has the `forward` and `smooth` of `FullFilter`."""

    def __init__(self, model: Model, drift: Drift) -> None:
        self.model = model
        self.block_steps = max(2**16 // len(model.A), 512)
        A = sparse.csr_array(model.A)
        self._A, self._drift = (A.data, A.indices, A.indptr), drift
        self._variance = np.diag(model.initial_covariance).copy()

    def new_state(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the means of x and s, and Var x, Cov(x, s) and Var s."""
        zeros = np.zeros(len(self._variance))
        return np.array([zeros, zeros]), np.array([self._variance, zeros, self._drift.variance])

    def forward(
        self, values: np.ndarray, starts: np.ndarray, state: tuple[np.ndarray, np.ndarray]
    ) -> Tape:
        tape = Tape._make([*np.empty((4, *values.shape)), np.empty((*values.shape, 3))])
        constants = (self.model.own_noise, self._variance, *self._drift, self.model.intercept)
        _forward(values, starts, *self._A, *constants, *state, *tape)
        return tape

    def smooth(self, tape: Tape, starts: np.ndarray, adjoint: np.ndarray) -> np.ndarray:
        smoothed, memory = tape.filtered_mean.copy(), self._drift.memory
        _smooth(starts, *self._A, memory, tape.predicted_variance, tape.updates, adjoint, smoothed)
        return smoothed


@jit(fastmath={"contract"})
def _forward(
    values: np.ndarray,
    starts: np.ndarray,
    entries: np.ndarray,
    drivers: np.ndarray,
    offsets: np.ndarray,
    noise: np.ndarray,
    variance: np.ndarray,
    drift_memory: np.ndarray,
    drift_variance: np.ndarray,
    intercept: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    predicted_mean: np.ndarray,
    predicted_variance: np.ndarray,
    filtered_mean: np.ndarray,
    filtered_fast: np.ndarray,
    updates: np.ndarray,
) -> None:
    n = len(noise)
    x, s, xx, xs, ss = means[0], means[1], covariances[0], covariances[1], covariances[2]
    d, learnt = np.empty(7), np.empty(n)
    for t in range(len(values)):
        for i in range(n):
            if starts[t]:
                x[i], s[i], xx[i], xs[i], ss[i] = 0.0, 0.0, variance[i], 0.0, drift_variance[i]
            with_x, with_s = xx[i] + xs[i], xs[i] + ss[i]
            predicted_mean[t, i], predicted_variance[t, i] = x[i] + s[i], max(with_x + with_s, 0.0)
            observe(values[t, i], x[i] + s[i] + intercept[i], predicted_variance[t, i], d)
            updates[t, i, 0], updates[t, i, 1], updates[t, i, 2] = d[1], d[2], with_x
            filtered_fast[t, i] = x[i] + d[1] * with_x
            s[i] += d[1] * with_s
            filtered_mean[t, i] = filtered_fast[t, i] + s[i]
            learnt[i] = variance[i] - xx[i] - d[2] * with_x**2
            xs[i] += d[2] * with_x * with_s
            ss[i] += d[2] * with_s**2
        for i in range(n):
            # Counting down from the stationary variance keeps what correlated drivers add to it.
            x[i], xx[i], own = 0.0, variance[i], 0.0
            for p in range(offsets[i], offsets[i + 1]):
                x[i] += entries[p] * filtered_fast[t, drivers[p]]
                xx[i] -= entries[p] ** 2 * learnt[drivers[p]]
                own = entries[p] if drivers[p] == i else own
            xx[i] = max(xx[i], own**2 * (variance[i] - learnt[i]) + noise[i])
            s[i] *= drift_memory[i]
            xs[i] *= own * drift_memory[i]
            ss[i] = drift_variance[i] - drift_memory[i] ** 2 * (drift_variance[i] - ss[i])


@jit(fastmath={"contract"})
def _smooth(
    starts: np.ndarray,
    entries: np.ndarray,
    drivers: np.ndarray,
    offsets: np.ndarray,
    drift_memory: np.ndarray,
    predicted_variance: np.ndarray,
    updates: np.ndarray,
    adjoint: np.ndarray,
    smoothed: np.ndarray,
) -> None:
    """`adjoint` holds the gradient of the later log-likelihood by the predicted x and s."""
    n = len(drift_memory)
    by_x = np.empty(n)
    for t in range(len(starts) - 1, -1, -1):
        for i in range(n):
            by_x[i] = 0.0
        for i in range(n):
            for p in range(offsets[i], offsets[i + 1]):
                by_x[drivers[p]] += entries[p] * adjoint[0, i]
        for i in range(n):
            first, second, with_x = updates[t, i, 0], updates[t, i, 1], updates[t, i, 2]
            total, by_s = predicted_variance[t, i], drift_memory[i] * adjoint[1, i]
            along = with_x * by_x[i] + (total - with_x) * by_s
            smoothed[t, i] += along * (1 + second * total)
            adjoint[0, i] = 0.0 if starts[t] else by_x[i] + first + second * along
            adjoint[1, i] = 0.0 if starts[t] else by_s + first + second * along

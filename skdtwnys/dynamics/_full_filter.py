"""Assumed-density filtering with the full covariance, its smoother, and its exact gradient.

Sensors are absorbed one at a time. With s = P[i] and l the log-likelihood of sensor i,
the update is m += l' s and P += l'' s sᵀ.
"""

from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys.dynamics._link import observe
from skdtwnys.dynamics._model import Model

# An unstable model left without observations would overflow.
LARGEST_MEAN, LARGEST_VARIANCE = 1e6, 1e8
_FAST = {"contract", "reassoc"}
_TAPE_ENTRIES = 2**17  # keeps a block in the cache


class Tape(NamedTuple):
    """What a pass over a block of steps computed."""

    predicted_mean: np.ndarray  # (steps, sensors), given earlier rows
    predicted_variance: np.ndarray
    filtered_mean: np.ndarray  # given this row too
    derivatives: np.ndarray  # (steps, sensors, 7), from `observe`
    columns: np.ndarray  # (steps, sensors, sensors): each update's s
    cross_covariance: np.ndarray  # (steps, sensors, sensors): A P, of the next state with this


class FullFilter:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.block_steps = max(_TAPE_ENTRIES // len(model.A) ** 2, 16)
        self._W = model.W

    def new_state(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the prediction for the coming step, which `forward` updates in place."""
        return np.zeros(len(self._W)), self.model.initial_covariance.copy()

    def covariance(self, state: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return state[1]

    def forward(
        self, values: np.ndarray, starts: np.ndarray, state: tuple[np.ndarray, np.ndarray]
    ) -> Tape:
        T, n = values.shape
        tape = Tape._make([*np.empty((3, T, n)), np.empty((T, n, 7)), *np.empty((2, T, n, n))])
        A, intercept, initial = self.model.A, self.model.intercept, self.model.initial_covariance
        _forward(values, starts, A, self._W, intercept, initial, *state, *tape)
        return tape

    def smooth(self, tape: Tape, starts: np.ndarray, adjoint: np.ndarray) -> np.ndarray:
        """Return smoothed means. `adjoint` carries later evidence back, and is updated in place."""
        smoothed = tape.filtered_mean.copy()
        _smooth(starts, self.model.A, *tape[3:], adjoint, smoothed)
        return smoothed

    def gradients(
        self, tape: Tape, starts: np.ndarray, adjoints: tuple[np.ndarray, np.ndarray], span: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the share of each `span` steps in the log-likelihood's gradient in A, W and b."""
        n, n_spans = len(self._W), -(-len(starts) // span)
        shares = (np.zeros((n_spans, n, n)), np.zeros((n_spans, n, n)), np.zeros((n_spans, n)))
        _backpropagate(starts, self.model.A, *tape[2:], *adjoints, span, *shares)
        return shares


@jit(fastmath=_FAST)
def _forward(
    values: np.ndarray,
    starts: np.ndarray,
    A: np.ndarray,
    W: np.ndarray,
    intercept: np.ndarray,
    initial: np.ndarray,
    m: np.ndarray,
    P: np.ndarray,
    predicted_mean: np.ndarray,
    predicted_variance: np.ndarray,
    filtered_mean: np.ndarray,
    derivatives: np.ndarray,
    columns: np.ndarray,
    cross_covariance: np.ndarray,
) -> None:
    n = len(A)
    scaled, work, shrink = np.empty((n, n)), np.empty((n, n)), np.empty(n)
    for t in range(len(values)):
        for i in range(n):
            if starts[t]:
                m[i] = 0.0
                for j in range(n):
                    P[i, j] = initial[i, j]
            predicted_mean[t, i], predicted_variance[t, i] = m[i], P[i, i]
        for i in range(n):
            s, d = columns[t, i], derivatives[t, i]
            for j in range(n):
                s[j] = P[i, j]
            for k in range(i):  # the earlier updates reach P only after the last sensor
                for j in range(n):
                    s[j] += scaled[k, i] * columns[t, k, j]
            observe(values[t, i], m[i] + intercept[i], max(s[i], 0.0), d)
            for j in range(n):
                m[j] += d[1] * s[j]
                scaled[i, j] = d[2] * s[j]
        np.dot(columns[t].T, scaled, work)
        for i in range(n):
            filtered_mean[t, i] = m[i]
            for j in range(n):
                P[i, j] += work[i, j]
        np.dot(A, P, cross_covariance[t])
        np.dot(cross_covariance[t], A.T, work)
        np.dot(A, filtered_mean[t], m)
        for i in range(n):
            m[i] = min(max(m[i], -LARGEST_MEAN), LARGEST_MEAN)
            shrink[i] = np.sqrt(LARGEST_VARIANCE / max(work[i, i], LARGEST_VARIANCE))
        for i in range(n):
            for j in range(n):
                P[i, j] = 0.5 * (work[i, j] + work[j, i]) * shrink[i] * shrink[j] + W[i, j]


@jit(fastmath=_FAST)
def _smooth(
    starts: np.ndarray,
    A: np.ndarray,
    derivatives: np.ndarray,
    columns: np.ndarray,
    cross_covariance: np.ndarray,
    adjoint: np.ndarray,
    smoothed: np.ndarray,
) -> None:
    """The Bryson-Frazier form of the Rauch-Tung-Striebel smoother, which inverts nothing."""
    for t in range(len(starts) - 1, -1, -1):
        shift, back = adjoint @ cross_covariance[t], adjoint @ A
        for i in range(len(A) - 1, -1, -1):
            smoothed[t, i] += shift[i]
            back[i] += derivatives[t, i, 1] + derivatives[t, i, 2] * (columns[t, i] @ back)
        for i in range(len(A)):
            adjoint[i] = 0.0 if starts[t] else min(max(back[i], -LARGEST_MEAN), LARGEST_MEAN)


@jit(fastmath=_FAST)
def _backpropagate(
    starts: np.ndarray,
    A: np.ndarray,
    filtered_mean: np.ndarray,
    derivatives: np.ndarray,
    columns: np.ndarray,
    cross_covariance: np.ndarray,
    by_m: np.ndarray,
    by_P: np.ndarray,
    span: int,
    by_A: np.ndarray,
    by_W: np.ndarray,
    by_intercept: np.ndarray,
) -> None:
    """Run `_forward` in reverse; `by_x` is the derivative of the later log-likelihood by x."""
    n = len(A)
    work, vector = np.empty((n, n)), np.empty(n)
    for t in range(len(starts) - 1, -1, -1):
        share = t // span
        np.dot(by_P, cross_covariance[t], work)
        np.dot(A.T, by_m, vector)
        for i in range(n):
            for j in range(n):
                by_A[share, i, j] += 2 * work[i, j] + by_m[i] * filtered_mean[t, j]
                by_W[share, i, j] += by_P[i, j]
            by_m[i] = vector[i]
        np.dot(by_P, A, work)
        np.dot(A.T, work, by_P)
        for i in range(n - 1, -1, -1):
            s, d = columns[t, i], derivatives[t, i]
            np.dot(by_P, s, vector)
            by_first = by_second = 0.0
            for j in range(n):
                by_first += by_m[j] * s[j]
                by_second += vector[j] * s[j]
                half_by_s = d[2] * vector[j] + 0.5 * d[1] * by_m[j]
                by_P[i, j] += half_by_s
                by_P[j, i] += half_by_s
            by_P[i, i] += d[4] + by_first * d[5] + by_second * d[6]
            by_mean = d[1] + by_first * d[2] + by_second * d[3]
            by_m[i] += by_mean
            by_intercept[share, i] += by_mean
        if starts[t]:
            by_m[:] = 0.0
            by_P[:] = 0.0

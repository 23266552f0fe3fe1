"""The model's parameters: x_t = A x_{t-1} + N(0, W) and q_t ~ Bernoulli(sigmoid(x_t + b))."""

from typing import NamedTuple

import numpy as np

_MAX_DOUBLINGS = 20  # a memory beyond 2**20 steps counts as unstable


class Drift(NamedTuple):
    """A slow state s_t = memory s_{t-1} + noise for each sensor, which adds to its log-odds."""

    memory: np.ndarray  # (sensors,)
    variance: np.ndarray  # (sensors,), the stationary one


class Model(NamedTuple):
    A: np.ndarray  # (sensors, sensors)
    own_noise: np.ndarray  # (sensors,); W = diag(own_noise) + loadings @ loadings.T
    loadings: np.ndarray  # (sensors, factors)
    intercept: np.ndarray  # (sensors,)
    initial_covariance: np.ndarray  # (sensors, sensors), of the first state of a run
    drift: Drift | None = None

    @property
    def W(self) -> np.ndarray:
        return np.diag(self.own_noise) + self.loadings @ self.loadings.T

    def rescaled(self, factors: np.ndarray) -> "Model":
        """The same dynamics for the state ``factors * x``."""
        column = factors[:, None]
        return self._replace(
            A=self.A * column / factors,
            own_noise=self.own_noise * factors**2,
            loadings=self.loadings * column,
            initial_covariance=self.initial_covariance * column * factors,
        )

    def restricted_to(self, sensors: np.ndarray) -> "Model":
        block = np.ix_(sensors, sensors)
        return Model(
            self.A[block],
            self.own_noise[sensors],
            self.loadings[sensors],
            self.intercept[sensors],
            self.initial_covariance[block],
            self.drift and Drift(*(part[sensors] for part in self.drift)),
        )


class Fit(NamedTuple):
    model: Model
    n_iterations: int
    converged: bool


def memoryless(intercept: np.ndarray, n_factors: int = 0) -> Model:
    """Sensors that fire independently at constant rates."""
    n = len(intercept)
    return Model(
        np.zeros((n, n)), np.zeros(n), np.zeros((n, n_factors)), intercept, np.zeros((n, n))
    )


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    """Return a copy with zeros on the diagonal."""
    return np.where(np.eye(len(matrix), dtype=bool), np.zeros((), matrix.dtype), matrix)


def spectral_radius(A: np.ndarray) -> float:
    return np.abs(np.linalg.eigvals(A)).max()


def stationary_covariance(A: np.ndarray, W: np.ndarray) -> np.ndarray | None:
    """Solve Σ = A Σ Aᵀ + W, or return None if A is unstable.

    Doubling needs only matrix products, so it is far faster than SciPy's Schur solver.
    """
    covariance, power = W, A
    tolerance = np.sqrt(np.finfo(A.dtype).eps)
    for _ in range(_MAX_DOUBLINGS):
        covariance = covariance + power @ covariance @ power.T
        power = power @ power
        size = np.linalg.norm(power)
        if size < tolerance:
            return (covariance + covariance.T) / 2
        if size > 1e6:
            break
        power[np.abs(power) < tolerance**3] = 0  # subnormal numbers are slow
    return None

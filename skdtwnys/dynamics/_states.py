"""The hidden states: x_t = A x_{t-1} + N(0, W), seen through Bernoulli(sigmoid(x_t + b))."""

from typing import NamedTuple

import numpy as np

from skdtwnys.dynamics._filters.link import log_rate

_MAX_DOUBLINGS = 20  # a memory beyond 2**20 steps counts as unstable
LARGEST_MEAN, LARGEST_VARIANCE = 1e6, 1e8  # unstable states would overflow where unobserved


class Drift(NamedTuple):
    """A slow state s_t = memory s_{t-1} + noise for each sensor, which adds to its log-odds."""

    memory: np.ndarray  # (sensors,)
    variance: np.ndarray  # (sensors,), the stationary one


class States(NamedTuple):
    A: np.ndarray  # (sensors, sensors)
    own_noise: np.ndarray  # (sensors,); W = diag(own_noise) + loadings @ loadings.T
    loadings: np.ndarray  # (sensors, factors)
    intercept: np.ndarray  # (sensors,)
    initial_covariance: np.ndarray  # (sensors, sensors), of the first state of a run
    drift: Drift | None = None

    @property
    def W(self) -> np.ndarray:
        return np.diag(self.own_noise) + self.loadings @ self.loadings.T

    def rescaled(self, factors: np.ndarray) -> States:
        """The same dynamics for the state ``factors * x``."""
        column = factors[:, None]
        return self._replace(
            A=self.A * column / factors,
            own_noise=self.own_noise * factors**2,
            loadings=self.loadings * column,
            initial_covariance=self.initial_covariance * column * factors,
        )

    def restricted_to(self, sensors: np.ndarray) -> States:
        block = np.ix_(sensors, sensors)
        return States(
            self.A[block],
            self.own_noise[sensors],
            self.loadings[sensors],
            self.intercept[sensors],
            self.initial_covariance[block],
            self.drift and Drift(*(part[sensors] for part in self.drift)),
        )

    def without_drift(self) -> States:
        """Merge each state and its drift into one, with the same variance and first correlation."""
        if self.drift is None:
            return self
        fast, (memory, slow) = np.diag(self.initial_covariance), self.drift
        A, variance = self.A.copy(), fast + slow
        np.fill_diagonal(A, (np.diag(A) * fast + memory * slow) / variance.clip(1e-12))
        noise = variance * (1 - np.diag(A) ** 2)
        return States(A, noise, self.loadings, self.intercept, np.diag(variance))

    def placed_in(self, others: States, sensors: np.ndarray) -> States:
        """Let these states stand for some `sensors` of `others`, which have no edges or factors."""
        whole, block = others.restricted_to(np.arange(len(others.A))), np.ix_(sensors, sensors)
        loadings = np.zeros((len(whole.A), self.loadings.shape[1]))
        drift = np.array(whole.drift or np.zeros((2, len(whole.A))))
        whole.A[block], whole.initial_covariance[block] = self.A, self.initial_covariance
        whole.own_noise[sensors], whole.intercept[sensors] = self.own_noise, self.intercept
        loadings[sensors], drift[:, sensors] = self.loadings, self.drift or 0
        return whole._replace(loadings=loadings, drift=self.drift and Drift(*drift))


class Fit(NamedTuple):
    states: States
    evidence: np.ndarray  # (sensors, sensors): the z-score of each entry of A, or 0 if unknown
    n_iterations: int
    converged: bool
    is_unsure: np.ndarray | bool = False  # for each entry of A: it helps to predict, but is no edge


def memoryless(intercept: np.ndarray) -> States:
    """Sensors that fire independently at constant rates."""
    n = len(intercept)
    return States(np.zeros((n, n)), np.zeros(n), np.zeros((n, 0)), intercept, np.zeros((n, n)))


def rates_and_slopes(states: States) -> tuple[np.ndarray, np.ndarray]:
    """Return each sensor's mean rate, and its derivative in the state."""
    variances = np.diag(states.initial_covariance) + (states.drift.variance if states.drift else 0)
    logs, slopes, _ = np.transpose(list(map(log_rate, states.intercept, variances, strict=True)))
    rates = np.exp(logs).clip(1e-12, 1 - 1e-12)
    return rates, (rates * slopes).clip(1e-12)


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

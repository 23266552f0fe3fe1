"""Refine a small model by maximising the filter's own likelihood.

Correlations over a few dozen lags cannot pin down a mode that lasts much longer, such as an
undamped oscillation. The likelihood can, at the price of a pass over the data for each step.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from skdtwnys._progress import Advance
from skdtwnys.dynamics._full_filter import FullFilter
from skdtwnys.dynamics._inference import backwards, forwards
from skdtwnys.dynamics._link import match_rates
from skdtwnys.dynamics._model import Fit, Model, spectral_radius
from skdtwnys.dynamics._oscillation import SLOWEST_ANGLE
from skdtwnys.dynamics._recording import Recording

MAX_SENSORS = 16
_CHEAP_ENTRIES = 100_000
_SLOW_RADIUS = 0.97
_MAX_ITERATIONS = 400
_TOLERANCE = 3e-4  # gain over the last few iterations, in nats per entry; less where that is cheap
_PATIENCE = 3
_SPAN = 16  # steps whose joint share of the gradient counts as independent of the others
_HISTORY = 10


class _Point(NamedTuple):
    parameters: np.ndarray
    loss: float
    gradient: np.ndarray
    curvature: np.ndarray  # a rough, positive definite Hessian


def is_cheap(n_sensors: int, n_steps: int) -> bool:
    return n_sensors * n_steps <= _CHEAP_ENTRIES


def is_worthwhile(model: Model, n_steps: int) -> bool:
    n = len(model.A)
    return n <= MAX_SENSORS and (is_cheap(n, n_steps) or spectral_radius(model.A) > _SLOW_RADIUS)


def keeps_oscillating(A: np.ndarray, radius: float = _SLOW_RADIUS) -> bool:
    eigenvalues = np.linalg.eigvals(A)
    return bool(((np.abs(eigenvalues) > radius) & (np.abs(eigenvalues.imag) > SLOWEST_ANGLE)).any())


def better_start(recording: Recording, model: Model, rates: np.ndarray) -> Model:
    """Return `model`, or slow sensors with only a shared drive if those have the better BIC.

    Where sensors stick for hours, correlations can suggest edges that the likelihood rejects.
    """
    if np.diag(model.A).max() <= _SLOW_RADIUS:  # no sensor sticks
        return model
    variances = np.diag(model.initial_covariance).clip(4, 400)
    memory = np.diag(model.A).clip(0.8, 0.995)
    noise = variances * (1 - memory**2)
    intercept = match_rates(rates, variances)[0]
    loadings = np.sqrt(0.2 * noise)[:, None]
    unlinked = Model(np.diag(memory), 0.8 * noise, loadings, intercept, np.diag(variances))
    return max(model, unlinked, key=lambda start: merit(recording, start))


def merit(recording: Recording, model: Model) -> float:
    """Return the filter's log-likelihood, less the BIC's charge for the entries of A."""
    blocks = forwards(FullFilter(model), recording)
    fit = sum(block.tape.derivatives[..., 0].sum() for block in blocks)
    return fit - np.count_nonzero(model.A) * np.log(recording.n_steps) / 2


def _within_radius(A: np.ndarray, radius: float) -> np.ndarray:
    """Pull growing modes back one by one, since shrinking all of A would spoil the others."""
    for _ in range(2 * len(A)):
        values, left, right = linalg.eig(A, left=True)
        k = np.abs(values).argmax()
        overlap = left[:, k].conj() @ right[:, k]
        if abs(values[k]) <= radius or abs(overlap) < 1e-6:
            break
        shares = (left[:, k].conj() * right[:, k] / overlap).real.clip(0)  # of each sensor
        A = A * (radius / abs(values[k])) ** (shares / shares.max())[:, None]
    return A / max(spectral_radius(A) / radius, 1)


class _Objective:
    """Minus the log-posterior of the non-zeros of A, log own noise, loadings and intercepts."""

    def __init__(
        self, recording: Recording, model: Model, support: np.ndarray, fit_intercept: bool
    ) -> None:
        covariance = model.initial_covariance
        variances = np.diag(covariance)
        # A run may start with a transient outside the directions that the state later keeps to.
        self._start = model._replace(initial_covariance=(covariance + np.diag(variances)) / 2)
        self._recording, self._support = recording, support
        self._free_intercepts = np.full(len(model.A), fit_intercept)
        self._largest_radius = 1 + 3 / recording.n_steps  # faster growth would show in the data
        entries = recording.n_steps * recording.n_sensors
        self.tolerance = _TOLERANCE * entries * min(max(entries / _CHEAP_ENTRIES, 0.1), 1)
        self.first = self._pack(model.A, np.log(model.own_noise), model.loadings, model.intercept)
        # Shrinking A lets modes that the data never excite die out, instead of fitting noise.
        self._centre = self.first.copy()
        self._centre[: self._support.sum()] = 0.5 * np.eye(len(variances))[self._support]
        self._precision = self._pack(
            4 * variances / variances[:, None],
            np.full(len(variances), 0.01),
            np.ones_like(model.loadings) / variances[:, None],
            1 / (1 + variances),
        )

    def _pack(
        self, A: np.ndarray, noise: np.ndarray, loadings: np.ndarray, intercept: np.ndarray
    ) -> np.ndarray:
        parts = (
            A[..., self._support],
            noise,
            loadings.reshape(*noise.shape[:-1], loadings.shape[-2] * loadings.shape[-1]),
            intercept[..., self._free_intercepts],
        )
        return np.concatenate(parts, axis=-1)

    def model(self, parameters: np.ndarray) -> Model:
        start = self._start
        sizes = np.cumsum([self._support.sum(), len(start.A), start.loadings.size])
        entries, log_noise, loadings, intercepts = np.split(parameters, sizes)
        A, intercept = np.zeros_like(start.A), start.intercept.copy()
        A[self._support], intercept[self._free_intercepts] = entries, intercepts
        return start._replace(
            A=A,
            own_noise=np.exp(log_noise.clip(-30, 10)),
            loadings=loadings.reshape(start.loadings.shape),
            intercept=intercept,
        )

    def at(self, parameters: np.ndarray) -> _Point:
        parameters = parameters.copy()
        bounded = _within_radius(self.model(parameters).A, self._largest_radius)
        parameters[: self._support.sum()] = bounded[self._support]
        model = self.model(parameters)
        engine, n = FullFilter(model), len(model.A)
        offset = parameters - self._centre
        loss, gradient = self._precision @ offset**2 / 2, self._precision * offset
        curvature, adjoints = np.diag(self._precision), (np.zeros(n), np.zeros((n, n)))
        for _, _, starts, tape in backwards(engine, self._recording):
            by_A, by_W, by_intercept = engine.gradients(tape, starts, adjoints, _SPAN)
            by_log_noise = np.einsum("kii->ki", by_W) * model.own_noise
            with np.errstate(over="ignore", invalid="ignore"):  # the line search rejects these
                shares = self._pack(by_A, by_log_noise, 2 * by_W @ model.loadings, by_intercept)
                loss -= tape.derivatives[..., 0].sum()
                gradient -= shares.sum(axis=0)
                curvature += shares.T @ shares
        return _Point(
            parameters, loss if np.isfinite(curvature).all() else np.inf, gradient, curvature
        )


def polish(recording: Recording, model: Model, fit_intercept: bool, advance: Advance) -> Fit:
    fit = _minimise(_Objective(recording, model, model.A != 0, fit_intercept), advance)
    if not keeps_oscillating(fit.model.A, 0.99):
        return fit
    # An undamped oscillation fills only a plane, so many supports fit it, and a sparse one can
    # force spurious eigenvalues on the other directions. Open up each linked group of sensors.
    groups = connected_components(model.A != 0, directed=False)[1]
    start = fit.model._replace(initial_covariance=model.initial_covariance)
    dense = _minimise(
        _Objective(recording, start, groups == groups[:, None], fit_intercept), advance
    )
    return dense._replace(n_iterations=fit.n_iterations + dense.n_iterations)


def _minimise(objective: _Objective, advance: Advance) -> Fit:
    """Run L-BFGS, preconditioned afresh at each step by the outer products of the gradient."""
    point = objective.at(objective.first)
    if not np.isfinite(point.loss):
        return Fit(objective.model(objective.first), 0, False)
    losses = [point.loss]
    history: list[tuple[np.ndarray, np.ndarray]] = []
    converged = False
    while not converged and len(losses) <= _MAX_ITERATIONS:
        better = _line_search(objective, point, _direction(point, history))
        change = (better.parameters - point.parameters, better.gradient - point.gradient)
        history = [*history[-_HISTORY:], change] if change[0] @ change[1] > 0 else []
        point = better
        losses.append(point.loss)
        converged = (
            len(losses) > _PATIENCE and losses[-1 - _PATIENCE] - point.loss < objective.tolerance
        )
        advance(1)
    return Fit(objective.model(point.parameters), len(losses) - 1, converged)


def _direction(point: _Point, history: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion over past changes s of the parameters and y of the gradient."""
    factor = linalg.cho_factor(point.curvature + 0.02 * np.diag(np.diag(point.curvature)))
    direction, weights = -point.gradient, []
    for s, y in reversed(history):
        weights.append(s @ direction / (s @ y))
        direction = direction - weights[-1] * y
    direction = linalg.cho_solve(factor, direction)
    if history:
        s, y = history[-1]
        direction *= s @ y / (y @ linalg.cho_solve(factor, y))
    for (s, y), weight in zip(history, reversed(weights), strict=True):
        direction += s * (weight - y @ direction / (s @ y))
    return direction


def _line_search(objective: _Objective, point: _Point, direction: np.ndarray) -> _Point:
    for length in 0.3 ** np.arange(6):
        trial = objective.at(point.parameters + length * direction)
        if trial.loss < point.loss:
            return trial
    return point

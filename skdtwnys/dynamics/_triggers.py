"""Fit a model in which events trigger each other quickly, while each sensor's rate drifts.

One state per sensor must be either slow or fast. In alarm logs it turns slow, to follow the
bursts, and then cannot pass an event on. Here the drift follows the bursts, and A the events.
"""

import numpy as np

from skdtwnys._progress import Advance
from skdtwnys.dynamics._coincidences import coincidences
from skdtwnys.dynamics._drift import fit_unlinked
from skdtwnys.dynamics._edge_beliefs import Beliefs, infer_edges
from skdtwnys.dynamics._factors import MAX_FACTORS
from skdtwnys.dynamics._inference import make_filter
from skdtwnys.dynamics._model import Drift, Fit, Model, off_diagonal, stationary_covariance
from skdtwnys.dynamics._recording import Recording
from skdtwnys.dynamics._significance import normal_threshold

_LEAST_LOG_ODDS = -np.log(3)  # an edge needs a chance of one in four
_DECISIVE = 8.0  # nats beyond the union bound, which the best edge must reach
_LEAST_NOISE = 0.02  # of a state's variance
_LEAST_FACTOR = 0.3  # as an eigenvalue of the same-step effects
_LEAST_LOADING = 0.05


def fit_triggers(recording: Recording, rates: np.ndarray, alpha: float, advance: Advance) -> Fit:
    unlinked = fit_unlinked(recording, rates)
    windows = coincidences(make_filter(unlinked), recording)
    found = infer_edges(windows, advance)
    A = unlinked.A + _effects(found.next_step, windows[1].variance, alpha)
    standard = _with_unit_variances(A, _shared_noise(found.same_step))
    model = standard.rescaled(np.sqrt(np.diag(unlinked.initial_covariance)))
    assert unlinked.drift is not None
    model = _with_memory_in_A(model._replace(intercept=unlinked.intercept), unlinked.drift)
    return Fit(model, found.n_sweeps, found.converged)


def _effects(beliefs: Beliefs, information: np.ndarray, alpha: float) -> np.ndarray:
    """Return the effects to keep, with no edges unless some sensor clearly triggers another."""
    n = len(information)
    extra_evidence = (normal_threshold(n, alpha) ** 2 - normal_threshold(n, 1) ** 2) / 2
    # The prior alone must not make an edge between sensors about which the data says nothing.
    edges = off_diagonal((beliefs.log_odds > _LEAST_LOG_ODDS + extra_evidence) & (information > 1))
    edges &= (beliefs.evidence[edges] > 2 * np.log(n) + _DECISIVE).any()
    own = np.diag(np.diag(beliefs.size) * (np.diag(beliefs.log_odds) > _DECISIVE))
    # A doubtful edge is scaled by its chance, so that it ranks below a sure one of its size.
    return own + edges * beliefs.chance * beliefs.size


def _with_memory_in_A(model: Model, drift: Drift) -> Model:
    """Swap the two states of each sensor that has no ties, if its drift holds more of its memory.

    That changes no prediction, and lets A show how such a sensor persists.
    """
    edges, own = off_diagonal(model.A), np.diag(model.A)
    variance = np.diag(model.initial_covariance)
    is_tied = edges.any(axis=0) | edges.any(axis=1) | model.loadings.any(axis=1)
    swap = ~is_tied & (drift.memory * drift.variance > np.abs(own) * variance)
    own, other = np.where(swap, [drift.memory, own], [own, drift.memory])
    variance, other_variance = np.where(
        swap, [drift.variance, variance], [variance, drift.variance]
    )
    return model._replace(
        A=edges + np.diag(own),
        own_noise=np.where(swap, variance * (1 - own**2), model.own_noise),
        initial_covariance=off_diagonal(model.initial_covariance) + np.diag(variance),
        drift=Drift(other, other_variance),
    )


def _shared_noise(same_step: Beliefs) -> np.ndarray:
    """Return loadings for noise of unit variance that lets sensors fire together."""
    effects = (same_step.log_odds > _DECISIVE) * same_step.size
    strengths, directions = np.linalg.eigh((effects + effects.T) / 2)
    strong = np.flatnonzero(strengths > _LEAST_FACTOR)[::-1][:MAX_FACTORS]
    loadings = directions[:, strong] * np.sqrt(strengths[strong])
    loadings[np.abs(loadings) < _LEAST_LOADING] = 0
    return loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True) / 0.95, 1)


def _with_unit_variances(A: np.ndarray, loadings: np.ndarray) -> Model:
    """Choose the noise that gives each state variance 1, and shrink rows that alone exceed it."""
    shared = loadings @ loadings.T
    correlation = shared + np.diag(1 - np.diag(shared))
    covariance = np.eye(len(A))
    for _ in range(10):
        passed = A @ covariance @ A.T
        shrink = np.sqrt((1 - _LEAST_NOISE) / np.diag(passed).clip(1 - _LEAST_NOISE))
        A, passed = A * shrink[:, None], passed * np.outer(shrink, shrink)
        noise = 1 - np.diag(passed)
        W = correlation * np.sqrt(np.outer(noise, noise))
        covariance = passed + W
    while (stationary := stationary_covariance(A, W)) is None:
        A = 0.98 * A
    own_noise, loadings = noise * (1 - np.diag(shared)), loadings * np.sqrt(noise)[:, None]
    model = Model(A, own_noise, loadings, np.zeros(len(A)), stationary)
    return model.rescaled(np.diag(stationary) ** -0.5)

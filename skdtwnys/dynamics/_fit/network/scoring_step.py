"""One damped Fisher-scoring step for all parameters at once, with their weak priors."""

from typing import NamedTuple

import numpy as np

from skdtwnys.dynamics._fit.network.information import information
from skdtwnys.dynamics._fit.network.quadratic import minimise_quadratic
from skdtwnys.dynamics._fit.network.selection import row_columns
from skdtwnys.dynamics._fit.network.spectral import Scores
from skdtwnys.dynamics._states import States, stationary_covariance

LEAST_DAMPING = 0.03
_LONGEST_MEMORY = 0.999  # of A_ii
MOST_GROWTH = 1.7  # of a state's variance in one step
_MEMORY_SPREAD, _LOG_NOISE_SPREAD = 0.1, 0.35


class Posterior(NamedTuple):
    """For the parameters of `row_columns`, in total over all steps."""

    score: np.ndarray
    precision: np.ndarray  # of the prior alone


class Step(NamedTuple):
    """A change of the parameters, in two parts, each laid out as (row parameters, loadings)."""

    removal: np.ndarray  # deletes edges, and lets the other parameters make up for them
    ascent: np.ndarray


def add_priors(scores: Scores, n_steps: float, model: States, gains: np.ndarray) -> Posterior:
    """Give edges a standard normal prior, and pull A_ii and log W_ii towards their medians.

    The pulls matter because a rarely firing sensor hardly tells its own memory from that of its
    drivers. `gains` are the γ of u = γ x.
    """
    n, noise = len(model.A), model.own_noise
    own = np.arange(n)
    precision, offset = np.zeros((n, n + 2)), np.zeros((n, n + 2))
    precision[:, :n], offset[:, :n] = (gains / gains[:, None]) ** 2, model.A
    offset[own, own] -= np.median(np.diag(model.A))
    precision[own, own] = _MEMORY_SPREAD**-2
    log_noise = np.log(noise / gains**2)
    log_noise -= np.median(log_noise)
    per_unit = 2 / noise  # a unit of the parameter adds 2 to W_ii
    precision[:, n] = (per_unit / _LOG_NOISE_SPREAD) ** 2
    offset[:, n] = log_noise / per_unit
    score = n_steps * np.column_stack([scores.A, np.diag(scores.W), scores.R])
    return Posterior(score - precision * offset, precision)


def propose_step(
    model: States,
    scores: Scores,
    posterior: Posterior,
    n_steps: float,
    keep: np.ndarray,
    damping: np.ndarray,
) -> tuple[Step, np.ndarray]:
    """Return the step to the edges in `keep`, and the information on each entry of A it moves."""
    n, n_factors = model.loadings.shape
    a, c = row_columns(n)
    a = np.hstack([a, np.repeat(a[:, :1], n_factors, axis=1)])
    c = np.hstack([c, np.broadcast_to(3 * n + np.arange(n_factors), (n, n_factors))])
    loading_precision = np.broadcast_to(0.25 / np.diag(model.W)[:, None], (n, n_factors))
    loading_score = n_steps * scores.W @ model.loadings - loading_precision * model.loadings
    free = np.hstack([keep | (model.A != 0), np.ones((n, 2 + n_factors), bool)])
    score = np.hstack([posterior.score, loading_score])[free]
    precision = np.hstack([posterior.precision, loading_precision])[free]
    bounds = np.array([bound[free] for bound in _bounds(model, keep)])

    J = information(scores.gram, a[free], c[free]) * n_steps
    rows, columns = np.nonzero(free)
    # R_ii is a nuisance that is solved for and then forgotten, so it is not damped.
    curvature = np.where(columns == n + 1, 0, J.diagonal().clip(0))
    least, more = LEAST_DAMPING * curvature, (damping[rows] - LEAST_DAMPING) * curvature
    # Damping the repair after a removal would leave the model broken, so solve for it first.
    removal = minimise_quadratic(J, precision + least, np.zeros_like(score), bounds)
    whole = minimise_quadratic(J, precision + least + more, score + more * removal, bounds)
    step, weights = Step(np.zeros(free.shape), np.zeros(free.shape)), np.zeros(free.shape)
    step.removal[free], step.ascent[free], weights[free] = removal, whole - removal, curvature
    return step, weights[:, :n]


def _bounds(model: States, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n, n_factors = model.loadings.shape
    deviations = np.sqrt(np.diag(model.initial_covariance))
    upper = np.column_stack(
        [
            2 * deviations[:, None] / deviations,
            0.35 * model.own_noise,
            np.ones(n),
            np.repeat(0.5 * np.sqrt(np.diag(model.W))[:, None], n_factors, axis=1),
        ]
    )
    lower = -upper
    memory = np.diag(model.A)
    np.fill_diagonal(lower, -0.3)
    np.fill_diagonal(upper, ((_LONGEST_MEMORY - memory) / 2).clip(0, 0.3))
    lower[:, :n][~keep] = upper[:, :n][~keep] = -model.A[~keep]
    return lower, upper


def take_step(model: States, step: Step, precision: type) -> tuple[States, np.ndarray]:
    """Go as far as leaves the model stable; also tell which sensors had to go less far."""
    n = len(model.A)
    limit = MOST_GROWTH * np.diag(model.initial_covariance)
    ascent_share, removal_share = np.ones(n), 1.0
    for attempt in range(20):
        change = removal_share * step.removal + ascent_share[:, None] * step.ascent
        trial = model._replace(
            A=model.A + change[:, :n],
            own_noise=model.own_noise * np.exp(2 * change[:, n] / model.own_noise),
            loadings=model.loadings + change[:, n + 2 :],
        )
        covariance = stationary_covariance(trial.A.astype(precision), trial.W.astype(precision))
        if covariance is None:
            ascent_share *= 0.6
        elif (too_large := ~(np.diag(covariance) <= limit)).any():
            ascent_share[too_large | (attempt >= 3)] *= 0.6
        else:
            return trial._replace(initial_covariance=covariance.astype(float)), ascent_share < 1
        if attempt >= 3:
            removal_share *= 0.6
    return model, np.ones(n, bool)

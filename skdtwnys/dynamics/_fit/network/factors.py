"""Decide how many sources of noise the sensors share."""

import numpy as np
from scipy import linalg

from skdtwnys.dynamics._fit.network.scoring_step import MOST_GROWTH
from skdtwnys.dynamics._fit.network.spectral import Scores
from skdtwnys.dynamics._states import States, off_diagonal, stationary_covariance

MAX_FACTORS = 4


def _noise_precisions(scores: Scores) -> np.ndarray:
    """The diagonal of K, as (frequencies, sensors)."""
    return scores.squared_lengths[:, : len(scores.W)]


def without_weak_factors(model: States, scores: Scores, n_steps: float) -> States:
    """Drop factors whose effect between sensors is no larger than chance would produce."""
    shares = model.loadings**2 * _noise_precisions(scores).mean(axis=0)[:, None]
    between_sensors = shares.sum(axis=0) ** 2 - (shares**2).sum(axis=0)
    strong = n_steps * between_sensors > 4 * len(model.A)
    return model._replace(
        loadings=model.loadings[:, strong],
        own_noise=model.own_noise + (model.loadings[:, ~strong] ** 2).sum(axis=1),
    )


def with_new_factor(
    model: States, scores: Scores, n_steps: float, skewness: np.ndarray, one_signed: bool
) -> States:
    """Add a factor if the standardised score of W has an eigenvalue well clear of the rest."""
    n, n_factors = model.loadings.shape
    if n_factors >= min(MAX_FACTORS, n // 2):
        return model
    precisions = _noise_precisions(scores)
    errors = np.sqrt(precisions.T @ precisions / (len(precisions) * n_steps)) * (1 + skewness)
    standardised = scores.W / errors
    np.fill_diagonal(standardised, 0)
    (largest,), direction = linalg.eigh(standardised, subset_by_index=[n - 1, n - 1])
    bulk_edge = 2 * np.sqrt(max(n, ((standardised**2).sum() - largest**2) / n))
    has_both_signs = abs(direction.sum()) < 0.9 * np.abs(direction).sum()
    if largest < 1.5 * bulk_edge + 2 or (one_signed and has_both_signs):
        return model
    loading = direction[:, 0] * np.sqrt(largest / np.sqrt(n_steps) / precisions.mean(axis=0))
    most = np.sqrt(model.own_noise / 2)
    loading = _within_growth(model, loading.clip(-most, most))
    return model._replace(
        loadings=np.column_stack([model.loadings, loading]), own_noise=model.own_noise - loading**2
    )


def _within_growth(model: States, loading: np.ndarray) -> np.ndarray:
    """Shrink a factor that a slow mode would magnify beyond what the next steps can take back."""
    added = stationary_covariance(model.A, off_diagonal(np.outer(loading, loading)))
    if added is None:
        return loading
    growth = (np.diag(added) / np.diag(model.initial_covariance)).max()
    return loading / np.sqrt(max(growth / (MOST_GROWTH - 1), 1))

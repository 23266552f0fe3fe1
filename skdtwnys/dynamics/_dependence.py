"""Which sensors depend on each other at all, whatever memory each has of its own."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import toeplitz
from scipy.sparse.csgraph import connected_components

from skdtwnys.dynamics._model import off_diagonal
from skdtwnys.dynamics._moments import Moments
from skdtwnys.dynamics._significance import LEVEL, cornish_fisher

_SUGGESTIVE = 3.6  # a z-score that about 0.2% of independent pairs reach in some window


def may_be_linked(moments: Moments) -> np.ndarray:
    """Mask the pairs that seem to depend on each other, or that a chain of clear ties joins.

    The main test is Haugh's: once each sensor is whitened, its own memory causes no correlation.
    Whitening also removes a shared rhythm, so a second test looks for that.
    """
    whitened = whitened_correlations(moments.correlations)
    windows = [whitened[:1], whitened[1:2], whitened[1:5], whitened[1:]]
    sums = [np.abs(window.sum(axis=0)) / np.sqrt(len(window)) for window in windows]
    haugh, rhythm = (
        off_diagonal(np.maximum(z, z.T) * np.sqrt(moments.pairs[1]))
        for z in (np.max(sums, axis=0), _shared_rhythm(moments.correlations))
    )
    clear = cornish_fisher(np.sqrt(2 * np.log(len(haugh) ** 2 * len(windows) / LEVEL)), moments)
    groups = connected_components(np.maximum(haugh, rhythm) > clear, directed=False)[1]
    return (haugh > cornish_fisher(_SUGGESTIVE, moments)) | (groups == groups[:, None])


def whitened_correlations(correlations: np.ndarray) -> np.ndarray:
    """Return the lagged correlations of the errors of each sensor's autoregression.

    The autoregressions use up half of the lags.
    """
    order, own = (len(correlations) - 1) // 2, np.einsum("kii->ik", correlations)
    filters = np.array([_whitening_filter(row[: order + 1]) for row in own]).T
    windows = sliding_window_view(_two_sided(correlations, order), order + 1, axis=0)
    half_done = np.einsum("kiju,ui->kij", windows, filters[::-1])
    return np.einsum("kijv,vj->kij", sliding_window_view(half_done, order + 1, axis=0), filters)


def _whitening_filter(autocorrelations: np.ndarray) -> np.ndarray:
    # Gaps and rounding can leave the matrix short of positive definite.
    values, vectors = np.linalg.eigh(toeplitz(autocorrelations))
    inverse_row = vectors @ (vectors[0] / values.clip(1e-5))
    return inverse_row / np.sqrt(inverse_row[0])


def _shared_rhythm(correlations: np.ndarray) -> np.ndarray:
    """Return each pair's largest swing over the lags, in Bartlett's errors for one step."""
    swings = _two_sided(correlations, len(correlations) - 1)
    swings -= swings.mean(axis=0)  # slow drifts raise all lags alike, beyond that error
    own = np.einsum("kii->ki", swings)
    return np.abs(swings).max(axis=0) / np.sqrt((own.T @ own).clip(1))


def _two_sided(correlations: np.ndarray, n_negative: int) -> np.ndarray:
    return np.concatenate([correlations[n_negative:0:-1].swapaxes(1, 2), correlations])

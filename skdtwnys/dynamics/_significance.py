"""How much evidence dynamics and edges need, allowing for the long tail of rare coincidences."""

import numpy as np
from scipy.special import xlog1py

from skdtwnys.dynamics._moments import Moments

LEVEL = 0.02
_LAG_WINDOWS = ((1, 1), (2, 2), (1, 4), (1, 16), (1, 64))


def shows_dynamics(moments: Moments) -> bool:
    """Test whether any lagged correlation is larger than shuffling the steps would leave it.

    Bennett's bound holds for rare events, the union bound holds for sensors that fire together,
    and taking the best pair finds dynamics that are confined to a few of many sensors.
    """
    rates, correlations, pairs = moments
    n = len(rates)
    deviations = np.sqrt(np.diag(correlations[0]) * rates * (1 - rates))
    scale = np.sqrt(np.diag(correlations[0]))
    reach = np.maximum(rates, 1 - rates) / deviations  # of one standardised value
    # A sensor's own memory is the likeliest sign, so those n tests get half of the level.
    n_tests = 4 * len(_LAG_WINDOWS) * np.where(np.eye(n), n, n * n)
    for first, last in _LAG_WINDOWS:
        window = slice(first, last + 1)
        count = np.maximum(pairs[window].sum(axis=0), 1)
        mean = (correlations[window] * pairs[window]).sum(axis=0) / count / np.outer(scale, scale)
        largest_term = np.outer(reach, reach)
        excess = np.abs(mean) * largest_term
        surprise = count / largest_term**2 * (xlog1py(1 + excess, excess) - excess)
        if (surprise > np.log(n_tests / LEVEL)).any():
            return True
    return False


def spell_skewness(moments: Moments) -> np.ndarray:
    """Return the skewness of each pair's correlation, counting a spell of firing as one event."""
    rates, correlations, pairs = moments
    persistence = np.diag(correlations[1]).clip(0, 0.999)
    skew = np.abs(1 - 2 * rates) / np.sqrt(rates * (1 - rates) * (1 - persistence))
    return np.outer(skew, skew) / np.sqrt(np.maximum(pairs[1], 1))


def normal_threshold(n_sensors: int, alpha: float) -> float:
    """Return the z-score that an edge needs if its estimate is normally distributed."""
    return alpha * np.sqrt(2 * np.log(n_sensors + 40) + 1)


def edge_thresholds(moments: Moments, alpha: float) -> np.ndarray:
    """Return how many standard errors from zero each A_ij must lie to be kept."""
    normal = normal_threshold(len(moments.rates), alpha)
    # A flat margin covers moderate skewness. Were the bar always lower for frequent sensors, they
    # would be picked as stand-ins for the rarer true drivers that they resemble.
    return np.maximum(cornish_fisher(normal, moments), 1.15 * normal)


def cornish_fisher(normal: float, moments: Moments) -> np.ndarray:
    """Raise a threshold on z-scores by each pair's skewness."""
    return normal + max(normal**2 - 1, 0) / 6 * spell_skewness(moments)

"""A sigmoid seen through a Gaussian: Z(m, v) = E sigmoid(x) for x ~ N(m, v)."""

import math

import numpy as np

from skdtwnys._jit import jit

# Monahan and Stefanski's mixture of three normal distributions, within 5e-5 of the logistic.
_WEIGHTS = (0.252201578098282, 0.585225059235736, 0.162573362665982)
_VARIANCES = (0.907930837449693**-2, 0.577787276140136**-2, 0.364037729479770**-2)
_LOWEST_SCORE = -30.0  # the normal tail underflows not far below


@jit(fastmath={"contract", "arcp"})
def log_rate(mean: float, variance: float) -> tuple[float, float, float, float, float]:
    """Return log Z and its first four derivatives in the mean."""
    # The mixture's tail is too thin for rare events, so reflect that tail to the middle
    # by the exact identity Z(m, v) = exp(m + v/2) Z(-m - v, v).
    reflect = mean < -0.5 * variance
    centre = -mean - variance if reflect else mean
    z0 = z1 = z2 = z3 = z4 = 0.0
    for k in range(3):
        slope = 1 / math.sqrt(variance + _VARIANCES[k])
        score = max(centre * slope, _LOWEST_SCORE)
        density = _WEIGHTS[k] * slope * math.exp(-0.5 * score**2) / math.sqrt(2 * math.pi)
        z0 += _WEIGHTS[k] * 0.5 * math.erfc(-score / math.sqrt(2))
        z1 += density
        z2 -= density * slope * score
        z3 += density * slope**2 * (score**2 - 1)
        z4 -= density * slope**3 * score * (score**2 - 3)
    z1, z2, z3, z4 = z1 / z0, z2 / z0, z3 / z0, z4 / z0
    second = z2 - z1**2
    third = z3 - 3 * z1 * z2 + 2 * z1**3
    fourth = z4 - 4 * z1 * z3 - 3 * z2**2 + 12 * z1**2 * z2 - 6 * z1**4
    if reflect:
        return math.log(z0) + mean + 0.5 * variance, 1 - z1, second, -third, fourth
    return math.log(z0), z1, second, third, fourth


@jit
def observe(value: float, mean: float, variance: float, out: np.ndarray) -> None:
    """Write the log-likelihood l of one value in [0, 1], and its derivatives, to `out`.

    The order is l, l_m, l_mm, l_mmm, l_v, l_mv, l_mmv. Those in the variance follow from the
    heat equation Z_v = Z_mm / 2. A probability weighs the two outcomes; NaN says nothing.
    """
    for k in range(7):
        out[k] = 0.0
    for sign, weight in ((1.0, np.float64(value)), (-1.0, 1.0 - value)):
        if weight > 0:
            l0, l1, l2, l3, l4 = log_rate(sign * mean, variance)
            l1, l3 = sign * l1, sign * l3
            out[0] += weight * l0
            out[1] += weight * l1
            out[2] += weight * l2
            out[3] += weight * l3
            out[4] += weight * 0.5 * (l2 + l1**2)
            out[5] += weight * (0.5 * l3 + l1 * l2)
            out[6] += weight * (0.5 * l4 + l2**2 + l1 * l3)


@jit
def log_odds(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return log(Z / (1 - Z)) for (steps, sensors) means and variances."""
    odds = np.empty_like(means)
    for t in range(means.shape[0]):
        for i in range(means.shape[1]):
            rarer = log_rate(-abs(means[t, i]), variances[t, i])[0]
            odds[t, i] = math.copysign(math.log1p(-math.exp(rarer)) - rarer, means[t, i])
    return odds


@jit
def match_rates(rates: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the intercepts b with Z(b, v) = rate, and the slopes ∂Z/∂b there."""
    intercepts, slopes = np.empty(len(rates)), np.empty(len(rates))
    for i in range(len(rates)):
        rarer = min(rates[i], 1 - rates[i])
        intercept = first = 0.0
        for _ in range(50):  # log Z is concave, so Newton's method cannot fail
            value, first, _, _, _ = log_rate(intercept, variances[i])
            if abs(value - math.log(rarer)) < 1e-10:
                break
            intercept -= (value - math.log(rarer)) / first
        intercepts[i] = intercept if rates[i] <= 0.5 else -intercept
        slopes[i] = rarer * first
    return intercepts, slopes

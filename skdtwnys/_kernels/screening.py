"""Float32 stand-ins for series, and how far their distances can be from the true ones."""

import numpy as np

from skdtwnys._jit import jit

_ROUNDING = 2.0**-24
CLIP = 1e15  # stand-ins are clipped so that their squares can be summed
TRUSTED = 1e12  # below this, a distance involves no clipped value


@jit(_nrt=False)
def fill_stand_ins(values: np.ndarray, centre: np.ndarray, exponent: int, out: np.ndarray) -> None:
    """Write ``(value - centre) * 2**exponent``. The power itself may be beyond float64."""
    first, second = 2.0 ** float(exponent // 2), 2.0 ** float(exponent - exponent // 2)
    channel = 0
    for at in range(len(values)):
        out[at] = max(min((values[at] - centre[channel]) * first * second, CLIP), -CLIP)
        channel = channel + 1 if channel + 1 < len(centre) else 0


@jit(_nrt=False)
def fill_error_bounds(
    values: np.ndarray,
    offsets: np.ndarray,
    channels: int,
    longest: int,
    power: int,
    reach: float,
    bounds: np.ndarray,
) -> None:
    """For each query, a *slack* to add to a distance between stand-ins, and a *stretch* for both.

    Rounding moves a value by a share of its size, and a series' value is no further from zero than
    the query's plus their difference. So a distance moves by at most a slack set by the query's
    size, plus a share of itself that also covers rounding in the sums.

    If a metric sums distances (`power` 1) and not their squares, the errors of its steps add up in
    full, and each step may compare two pairs of values, one of them as large as `reach`.
    """
    for query in range(len(bounds)):
        size = reach
        for at in range(offsets[query], offsets[query + 1]):
            size = max(size, abs(values[np.uintp(at)]))
        path_values = offsets[query + 1] - offsets[query] + longest * channels
        slack = np.sqrt(path_values) * (5 * _ROUNDING * size + 1e-18)
        additions = path_values / min(channels, 8) + 4 * channels + 16
        if power == 1:
            slack, additions = 2 * np.sqrt(path_values) * slack, additions + 4 * path_values
        bounds[query, 0] = np.inf if size > TRUSTED else slack
        bounds[query, 1] = np.exp(min(4 * _ROUNDING * additions, 100))


@jit
def cutoffs_above(
    costs: np.ndarray, rows: np.ndarray, bounds: np.ndarray, trusted: float
) -> np.ndarray:
    """Costs widened by each row's error bounds; infinite beyond the trusted distance."""
    cutoffs = np.empty(len(rows))
    for a in range(len(rows)):
        distance = np.sqrt(costs[a])
        widened = (distance + bounds[rows[a], 0]) * bounds[rows[a], 1]
        cutoffs[a] = np.inf if distance > trusted else widened * widened
    return cutoffs

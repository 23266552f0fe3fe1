"""A sparse quadratic within bounds, minimised by coordinate descent."""

import numpy as np
from scipy import sparse

from skdtwnys._jit import jit

_MAX_SWEEPS = 100
_TOLERANCE = 1e-3  # of the largest gain in a sweep, in nats


def minimise_quadratic(
    J: sparse.csr_array, ridge: np.ndarray, g: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Minimise ½ dᵀ(J + diag(ridge))d - gᵀd over bounds[0] <= d <= bounds[1]."""
    J.sort_indices()
    curvature = J.diagonal().clip(0) + ridge + 1e-12
    slope, step = g.copy(), np.zeros(len(g))
    for _ in range(_MAX_SWEEPS):
        if _sweep(J.data, J.indices, J.indptr, curvature, ridge, bounds, slope, step) < _TOLERANCE:
            break
    return step


@jit
def _sweep(
    data: np.ndarray,
    indices: np.ndarray,
    offsets: np.ndarray,
    curvature: np.ndarray,
    ridge: np.ndarray,
    bounds: np.ndarray,
    slope: np.ndarray,
    step: np.ndarray,
) -> float:
    """Improve each coordinate of `step` in turn, keeping slope = g - J step."""
    largest = 0.0
    for p in range(len(step)):
        free = step[p] + (slope[p] - ridge[p] * step[p]) / curvature[p]
        best = min(max(free, bounds[0, p]), bounds[1, p])
        change = best - step[p]
        if change != 0:
            step[p] = best
            row, columns = data[offsets[p] : offsets[p + 1]], indices[offsets[p] : offsets[p + 1]]
            if len(row) == len(slope):  # a full row can take vector instructions
                for k in range(len(row)):
                    slope[k] -= row[k] * change
            else:
                for k in range(len(row)):
                    slope[np.uintp(columns[k])] -= row[k] * change
            largest = max(largest, curvature[p] * change**2)
    return largest

"""What a walk reads off its nearest series so far. A lone query would feel these in numpy."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.simd import lane_count, lane_sum, load_some, multiply_add, splat


@jit
def kth_smallest(costs: np.ndarray, rows: np.ndarray, width: int, k: int) -> np.ndarray:
    """Among the first `width` costs of each of `rows`; infinite if they are fewer than k."""
    result, heap = np.empty(len(rows), np.float64), np.empty(k, np.float64)
    for a in range(len(rows)):
        for at in range(k):
            heap[at] = np.inf
        for column in range(width):
            cost = costs[np.uintp(rows[a]), np.uintp(column)]
            if cost < heap[0]:
                at, child = 0, 1
                while child < k:
                    child += child + 1 < k and heap[child + 1] > heap[child]
                    if heap[child] <= cost:
                        break
                    heap[at], at, child = heap[child], child, 2 * child + 1
                heap[at] = cost
        result[a] = heap[0]
    return result


@jit(inner=True, _nrt=False)
def _score(features: np.ndarray, series: int, weights: np.ndarray, row: int) -> float:
    width, zero = features.shape[1], splat(features, 0)
    total = zero
    for at in range(0, width, lane_count(features)):
        some = load_some(features, series * width + at, width - at, zero)
        total = multiply_add(some, load_some(weights, row * width + at, width - at, zero), total)
    return lane_sum(total)


@jit
def review(
    features: np.ndarray,
    own_features: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    costs: np.ndarray,
    rows: np.ndarray,
    latest: int,
    width: int,
    limits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Look at the series, among each row's first `width`, that cost at most its limit.

    Return the highest score now predicted for them or for the query itself, and the share of them
    that came from column `latest` on.
    """
    highest, newcomers = np.empty(len(rows)), np.empty(len(rows))
    for a in range(len(rows)):
        row = rows[a]
        worst, near, late = _score(own_features, row, weights, row), 0, 0
        for column in range(width):
            if costs[np.uintp(row), np.uintp(column)] <= limits[a]:
                worst = max(worst, _score(features, ids[row, column], weights, row))
                near, late = near + 1, late + (column >= latest)
        highest[a], newcomers[a] = worst + offsets[row], late / max(near, 1)
    return highest, newcomers

"""Weighted k-means of a few points. scikit-learn's has a far greater overhead, and its own threads.

Points are the columns of an array, so that the inner loops run along memory.
"""

import numpy as np

from skdtwnys._jit import jit


@jit(inner=True, _nrt=False)
def _squares(points: np.ndarray, others: np.ndarray, other: int, out: np.ndarray) -> None:
    """The squared distance from each point to one of the others."""
    for at in range(len(out)):
        out[at] = 0
    for axis in range(len(points)):
        place = others[axis, other]
        for at in range(len(out)):
            out[at] += (points[axis, at] - place) ** 2


@jit(inner=True, _nrt=False)
def _seed(
    points: np.ndarray, weights: np.ndarray, dice: np.ndarray, means: np.ndarray, rows: np.ndarray
) -> None:
    """Greedy k-means++: each mean is the best of a few points that are drawn by their cost."""
    least, squares = rows[0], rows[1]
    total = best = 0.0
    for at in range(len(weights)):
        least[at] = 1
        total += weights[at]
    for cluster in range(len(dice)):
        best = np.inf
        for die in dice[cluster]:
            point, rest = 0, die * total - weights[0] * least[0]
            while rest >= 0 and point < len(weights) - 1:
                point += 1
                rest -= weights[point] * least[point]
            _squares(points, points, point, squares)
            cost = 0.0
            for at in range(len(weights)):
                cost += weights[at] * (min(least[at], squares[at]) if cluster else squares[at])
            if cost < best:
                best = cost
                for axis in range(len(points)):
                    means[axis, cluster] = points[axis, point]
        _squares(points, means, cluster, squares)
        for at in range(len(weights)):
            least[at] = min(least[at], squares[at]) if cluster else squares[at]
        total = best


@jit(_nrt=False)
def vector_kmeans(
    points: np.ndarray,
    weights: np.ndarray,
    dice: np.ndarray,
    iterations: int,
    means: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `means` and `labels`, and leave each point's cost in the first of the two `rows`.

    `dice` has a few uniform random numbers for each cluster.
    """
    _seed(points, weights, dice, means, rows)
    least, squares = rows[0], rows[1]
    for iteration in range(iterations + 1):
        for cluster in range(len(dice)):
            _squares(points, means, cluster, squares)
            for at in range(len(weights)):
                is_nearer = cluster == 0 or squares[at] < least[at]
                labels[at] = cluster if is_nearer else labels[at]
                least[at] = squares[at] if is_nearer else least[at]
        if iteration == iterations:
            break
        totals = squares  # there are fewer clusters than points
        for cluster in range(len(dice)):
            totals[cluster] = 0
        for at in range(len(weights)):
            cluster = labels[at]
            totals[cluster] += weights[at]
            share = weights[at] / totals[cluster]  # of a running mean, which the first replaces
            for axis in range(len(points)):
                means[axis, cluster] += share * (points[axis, at] - means[axis, cluster])

"""The members that k-means starts from: those at the heart of the clusters in an embedding."""

import numpy as np
from numpy.random import RandomState
from scipy.sparse import csc_array

from skdtwnys._clustering.medoids import medoid
from skdtwnys._clustering.members import Members, draw, relative_squares
from skdtwnys._clustering.space import Space
from skdtwnys._kernels.vector_kmeans import vector_kmeans
from skdtwnys.embedding._mds import fit_scaling

_SAMPLE, _SAMPLE_PER_CLUSTER = 1024, 16
_LANDMARKS, _MOST_LANDMARKS = 48, 256
_AXES, _MOST_AXES = 10, 32
_RESTARTS, _MOST_RESTARTED_CLUSTERS = 6, 256
_VECTOR_STEPS = 10
_CANDIDATES = 16
_LEAST_GAIN = 0.25  # of a swap, in clusters' mean costs: averaging often reverses a smaller one


def seeds(space: Space, members: Members, n_clusters: int, random: RandomState) -> np.ndarray:
    """An id for each cluster. There must be more members than clusters."""
    sample = _sample(space, members, max(_SAMPLE, _SAMPLE_PER_CLUSTER * n_clusters), random)
    if len(sample.ids) <= n_clusters:  # a few weights dwarf the rest
        sample = members
    n_landmarks = min(max(_LANDMARKS, 2 * n_clusters), _MOST_LANDMARKS)
    landmarks = draw(sample._replace(ids=np.arange(len(sample.ids))), n_landmarks, random).ids
    distances = space.between(sample.ids[landmarks], sample.ids)
    # Taking distances for squared ones embeds their roots, which are nearer to Euclidean.
    costs = np.sqrt(relative_squares(distances)).T
    n_axes = min(max(_AXES, n_clusters), _MOST_AXES)
    points = fit_scaling(costs[landmarks], n_axes).extend(costs)
    restarts = range(np.clip(_MOST_RESTARTED_CLUSTERS // n_clusters, 1, _RESTARTS))
    runs = (_vector_kmeans(points, sample.weights, n_clusters, random) for _ in restarts)
    _, means, labels = min(runs, key=lambda run: run[0])

    chosen = np.empty(n_clusters, np.int64)
    for cluster, mean in enumerate(means):
        own = (labels == cluster).nonzero()[0]
        own = own if len(own) else np.arange(len(points))
        nearest = own[np.square(points[own] - mean).sum(axis=1).argsort()[:_CANDIDATES]]
        chosen[cluster] = medoid(space, sample.at(own), sample.ids[nearest], random)
    own = space.between(chosen, sample.ids)
    far = _outliers(space, sample, own.min(axis=0), random)
    distances = np.vstack([own, distances, space.between(far, sample.ids)])
    rows = _after_swaps(relative_squares(distances) * sample.weights, n_clusters)
    return np.concatenate([chosen, sample.ids[landmarks], far])[rows]


def _sample(space: Space, members: Members, size: int, random: RandomState) -> Members:
    """Half goes by cost, so that a small group far from the rest is not missed."""
    if len(members.ids) <= size:
        return members
    costs = relative_squares(space.between(draw(members, 1, random).ids, members.ids)[0])
    return draw(members, size, random, _half_by_cost(members.weights, costs))


def _half_by_cost(weights: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return weights * (costs + (weights @ costs / weights.sum() or 1))


def _outliers(space: Space, sample: Members, gaps: np.ndarray, random: RandomState) -> np.ndarray:
    """Ids of a few series, drawn mostly from those that are far from every centre."""
    return draw(
        sample, _CANDIDATES, random, _half_by_cost(sample.weights, relative_squares(gaps))
    ).ids


def _vector_kmeans(
    points: np.ndarray, weights: np.ndarray, n_clusters: int, random: RandomState
) -> tuple[float, np.ndarray, np.ndarray]:
    """The inertia, means and labels."""
    dice = random.random((n_clusters, 2 + int(np.log(n_clusters))))
    means, labels = np.zeros((points.shape[1], n_clusters)), np.zeros(len(points), np.int64)
    rows = np.zeros((2, len(points)))
    vector_kmeans(points.T.copy(), weights, dice, _VECTOR_STEPS, means, labels, rows)
    return weights @ rows[0], means.T, labels


def _after_swaps(costs: np.ndarray, n_clusters: int) -> np.ndarray:
    """The first rows, with others swapped in while that lowers the sum of the columns' minima.

    The embedding shrinks great distances, so it can leave far-off series without a centre.
    """
    rows, columns = np.arange(n_clusters), np.arange(costs.shape[1])
    others = costs[n_clusters:]
    for _ in range(min(n_clusters, _CANDIDATES) if n_clusters > 1 else 0):
        own = costs[rows]
        labels, (least, second) = own.argmin(axis=0), np.partition(own, 1, axis=0)[:2]
        if_added = np.minimum(others, least)
        clusters = csc_array((np.ones(len(labels)), (labels, columns)), (n_clusters, len(labels)))
        totals = clusters @ (np.minimum(others, second) - if_added).T + if_added.sum(axis=1)
        dropped, added = np.unravel_index(totals.argmin(), totals.shape)
        if not totals[dropped, added] < least.sum() * (1 - _LEAST_GAIN / n_clusters):
            break
        rows[dropped] = n_clusters + added
    return rows

"""Laplacian eigenmaps and their Nyström extension (the paper's eqs. 4 to 7, 9, 10)."""

from typing import NamedTuple

import numpy as np

from skdtwnys.embedding._spectrum import leading_eigenpairs, reciprocal

_LEAST_SMOOTHNESS = 1.25  # in units of what the landmarks' links to themselves supply


class Eigenmap(NamedTuple):
    eigenvalues: np.ndarray  # (components,) of L e = λ D e
    axes: np.ndarray  # (landmarks, components)
    reaches: np.ndarray  # (landmarks,) squared distance to each one's furthest neighbour
    n_neighbors: int
    bandwidth: float  # t of the heat kernel; infinite for 0/1 weights

    def extend(self, costs: np.ndarray) -> np.ndarray:
        """Coordinates from squared distances to the landmarks."""
        linked = _links(costs, _reach(costs, self.n_neighbors), self.reaches)
        # A row's weights are normalised, so shifting it changes nothing and prevents underflow.
        weights = linked * np.exp((costs.min(axis=1, keepdims=True) - costs) / self.bandwidth)
        return weights @ self.axes / weights.sum(axis=1, keepdims=True)


def _reach(costs: np.ndarray, n_neighbors: int) -> np.ndarray:
    return np.partition(costs, n_neighbors, axis=1)[:, n_neighbors]


def _links(costs: np.ndarray, own_reaches: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    return (costs <= own_reaches[:, None]) | (costs <= reaches)


def fit_eigenmap(
    costs: np.ndarray,
    n_components: int,
    n_neighbors: int | None = None,
    bandwidth: float | None = None,
) -> tuple[Eigenmap, np.ndarray]:
    """Embed the landmarks, and return their weight matrix W too.

    Each landmark is its own neighbour, so extending to a landmark gives back its eigenvector entry.
    """
    if n_neighbors is None:
        n_neighbors = round(5 * len(costs) ** 0.5)
    n_neighbors = min(n_neighbors, len(costs) - 1)
    reaches = _reach(costs, n_neighbors)
    linked = _links(costs, reaches, reaches)
    if bandwidth is None:
        edges = costs[linked & (costs > 0)]
        bandwidth = float(np.median(edges)) if edges.size else 1.0
    weights = linked * np.exp(-costs / bandwidth)

    root = np.sqrt(weights.sum(axis=1))
    kernel = weights / root / root[:, None]
    # Subtracting the constant solution is safe even if the graph is split and λ = 0 repeats.
    kernel -= np.outer(root, root / (root @ root))
    smoothness, vectors = leading_eigenpairs(kernel, n_components)
    smoothness[smoothness < 1e-8] = 0
    axes = vectors / root[:, None] * reciprocal(smoothness)
    return Eigenmap(1 - smoothness, axes, reaches, n_neighbors, bandwidth), weights


def without_rough_axes(model: Eigenmap) -> Eigenmap:
    """Drop the axes on which a landmark's neighbours say little about it, and pad with zeros.

    An axis's *smoothness*, 1 - λ = eᵀ W e, is the share of a coordinate that survives averaging
    over its neighbourhood. The diagonal of W supplies some, even to pure noise. A new series has
    no link to itself, so on those axes it lands at random, and is then divided by the smoothness.
    """
    smoothness = 1 - model.eigenvalues
    from_diagonal = ((model.axes * smoothness) ** 2).sum(axis=0)
    # Few landmarks, or a narrow bandwidth, leave every axis rough. The best still beat none.
    kept = smoothness >= np.minimum(_LEAST_SMOOTHNESS * from_diagonal, smoothness[0] / 2)
    padding = (0, int((~kept).sum()))
    return model._replace(
        eigenvalues=np.pad(model.eigenvalues[kept], padding, constant_values=1),
        axes=np.pad(model.axes[:, kept], ((0, 0), padding)),
    )

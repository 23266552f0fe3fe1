"""Classical multidimensional scaling and its Nyström extension (the paper's eqs. 2, 3, 7, 8)."""

import math
from typing import NamedTuple

import numpy as np

from skdtwnys.embedding._spectrum import leading_eigenpairs, reciprocal

_FOLDS = 8
_ENOUGH_HELD_OUT = 128
_MOST_STRETCH = 2.0  # of held-out landmarks' spread along an axis, over that of the others


class Scaling(NamedTuple):
    eigenvalues: np.ndarray  # (components,)
    axes: np.ndarray  # (landmarks, components)
    means: np.ndarray  # (landmarks,)

    def extend(self, costs: np.ndarray) -> np.ndarray:
        """Coordinates from squared distances to the landmarks."""
        # Eq. 8's terms that are constant along a row vanish: the axes sum to zero.
        return (costs - self.means) @ self.axes


def fit_scaling(
    costs: np.ndarray, n_components: int, *, signed: bool = False, noise: float = 1e-10
) -> Scaling:
    """Embed the landmarks. `signed` also keeps axes whose eigenvalue is large and negative."""
    means = costs.mean(axis=0)
    kernel = -0.5 * (costs - means - means[:, None] + means.mean())
    eigenvalues, vectors = leading_eigenpairs(
        kernel, n_components, by_magnitude=signed, noise=noise
    )
    vectors -= vectors.mean(axis=0)
    return Scaling(eigenvalues, -0.5 * vectors * reciprocal(np.sqrt(np.abs(eigenvalues))), means)


def without_unstable_axes(model: Scaling, costs: np.ndarray, noise: float) -> Scaling:
    """Zero the trailing axes, from where cross-validation shows them to throw new series out.

    The extension divides by the root of an eigenvalue. On a weak axis, that magnifies the part of
    a new series' distances that is not Euclidean, which no landmark's own coordinates reveal.
    """
    # Folds follow the landmarks' content, not their order, and keep duplicates together.
    is_twin = (costs == 0) | np.eye(len(costs), dtype=bool)
    first_twins = is_twin[:, np.argsort(model.means, kind="stable")].argmax(axis=1)
    _, kinds = np.unique(first_twins, return_inverse=True)
    n_axes = int(np.count_nonzero(model.eigenvalues))
    if n_axes <= 1 or not kinds.any():
        return model
    folds = np.random.default_rng(0).permutation(kinds.max() + 1)[kinds] % _FOLDS
    held_out, fitted = np.zeros(n_axes), np.zeros(n_axes)
    for fold in np.unique(folds)[: math.ceil(_FOLDS * _ENOUGH_HELD_OUT / len(costs))]:
        rest = folds != fold
        partial = fit_scaling(costs[np.ix_(rest, rest)], n_axes, noise=noise)
        held_out += (partial.extend(costs[np.ix_(~rest, rest)]) ** 2).mean(axis=0)
        fitted += partial.eigenvalues / rest.sum()
    # One odd landmark can fail a sound axis, so a failure is forgiven if a run of passes follows.
    votes = np.where(held_out < _MOST_STRETCH**2 * fitted, 1, -3)
    kept = np.arange(len(model.eigenvalues)) <= votes.cumsum().argmax()
    return model._replace(eigenvalues=model.eigenvalues * kept, axes=model.axes * kept)


def bounded(coordinates: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Keep each series as near to the origin as to its furthest landmark, as geometry demands.

    A series that is unlike every landmark can overshoot. Its weakest axes give way first.
    """
    limits = costs.max(axis=1, keepdims=True)
    over = np.einsum("ij,ij->i", coordinates, coordinates) > limits[:, 0]
    totals = np.minimum(np.cumsum(coordinates[over] ** 2, axis=1), limits[over])
    coordinates[over] = np.sign(coordinates[over]) * np.sqrt(np.diff(totals, axis=1, prepend=0))
    return coordinates

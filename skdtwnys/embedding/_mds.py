"""Classical multidimensional scaling and its Nyström extension (the paper's eqs. 2, 3, 7, 8)."""

from typing import NamedTuple

import numpy as np

from ._spectrum import leading_eigenpairs, reciprocal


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

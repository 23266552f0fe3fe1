"""How well an estimated transition matrix recovers the true eigenvalues."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment


class EigenvalueError(NamedTuple):
    """Mean errors over all, the real and the complex true eigenvalues; NaN if there are none."""

    overall: float
    real: float
    complex: float


def eigenvalue_error(true: ArrayLike, estimated: ArrayLike) -> EigenvalueError:
    """Match two sets of eigenvalues one to one, and average the distances.

    The distance is ``|Δ real part| + |Δ imaginary part|``, and the matching minimises its sum:
    equations 6 and 7 of [1]_.

    Parameters
    ----------
    true, estimated : array-like of shape (n, n) or (n,)
        Transition matrices, or their eigenvalues.

    Returns
    -------
    EigenvalueError
        A named tuple ``(overall, real, complex)``.

    References
    ----------
    .. [1] V. P. Nguyen and T. Washio, "A study on high dimensional modeling" (in Japanese).

    Examples
    --------
    >>> from skdtwnys.metrics import eigenvalue_error
    >>> eigenvalue_error([1j, -1j, 0.5], [0.25, 1j, -1j]).real
    0.25
    """
    true, estimated = _eigenvalues("true", true), _eigenvalues("estimated", estimated)
    if len(true) != len(estimated):
        raise ValueError(f"true has {len(true)} eigenvalues, but estimated has {len(estimated)}.")
    differences = true[:, None] - estimated
    distances = np.abs(differences.real) + np.abs(differences.imag)
    errors, is_real = distances[linear_sum_assignment(distances)], np.abs(true.imag) < 1e-9
    parts = (errors, errors[is_real], errors[~is_real])
    return EigenvalueError(*(float(part.mean()) if len(part) else np.nan for part in parts))


def _eigenvalues(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim not in (1, 2) or not array.size or array.shape[0] != array.shape[-1]:
        raise ValueError(
            f"{name} must be a square matrix or a list of eigenvalues; got shape {array.shape}."
        )
    array = array.astype(complex if np.iscomplexobj(array) else float)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    return np.linalg.eigvals(array) if array.ndim == 2 else array

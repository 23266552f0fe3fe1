"""The leading eigenpairs of a symmetric matrix."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import eigsh


def leading_eigenpairs(
    matrix: np.ndarray, count: int, *, by_magnitude: bool = False, noise: float = 1e-10
) -> tuple[np.ndarray, np.ndarray]:
    """Exactly `count` pairs, largest first; those that are missing or lost in noise are zero."""
    size = len(matrix)
    if size > max(600, 10 * count) and matrix.any():  # Lanczos costs size², not size³
        start = np.random.default_rng(0).normal(size=size)
        values, vectors = eigsh(matrix, count, which="LM" if by_magnitude else "LA", v0=start)
    else:
        values, vectors = linalg.eigh(matrix, driver="evd")
    strength = np.abs(values) if by_magnitude else values
    order = np.argsort(-strength, kind="stable")[:count]
    order = order[strength[order] > noise * np.abs(values).max()]
    values, vectors = values[order], vectors[:, order]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(order))])
    missing = (0, count - len(order))
    return np.pad(values, missing), np.pad(vectors, ((0, 0), missing))


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, leaving the zeros of missing pairs as they are."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)

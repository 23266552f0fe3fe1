"""Choose each sensor's drivers by stepwise regression on the quadratic model of the likelihood.

Every test is conditional on the rest of the row. So a true driver can enter beside a correlated
stand-in, which then becomes redundant and leaves.
"""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys.dynamics._fit.network.information import coupling

_ALWAYS_IN = 3  # R_ii, W_ii and A_ii
_LEAST_SHARE = 1e-3  # of a parameter's information that the rest of its row must leave to it


def row_columns(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the Gram columns a and c of the parameters A_i0 .. A_i,n-1, W_ii, R_ii of each row."""
    own = np.arange(n)[:, None]
    a = np.hstack([np.repeat(own, n + 1, axis=1), 2 * n + own])
    c = np.hstack([np.repeat(n + own.T, n, axis=0), own, 2 * n + own])
    return a, c


def select_edges(
    gram: np.ndarray,
    score: np.ndarray,
    precision: np.ndarray,
    A: np.ndarray,
    thresholds: np.ndarray,
    room: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of entries of A to keep, after trying room[i] new ones in row i.

    Also returns how far each entry lies from zero, as a multiple of its threshold.

    `score` and the prior's `precision` are laid out as in `row_columns`. They and the squared
    `thresholds` are per step, like the information.
    """
    n, gram = len(A), gram.view(np.float32)
    keep, strengths = np.zeros((n, n), bool), np.zeros((n, n))
    for i, (a, c) in enumerate(zip(*row_columns(n), strict=True)):
        drivers = np.flatnonzero(A[i])
        chosen = np.concatenate([[n + 1, n, i], drivers[drivers != i], np.full(room[i], -1)])
        chosen, factor, projected = _add_best(
            gram, a, c, score[i].copy(), precision[i], thresholds[i], chosen, strengths[i]
        )
        inverse = np.linalg.inv(np.triu(factor[:, chosen]))
        edges = chosen[_ALWAYS_IN:]
        inverse = inverse[_ALWAYS_IN:]
        estimates = A[i, edges] + inverse @ projected
        strengths[i, edges] = _drop_weakest(estimates, inverse @ inverse.T, thresholds[i, edges])
        keep[i, edges], keep[i, i] = strengths[i, edges] >= 1, True
    return keep, np.sqrt(np.where(keep, strengths, strengths.clip(max=1)))


@jit
def _add_best(
    gram: np.ndarray,
    a: np.ndarray,
    c: np.ndarray,
    score: np.ndarray,
    precision: np.ndarray,
    thresholds: np.ndarray,
    chosen: np.ndarray,
    strengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill the places marked -1 in `chosen` by a pivoted Cholesky factorisation.

    Returns the choice, the factor's rows, and the score in the factor's basis. Throughout,
    `score` and `left` are the score and information that the chosen parameters do not explain.
    """
    size = len(score)
    left, floor = np.empty(size), np.empty(size)
    for j in range(size):
        left[j] = max(coupling(gram, a[j], c[j], a[j], c[j]), 0.0) + precision[j]
        floor[j] = _LEAST_SHARE * left[j] + 1e-30
    factor, projected = np.zeros((len(chosen), size)), np.zeros(len(chosen))
    for k in range(len(chosen)):
        if chosen[k] < 0:
            best = 0.0
            for j in range(len(thresholds)):
                if left[j] > floor[j] and strengths[j] > best:
                    best, chosen[k] = strengths[j], j
            if chosen[k] < 0:
                return chosen[:k], factor[:k], projected[:k]
        p, row = chosen[k], factor[k]
        for j in range(size):
            row[j] = coupling(gram, a[p], c[p], a[j], c[j])
        for earlier in range(k):
            for j in range(size):
                row[j] -= factor[earlier, p] * factor[earlier, j]
        pivot = np.sqrt(max(left[p], floor[p]))
        row[p] = pivot**2
        projected[k] = score[p] / pivot
        for j in range(size):
            row[j] /= pivot
            score[j] -= projected[k] * row[j]
            left[j] -= row[j] ** 2
        for j in range(len(thresholds)):
            strengths[j] = score[j] ** 2 / (max(left[j], floor[j]) * thresholds[j] ** 2)
    return chosen, factor, projected


@jit
def _drop_weakest(
    estimates: np.ndarray, covariance: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """Set the least significant estimate to zero and refit the rest, until all are significant.

    Returns each one's squared multiple of its threshold, as it stood when last tested. The
    `estimates` and their `covariance` are used up.
    """
    size = len(estimates)
    kept, strengths = np.ones(size, np.bool_), np.empty(size)
    for _ in range(size):
        p, weakest = -1, 1.0
        for j in range(size):
            if kept[j]:
                needed = max(covariance[j, j], 1e-300) * thresholds[j] ** 2
                strengths[j] = estimates[j] ** 2 / needed
                if strengths[j] < weakest:
                    p, weakest = j, strengths[j]
        if p < 0:
            break
        kept[p] = False
        for j in range(size):
            if kept[j]:
                slope = covariance[p, j] / covariance[p, p]
                estimates[j] -= slope * estimates[p]
                for k in range(size):
                    covariance[j, k] -= slope * covariance[p, k]
    return strengths

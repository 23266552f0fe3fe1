"""Assumed-density filtering for many sensors, in n² operations a step instead of n³.

Means and variances are tracked, while correlations stay at their steady-state values. Sensor i's
update then uses the column s_j = gains[i, j] √(its variance now) √(j's predicted variance).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from skdtwnys._jit import jit
from skdtwnys.dynamics._filters.link import log_rate, observe
from skdtwnys.dynamics._states import States

_FAST = {"contract", "reassoc"}
_RICCATI_STEPS = 12
_TINY = 1e-20


class SteadyFilter(NamedTuple):
    first_state: np.ndarray  # rows: the mean and the variance
    record_size: int  # rows: filtered mean, l', l'', deviations before, at and after a turn, spare
    intercept: np.ndarray
    entries: np.ndarray  # A, in compressed rows
    drivers: np.ndarray
    offsets: np.ndarray
    noise: np.ndarray
    gains: np.ndarray
    correlation: np.ndarray  # after a row
    predicted_correlation: np.ndarray


def steady_state(model: States) -> np.ndarray:
    """Stack the gains, and the correlations after and before a row, of an equivalent linear model.

    In that model, each sensor is the best linear guess at its state, plus white noise.
    """
    variances = np.diag(model.initial_covariance)
    noise = np.array(list(map(_equivalent_noise, model.intercept, variances, strict=True)))
    A, W, predicted = sparse.csr_array(model.A), model.W, model.initial_covariance
    for _ in range(_RICCATI_STEPS):
        before = predicted
        factor = linalg.cholesky(before + np.diag(noise), lower=True, check_finite=False)
        whitened = linalg.solve_triangular(factor, before, lower=True, check_finite=False)
        after = before - whitened.T @ whitened
        predicted = A @ (A @ after).T + W
    columns = whitened * np.diag(factor)[:, None]
    gains = columns / np.outer(_deviations(columns), _deviations(before))
    correlations = [P / np.outer(_deviations(P), _deviations(P)) for P in (after, before)]
    stack = np.array([gains, *correlations], np.float32).clip(-1, 1)
    stack[np.abs(stack) < 1e-7] = 0  # subnormal numbers are slow
    return stack


def _equivalent_noise(intercept: float, variance: float) -> float:
    log_p, relative_slope = log_rate(-abs(intercept), variance)[:2]
    total = np.expm1(min(-log_p, 50)) / relative_slope**2  # p (1 - p) / (∂p/∂b)²
    return total - variance


def _deviations(covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.diag(covariance).clip(_TINY))


def steady_filter(states: States, steady: np.ndarray) -> SteadyFilter:
    variances, A = np.diag(states.initial_covariance), sparse.csr_array(states.A)
    first_state = np.array([np.zeros(len(variances)), variances])
    transition = (A.data, A.indices, A.indptr, np.diag(states.W).copy())
    return SteadyFilter(first_state, 7, states.intercept, *transition, *np.array(steady))


@jit(inner=True, fastmath=_FAST)
def absorb(engine: SteadyFilter, state: np.ndarray, row: np.ndarray, record: np.ndarray) -> None:
    m, v, n = state[0], state[1], state.shape[1]
    entries, drivers, offsets = engine.entries, engine.drivers, engine.offsets
    # Within a step, the mean is m + √v shift and the variance is v kept.
    shift, kept = np.zeros(n, np.float32), np.ones(n, np.float32)
    for i in range(n):
        variance, deviation = v[i] * kept[i], np.sqrt(v[i])
        first, second = observe(row[i], m[i] + deviation * shift[i] + engine.intercept[i], variance)
        record[1, i], record[2, i] = first, second
        record[3, i], record[4, i] = deviation, np.sqrt(variance)
        push, squeeze = np.float32(first * record[4, i]), np.float32(second * variance)
        own_shift, own_kept = shift[i] + push * np.sqrt(kept[i]), kept[i] * (1 + squeeze)
        gains = engine.gains[i]
        for j in range(n):
            shift[j] += push * gains[j]
            kept[j] += kept[j] * squeeze * gains[j] * gains[j]
        shift[i], kept[i] = own_shift, max(own_kept, 1e-6)  # its own update is known exactly
    filtered, spread = record[0], record[5]
    for i in range(n):
        filtered[i] = m[i] + record[3, i] * shift[i]
        spread[i] = np.sqrt(v[i] * max(kept[i], 1e-6))
        record[-1, i] = spread[i] ** 2
    for i in range(n):
        m[i], v[i] = 0.0, engine.noise[i]
        for p in range(offsets[i], offsets[i + 1]):
            j = drivers[p]
            m[i] += entries[p] * filtered[j]
            for q in range(offsets[i], offsets[i + 1]):
                k = drivers[q]
                v[i] += entries[p] * entries[q] * spread[j] * spread[k] * engine.correlation[j, k]
        v[i] = min(max(v[i], 0.0), engine.first_state[1, i])


@jit(inner=True, fastmath=_FAST)
def smooth(engine: SteadyFilter, adjoint: np.ndarray, record: np.ndarray) -> None:
    n = adjoint.shape[1]
    pulled = np.zeros(n)  # the gradient of the later log-likelihood by the filtered mean
    information = np.zeros(n)  # its curvature, which is kept diagonal
    for i in range(n):
        for p in range(engine.offsets[i], engine.offsets[i + 1]):
            pulled[engine.drivers[p]] += engine.entries[p] * adjoint[0, i]
            information[engine.drivers[p]] += engine.entries[p] ** 2 * adjoint[1, i]
    _narrow(engine, information, adjoint, record)
    shift = engine.correlation @ (pulled * record[5]).astype(np.float32)
    scaled = (pulled * record[3]).astype(np.float32)
    for i in range(n - 1, -1, -1):
        record[0, i] += record[5, i] * shift[i]
        scaled[i] = 0
        others, gains = np.float32(0), engine.gains[i]
        for j in range(n):
            others += gains[j] * scaled[j]
        along_column = record[4, i] * (others + record[4, i] * pulled[i])
        adjoint[0, i] = pulled[i] + record[1, i] + record[2, i] * along_column
        scaled[i] = adjoint[0, i] * record[3, i]


@jit(inner=True, fastmath=_FAST)
def _narrow(
    engine: SteadyFilter, information: np.ndarray, adjoint: np.ndarray, record: np.ndarray
) -> None:
    """Smooth the variances. What is learnt of each state shrinks the others' by its own share."""
    shares = np.minimum(information * record[-1], 0.99).astype(np.float32)
    for i in range(len(shares)):
        correlations, gain = engine.correlation[i], np.float32(0)
        for j in range(len(shares)):
            share = correlations[j] * correlations[j] * shares[j]
            gain += share / (np.float32(1) - share)
        record[-1, i] /= 1 + gain
        adjoint[1, i] = information[i] * (1 + record[2, i] * record[4, i] ** 2) ** 2 - record[2, i]

"""Fit a sparse model to lagged correlations by Whittle's likelihood.

The model is held in the units u = γ x of `hermite` until the end. Its `initial_covariance` is
always the stationary one. A slow mode makes that swing widely with A, so the variances that set
each sensor's γ follow the data instead.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skdtwnys._progress import Advance
from skdtwnys.dynamics._constants import LONGEST_DELAY
from skdtwnys.dynamics._data.moments import Moments
from skdtwnys.dynamics._filters.link import match_rates
from skdtwnys.dynamics._fit.network.factors import with_new_factor, without_weak_factors
from skdtwnys.dynamics._fit.network.hermite import (
    hermite_coefficients,
    signal_table,
    state_variances,
)
from skdtwnys.dynamics._fit.network.linearisation import linearise
from skdtwnys.dynamics._fit.network.scoring_step import (
    LEAST_DAMPING,
    add_priors,
    propose_step,
    take_step,
)
from skdtwnys.dynamics._fit.network.selection import select_edges
from skdtwnys.dynamics._fit.network.spectral import Scores
from skdtwnys.dynamics._fit.significance import edge_threshold, spell_skewness
from skdtwnys.dynamics._states import Fit, States, off_diagonal, stationary_covariance

_MAX_ITERATIONS = 80
SMALL = 100  # sensors; up to here the states resemble each other more, and iterations are cheap
_LARGE = 400  # sensors; beyond, the Gram matrices of more lags would take too much memory
_SLOW_MEMORY = 0.97  # of the strongest mode of the correlations
_NEW_EDGES = 3  # tried in each row at each iteration
_MAX_EDGES = 24  # in a row
_TOLERANCE = 0.5  # of a row's step, in standard errors


class Start(NamedTuple):
    memory: float  # the first A_ii; a low one gives edges the first chance to explain slow swings
    leniency: float  # the share of its threshold that an edge needs while exploring


class _Stage(NamedTuple):
    """Where an iteration stands in the fit."""

    exploring: bool  # doubtful edges are kept, so that true ones can overtake them
    patience: float  # with them. It fades to 0, as dropping all at once can break a slow mode.
    pruning: bool  # the one iteration that drops them
    interim: bool  # by this one, a true network is nearly fitted
    settling: bool  # no factor is added, and damping no longer eases


def _stage(iteration: int, n_sensors: int) -> _Stage:
    pruning = 14 if n_sensors <= SMALL else 6
    return _Stage(
        exploring=iteration < pruning,
        patience=min(2 * (1 - iteration / pruning), 1),
        pruning=iteration == pruning,
        interim=iteration == pruning + 7,
        settling=iteration > pruning + 9,
    )


def has_slow_mode(moments: Moments) -> bool:
    correlations = moments.correlations[1 : LONGEST_DELAY + 1]
    first, last = (np.linalg.norm(matrix, 2) for matrix in correlations[[0, -1]])
    return bool(last > first * _SLOW_MEMORY ** (len(correlations) - 1))


def needed_lags(n_sensors: int, is_slow: bool) -> int:
    """More lags are more accurate, and each costs a few products of n by n matrices.

    If they end long before a slow mode does, the fit may not even settle.
    """
    if n_sensors > _LARGE:
        return 11
    return (32 if n_sensors <= SMALL else 16) * (2 if is_slow else 1) - 1


def ascend(
    moments: Moments,
    removed: np.ndarray,
    alpha: float,
    thresholds: np.ndarray,
    start: Start,
    advance: Advance,
) -> Iterator[Fit]:
    """Yield the result from one start, and before it an interim one if it takes long.

    `removed` is (lags + 1, sensors): the drifts' part of each autocorrelation, or zero.
    """
    n = len(moments.rates)
    precision = np.float64 if n <= SMALL else np.float32
    n_steps = moments.n_steps
    thresholds = thresholds / np.sqrt(n_steps)
    skewness, table = spell_skewness(moments), signal_table(moments.rates)
    model = _first_guess(moments, start.memory)
    variances = state_variances(table, np.diag(model.initial_covariance))
    damping, last_move = np.full(n, 3.0), np.zeros((n, n))
    for iteration in range(_MAX_ITERATIONS):
        stage = _stage(iteration, n)
        scores, gains, inflation, signals = linearise(model, moments, removed, variances, precision)
        signals = signals.clip(table[:, 0], table[:, -1])
        variances = state_variances(table, signals).clip(variances / 2, variances * 2)
        posterior = add_priors(scores, n_steps, model, gains)
        keep, margins = select_edges(
            scores.gram,
            posterior.score / n_steps,
            posterior.precision / n_steps,
            model.A,
            thresholds * (start.leniency**stage.patience if stage.exploring else inflation),
            _room_for_edges(model.A, damping, stage),
        )
        step, weights = propose_step(model, scores, posterior, n_steps, keep, damping)
        moved, held_back = take_step(model, step, precision)
        is_stuck = moved is model
        moved = _within_table(moved, table)
        move = (moved.A - model.A) * np.sqrt(weights)
        damping = _adapted_damping(damping, move, last_move, held_back, stage)
        model = _with_revised_factors(moved, scores, n_steps, skewness, stage, iteration)
        last_move = move
        del scores  # the Gram matrices are the largest thing in memory
        advance(1)
        settled = model is moved and not is_stuck and (move**2).sum() / n < _TOLERANCE**2
        converged = settled and not (stage.exploring or stage.pruning)
        if converged or stage.interim or iteration + 1 == _MAX_ITERATIONS:
            states = _in_state_units(model, moments.rates, table, signals)
            evidence = off_diagonal(margins) * edge_threshold(n, alpha)
            yield Fit(states, evidence, iteration + 1, converged)
        if converged:
            return


def _first_guess(moments: Moments, first_memory: float) -> States:
    """Independent sensors, each fitted to its own autocorrelation on a coarse grid."""
    n, n_steps = len(moments.rates), moments.n_steps
    observed = np.einsum("kii->ki", moments.correlations)[1:]
    least, memory, signal = np.full(n, np.inf), np.zeros(n), np.zeros(n)
    for variance in (0.5, 1, 2, 4, 8, 16, 40):
        squares = hermite_coefficients(moments.rates, np.full(n, float(variance))) ** 2
        exponents = np.outer(np.arange(1, len(observed) + 1), np.arange(1, len(squares) + 1))
        for a in (-0.95, -0.6, 0, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.995):
            prior = 2 * np.log(variance / 3) ** 2 + ((a - 0.6) / 0.2) ** 2
            cost = n_steps * ((a**exponents @ squares - observed) ** 2).sum(axis=0) + prior
            better = cost < least
            least[better], memory[better], signal[better] = cost[better], a, squares[0, better]
    memory = np.where(memory < 0, memory, first_memory)
    noise = signal * (1 - memory**2)
    return States(np.diag(memory), noise, np.zeros((n, 0)), np.zeros(n), np.diag(signal))


def _room_for_edges(A: np.ndarray, damping: np.ndarray, stage: _Stage) -> np.ndarray:
    room = (_MAX_EDGES + 1 - np.count_nonzero(A, axis=1)).clip(0, _NEW_EDGES)
    keeps_reversing = (damping > 3) & (not stage.exploring)
    return np.where(keeps_reversing, 0, room)


def _adapted_damping(
    damping: np.ndarray,
    move: np.ndarray,
    last_move: np.ndarray,
    held_back: np.ndarray,
    stage: _Stage,
) -> np.ndarray:
    """Damp the rows that overshot, and ease the others."""
    lengths = np.linalg.norm(move, axis=1) * np.linalg.norm(last_move, axis=1)
    overshot = ((move * last_move).sum(axis=1) < -0.3 * lengths) & (not stage.pruning)
    if stage.settling:
        return np.where(overshot | held_back, 3 * damping, 1.2 * damping).clip(max=1e6)
    return np.where(overshot, 3 * damping, np.maximum(damping / 3, LEAST_DAMPING))


def _with_revised_factors(
    model: States,
    scores: Scores,
    n_steps: float,
    skewness: np.ndarray,
    stage: _Stage,
    iteration: int,
) -> States:
    """Return `model` itself if its factors stand."""
    revised = without_weak_factors(model, scores, n_steps)
    # While edges are still missing, the correlations that they cause would pass for factors.
    # So at first, only a drive that moves nearly all sensors the same way is taken for one.
    may_add = iteration == 0 or (iteration >= 5 and not stage.settling)
    if may_add and revised.loadings.shape == model.loadings.shape:
        revised = with_new_factor(model, scores, n_steps, skewness, one_signed=iteration == 0)
    if revised.loadings.shape == model.loadings.shape:
        return model
    covariance = stationary_covariance(revised.A, revised.W)
    return model if covariance is None else revised._replace(initial_covariance=covariance)


def _within_table(model: States, table: np.ndarray) -> States:
    signals = np.diag(model.initial_covariance)
    return model.rescaled(np.sqrt(signals.clip(table[:, 0], 1.2 * table[:, -1]) / signals))


def _in_state_units(
    model: States, rates: np.ndarray, table: np.ndarray, signals: np.ndarray
) -> States:
    states = model.rescaled(np.sqrt(state_variances(table, signals) / signals))
    variances = np.diag(states.initial_covariance).copy()
    return states._replace(intercept=match_rates(rates, variances)[0])

"""How likely and how large each effect is, given the coincidences: a mean-field spike and slab.

Effects are in units of the fast states' deviations. An effect a has the log-likelihood
a U - V (exp(κa) - 1 - κa) / κ², for excess U, variance V and skew κ. That is Poisson's for rare
events, and becomes Gauss's as κ goes to 0.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from skdtwnys._jit import jit
from skdtwnys._progress import Advance
from skdtwnys.dynamics._coincidences import Coincidences
from skdtwnys.dynamics._model import off_diagonal

_SMALLEST, _TYPICAL, _LARGEST = 0.04, 0.15, 1.2  # the prior on an effect's size is exponential
_N_NODES = 12
_MAX_SWEEPS, _TOLERANCE = 100, 0.02
_FULL_SWEEPS = 15  # then steps shorten, as drivers that fire together can take turns for ever
_HINT_SWEEPS, _HINT_LOG_ODDS = 5, -2.0
_HINTED_SHARE = 0.5  # of edges that also show in the same step, or in later ones
_MIRROR_ODDS = 0.1  # binning makes a strong edge cast a faint one in the opposite direction


class Beliefs(NamedTuple):
    """Each is (sensors, sensors), with the driver in the columns."""

    evidence: np.ndarray  # the log Bayes factor of an effect, given the rest of its row
    log_odds: np.ndarray  # with the prior
    size: np.ndarray  # the mean effect, if there is one
    positive: np.ndarray  # the chance that it is positive, if there is one
    excess: np.ndarray  # how much of the pair's excess the effect accounts for, on average

    @property
    def chance(self) -> np.ndarray:
        """Of an edge, so the diagonal is 0."""
        return off_diagonal(expit(self.log_odds))


class Inference(NamedTuple):
    next_step: Beliefs
    same_step: Beliefs
    n_sweeps: int
    converged: bool


def infer_edges(windows: list[Coincidences], advance: Advance) -> Inference:
    """Weigh the effects on the next step, under priors that are learnt along with them.

    The priors are each row's share of edges, the share of positive edges, and how often unlinked
    pairs coincide in the same step or in later ones. If they often do, that hints at nothing.
    """
    same, following, later = windows
    n = len(same.excess)
    same_step = _hints(same, own_log_odds=-1e300)
    hints = [np.minimum(same_step.evidence, same_step.evidence.T), _hints(later, 0.0).evidence]
    beliefs, chance, by_chance = _no_beliefs(n), np.zeros((n, n)), [0.2, 0.2]
    prior, positive_share = np.full((n, n), -np.log(n + 9)), 0.5
    for sweep in range(1, _MAX_SWEEPS + 1):
        together, lingering = map(_hint_log_odds, hints, by_chance)
        # An edge the other way would account for firing in the same step just as well.
        priors = prior + lingering + np.array([together, np.full((n, n), np.log(_MIRROR_ODDS))])
        priors[:, range(n), range(n)] = 0.0
        pace = 1.0 if sweep < _FULL_SWEEPS else 0.3
        _sweep(*following, priors, positive_share, pace, *beliefs)
        earlier, chance = chance, beliefs.chance
        unlinked = [(1 - chance) * (1 - chance.T), 1 - chance]
        by_chance = list(map(_share_with_hint, hints, by_chance, unlinked))
        prior = _row_log_odds(chance)
        positive_share = ((chance * beliefs.positive).sum() + 1) / (chance.sum() + 2)
        advance(1)
        if converged := sweep > 2 and np.abs(chance - earlier).max() < _TOLERANCE:
            break
    return Inference(beliefs, same_step, sweep, converged)


def _no_beliefs(n: int) -> Beliefs:
    return Beliefs(*np.zeros((5, n, n)))._replace(log_odds=np.full((n, n), -np.inf))


def _hints(window: Coincidences, own_log_odds: float) -> Beliefs:
    """Look for positive effects in another window, under a fixed prior."""
    n = len(window.excess)
    beliefs, priors = _no_beliefs(n), np.full((2, n, n), _HINT_LOG_ODDS)
    priors[:, range(n), range(n)] = own_log_odds
    for _ in range(_HINT_SWEEPS):
        _sweep(*window, priors, 0.999, 1.0, *beliefs)
    return beliefs


def _hint_log_odds(evidence: np.ndarray, by_chance: float) -> np.ndarray:
    """Return how much likelier a hint's evidence is with an edge than without."""
    with_edge, without = (
        np.logaddexp(np.log(share) + evidence, np.log1p(-share))
        for share in (by_chance + _HINTED_SHARE * (1 - by_chance), by_chance)
    )
    return with_edge - without


def _share_with_hint(evidence: np.ndarray, share: float, unlinked: np.ndarray) -> float:
    weights = off_diagonal(unlinked)
    return ((weights * expit(evidence + logit(share))).sum() + 1) / (weights.sum() + 2)


def _row_log_odds(chance: np.ndarray) -> np.ndarray:
    """Judge each edge by the rest of its row, as some sensors answer to many, some to none."""
    n = len(chance)
    overall = (chance.sum() + 0.1) / n**2
    return logit((chance.sum(axis=1, keepdims=True) - chance + overall) / n)


@jit
def _sweep(
    excess: np.ndarray,
    variance: np.ndarray,
    skew: np.ndarray,
    overlap: np.ndarray,
    priors: np.ndarray,
    positive_share: float,
    pace: float,
    evidence: np.ndarray,
    log_odds: np.ndarray,
    size: np.ndarray,
    positive: np.ndarray,
    accounted: np.ndarray,
) -> None:
    """Update each belief in turn. `priors` are log-odds without and with the opposite edge."""
    n = len(excess)
    for i in range(n):
        explained = accounted[i] @ overlap
        for j in np.argsort(-np.abs(excess[i]) / np.sqrt(variance[i]), kind="mergesort"):
            by_others = explained[j] - accounted[i, j]
            # Coincidences that other edges cause are as noisy as those of chance.
            noise = max(variance[i, j] + skew[i, j] * by_others, variance[i, j] / 2)
            evidence[i, j], size[i, j], positive[i, j], caused = weigh_effect(
                excess[i, j] - by_others, noise, skew[i, j], 0.5 if i == j else positive_share
            )
            mirrored = 1 / (1 + math.exp(-log_odds[j, i]))
            prior = (1 - mirrored) * priors[0, i, j] + mirrored * priors[1, i, j]
            log_odds[i, j] = evidence[i, j] + prior
            change = caused / (1 + math.exp(-log_odds[i, j])) - accounted[i, j]
            change *= pace
            accounted[i, j] += change
            for k in range(n):
                explained[k] += change * overlap[j, k]


@jit
def weigh_effect(
    excess: float, variance: float, skew: float, positive_share: float
) -> tuple[float, float, float, float]:
    """Return the log Bayes factor, and the effect's mean, chance of being positive, and excess."""
    up, up_size, up_excess = _weigh_positive(excess, variance, skew)
    down, down_size, down_excess = _weigh_positive(-excess, variance, -skew)
    up, down = up + math.log(positive_share), down + math.log1p(-positive_share)
    positive = 1 / (1 + math.exp(down - up))
    return (
        max(up, down) + math.log1p(math.exp(-abs(up - down))),
        positive * up_size - (1 - positive) * down_size,
        positive,
        positive * up_excess - (1 - positive) * down_excess,
    )


@jit(inner=True)
def _weigh_positive(excess: float, variance: float, skew: float) -> tuple[float, float, float]:
    """Integrate over the effect's size, with nodes placed around the posterior's peak."""
    skew = math.copysign(min(max(abs(skew), 1e-4), 100.0), skew)
    slope = excess - 1 / _TYPICAL
    peak = math.log(max(1 + skew * slope / variance, 1e-30)) / skew
    peak = min(max(peak, _SMALLEST), _LARGEST)
    growth = math.exp(skew * peak)
    # At a bound of the prior, the posterior may fall off by its slope alone.
    falling = abs(slope - variance * (growth - 1) / skew)
    reach = 5 / (math.sqrt(variance * growth) + falling)
    low, high = max(peak - reach, _SMALLEST), min(peak + reach, _LARGEST)
    width = (high - low) / _N_NODES
    top = slope * peak - variance * (math.expm1(skew * peak) - skew * peak) / skew**2
    mass = size = caused = 0.0
    for node in range(_N_NODES):
        effect = low + (node + 0.5) * width
        rise = math.expm1(skew * effect)
        weight = math.exp(slope * effect - variance * (rise - skew * effect) / skew**2 - top)
        mass += weight
        size += weight * effect
        caused += weight * variance * rise / skew
    log_mass = top + math.log(mass * width / _TYPICAL) + _SMALLEST / _TYPICAL
    return log_mass, size / mass, caused / mass

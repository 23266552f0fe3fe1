"""Fit a network from several starts, which vote on its edges."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from skdtwnys._progress import Advance
from skdtwnys.dynamics._constants import Z_AMONG_RIVALS
from skdtwnys.dynamics._data.moments import Moments
from skdtwnys.dynamics._fit.network.hermite import hermite_coefficients
from skdtwnys.dynamics._fit.network.information import information
from skdtwnys.dynamics._fit.network.linearisation import linearise
from skdtwnys.dynamics._fit.network.scoring_step import add_priors
from skdtwnys.dynamics._fit.network.selection import row_columns
from skdtwnys.dynamics._fit.network.whittle import SMALL, Start, ascend
from skdtwnys.dynamics._fit.significance import edge_threshold, pair_thresholds
from skdtwnys.dynamics._states import Fit, States, off_diagonal

_STARTS = (Start(0.4, 0.45), *(Start(a, share) for a in (0.2, 0.6) for share in (0.3, 0.6)))
_LEAST_VOTES = 2
_MOST_RIVALS = 20  # absent edges in a row that compete with those present, for speed
_MOST_PARAMETERS = 3000  # whose errors are found together
_JITTER = 1e-4  # of each parameter's own information, above the error of single precision


def fit_network(
    moments: Moments, removed: np.ndarray, is_slow: bool, alpha: float, advance: Advance
) -> Iterator[Fit]:
    """Yield better and better fits, so that the caller can give up on a futile one.

    One start is enough for a large network, unless a slow mode makes its states look alike.
    """
    n, thresholds = len(moments.rates), pair_thresholds(moments, alpha)
    if n > SMALL and not is_slow:
        yield from ascend(moments, removed, alpha, thresholds, _STARTS[0], advance)
        return
    votes = np.zeros((n, n))
    for start in _STARTS:
        fit = next(ascend(moments, removed, alpha, thresholds, start, advance))
        if not votes.any():
            yield fit
        votes += fit.states.A != 0
    thresholds[votes < _LEAST_VOTES] = np.inf
    *_, last = ascend(moments, removed, alpha, thresholds, _STARTS[0], advance)
    is_edge, threshold = off_diagonal(last.states.A != 0), edge_threshold(n, alpha)
    evidence = np.where(is_edge, last.evidence, fit.evidence.clip(max=threshold))
    support, is_unsure = votes / len(_STARTS), np.zeros((n, n), bool)
    if is_edge.any() and (agreement := support[is_edge].mean()) < 1:
        z_scores = _z_among_rivals(last.states, moments, removed, votes, 1 - agreement)
        is_unsure = is_edge & (z_scores * support * agreement < alpha * Z_AMONG_RIVALS)
    # They rank below the edges, and above most other pairs.
    evidence[is_unsure] = threshold * (1 - 1 / (1 + votes * evidence)[is_unsure])
    yield last._replace(evidence=evidence, is_unsure=is_unsure)


def _z_among_rivals(
    states: States, moments: Moments, removed: np.ndarray, votes: np.ndarray, missed_share: float
) -> np.ndarray:
    """Return each edge's z-score if a share of the network lies in edges that were not found.

    Where the starts disagree, many networks fit about equally well, as when one slow mode moves all
    states together. A z-score that is given the other edges stays high for a mere stand-in.
    """
    n, variances = len(states.A), np.diag(states.initial_covariance).copy()
    model = states.rescaled(hermite_coefficients(moments.rates, variances)[0] / np.sqrt(variances))
    scores, gains, *_ = linearise(model, moments, removed, variances, np.float64)
    precision = add_priors(scores, moments.n_steps, model, gains).precision
    is_absent = states.A == 0
    promise = np.where(is_absent, votes + np.abs(moments.correlations[1]), -1)
    is_rival = is_absent & ((-promise).argsort(axis=1).argsort(axis=1) < _MOST_RIVALS)
    missed = missed_share * (off_diagonal(states.A) ** 2).sum()
    precision[:, :n][is_rival] *= is_rival.sum() / missed
    free = np.c_[~is_absent | is_rival, np.ones((n, 2), bool)]
    (a, c), errors = row_columns(n), np.ones(free.shape)
    for rows in np.array_split(np.arange(n), -(-free.sum() // _MOST_PARAMETERS)):
        block = free & np.isin(np.arange(n), rows)[:, None]
        J = information(scores.gram, a[block], c[block], exact=True).toarray() * moments.n_steps
        J[np.diag_indices_from(J)] += _JITTER * J.diagonal() + precision[block]
        errors[block] = np.sqrt(np.abs(linalg.inv(J, overwrite_a=True).diagonal()))
    return np.abs(model.A) / errors[:, :n]

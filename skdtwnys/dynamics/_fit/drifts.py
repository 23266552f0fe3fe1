"""Slow drifts of the base rates, which a hidden network must be fitted without.

They are measured at lags by which a network's own modes have died away. Drifts that are unrelated
still correlate by chance, as a log holds few of their swings, so every pair is measured. Log odds
ratios are nearly linear in the states' correlations, so that is where the drifts are subtracted.
"""

from typing import NamedTuple

import numpy as np

from skdtwnys.dynamics._constants import COIN_VARIANCE, DRIFT_CELL, DRIFT_LAGS
from skdtwnys.dynamics._data.moments import Moments, lagged_moments
from skdtwnys.dynamics._data.recording import Recording, make_recording
from skdtwnys.dynamics._filters.link import match_rates
from skdtwnys.dynamics._fit.rhythms import without_rhythms
from skdtwnys.dynamics._fit.significance import clear_threshold
from skdtwnys.dynamics._fit.unlinked import variogram
from skdtwnys.dynamics._model import Rhythms
from skdtwnys.dynamics._states import Drift, States

_MEMORIES = 1 - np.geomspace(1e-2, 1e-4, 13)
_LEAST_COIN_SHARE = 0.1  # of what the states leave unexplained; the drift is the rest
_LEAST_CELL = 1e-3  # of a 2 by 2 table, as a share of what independence would put there


class Drifts(NamedTuple):
    rates: np.ndarray  # (sensors,)
    memory: float
    log_ratios: np.ndarray  # (sensors, sensors): the log odds ratios that they cause at lag 0

    def of_sensors(self, is_kept: np.ndarray) -> Drifts:
        return Drifts(self.rates[is_kept], self.memory, self.log_ratios[np.ix_(is_kept, is_kept)])

    def removed_from(self, moments: Moments) -> Moments:
        """Return the moments as they would be if the drifts were white noise."""
        correlations = np.empty_like(moments.correlations)
        for lag, matrix in enumerate(moments.correlations):
            rest = _log_odds_ratios(matrix, self.rates) - self.memory**lag * self.log_ratios
            correlations[lag] = _correlations(rest, self.rates)
        np.fill_diagonal(correlations[0], np.diag(moments.correlations[0]))
        return moments._replace(correlations=correlations)

    def added_to(self, states: States) -> States:
        """A fit without the drifts counts them to the coin flips, and so shrinks the states."""
        rarer = np.minimum(self.rates, 1 - self.rates)
        own = np.diag(_correlations(self.log_ratios, self.rates)).clip(0, 1)
        leaves = rarer * (1 - rarer) * (1 - own)
        counts = 1e12 * np.c_[rarer - leaves, 2 * leaves][..., None]  # as good as exact
        shares = np.array([1 - variogram(r, *c)[0][0] for r, c in zip(rarer, counts, strict=True)])
        variances = np.diag(states.initial_covariance)
        coin_shares = (1 - shares * (1 + variances / COIN_VARIANCE)).clip(_LEAST_COIN_SHARE, 1)
        slow = COIN_VARIANCE * (1 / coin_shares - 1)
        return states.rescaled(coin_shares**-0.5)._replace(
            intercept=match_rates(self.rates, variances / coin_shares + slow)[0],
            drift=Drift(np.full(len(slow), self.memory), slow),
        )


def find_drifts(recording: Recording, rates: np.ndarray, rhythms: Rhythms) -> Drifts | None:
    """Return None unless some sensor's rate clearly drifts."""
    pooled = lagged_moments(_pooled(recording), rates, DRIFT_LAGS[-1])
    lags, variances = np.array(DRIFT_LAGS), np.diag(pooled.correlations[0])
    far = without_rhythms(pooled, rhythms, DRIFT_CELL).correlations[lags]
    pairs = np.broadcast_to(pooled.pairs, pooled.correlations.shape)[lags]
    own, own_pairs = np.einsum("kii->ki", far), np.einsum("kii->ki", pairs)
    errors = variances * np.sqrt(own_pairs.sum(axis=0))
    if not ((own * own_pairs).sum(axis=0) > clear_threshold(len(rates)) * errors).any():
        return None
    far = np.array([_log_odds_ratios(matrix, rates) for matrix in far])
    curves, weights = _MEMORIES[:, None] ** (DRIFT_CELL * lags), own_pairs.sum(axis=1)
    total = np.einsum("kii,ki->k", far, own_pairs)
    best = (curves @ total / np.sqrt(curves**2 @ weights)).argmax()
    sums, norms = (
        np.tensordot(curves[best], far * pairs, 1),
        np.tensordot(curves[best] ** 2, pairs, 1),
    )
    return Drifts(rates, _MEMORIES[best], (sums + sums.T) / (norms + norms.T).clip(1e-12))


def _pooled(recording: Recording) -> Recording:
    """Average each run over cells of `DRIFT_CELL` steps."""
    starts = recording.starts()
    runs = np.cumsum(starts) - 1
    firsts = np.flatnonzero((np.arange(len(runs)) - np.flatnonzero(starts)[runs]) % DRIFT_CELL == 0)
    means = np.full((len(firsts), recording.n_sensors), np.nan, np.float32)
    for column, values in zip(means.T, recording.by_sensor(), strict=True):
        seen = np.add.reduceat(values == values, firsts, dtype=np.intp)
        np.divide(np.add.reduceat(np.nan_to_num(values), firsts), seen, column, where=seen > 0)
    return make_recording(means, None, runs[firsts])


def _log_odds_ratios(correlations: np.ndarray, rates: np.ndarray) -> np.ndarray:
    odds = np.sqrt(rates / (1 - rates))
    alike, unlike = np.outer(odds, odds), np.outer(odds, 1 / odds)
    cells = 1 + correlations * np.array([alike, 1 / alike, -unlike, -1 / unlike])
    return np.tensordot([1, 1, -1, -1], np.log(cells.clip(_LEAST_CELL)), 1)


def _correlations(log_ratios: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Invert `_log_odds_ratios` by Plackett's formula."""
    ratios, chance = np.exp(log_ratios), np.outer(rates, rates)
    middle = 1 + (ratios - 1) * (rates[:, None] + rates)
    root = np.sqrt((middle**2 - 4 * ratios * (ratios - 1) * chance).clip(0))
    both = 2 * ratios * chance / (middle + root)
    return (both - chance) / np.sqrt(chance * np.outer(1 - rates, 1 - rates))

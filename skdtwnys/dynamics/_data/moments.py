"""Rates and lagged correlations: the only passes over the data that the spectral fit needs."""

from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._data.thinning import shortened

_CACHED_ENTRIES = 2**17  # of the rows that one pass over the sensors keeps rereading


class Tally(NamedTuple):
    """Sums over the observed steps of each sensor."""

    observed: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    checksum: np.ndarray  # tells apart sensors that fire equally often

    @property
    def mean(self) -> np.ndarray:
        return self.total / np.maximum(self.observed, 1)

    @property
    def variance(self) -> np.ndarray:
        return self.squares / np.maximum(self.observed, 1) - self.mean**2

    @property
    def is_constant(self) -> np.ndarray:
        return self.variance < 1e-10

    @property
    def is_soft(self) -> bool:
        """Whether most sensors hold probabilities, beyond rounding."""
        return bool(np.median(self.total - self.squares - 0.01 * self.observed * self.variance) > 0)

    def of_sensors(self, sensors: np.ndarray) -> Tally:
        return Tally(*(sums[sensors] for sums in self))


class Moments(NamedTuple):
    rates: np.ndarray  # (sensors,)
    correlations: np.ndarray  # (lags + 1, sensors, sensors); [k, i, j] pairs q_{t+k,i} and q_{t,j}
    pairs: np.ndarray  # (lags + 1, sensors or 1, sensors or 1): how many products each averages

    @property
    def n_steps(self) -> float:
        """That the typical pair of sensors was observed for."""
        return max(float(np.median(self.pairs[1])), 1.0)

    def up_to(self, lag: int) -> Moments:
        return Moments(self.rates, self.correlations[: lag + 1], self.pairs[: lag + 1])

    def of_sensors(self, is_kept: np.ndarray) -> Moments:
        if is_kept.all():
            return self
        pairs = np.broadcast_to(self.pairs, self.correlations.shape)
        square = (part[:, is_kept][:, :, is_kept] for part in (self.correlations, pairs))
        return Moments(self.rates[is_kept], *map(np.ascontiguousarray, square))


def tally(recording: Recording) -> Tally:
    sums = np.zeros((4, recording.n_sensors))
    for steps in recording.blocks():
        _add_to_tally(recording.read(steps), recording.times[steps.start :], sums)
    return Tally(*sums)


@jit
def _add_to_tally(values: np.ndarray, times: np.ndarray, sums: np.ndarray) -> None:
    for t in range(len(values)):
        length, weight = times[t + 1] - times[t], np.sqrt(times[t] + 2.0)
        for i in range(values.shape[1]):
            seen = values[t, i] == values[t, i]
            value = np.float64(values[t, i]) if seen else 0.0
            sums[0, i] += seen * length
            sums[1, i] += value * length
            sums[2, i] += value * value * length
            sums[3, i] += (value + np.pi * seen) * weight


def lagged_moments(recording: Recording, rates: np.ndarray, n_lags: int) -> Moments:
    """Average the products of q - rates within runs, in units of a 0/1 sensor's deviation."""
    n, recording = recording.n_sensors, shortened(recording, n_lags)
    products = np.zeros((n, n_lags + 1, n))
    pairs = np.zeros((1, n_lags + 1, 1))
    # Counting from each sensor's usual value makes one factor of most products zero.
    usual = rates.round().astype(np.float32)
    for steps in recording.blocks():
        remaining = recording.remaining[steps]
        values = recording.read(slice(steps.start, steps.stop + n_lags))
        missing = np.isnan(values)
        values = np.where(missing, rates.astype(np.float32), values)
        centred = values - rates.astype(np.float32)
        ones = np.ones((len(values), 1), np.float32)
        _add_lagged_products(values - usual, centred, remaining, products)
        products += (usual - rates)[:, None, None] * _lagged_products(
            ones, centred, remaining, n_lags
        )
        seen = (~missing).astype(np.float32) if missing.any() else ones
        pairs = pairs + _lagged_products(ones, seen, remaining, n_lags)
        if missing.any():
            pairs = pairs - _lagged_products(1 - seen, seen, remaining, n_lags)
        skipped = recording.skipped(steps)
        if len(long := np.flatnonzero(skipped)):
            products += (centred[long].T * skipped[long] @ centred[long])[:, None]
            pairs = pairs + (seen[long].T * skipped[long] @ seen[long])[:, None]
    deviations = np.sqrt(rates * (1 - rates))
    correlations = products.transpose(1, 2, 0) / np.maximum(pairs.transpose(1, 2, 0), 1)
    correlations /= np.outer(deviations, deviations)
    return Moments(rates, np.ascontiguousarray(correlations), pairs.transpose(1, 2, 0))


def _lagged_products(
    early: np.ndarray, late: np.ndarray, remaining: np.ndarray, n_lags: int
) -> np.ndarray:
    sums = np.zeros((early.shape[1], n_lags + 1, late.shape[1]))
    _add_lagged_products(early, late, remaining, sums)
    return sums


@jit(fastmath={"contract"})
def _add_lagged_products(
    early: np.ndarray, late: np.ndarray, remaining: np.ndarray, sums: np.ndarray
) -> None:
    """Add early[t, j] * late[t + k, i] to sums[j, k, i], in time proportional to the events."""
    width, n_rows = late.shape[1], sums.shape[1]
    flat = late.ravel()
    partial = np.empty(n_rows * width, np.float32)  # short sums, so single precision is enough
    stride = min(max(_CACHED_ENTRIES // width, 256), 2048)
    for first in range(0, len(remaining), stride):
        for j in range(early.shape[1]):
            partial[:] = 0
            for t in range(first, min(first + stride, len(remaining))):
                weight = early[t, j]
                if weight != 0:
                    window = flat[t * width : (t + min(n_rows, remaining[t] + 1)) * width]
                    for entry in range(len(window)):
                        partial[entry] += weight * window[entry]
            total = sums[j].ravel()
            for entry in range(len(total)):
                total[entry] += partial[entry]

"""Find cycles that keep their phase: declared periods, and lines in the sensors' spectra."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, optimize
from scipy.ndimage import median_filter

from skdtwnys.dynamics._constants import (
    CLEAR_LEVEL,
    FEWEST_CYCLES,
    HARMONICS,
    MOST_RHYTHMS,
    NOISE_BAND,
    SPECTRUM_CELLS,
)
from skdtwnys.dynamics._data.moments import Moments
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._model import Rhythms

_MEMBER_POWER = 3.0  # times the noise, which one in 20 sensors without the rhythm reaches
_PERIODIC = 0.95  # of an input's autocorrelation, after it has once been negative
_WEAKER_HALF = 1 / 16  # of the power in the stronger half: a quarter of the amplitude


def no_rhythms(rates: np.ndarray) -> Rhythms:
    no_weights = np.empty((len(rates), 0), complex)
    return Rhythms(np.empty(0), no_weights, no_weights, no_weights, rates, 1.0)


class _Residuals:
    """The sensors' values, less their rates and the rhythms found so far, times their weights."""

    def __init__(self, recording: Recording, rates: np.ndarray) -> None:
        self.values, self._weights = recording.by_sensor(), recording.weights.astype(np.float32)
        self.values -= rates[:, None].astype(np.float32)
        self._seen = ~np.isnan(self.values)
        self._n_seen = np.array([recording.weights @ seen for seen in self._seen])
        np.nan_to_num(self.values, copy=False)
        self.values *= self._weights
        self._firsts, self._times = np.flatnonzero(recording.starts()), recording.times
        self._sizes, self._duration = recording.remaining[self._firsts] + 1, recording.duration
        self.lengths = np.diff(self._times[self._firsts], append=self._duration)
        self._clock = self._times[:-1] - np.repeat(self._times[self._firsts], self._sizes)
        self._clock = self._clock + np.repeat(
            np.nan_to_num(recording.clocks()[self._firsts]), self._sizes
        )
        self._cell = -(-self._duration // SPECTRUM_CELLS) if recording.is_thinned else 1
        self.n_cells = -(-self._duration // self._cell)
        self._size = 2 * fft.next_fast_len(self.n_cells, real=True)
        self.angles = 2 * np.pi * fft.rfftfreq(self._size, self._cell)

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        if self._cell == 1:
            return values
        return np.bincount(self._times[:-1] // self._cell, values, self.n_cells)

    def _periodogram(self, values: np.ndarray) -> np.ndarray:
        return np.abs(fft.rfft(self._pooled(values), self._size)) ** 2 / self._duration

    def powers(self, sensor: int) -> np.ndarray:
        return self._periodogram(self.values[sensor])

    def unaliased(self, sensor: int, angle: float) -> float:
        """Pooling folds many angles onto one. Return that which adds most to the sensor's power."""
        if self._cell == 1:
            return angle
        times = self._times[:-1]
        turned = self.values[sensor] * np.exp(-1j * angle * times)
        real, imag = (
            np.bincount(times % self._cell, x, self._cell) for x in (turned.real, turned.imag)
        )
        aliases = angle + 2 * np.pi * fft.fftfreq(self._cell)
        gains = np.sinc(aliases * self._cell / (2 * np.pi)) / np.sinc(aliases / (2 * np.pi))
        return abs(aliases[np.abs(gains * fft.fft(real + 1j * imag)).argmax()])

    def lines_if_periodic(self, values: np.ndarray) -> np.ndarray:
        """Mark the angles that make up an input, if it repeats itself all but exactly."""
        powers, lags = self._periodogram(values * self._weights), np.arange(self.n_cells // 2 + 1)
        covariances = fft.irfft(powers)[lags] / (self.n_cells - lags)
        later = covariances[np.minimum.accumulate(covariances) < 0]
        return (powers > powers.mean()) & (later > _PERIODIC * covariances[0]).any()

    def noise(self, sensor: int) -> np.ndarray:
        """Return the spectrum without its lines, from the median of the exponential powers."""
        powers = self.powers(sensor)
        medians = median_filter(powers, 2 * NOISE_BAND - 1, mode="mirror")[::2]
        for k in range(1, min(NOISE_BAND // 2, len(medians))):  # slow noise is steep: stay centred
            band = np.sort(powers[1 : 4 * k])
            medians[k] = band[len(band) // 2]
        # A sensor that repeats exactly has no noise at all.
        variance = self._pooled(self.values[sensor]).var() / self._cell
        return np.maximum(medians / np.log(2), 1e-3 * variance + 1e-12)

    def sums(self, sensors: np.ndarray, angle: float) -> np.ndarray:
        """Return each run's Fourier sum, as (sensors, runs)."""
        wave = np.exp(-1j * angle * self._clock).astype(np.complex64)
        return np.array([np.add.reduceat(self.values[i] * wave, self._firsts) for i in sensors])

    def lasts(self, sensor: int, angle: float) -> bool:
        """Tell a rhythm from one regular burst: both halves of the observed steps must show it."""
        middle = int(np.median(np.flatnonzero(self._seen[sensor])))
        firsts, wave = np.union1d(self._firsts, middle), np.exp(-1j * angle * self._clock)
        powers = np.abs(np.add.reduceat(self.values[sensor] * wave, firsts)) ** 2
        lengths = np.diff(self._times[firsts], append=self._duration)
        halves = np.bincount(firsts < middle, powers / lengths, 2)
        return halves.min() > _WEAKER_HALF * halves.max()

    def remove(
        self, angle: float, noise: np.ndarray, one_phase: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Subtract a rhythm from the sensors that show it. Runs may differ in its phase.

        Return its amplitudes in all sensors, and which show it.
        """
        sums = self.sums(np.arange(len(noise)), angle)
        pattern = np.linalg.svd(sums / np.sqrt(np.outer(noise, self.lengths)), False)[2][0]
        phases = np.exp(1j * (np.angle(pattern) - np.angle(pattern[0])) * (not one_phase))
        aligned, n_seen = sums @ phases.conj(), self._n_seen.clip(1)
        members = np.abs(aligned) ** 2 / self._duration > _MEMBER_POWER * noise
        wave = np.exp(1j * angle * self._clock) * np.repeat(phases, self._sizes) * self._weights
        amplitudes = aligned / n_seen * (2 if angle < np.pi else 1)
        for i in np.flatnonzero(members):
            self.values[i] -= (amplitudes[i] * wave).real * self._seen[i]
        return amplitudes, members


def find_rhythms(recording: Recording, rates: np.ndarray, periods: Sequence[float]) -> Rhythms:
    """Return rhythms that have no weights yet."""
    n, T, residuals = recording.n_sensors, recording.duration, _Residuals(recording, rates)
    noise = np.array([residuals.noise(i) for i in range(n)], np.float32)
    angles: list[float] = []
    is_dated = recording.dates is not None
    amplitudes, phase_weights = [], []

    def add(angle: float, is_declared: bool = False) -> set[int]:
        level = noise[:, min(round(angle / residuals.angles[1]) // 2, noise.shape[1] - 1)]
        angles.append(angle)
        amplitude, members = residuals.remove(angle, level, is_declared and is_dated)
        amplitudes.append(amplitude * (members | is_declared))
        phase_weights.append(amplitude * members / level)
        return set(np.flatnonzero(members).tolist())

    for period in periods:
        for angle in 2 * np.pi / period * np.arange(1, min(HARMONICS, period // 2) + 1):
            if not np.isclose(angle, angles, rtol=0, atol=1 / T).any():
                add(min(angle, np.pi), is_declared=True)
    # The median's own error gives the ratio of power to noise this heavier tail.
    freedom = np.arange(len(residuals.angles)).clip(1, min(NOISE_BAND, T / 2 + 1)) * np.log(2) ** 2
    least = freedom * np.expm1(np.log(n * residuals.n_cells / CLEAR_LEVEL) / freedom)
    resolution = 2 * np.pi / residuals.lengths.max()
    least[residuals.angles < FEWEST_CYCLES * resolution] = np.inf
    # A stimulus that repeats leaves nothing by which to tell its effect from a rhythm.
    for values in recording.inputs.T:
        least[residuals.lines_if_periodic(values)] = np.inf
    heights, peaks, changed = np.zeros(n), np.zeros(n), set(range(n))
    for _ in range(MOST_RHYTHMS):
        for i in changed:
            ratios = residuals.powers(i) / (least * np.repeat(noise[i], 2)[: len(least)])
            heights[i], peaks[i] = ratios.max(), residuals.angles[ratios.argmax()]
        if heights.max() < 1:
            break
        peak = peaks[heights.argmax()]
        sensors = np.flatnonzero((heights >= 1) & (np.abs(peaks - peak) < resolution))
        line = residuals.unaliased(int(heights.argmax()), peak)
        angle = _refined(residuals, sensors[:8], line, resolution / 2)
        is_new = not np.isclose(angle, angles, rtol=0, atol=resolution / 2).any()
        changed = add(angle) if is_new and residuals.lasts(int(heights.argmax()), angle) else set()
        # What is left of this line is no new one.
        noise[np.ix_(sensors, np.abs(residuals.angles[::2] - peak) < 2 * resolution)] = np.inf
        changed |= set(sensors.tolist())
    phase_weight, amplitude = (
        np.array(each, complex).reshape(-1, n).T.copy() for each in (phase_weights, amplitudes)
    )
    period = 2 * np.pi / np.array(angles)
    return Rhythms(period, np.zeros_like(amplitude), phase_weight, amplitude, rates, 1 - 1 / T)


def _refined(residuals: _Residuals, sensors: np.ndarray, angle: float, reach: float) -> float:
    def loss(angle: float) -> float:
        return -(np.abs(residuals.sums(sensors, angle)) ** 2 / residuals.lengths).sum()

    if angle + reach > np.pi:  # sensors that alternate have one phase, not a circle of them
        return np.pi
    bounds, options = (angle - reach, angle + reach), {"xatol": 1e-3 * reach}
    return optimize.minimize_scalar(loss, bounds=bounds, method="bounded", options=options).x


def without_rhythms(moments: Moments, rhythms: Rhythms, cell: int = 1) -> Moments:
    """Take the rhythms' share out of the lagged correlations, of means over `cell` steps."""
    if not len(rhythms.period):
        return moments
    scaled = rhythms.amplitude * (rhythms.phase_weight != 0)
    scaled /= np.sqrt(moments.rates * (1 - moments.rates))[:, None]
    scaled *= np.sinc(cell / rhythms.period) / np.sinc(1 / rhythms.period)
    correlations, share = moments.correlations.copy(), np.where(rhythms.period > 2, 0.5, 1)
    for lag, matrix in enumerate(correlations):
        matrix -= (
            scaled * share * np.exp(2j * np.pi * cell * lag / rhythms.period) @ scaled.conj().T
        ).real
    return moments._replace(correlations=correlations)

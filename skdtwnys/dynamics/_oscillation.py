"""Find an undamped oscillation that several sensors share, as a line in their spectra.

A few dozen lags can miss a faint one, or leave it to the wrong pair of sensors.
"""

import numpy as np
from scipy import fft
from scipy.special import logit

from skdtwnys.dynamics._logistic import logistic_regression
from skdtwnys.dynamics._model import Model
from skdtwnys.dynamics._recording import Recording

SLOWEST_ANGLE = 0.05  # in radians per step; anything slower is hard to tell from a drift
_MAX_STEPS, _MIN_STEPS = 8192, 64
_PADDING = 8
_BAND = 128  # frequencies, before padding, that share one level of noise
_LEVEL = 0.001


def opening_steps(recording: Recording) -> Recording:
    """Return the start of the longest run, within which an oscillation keeps its phase."""
    first = int(recording.remaining.argmax())
    return recording.stretch(first, min(recording.remaining[first] + 1, _MAX_STEPS))


def oscillator(recording: Recording, rates: np.ndarray, fit_intercept: bool) -> Model | None:
    """Return a rotation at the frequency of the clearest line, if there is one, for one run."""
    if recording.n_steps < _MIN_STEPS:
        return None
    values, n = recording.read(), recording.n_sensors
    angles, powers = _relative_powers(np.nan_to_num(values - rates))
    peak = powers.sum(axis=0).argmax()
    members = np.flatnonzero(powers[:, peak] > np.log(n) + 4)
    if len(members) < 2 or powers[:, peak].max() < np.log(n * recording.n_steps / _LEVEL):
        return None
    angle, intercept, plane = angles[peak], logit(rates), np.zeros((n, 2))
    phases = angle * np.arange(recording.n_steps)
    waves = np.array([np.cos(phases), np.sin(phases)], np.float32)
    for i in members:
        offset = np.full(recording.n_steps, intercept[i], np.float32)
        weights = logistic_regression(values[:, i], offset, waves)[0]
        intercept[i] += fit_intercept * (weights[0] + weights[1] * intercept[i])
        plane[i] = weights[2:]
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    fading = 0.5 * np.eye(2)  # outside the plane
    A = 0.5 * np.eye(n) + plane @ (rotation - fading) @ np.linalg.pinv(plane)
    covariance = plane @ plane.T / 2 + 0.05 * np.eye(n)
    return Model(A, 1e-3 * np.diag(covariance), np.zeros((n, 0)), intercept, covariance)


def _relative_powers(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return angles, and each sensor's periodogram over its mean nearby: exponential in noise."""
    size = 2 * fft.next_fast_len(_PADDING * len(centred) // 2, real=True)
    angles, powers = 2 * np.pi * fft.rfftfreq(size), np.abs(fft.rfft(centred.T, size)) ** 2
    inside = (angles > SLOWEST_ANGLE) & (angles < np.pi - SLOWEST_ANGLE)
    bands = np.array_split(powers[:, inside], max(inside.sum() // (_PADDING * _BAND), 1), axis=1)
    relative = [band / (band.mean(axis=1, keepdims=True) + 1e-12) for band in bands]
    return angles[inside], np.hstack(relative)

"""Write the strongest rhythm that sensors share as a rotation of their states, as in the paper."""

from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from skdtwnys.dynamics._constants import CLEAR_LEVEL
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._fit.logistic import log_likelihoods
from skdtwnys.dynamics._model import Rhythms
from skdtwnys.dynamics._states import spectral_radius

_MOST_ENTRIES = 2**19  # the eigenvalue's error falls as steps^-1.5, so these are plenty
_ROUNDING = 1e-6
_THINNEST = 10  # the ratio of the mode's axes, which bounds the entries of the rotation


class Rotation(NamedTuple):
    sensors: np.ndarray
    eigenvalue: complex
    mode: np.ndarray  # (len(sensors),), complex: the eigenvector

    def imposed_on(self, A: np.ndarray) -> np.ndarray:
        """Return A with the rotation in the mode's plane, and as before at right angles to it."""
        A, block = A.copy(), np.ix_(self.sensors, self.sensors)
        plane, turned = (np.c_[z.real, z.imag] for z in (self.mode, self.eigenvalue * self.mode))
        A[block] += (turned - A[block] @ plane) @ np.linalg.pinv(plane)
        return A

    def suits(self, A: np.ndarray) -> bool:
        """Whether it leaves the rest of A stable. If not, it is likely a slow mode of A itself."""
        allowed = max(1, abs(self.eigenvalue), spectral_radius(A))
        return spectral_radius(self.imposed_on(A)) < allowed + _ROUNDING


def shared_rotation(recording: Recording, rhythms: Rhythms, fit_intercept: bool) -> Rotation | None:
    """Fit the rhythm's frequency and growth by maximum likelihood, on the longest run."""
    information = recording.n_steps * rhythms.rate * (1 - rhythms.rate) / 4
    powers = np.abs(rhythms.weight) ** 2 * information[:, None]  # exponential, without a rhythm
    powers *= powers > np.log(len(powers) / CLEAR_LEVEL)
    powers *= np.count_nonzero(powers, axis=0) > 1
    if recording.is_thinned or not powers.any():
        return None
    k = powers.sum(axis=0).argmax()
    sensors, first = np.flatnonzero(powers[:, k]), recording.remaining.argmax()
    T = min(recording.remaining[first] + 1, _MOST_ENTRIES // len(sensors))
    values = recording.of_sensors(sensors).read(slice(first, first + T)).astype(float)
    seen, values, time = ~np.isnan(values), np.nan_to_num(values), np.arange(T) / T - 0.5
    angle, rates = 2 * np.pi / rhythms.period[k], rhythms.rate[sensors]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        exponent, mode = complex(*parameters[:2]), parameters[2:].reshape(3, -1)
        wave = np.exp((exponent + 1j * angle * T) * time)
        basis = np.c_[wave.real, -wave.imag, np.full(T, fit_intercept)]
        odds = basis @ mode
        errors = seen * (expit(odds) - values)
        by_exponent = (time * wave) @ errors @ (mode[0] + 1j * mode[1])
        gradient = np.r_[by_exponent.real, -by_exponent.imag, (basis.T @ errors).ravel()]
        prior = parameters / 100  # keeps sensors that repeat exactly from running off
        fit = (seen * log_likelihoods(values, odds)).sum()
        return prior @ parameters / 2 - fit, gradient + prior

    guess = np.exp(-1j * angle * T * time) @ (seen * (values - rates)) * 8 / T
    start = np.r_[0, 0, guess.real, guess.imag, logit(rates) * fit_intercept]
    bounds = [(-20, 20)] * 2 + [(None, None)] * (len(start) - 2)
    best = optimize.minimize(loss, start, jac=True, bounds=bounds).x
    # Sensors that move in step span a line, in which nothing can rotate. So it is widened.
    left, widths, right = np.linalg.svd(best[2:].reshape(3, -1)[:2], full_matrices=False)
    plane = left * widths.clip(widths[0] / _THINNEST) @ right
    return Rotation(sensors, np.exp(complex(*best[:2]) / T + 1j * angle), plane[0] + 1j * plane[1])

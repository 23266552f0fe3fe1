"""Replace the 0/1 sensors by linear ones in noise, near the current model."""

from typing import NamedTuple

import numpy as np

from skdtwnys.dynamics._data.moments import Moments
from skdtwnys.dynamics._fit.network.hermite import covariance_residuals, hermite_coefficients
from skdtwnys.dynamics._fit.network.spectral import (
    Scores,
    fejer_weights,
    fourier_sum,
    frequencies,
    powers_times,
    whittle_scores,
)
from skdtwnys.dynamics._states import States

_MOST_INFLATION = 1.5
_LEAST_NOISE = 1e-3


class Linearisation(NamedTuple):
    scores: Scores
    gains: np.ndarray  # (sensors,): the γ of u = γ x
    inflation: np.ndarray  # (sensors, sensors): of the standard error of each A_ij
    signals: np.ndarray  # (sensors,): the variances of u that the data show


def linearise(
    model: States,
    moments: Moments,
    removed: np.ndarray,
    variances: np.ndarray,
    precision: type,
) -> Linearisation:
    """`model` is in the units of u, and `variances` are those of the states x.

    `removed` is what was taken out of each autocorrelation. It still adds to the sampling error.
    """
    coefficients = hermite_coefficients(moments.rates, variances)
    covariances = powers_times(
        model.A.astype(precision),
        model.initial_covariance.astype(precision),
        len(moments.correlations),
    )
    residuals = covariance_residuals(moments.correlations, covariances, coefficients)
    residuals *= np.minimum(moments.pairs / moments.n_steps, 1).astype(precision)
    signals = np.diag(model.initial_covariance) + np.diag(residuals[1:3].mean(axis=0))
    np.fill_diagonal(residuals[0], 0)  # whatever variance is left over is observation noise
    observed, linear = (np.einsum("kii->ki", C).copy() for C in (moments.correlations, covariances))
    del covariances
    noise = _noise_spectra(observed[0], linear, coefficients)
    noise = np.maximum(noise + _spectra(removed), _LEAST_NOISE)
    scores = whittle_scores(model, residuals, noise)
    return Linearisation(
        scores,
        gains=coefficients[0] / np.sqrt(variances),
        inflation=_inflation(
            scores.squared_lengths, _spectra(observed + removed) / (_spectra(linear) + noise)
        ),
        signals=signals,
    )


def _spectra(autocovariances: np.ndarray) -> np.ndarray:
    """Smoothed spectra, as (frequencies, sensors)."""
    count = len(autocovariances)
    tapered = autocovariances * fejer_weights(count)[:, None]
    return 2 * fourier_sum(tapered, frequencies(count - 1)).real


def _noise_spectra(
    variances: np.ndarray, linear: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """The noise is all but the linear Hermite term. It is far from white where a sensor sticks."""
    powers = (linear / linear[0])[:, None] ** np.arange(2, len(coefficients) + 1)[:, None]
    autocovariances = (coefficients[1:] ** 2 * powers).sum(axis=1)
    # Lag 0 adds the coin flips, of which data that hold probabilities have few or none.
    autocovariances[0] = np.maximum(variances - linear[0], autocovariances[0])
    return np.maximum(_spectra(autocovariances), _LEAST_NOISE)


def _inflation(squared_lengths: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Widen the errors of edges between sensors that have more power than the model explains.

    Otherwise two independent sensors, each with a memory that the model misses, look linked.
    """
    n = excess.shape[1]
    lengths = squared_lengths.clip(1e-30)
    targets, sources = lengths[:, :n], lengths[:, n : 2 * n]
    excess = excess.clip(0)
    variance_ratio = (targets * excess).T @ (sources * excess) / (targets.T @ sources)
    # The cap lets an edge that would explain the excess still get in.
    return np.sqrt(variance_ratio).clip(1, _MOST_INFLATION)

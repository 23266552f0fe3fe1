"""Tell raw readings, which need a threshold, from values that clipping to [0, 1] reads rightly."""

import numpy as np
from scipy import sparse

from skdtwnys.dynamics._data.recording import Recording

_ROUNDING = 1e-6  # by which a computed probability may pass 0 or 1


def are_raw(recording: Recording) -> np.ndarray:
    """Tell which sensors hold neither probabilities, nor one value for off and others for on."""
    matrix, n = recording.matrix, recording.n_sensors
    stored = matrix.data if sparse.issparse(matrix) else matrix
    if not stored.size or (np.fmin.reduce(stored, None) >= 0 and np.fmax.reduce(stored, None) <= 1):
        return np.zeros(n, bool)
    lowest, (highest, highest_off) = np.full(n, np.inf), np.full((2, n), -np.inf)
    has_fractions = np.zeros(n, bool)
    for steps in recording.blocks():
        values = recording.as_given(steps).astype(float)
        is_off = values <= _ROUNDING
        lowest = np.fmin(lowest, np.fmin.reduce(values))
        highest = np.fmax(highest, np.fmax.reduce(values))
        highest_off = np.maximum(highest_off, values.max(axis=0, where=is_off, initial=-np.inf))
        has_fractions |= (~is_off & (values < 1 - _ROUNDING)).any(axis=0)
    is_outside = (lowest < -_ROUNDING) | (highest > 1 + _ROUNDING)
    has_one_off = np.isclose(lowest, highest_off, rtol=0, atol=2 * _ROUNDING)
    is_on_off = has_one_off & (highest > 0) & ~has_fractions
    return is_outside & (lowest < highest) & ~is_on_off

"""A hash of each series' values. Saved indexes hold these, so it is part of the saved format."""

import numpy as np

from skdtwnys._jit import jit

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2**64 over the golden ratio
_HALF = np.uint64(32)


@jit(_nrt=False)
def hash_series(values: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    """Equal numbers hash alike, whatever their precision and the sign of a zero."""
    for series in range(len(hashes)):
        state = _MULTIPLIER
        for at in range(offsets[series], offsets[series + 1]):
            state ^= np.float64(values[np.uintp(at)] + 0.0).view(np.uint64)
            state = (state ^ state >> _HALF) * _MULTIPLIER
        hashes[series] = state

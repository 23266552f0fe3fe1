"""Checks of values that allocate nothing, and cost less to call than numpy's."""

import numpy as np

from skdtwnys._jit import jit


@jit(_nrt=False)
def all_finite(values: np.ndarray) -> bool:
    finite = True
    for at in range(len(values)):
        finite &= values[at] - values[at] == 0
    return finite


@jit(_nrt=False)
def any_tiny(values: np.ndarray, offsets: np.ndarray, ids: np.ndarray, limit: float) -> bool:
    """Whether these series hold a value that is not zero, but smaller than the limit."""
    found = False
    for series in ids:
        for at in range(offsets[series], offsets[series + 1]):
            found |= 0 < abs(values[np.uintp(at)]) < limit
    return found

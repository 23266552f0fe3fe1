"""Which cells a window allows."""

import math

from skdtwnys._jit import jit
from skdtwnys._kernels.layout import Window


@jit
def band(n: int, m: int, window: Window) -> tuple[int, int]:
    """Least and greatest j - i, for i in a series of n steps and j in one of m."""
    # The factor keeps 0.07 * 100, which is 7.000000000000001, from rounding up to 8.
    radius = window.steps + math.ceil(window.share * max(n, m) * (1 - 1e-13))
    return -radius - max(0, n - m), radius + max(0, m - n)

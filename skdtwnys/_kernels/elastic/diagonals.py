"""DTW of one pair, an anti-diagonal at a time: its cells do not depend on each other."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.band import band
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.recurrence import cell
from skdtwnys._kernels.layout import Window
from skdtwnys._kernels.simd import lane_count, load, multiply_add, splat, store


@jit
def pair_cost(x: np.ndarray, y: np.ndarray, channels: int, window: Window) -> float:
    """Squared DTW between two flat series of one precision."""
    lanes = lane_count(x)
    n, m = len(x) // channels, len(y) // channels
    low, high = band(n, m, window)

    # A plane holds one channel of x and then of y reversed, so both run forwards along a
    # diagonal. Three diagonals follow the planes; cell i of one is at its position i + 1.
    plane = n + m + lanes
    span = n + 2 + lanes
    memory = vectors(x, (channels * plane + 3 * span) // lanes + 1)
    for at in range(0, len(memory), lanes):
        store(memory, at, splat(x, np.inf))
    for channel in range(channels):
        for i in range(n):
            memory[np.uintp(channel * plane + i)] = x[np.uintp(i * channels + channel)]
        for j in range(m):
            memory[np.uintp(channel * plane + n + m - 1 - j)] = y[np.uintp(j * channels + channel)]
    older = channels * plane
    old, new = older + span, older + 2 * span
    memory[older] = 0

    for diagonal in range(n + m - 1):
        first = max(0, diagonal - m + 1, (diagonal - high + 1) >> 1)
        last = min(n - 1, diagonal, (diagonal - low) >> 1)
        partner = n + m - 1 - diagonal
        for i in range(first, last + 1, lanes):
            extra = splat(x, 0)
            for channel in range(1, channels):
                at = channel * plane + i
                gap = load(memory, at) - load(memory, at + partner)
                extra = multiply_add(gap, gap, extra)
            gap = load(memory, i) - load(memory, i + partner)
            corner, left = load(memory, older + i), load(memory, old + i + 1)
            up = load(memory, old + i)
            up = (
                cell(gap, corner, left, up) if channels == 1 else cell(gap, corner, left, up, extra)
            )
            store(memory, new + i + 1, up)
        # Later diagonals read one cell past each end, and never the overshoot beyond it.
        memory[np.uintp(new + first)] = memory[np.uintp(new + last + 2)] = np.inf
        older, old, new = old, new, older
    return memory[old + n]

"""Slow, obvious references against which every back end is tested."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st


def dtw(a, b, window=None):
    a, b = (np.asarray(series, dtype=np.float64).reshape(len(series), -1) for series in (a, b))
    n, m = len(a), len(b)
    radius = max(n, m) if window is None else window
    if isinstance(window, float):
        radius = math.ceil(Fraction(str(window)) * max(n, m))
    step = ((a[:, None] - b[None]) ** 2).sum(axis=2).tolist()
    cost = [[math.inf] * (m + 1) for _ in range(n + 1)]
    cost[0][0] = 0.0
    for i in range(n):
        for j in range(m):
            if -radius - max(0, n - m) <= j - i <= radius + max(0, m - n):
                cost[i + 1][j + 1] = step[i][j] + min(cost[i][j], cost[i][j + 1], cost[i + 1][j])
    return math.sqrt(cost[n][m])


def pairwise(X, Y, window=None):
    return np.array([[dtw(x, y, window) for y in Y] for x in X])


def nearest(distances, k):
    """The k smallest of each row, ties by index."""
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, axis=1), order


def walks(n, shortest, longest, channels=1, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(shortest, longest + 1, n)
    return [rng.normal(size=(length, channels)).cumsum(axis=0).astype(dtype) for length in lengths]


windows = st.none() | st.integers(0, 12) | st.sampled_from([0.0, 0.07, 0.1, 0.5, 1.0])
seeds = st.integers(0, 2**16)

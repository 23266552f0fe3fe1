"""Each metric from its published recurrence, cell by cell."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np


def cells(n, m, window):
    radius = max(n, m) if window is None else window
    if isinstance(window, float):
        radius = math.ceil(Fraction(str(window)) * max(n, m))
    low, high = -radius - max(0, n - m), radius + max(0, m - n)
    return [(i, j) for i in range(n) for j in range(m) if low <= j - i <= high]


def squared(a, b):
    return math.fsum((p - q) ** 2 for p, q in zip(a, b, strict=True))


def solve(x, y, allowed, recurrence, borders=None):
    table = {(-1, -1): 0.0} | (borders or {})
    for i, j in allowed:
        before = (table.get(cell, math.inf) for cell in ((i - 1, j - 1), (i - 1, j), (i, j - 1)))
        table[i, j] = recurrence(i, j, *before)
    return table[len(x) - 1, len(y) - 1]


def channel_by_channel(x, y):
    return [([[p[c]] for p in x], [[q[c]] for q in y]) for c in range(len(x[0]))]


def dtw(x, y, allowed, independent=False):
    if independent:
        return math.hypot(*(dtw(*pair, allowed) for pair in channel_by_channel(x, y)))
    return adtw(x, y, allowed, 0)


def wdtw(x, y, allowed, g=0.05):
    def recurrence(i, j, *before):
        weight = 1 / (1 + math.exp(-g * (abs(i - j) - max(len(x), len(y)) / 2)))
        return weight * squared(x[i], y[j]) + min(before)

    return math.sqrt(solve(x, y, allowed, recurrence))


def adtw(x, y, allowed, warp_penalty=1.0):
    def recurrence(i, j, diagonal, up, left):
        return squared(x[i], y[j]) + min(diagonal, up + warp_penalty, left + warp_penalty)

    return math.sqrt(solve(x, y, allowed, recurrence))


def frechet(x, y, allowed):
    return solve(x, y, allowed, lambda i, j, *before: max(math.dist(x[i], y[j]), min(before)))


def msm(x, y, allowed, c=1.0, independent=True):
    if independent and len(x[0]) > 1:
        return sum(msm(*pair, allowed, c) for pair in channel_by_channel(x, y))
    gap = math.dist if independent else squared

    def split(new, previous, other):
        middle = [(p + q) / 2 for p, q in zip(previous, other, strict=True)]
        is_between = math.dist(new, middle) <= math.dist(previous, other) / 2
        return c if is_between else c + min(gap(new, previous), gap(new, other))

    def recurrence(i, j, diagonal, up, left):
        sideways = up + split(x[i], x[i - 1], y[j]), left + split(y[j], y[j - 1], x[i])
        return min(diagonal + gap(x[i], y[j]), *sideways)

    return solve(x, y, allowed, recurrence)


def twe(x, y, allowed, nu=0.001, lmbda=1.0):
    p, q = ([[0.0] * len(x[0]), *series] for series in (x, y))

    def recurrence(i, j, diagonal, up, left):
        match = math.dist(x[i], y[j]) + math.dist(p[i], q[j]) + 2 * nu * abs(i - j)
        deletion = min(up + math.dist(x[i], p[i]), left + math.dist(y[j], q[j])) + nu + lmbda
        return min(diagonal + match, deletion)

    return solve(x, y, allowed, recurrence)


def erp(x, y, allowed, g=0.0, g_arr=None):
    p, q = ([math.dist(step, g_arr or [g] * len(step)) for step in series] for series in (x, y))
    borders = {(i, -1): sum(p[: i + 1]) for i in range(len(x))}
    borders |= {(-1, j): sum(q[: j + 1]) for j in range(len(y))}

    def recurrence(i, j, diagonal, up, left):
        return min(diagonal + math.dist(x[i], y[j]), up + p[i], left + q[j])

    return solve(x, y, allowed, recurrence, borders)


def lcss(x, y, allowed, epsilon=1.0):
    matches = {(i, j) for i, j in allowed if math.dist(x[i], y[j]) <= epsilon}
    counts = np.zeros((len(x) + 1, len(y) + 1))
    for i, j in np.ndindex(len(x), len(y)):
        across = counts[i, j] + ((i, j) in matches)
        counts[i + 1, j + 1] = max(across, counts[i, j + 1], counts[i + 1, j])
    return 1 - counts[-1, -1] / min(len(x), len(y))


def distance(a, b, metric, parameters=None, window=None, path=None):
    """With a `path`, only its cells are allowed: the same distance, if the path is a best one."""
    x, y = (np.asarray(series, np.float64).reshape(len(series), -1) for series in (a, b))
    if metric == "ddtw":
        x, y = (((s[1:-1] - s[:-2]) + (s[2:] - s[:-2]) / 2) / 2 for s in (x, y))
        metric, path = "dtw", None if path is None else path[1:-1] - 1
    allowed = cells(len(x), len(y), window)
    if path is not None:
        listed = list(map(tuple, path.tolist()))
        assert set(listed) <= set(allowed)
        moves = {(k - i, n - j) for (i, j), (k, n) in pairwise(listed)}
        if metric == "lcss":
            assert all(min(move) > 0 for move in moves)
            assert all(
                math.dist(x[i], y[j]) <= (parameters or {}).get("epsilon", 1) for i, j in listed
            )
        else:
            assert listed[0] == (0, 0)
            assert moves <= {(0, 1), (1, 0), (1, 1)}
        allowed = listed
    return globals()[metric](x.tolist(), y.tolist(), allowed, **parameters or {})

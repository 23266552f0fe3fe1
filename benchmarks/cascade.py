"""The UCR Suite's exact search, one pair at a time, in numba: the baseline for our speed.

Each candidate meets LB_Kim, LB_Keogh in both directions, and then DTW that drops the cells which
cannot stay under the best cost so far. One channel and equal lengths only.
"""

from collections import namedtuple

import numpy as np
from numba import njit
from scipy.ndimage import maximum_filter1d, minimum_filter1d

Query = namedtuple("Query", "values floor ceiling order radius")
Scratch = namedtuple("Scratch", "forward reverse rest candidate row")
compiled = njit(error_model="numpy", nogil=True)


def envelopes(x, radius):
    return [
        each(x, 2 * radius + 1, mode="nearest") for each in (minimum_filter1d, maximum_filter1d)
    ]


def prepared(query, radius):
    order = np.argsort(-np.abs(query - query.mean()))  # far from the mean, gaps tend to be wide
    scratch = Scratch(*np.zeros((5, len(query) + 1)))
    return Query(query, *envelopes(query, radius), order, radius), scratch


@njit(error_model="numpy", _nrt=False)
def pruned_dtw(x, y, radius, best, rest, lead, row):
    """The squared distance, or infinity. After row i, a path must add ``rest[i + lead]``."""
    m, first, last = len(y), 0, 0  # the columns alive in the row above are first to last - 1
    for i in range(m):
        limit, value = best - rest[min(i + lead, m)], x[i]
        start, stop = max(first, i - radius), min(m, i + radius + 1)
        diagonal = row[start - 1] if start > first else np.inf if i else 0.0
        left, above, first, last = np.inf, last, -1, 0
        for j in range(start, stop):
            at = np.uintp(j)
            up = row[at] if j < above else np.inf
            left = min(min(up, diagonal), left) + (value - y[at]) ** 2
            row[at], diagonal = left, up
            if left <= limit:
                first, last = j if first < 0 else first, j + 1
            elif j >= above:
                break
        if first < 0:
            return np.inf
    return row[m - 1] if last == m else np.inf


@njit(error_model="numpy", _nrt=False, inline="always")
def cost(query, x, floor, ceiling, start, mean, scale, best, scratch):
    """Of the candidate ``(x[start:start + m] - mean) * scale``; infinity if above `best`."""
    y, m = query.values, len(query.values)
    ends = ((x[start] - mean) * scale - y[0]) ** 2
    if ends + ((x[start + m - 1] - mean) * scale - y[m - 1]) ** 2 > best:
        return np.inf
    forward = reverse = 0.0
    for step in query.order:
        at = np.uintp(step)
        z = (x[np.uintp(start + step)] - mean) * scale
        scratch.forward[at] = term = (z - min(max(z, query.floor[at]), query.ceiling[at])) ** 2
        forward += term
        if forward > best:
            return np.inf
    for step in query.order:
        at, place = np.uintp(step), np.uintp(start + step)
        low, high = (floor[place] - mean) * scale, (ceiling[place] - mean) * scale
        scratch.reverse[at] = term = (y[at] - min(max(y[at], low), high)) ** 2
        reverse += term
        if reverse > best:
            return np.inf
    is_forward = forward >= reverse or query.radius >= m
    terms, lead = (scratch.forward, 1) if is_forward else (scratch.reverse, query.radius + 1)
    for step in range(m - 1, -1, -1):
        scratch.rest[step] = scratch.rest[step + 1] + terms[step]
        scratch.candidate[step] = (x[start + step] - mean) * scale
    return pruned_dtw(scratch.candidate, y, query.radius, best, scratch.rest, lead, scratch.row)


@compiled
def nearest_costs(query, scratch, x, floor, ceiling, k):
    costs = np.full(k, np.inf)
    for start in range(0, len(x), len(query.values)):
        found = cost(query, x, floor, ceiling, start, 0.0, 1.0, costs[-1], scratch)
        if found < costs[-1]:
            costs[-1] = found
            costs.sort()
    return costs


@compiled
def nearest_window(query, scratch, x, floor, ceiling):
    m, best, place = len(query.values), np.inf, -1
    total, squares = x[: m - 1].sum(), (x[: m - 1] ** 2).sum()
    for start in range(len(x) - m + 1):
        total, squares = total + x[start + m - 1], squares + x[start + m - 1] ** 2
        mean = total / m
        scale = 1 / np.sqrt(max(squares / m - mean**2, 1e-20))
        found = cost(query, x, floor, ceiling, start, mean, scale, best, scratch)
        if found < best:
            best, place = found, start
        total, squares = total - x[start], squares - x[start] ** 2
    return place, np.sqrt(best)


def searcher(X, radius):
    """A function from queries and k to each one's k least distances. Envelopes are made once."""
    flat = [np.ascontiguousarray(each).ravel() for each in (X, *envelopes(X, radius))]
    return lambda queries, k: np.sqrt(
        [nearest_costs(*prepared(q, radius), *flat, k) for q in queries]
    )


def best_match(query, recording, radius):
    """The start and distance of the nearest z-normalised window."""
    x, query = recording - recording.mean(), (query - query.mean()) / query.std()
    return nearest_window(*prepared(query, radius), x, *envelopes(x, radius))

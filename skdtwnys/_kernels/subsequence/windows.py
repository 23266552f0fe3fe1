"""A block of a recording, in the form in which its windows are screened."""

from typing import Any, NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.screening import CLIP
from skdtwnys._kernels.simd import (
    lane_count,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
)


class Windows(NamedTuple):
    """The window at start s has the normalised values ``(x[s + k] - means[s]) * scales[s]``.

    `means` and `scales` have a row for each channel. Rounding moves each such value z by at most
    ``doubts[s] * (1 + abs(z))``. A window whose doubt is NaN is out of the search, and then its
    means and scales may be anything.
    """

    means: np.ndarray
    scales: np.ndarray
    doubts: np.ndarray


class Margins(NamedTuple):
    """How far a distance between stand-ins can be from the true one."""

    reach: float  # what a doubt of 1 can add, beside a share of the distance itself
    stretch: float  # the factor for rounding in a sum of squares


@jit(inner=True, _nrt=False, forceinline=True)
def widened(like: np.ndarray, cutoff: float, doubts: Any, margins: Margins) -> Any:
    """The squared distance between stand-ins above which the true one is above the cutoff."""
    distance = multiply_add(doubts, splat(like, margins.reach + cutoff), splat(like, cutoff))
    return minimum(distance * distance * splat(like, margins.stretch), splat(like, np.inf))


@jit(inner=True, _nrt=False, forceinline=True)
def least_distance(total: float, doubt: float, margins: Margins) -> float:
    distance = (np.sqrt(min(total, 1e38) / margins.stretch) - doubt * margins.reach) / (1 + doubt)
    return distance if distance > 0 else 0.0


@jit(_nrt=False)
def fill_stand_ins(values: np.ndarray, centre: float, unit: float, out: np.ndarray) -> None:
    """Write ``(values - centre) * unit``. A gap is clipped like a value that is out of range."""
    for at in range(len(values)):
        value = out.dtype.type((values[at] - centre) * unit)
        value = value if value > out.dtype.type(-CLIP) else out.dtype.type(-CLIP)
        out[at] = value if value < out.dtype.type(CLIP) else out.dtype.type(CLIP)


@jit(_nrt=False)
def fill_extremes(highs: np.ndarray, lows: np.ndarray, out: np.ndarray) -> None:
    """Halve the resolution: `out` gets the highest, and then the lowest, of each two steps."""
    for channel in range(len(highs)):
        high, low, higher, lower = highs[channel], lows[channel], out[0, channel], out[1, channel]
        for at in range(len(higher)):
            a, b = high[2 * at], high[2 * at + 1]
            higher[at] = a if a > b else b
        for at in range(len(lower)):
            a, b = low[2 * at], low[2 * at + 1]
            lower[at] = a if a < b else b


@jit(inner=True, _nrt=False)
def moving_moments(
    x: np.ndarray,
    count: int,
    length: int,
    segment: int,
    means: np.ndarray,
    squares: np.ndarray,
    averages: np.ndarray,
) -> None:
    """The mean of each of `count` windows, and the sum of its squared deviations.

    A running sum would carry a spike or a drift on for ever. Here windows double in width, by
    Chan's rule for merging two samples, so each involves only its own values. `segment` is one of
    the widths on the way, and `averages` gets the means at that one.
    """
    lanes, zero, half = lane_count(x), splat(x, 0), splat(x, 0.5)
    for at in range(0, count + length, lanes):
        store(means, at, load(x, at))
        store(squares, at, zero)
    shift = 0
    while length >> shift > 1:
        shift += 1
    for level in range(shift, -1, -1):
        width, merged = length >> level, length >> max(level - 1, 0)
        for at in range(0, count + length - width if width == segment else 0, lanes):
            store(averages, at, load(means, at))
        weight, share = splat(x, width / 2), splat(x, 1 / merged)
        for at in range(0, count + length - merged if level else 0, lanes):
            first, second = load(means, at), load(means, at + width)
            mean, gap = (first + second) * half, second - first
            total = multiply_add(gap * gap, weight, load(squares, at) + load(squares, at + width))
            if merged & 1:
                gap = load(x, at + 2 * width) - mean
                mean = multiply_add(gap, share, mean)
                total = multiply_add(gap * gap, splat(x, 1) - share, total)
            store(means, at, mean)
            store(squares, at, total)


@jit(inner=True, _nrt=False)
def moving_extremes(
    x: np.ndarray, first: int, count: int, width: int, lows: np.ndarray, highs: np.ndarray
) -> None:
    """Over `width` steps from each of `count` starts. Some may lie outside `x`."""
    lanes = lane_count(x)
    for at in range(0, count + width, lanes):
        if 0 <= first + at <= len(x) - lanes:
            store(lows, at, load(x, first + at))
        else:
            for step in range(at, at + lanes):
                lows[step] = x[min(max(first + step, 0), len(x) - 1)]
        store(highs, at, load(lows, at))
    covered = 1
    while covered < width:
        shift = min(covered, width - covered)
        covered += shift
        for at in range(0, count + width - covered, lanes):
            store(lows, at, minimum(load(lows, at), load(lows, at + shift)))
            store(highs, at, maximum(load(highs, at), load(highs, at + shift)))


@jit(inner=True, _nrt=False)
def mark_unresolved(
    values: np.ndarray, length: int, scales: np.ndarray, doubts: np.ndarray, is_raw: bool
) -> None:
    """Judge the windows of scale 0, which the stand-ins do not resolve, by their true values."""
    last_change = last_gap = -1
    for step in range(len(values)):
        last_change = step if step and values[step] != values[step - 1] else last_change
        last_gap = step if np.isnan(values[step]) else last_gap
        start = step - length + 1
        if start >= 0 and scales[start] == 0:
            is_known = is_raw or last_change <= start  # a flat window normalises to zeros
            doubts[start] += np.nan if last_gap >= start else 0 if is_known else np.inf


@jit(inner=True, _nrt=False, forceinline=True)
def _repeats(values: np.ndarray, step: int) -> bool:
    is_same = True
    for channel in range(values.shape[1]):
        is_same &= values[step, channel] == values[step - 1, channel]
    return is_same


@jit
def constant_runs(values: np.ndarray, least: int) -> np.ndarray:
    """The start and stop of each run of `least` or more equal steps. Most steps are never read."""
    runs, count, probe = np.empty((len(values) // least, 2), np.int64), 0, least - 1
    while probe < len(values):
        start, stop = probe, probe + 1
        while start > 0 and _repeats(values, start):
            start -= 1
        while start < probe and stop < len(values) and _repeats(values, stop):
            stop += 1
        if stop - start >= least:
            runs[count, 0], runs[count, 1] = start, stop
            count += 1
        probe = stop + least - 2
    return runs[:count]

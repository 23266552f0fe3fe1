"""Lower bounds on squared DTW, for any channels, lengths and window.

A path visits every row, and a row costs at least its distance to the box that holds the query's
steps within reach of it (Keogh's envelope, channel by channel).
"""

from typing import Any

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.band import band
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.lanes import STRIP
from skdtwnys._kernels.layout import Window
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    lane_sum,
    load,
    load_some,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    where_at_most,
)


@jit(inner=True)
def envelope(
    query: np.ndarray, channels: int, shortest: int, longest: int, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    """Floor and ceiling of the query for each row of series within the given lengths."""
    compile_quickly()
    lanes = lane_count(query)
    m = len(query) // channels
    low, high = band(longest, m, window)
    high = min(high + max(0, m - shortest) - max(0, m - longest), m - 1)
    low = max(low, 1 - longest)
    width = high - low + 1
    size = (longest + width) * channels
    floor, ceiling = vectors(query, size // lanes + 2), vectors(query, size // lanes + 2)
    for row in range(len(floor) // channels + 1):
        step = min(max(row + low, 0), m - 1)
        width_here = min(channels, len(floor) - row * channels)
        for channel in range(0, width_here - lanes + 1, lanes):
            store(floor, row * channels + channel, load(query, step * channels + channel))
            store(ceiling, row * channels + channel, load(query, step * channels + channel))
        for channel in range(width_here - width_here % lanes, width_here):
            place = np.uintp(row * channels + channel)
            floor[place] = ceiling[place] = query[np.uintp(step * channels + channel)]
    covered = 1
    while covered < width:  # each pass doubles the steps that an entry covers
        reach = min(covered, width - covered)
        shift = reach * channels
        for at in range(0, size - shift, lanes):
            store(floor, at, minimum(load(floor, at), load(floor, at + shift)))
            store(ceiling, at, maximum(load(ceiling, at), load(ceiling, at + shift)))
        covered += reach
    for channel in range(channels):  # the two corners are on every path
        floor[channel] = ceiling[channel] = query[channel]
        if shortest == longest:
            at = (longest - 1) * channels + channel
            floor[at] = ceiling[at] = query[(m - 1) * channels + channel]
    return floor, ceiling


@jit(inner=True, forceinline=True)
def add_excess(total: Any, x: Any, floor: Any, ceiling: Any) -> Any:
    excess = x - minimum(maximum(x, floor), ceiling)
    return multiply_add(excess, excess, total)


@jit(inner=True, _nrt=False, forceinline=True)
def lower_bound(
    values: np.ndarray, start: int, stop: int, floor: np.ndarray, ceiling: np.ndarray
) -> float:
    """The bound for the series ``values[start:stop]``."""
    total = splat(values, 0)
    for at in range(0, stop - start, lane_count(values)):
        low, high = load(floor, at), load(ceiling, at)
        x = load_some(values, start + at, stop - start - at, low)  # no excess past the end
        total = add_excess(total, x, low, high)
    return lane_sum(total)


@jit(inner=True, _nrt=False)
def strip_limits(
    tile: np.ndarray,
    n: int,
    channels: int,
    floor: np.ndarray,
    ceiling: np.ndarray,
    cutoff: float,
    limits: np.ndarray,
) -> None:
    """For each strip and lane: the cutoff, less what the later rows must still add."""
    lanes = lane_count(tile)
    remaining, infinite = splat(tile, 0), splat(tile, np.inf)
    for strip in range((n - 1) // STRIP, -1, -1):
        store(limits, strip * lanes, splat(tile, cutoff) - remaining)
        own = splat(tile, 0)
        for at in range(strip * STRIP * channels, min(n, (strip + 1) * STRIP) * channels):
            low, high = splat(tile, floor[np.uintp(at)]), splat(tile, ceiling[np.uintp(at)])
            x = load(tile, at * lanes)
            own = add_excess(own, where_at_most(infinite, x, low, x), low, high)
        remaining = remaining + own

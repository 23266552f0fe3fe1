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
from skdtwnys._kernels.elastic.tiles import is_scattered
from skdtwnys._kernels.layout import Packed, Window
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    lane_sum,
    lanes_at_most,
    load,
    load_some,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    where_at_most,
)

Outline = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, and their floor and ceiling


@jit(inner=True, _nrt=False)
def _repeat_first_row(table: np.ndarray, channels: int) -> None:
    compile_quickly()
    lanes = lane_count(table)
    period = channels if channels % lanes == 0 else channels * lanes  # whole rows, and vectors
    for at in range(channels, min(period, len(table))):
        table[at] = table[at - channels]
    for at in range(period, len(table), lanes):
        store(table, at, load(table, at - period))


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
    is_whole = low == 1 - longest and high == m - 1  # then the first row will do for all
    low = 0 if is_whole else low
    width = high - low + 1
    size = ((0 if is_whole else longest) + width) * channels
    room = max(size, longest * channels) // lanes + 2
    floor, ceiling = vectors(query, room), vectors(query, room)
    for row in range(min(size + lanes, len(floor)) // channels + 1):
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
    if is_whole:
        _repeat_first_row(floor, channels)
        _repeat_first_row(ceiling, channels)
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
def _lower_bound(
    values: np.ndarray, start: int, stop: int, floor: np.ndarray, ceiling: np.ndarray
) -> float:
    """The bound for the series ``values[start:stop]``."""
    total = splat(values, 0)
    for at in range(0, stop - start, lane_count(values)):
        low, high = load(floor, at), load(ceiling, at)
        x = load_some(values, start + at, stop - start - at, low)  # no excess past the end
        total = add_excess(total, x, low, high)
    return lane_sum(total)


@jit(inner=True)
def within_bound(
    collection: Packed, ids: np.ndarray, floor: np.ndarray, ceiling: np.ndarray, cutoff: float
) -> np.ndarray:
    """Places in `ids` that the lower bound does not rule out."""
    values, offsets, _ = collection
    picks, count = np.arange(len(ids)), 0
    # Reading scattered series twice costs more than the bound would save.
    if cutoff == np.inf or is_scattered(collection, ids):
        return picks
    # In one loop, each series' loads would wait to learn where the last one's pick was stored.
    for pick in range(len(ids)):
        begin, end = offsets[np.uintp(ids[pick])], offsets[np.uintp(ids[pick] + 1)]
        picks[pick] = _lower_bound(values, begin, end, floor, ceiling) <= cutoff
    for pick in range(len(ids)):
        is_within, picks[np.uintp(count)] = picks[pick], pick
        count += is_within
    return picks[:count]


@jit(inner=True, _nrt=False)
def lanes_within_both(query: Outline, tile: Outline, cutoff: float) -> int:
    """A bit for each lane that passes the bound, and the same bound with the roles exchanged."""
    (own, floor, ceiling), (steps, floors, ceilings) = query, tile
    lanes, forward, reverse = lane_count(steps), splat(steps, 0), splat(steps, 0)
    for at in range(len(own)):
        low, high = splat(steps, floor[at]), splat(steps, ceiling[at])
        forward = add_excess(forward, load(steps, at * lanes), low, high)
        lows, highs = load(floors, at * lanes), load(ceilings, at * lanes)
        reverse = add_excess(reverse, splat(steps, own[at]), lows, highs)
    return lanes_at_most(maximum(forward, reverse), splat(steps, cutoff))


@jit(inner=True, _nrt=False)
def strip_limits(
    tile: np.ndarray,
    n: int,
    channels: int,
    floor: np.ndarray,
    ceiling: np.ndarray,
    cutoff: float,
    limits: np.ndarray,
) -> int:
    """For each strip and lane: the cutoff, less what the later rows must still add.

    Return a bit for each lane whose whole bound is within the cutoff.
    """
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
    return lanes_at_most(remaining, splat(tile, cutoff))

"""One lower bound for a whole *group* of consecutive windows, by DTW between ranges of values.

The recording and the query are cut into *segments* of a few steps, of which only the highest and
lowest values are kept. A cell costs the squared gap between two such ranges. With segments of f
steps, f times that DTW is at most the true one (Sakurai, Yoshikawa and Faloutsos 2005).

The group shares one series of ranges, widened to cover all its means and scales. A path may begin
wherever one of its windows begins, and end wherever one ends. A window seldom fills its first and
last segments, so those are merged into their neighbours.
"""

from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.lanes import LAST_ROW, RESULT, STRIP
from skdtwnys._kernels.elastic.rule import call_kernel
from skdtwnys._kernels.elastic.tiles import fill_tile, set_bands, tile_vectors
from skdtwnys._kernels.layout import Window
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    lane_max,
    lane_min,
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
from skdtwnys._kernels.subsequence.windows import Margins, Windows, least_distance, widened

_LEAST_MEAN, _MOST_MEAN, _LEAST_SCALE, _MOST_SCALE = range(4)


class Coarse(NamedTuple):
    """The query in segments. Both arrays hold each range's lowest values, then its -highest."""

    ranges: np.ndarray
    envelope: np.ndarray  # for each of a group's ranges, of the query's that it may meet
    constants: np.ndarray  # the ranges in which a path may begin, those in which it may end, and 1
    segment: int
    group: int
    band: Window


@jit(inner=True, _nrt=False)
def _summarise(
    windows: Windows, start: int, size: int, lane: int, spans: np.ndarray, doubts: np.ndarray
) -> bool:
    """Note the span of a group's means and scales. Say whether any of its windows is still in."""
    means, scales, _ = windows
    lanes, infinite, absent = lane_count(means), splat(means, np.inf), splat(means, np.nan)
    if size == 1:
        for channel in range(len(means)):
            own = spans[4 * channel * lanes + lane :]
            own[_LEAST_MEAN * lanes] = own[_MOST_MEAN * lanes] = means[channel, start]
            own[_LEAST_SCALE * lanes] = own[_MOST_SCALE * lanes] = scales[channel, start]
        doubts[lane] = windows.doubts[start]
        return doubts[lane] >= 0
    most_doubt = splat(means, -1)
    for channel in range(len(means)):
        least_mean = least_scale = infinite
        most_mean = most_scale = splat(means, -np.inf)
        for at in range(start, start + size, lanes):
            doubt = load_some(windows.doubts, at, start + size - at, absent)
            mean = where_at_most(doubt, infinite, load(means[channel], at), absent)
            scale = where_at_most(doubt, infinite, load(scales[channel], at), absent)
            least_mean, most_mean = minimum(mean, least_mean), maximum(mean, most_mean)
            least_scale, most_scale = minimum(scale, least_scale), maximum(scale, most_scale)
            most_doubt = maximum(doubt, most_doubt)
        if not lanes_at_most(least_mean, most_mean):
            return False
        own = spans[4 * channel * lanes + lane :]
        own[_LEAST_MEAN * lanes], own[_MOST_MEAN * lanes] = (
            lane_min(least_mean),
            lane_max(most_mean),
        )
        own[_LEAST_SCALE * lanes] = lane_min(least_scale)
        own[_MOST_SCALE * lanes] = lane_max(most_scale)
    doubts[lane] = lane_max(most_doubt)
    return True


@jit(inner=True, _nrt=False)
def _normalise(
    steps: np.ndarray, query: Coarse, sign: float, span: np.ndarray, tile: np.ndarray, stride: int
) -> None:
    """Write the most that `sign` times a normalised value can be, in each of a group's ranges."""
    lanes, turn, n = lane_count(steps), splat(steps, sign), len(query.envelope) // stride
    lead, trail = int(query.constants[0]), int(query.constants[1])
    if query.segment == 1:
        lead = trail = 0
    mean = load(span, (_LEAST_MEAN if sign > 0 else _MOST_MEAN) * lanes) * turn
    least, most = load(span, _LEAST_SCALE * lanes), load(span, _MOST_SCALE * lanes)
    for at in range(n):
        value = load(steps, (at + 1) * lanes) * turn
        if 0 < at < lead:
            value = maximum(value, load(steps, at * lanes) * turn)
        if at >= n - trail:
            value = maximum(value, load(steps, (at + 2) * lanes) * turn)
        store(
            tile, (at + 1) * stride * lanes, maximum((value - mean) * least, (value - mean) * most)
        )


@jit(inner=True, _nrt=False)
def _set_limits(tile: np.ndarray, query: Coarse, channels: int, limits: np.ndarray) -> bool:
    """From the limit in their first vector, take what later rows must add. Say if any is left."""
    lanes, envelope, n = lane_count(tile), query.envelope, len(query.envelope) // (2 * channels)
    first, last = int(query.constants[0]) - 1, n - int(query.constants[1])  # on every path
    limit, remaining, zero = load(limits, 0), splat(tile, 0), splat(tile, 0)
    for strip in range((n - 1) // STRIP, -1, -1):
        store(limits, strip * lanes, limit - remaining)
        own = zero
        for row in range(max(strip * STRIP, first), min((strip + 1) * STRIP, last + 1)):
            for at in range(2 * row * channels, (2 * row + 1) * channels):
                x = (at + 2 * channels) * lanes
                below = splat(tile, envelope[np.uintp(at)]) - load(tile, x)
                above = splat(tile, envelope[np.uintp(at + channels)])
                gap = maximum(maximum(below, above - load(tile, x + channels * lanes)), zero)
                own = multiply_add(gap, gap, own)
        remaining = remaining + own
    return lanes_at_most(remaining, limit) != 0


@jit
def screen_groups(
    highs: np.ndarray,
    lows: np.ndarray,
    windows: Windows,
    query: Coarse,
    sweep: int,
    given: tuple[np.ndarray, np.ndarray, int],
    cutoff: float,
    margins: Margins,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and bound of each group that may hold a window within the cutoff.

    `given` holds the starts, bounds and size of groups that are no smaller than the query's.
    """
    compile_quickly()
    ranges, envelope, constants, segment, group, band = query
    lanes, channels, stride = lane_count(highs), len(highs), 2 * len(highs)
    m, n = len(ranges) // stride, len(envelope) // stride
    tile_size, table_size = tile_vectors(n, m, stride, lanes)
    tile, fence = vectors(ranges, tile_size), vectors(ranges, table_size)
    steps = vectors(ranges, tile_vectors(n + 1, 0, 1, lanes)[0])
    shape, row, limits = vectors(ranges, 4), vectors(ranges, m + 1), vectors(ranges, n // STRIP + 1)
    spans, doubts = vectors(ranges, 4 * channels), vectors(ranges, 1)
    begins, ends = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    given_starts, given_bounds, given_size = given
    room = len(given_starts) * given_size // group
    starts, bounds = np.empty(room, np.int64), np.empty(room)
    zero, weight = splat(ranges, 0), splat(ranges, segment)
    for at in range((n + 1) * stride, tile_size):
        store(tile, at * lanes, zero)
    store(shape, LAST_ROW * lanes, splat(ranges, n - 1))
    bands = set_bands(shape, n, m, False, band, fence)

    parent = offset = kept = 0
    while parent < len(given_starts):
        count = 0
        while parent < len(given_starts) and count < lanes:
            start, bound = given_starts[parent] + offset, given_bounds[parent]
            if bound <= cutoff and _summarise(windows, start, group, count, spans, doubts):
                starts[kept + count], bounds[kept + count] = start, bound
                count += 1
            offset += group
            if offset == given_size:
                parent, offset = parent + 1, 0
        if count == 0:
            break
        for lane in range(lanes):  # spare lanes repeat the last group
            begins[lane] = starts[kept + min(lane, count - 1)] // segment
            ends[lane] = begins[lane] + n + 1
            for at in range(lane, len(spans) if lane >= count else 0, lanes):
                spans[at], doubts[lane] = spans[at - 1], doubts[lane - 1]
        for channel in range(channels):
            span = spans[4 * channel * lanes :]
            fill_tile(highs[channel], begins, ends, n + 1, 1, steps)
            _normalise(steps, query, 1.0, span, tile[channel * lanes :], stride)
            if segment > 1:
                fill_tile(lows[channel], begins, ends, n + 1, 1, steps)
            _normalise(steps, query, -1.0, span, tile[(channels + channel) * lanes :], stride)

        limit = widened(ranges, cutoff, load(doubts, 0), margins)
        store(limits, 0, limit * splat(ranges, 1 / segment))
        if _set_limits(tile, query, channels, limits):
            store(shape, RESULT * lanes, zero)
            sizes, tables = (n, m, stride, channels), (shape, fence, fence[:0], limits, row)
            call_kernel(sweep, (constants, ranges, tile, sizes, bands, *tables, None))
            total = load(shape, RESULT * lanes) * weight
            store(shape, RESULT * lanes, total)
            alive, first = lanes_at_most(total, limit), kept
            for lane in range(count):
                bound = least_distance(shape[RESULT * lanes + lane], doubts[lane], margins)
                starts[kept], bounds[kept] = starts[first + lane], max(bounds[first + lane], bound)
                kept += alive >> lane & 1
    return starts[:kept], bounds[:kept]

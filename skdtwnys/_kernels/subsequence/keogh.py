"""The first screen: lower bounds for consecutive windows, one to a lane, so loads are contiguous.

It works on a *page* of starts at a time, which stays in the fastest cache. The bound is the DTW of
the first and last few steps, plus LB_Keogh on the means of segments between them: of the window
against the query's envelope, and then the other way round.
"""

from typing import Any, NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.bounds import add_excess
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    lane_max,
    lane_min,
    lanes_at_most,
    load,
    maximum,
    minimum,
    multiply_add,
    reciprocal_root,
    registers,
    splat,
    store,
    where_at_most,
)
from skdtwnys._kernels.subsequence.windows import (
    Margins,
    Windows,
    least_distance,
    mark_unresolved,
    moving_extremes,
    moving_moments,
    widened,
)

CORNER = 4  # steps at each end, unless the query is too short for that
CHECK_EVERY = 4  # segments, of which an outline has a multiple
_TRUSTED_SIZE, _TRUSTED_DOUBT = 1e10, 0.05
_MEANS, _SCALES, _AVERAGES, _LOWS, _HIGHS = range(5)


class Outline(NamedTuple):
    """The query for this screen. Its arrays begin with an axis for the channels."""

    corners: np.ndarray  # (2, steps): inwards from each end
    places: np.ndarray  # (2, segments): their first steps, most telling first, for each direction
    boxes: np.ndarray  # (3, segments): the envelope's floor and ceiling, and the query's mean
    length: int
    segment: int
    radius: int


class Source(NamedTuple):
    """A block, with a row for each channel."""

    values: np.ndarray
    stand_ins: np.ndarray
    least_deviations: np.ndarray  # of a window that is surely not constant but for rounding
    is_raw: bool  # whether windows keep their level and size


@jit(inner=True, _nrt=False)
def _normalise_page(
    source: Source, query: Outline, first: int, count: int, page: np.ndarray, doubts: np.ndarray
) -> None:
    length, lanes, zero, one = query.length, lane_count(page), splat(page, 0), splat(page, 1)
    # Two roundings in each doubling of a window, and a few more in its use.
    error = splat(page, (4 + 2 * np.log2(length)) * np.finfo(page.dtype).eps)
    for at in range(0, count, lanes):
        store(doubts, at, error if source.is_raw else zero)
    for channel in range(len(page)):
        means, scales, averages = (
            page[channel, _MEANS],
            page[channel, _SCALES],
            page[channel, _AVERAGES],
        )
        x = source.stand_ins[channel, first:]
        moving_moments(x, count, length, query.segment, means, scales, averages)
        least, lowest = splat(page, source.least_deviations[channel] ** 2), one
        for at in range(0, count, lanes):
            mean, variance = load(means, at), load(scales, at) * splat(page, 1 / length)
            scale, size = reciprocal_root(variance), maximum(mean, zero - mean)
            doubt = error * multiply_add(size, scale, one)
            scale = where_at_most(doubt, splat(page, _TRUSTED_DOUBT), scale, zero)
            scale = where_at_most(least, variance, scale, zero)
            size = multiply_add(size, size, variance)
            scale = where_at_most(size, splat(page, _TRUSTED_SIZE**2), scale, zero)
            store(scales, at, scale)
            lowest = minimum(scale, lowest)
            if not source.is_raw:
                store(doubts, at, load(doubts, at) + where_at_most(scale, zero, zero, doubt))
        if lanes_at_most(lowest, zero):
            values = source.values[channel, first : first + count + length - 1]
            mark_unresolved(values, length, scales, doubts, source.is_raw)
        for at in range(0, count if source.is_raw else 0, lanes):
            store(means, at, zero)
            store(scales, at, one)
    for at in range(count, count + -count % lanes):
        doubts[at] = np.nan


@jit(inner=True, _nrt=False, forceinline=True)
def _corner(x: np.ndarray, at: int, way: int, scale: Any, shift: Any, steps: np.ndarray) -> Any:
    """The cheapest path from one corner to the far sides of the square that `steps` spans."""
    infinite, row = splat(x, np.inf), registers(x, CORNER)
    least = diagonal = infinite
    for j in range(CORNER):
        row[j] = infinite
    for i in range(CORNER):
        z, left = multiply_add(load(x, at + way * i), scale, shift), infinite
        diagonal = infinite if i else splat(x, 0)
        for j in range(CORNER):
            gap, up = z - splat(x, steps[j]), row[j]
            left = multiply_add(gap, gap, minimum(minimum(diagonal, up), left))
            row[j], diagonal = left, up
        least = minimum(left, least)
    for j in range(CORNER):
        least = minimum(row[j], least)
    return least


@jit(inner=True, _nrt=False, forceinline=True)
def _ends(source: Source, query: Outline, page: np.ndarray, first: int, at: int, size: int) -> Any:
    total = splat(page, 0)
    for channel in range(len(page)):
        x, scale = source.stand_ins[channel], load(page[channel, _SCALES], at)
        shift = splat(page, 0) - load(page[channel, _MEANS], at) * scale
        for end in range(2 if query.corners.shape[2] else 0):
            steps, step = query.corners[channel, end, :size], first + at + end * (query.length - 1)
            if size == 1:
                gap = multiply_add(load(x, step), scale, shift) - splat(page, steps[0])
                total = multiply_add(gap, gap, total)
            else:
                total = total + _corner(x, step, 1 - 2 * end, scale, shift, steps)
    return total


@jit(inner=True, _nrt=False, forceinline=True)
def _middle(query: Outline, page: np.ndarray, at: int, is_reverse: bool, room: Any) -> Any:
    """LB_Keogh, as far as it takes to pass the `room` in every lane."""
    total, limit = splat(page, 0), room * splat(page, 1 / query.segment)
    for channel in range(len(page)):
        rows, boxes = page[channel], query.boxes[channel]
        places, scale = query.places[channel, int(is_reverse)], load(rows[_SCALES], at)
        shift = splat(page, 0) - load(rows[_MEANS], at) * scale
        for first in range(0, len(places), CHECK_EVERY):
            if not lanes_at_most(total, limit):
                break
            for ahead in range(CHECK_EVERY):
                k = np.uintp(first + ahead)
                step = at + places[k]
                if is_reverse:
                    low = multiply_add(load(rows[_LOWS], step), scale, shift)
                    high = multiply_add(load(rows[_HIGHS], step), scale, shift)
                    total = add_excess(total, splat(page, boxes[2, k]), low, high)
                else:
                    z = multiply_add(load(rows[_AVERAGES], step), scale, shift)
                    total = add_excess(total, z, splat(page, boxes[0, k]), splat(page, boxes[1, k]))
    return total * splat(page, query.segment)


@jit
def screen_pages(
    source: Source,
    query: Outline,
    firsts: np.ndarray,
    size: int,
    n_starts: int,
    cutoff: float,
    margins: Margins,
    windows: Windows,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in `windows` on these pages. Return the vectors that remain, and their bounds."""
    compile_quickly()
    x, lanes = source.stand_ins, lane_count(source.stand_ins)
    room = (size + 3 * query.length + query.segment) // lanes + 3
    page = vectors(x, 5 * len(x) * room).reshape(len(x), 5, room * lanes)
    starts, bounds = (
        np.empty(len(firsts) * size // lanes, np.int64),
        np.empty(len(firsts) * size // lanes),
    )
    kept = 0
    for first in firsts:
        count = min(size, n_starts - first)
        _normalise_page(source, query, first, count, page, windows.doubts[first:])
        place = first, count, cutoff
        kept += _screen_page(
            source, query, page, place, margins, windows, starts[kept:], bounds[kept:]
        )
    return starts[:kept], bounds[:kept]


@jit(inner=True, _nrt=False)
def _screen_page(
    source: Source,
    query: Outline,
    page: np.ndarray,
    place: tuple[int, int, float],
    margins: Margins,
    windows: Windows,
    starts: np.ndarray,
    bounds: np.ndarray,
) -> int:
    (first, count, cutoff), kept, has_envelope = place, 0, False
    absent, infinite = splat(page, np.nan), splat(page, np.inf)
    for at in range(0, count, lane_count(page)):
        doubt = load(windows.doubts, first + at)
        store(windows.doubts, first + at, absent)
        limit = where_at_most(doubt, infinite, widened(page, cutoff, doubt, margins), absent)
        ends = _ends(source, query, page, first, at, 1)
        middle = _middle(query, page, at, False, limit - ends)
        if not lanes_at_most(ends + middle, limit):
            continue
        ends = _ends(source, query, page, first, at, CORNER)
        if not lanes_at_most(ends + middle, limit):
            continue
        for channel in range(0 if has_envelope else len(page)):
            x, rows, width = (
                source.stand_ins[channel],
                page[channel],
                2 * query.radius + query.segment,
            )
            reach = count + query.length
            moving_extremes(x, first - query.radius, reach, width, rows[_LOWS], rows[_HIGHS])
        has_envelope, room = True, where_at_most(ends + middle, limit, limit - ends, absent)
        total = ends + maximum(_middle(query, page, at, True, room), middle)
        if not lanes_at_most(total, limit):
            continue
        store(windows.doubts, first + at, where_at_most(total, limit, doubt, absent))
        for channel in range(len(page)):
            store(windows.means[channel], first + at, load(page[channel, _MEANS], at))
            store(windows.scales[channel], first + at, load(page[channel, _SCALES], at))
        least = lane_min(where_at_most(total, limit, total, infinite))
        most_doubt = lane_max(maximum(doubt, splat(page, 0)))
        starts[kept], bounds[kept] = first + at, least_distance(least, most_doubt, margins)
        kept += 1
    return kept

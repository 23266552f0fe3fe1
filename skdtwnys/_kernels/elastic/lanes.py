"""DTW of one query against a tile of series, one series to a SIMD lane.

A tile holds its series as (step, channel, lane), infinite past each one's end. Its steps are
the rows of the cost matrix and the query's steps are the columns.
"""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.elastic.recurrence import cell
from skdtwnys._kernels.simd import (
    lane_count,
    lanes_at_most,
    load,
    minimum,
    multiply_add,
    registers,
    splat,
    store,
    where_at_most,
)

STRIP = 4  # rows advanced together, in registers
# Vectors in `shape`: each lane's last row and band, and at the end of a sweep its squared DTW.
LAST_ROW, LOW, HIGH, RESULT = range(4)


@jit(inner=True, _nrt=False)
def fence_band(shape: np.ndarray, low: int, high: int, fence: np.ndarray) -> None:
    """For each j - i that a strip can touch: 0 in lanes whose band holds it, else infinity."""
    lanes = lane_count(shape)
    zero, infinite = splat(shape, 0), splat(shape, np.inf)
    for slot in range(high - low + 2 * STRIP - 1):
        offset = splat(shape, low - STRIP + 1 + slot)
        below_high = where_at_most(offset, load(shape, HIGH * lanes), zero, infinite)
        inside = where_at_most(load(shape, LOW * lanes), offset, below_high, infinite)
        store(fence, slot * lanes, inside)


@jit(inner=True, _nrt=False)
def sweep(
    query: np.ndarray,
    channels: int,
    tile: np.ndarray,
    n: int,
    shape: np.ndarray,
    bands: tuple[int, int, int, int],
    fence: np.ndarray,
    limits: np.ndarray,
    row: np.ndarray,
) -> None:
    """Leave each lane's squared DTW in `shape`.

    `bands` holds the range of j - i that any lane allows, then the range that all allow.
    `limits` is empty, or holds for each strip the cost above which a path is of no interest.
    Columns where every lane is above it are skipped, so such results may be overestimates.
    """
    lanes = lane_count(query)
    m = len(query) // channels
    low, high, shared_low, shared_high = bands
    infinite = splat(query, np.inf)
    left, extra = registers(query, STRIP), registers(query, STRIP)
    result = limit = infinite

    # Vector j + 1 of `row` is column j of the row above the strip. Only columns `first` to
    # `last` are alive; those after `last` are infinite, and those before `first` are stale.
    store(row, 0, splat(query, 0))
    for j in range(m):
        store(row, (j + 1) * lanes, infinite)
    first = last = -1

    for i in range(0, n, STRIP):
        if len(limits):
            limit = load(limits, i // STRIP * lanes)
        for r in range(STRIP):
            left[r] = infinite
        start, stop = max(first, i + low, 0), min(m, i + STRIP + high)
        corner = load(row, start * lanes) if start > first else infinite
        unfenced_start, unfenced_stop = i + STRIP - 1 + shared_low, i + shared_high + 1
        checked_from = last + 1 if len(limits) else m
        # Columns that need no fence, no other channel and no check get a loop of their own:
        # sharing one with the rest runs out of registers.
        plain_stop = min(stop, unfenced_stop, checked_from) if channels == 1 else 0

        j = start
        while j < stop:
            if unfenced_start <= j < plain_stop:
                for column in range(j, plain_stop):
                    up = load(row, (column + 1) * lanes)
                    diagonal, corner = corner, up
                    y = splat(query, query[np.uintp(column)])
                    for r in range(STRIP):
                        up = cell(y - load(tile, (i + r) * lanes), diagonal, left[r], up)
                        diagonal, left[r] = left[r], up
                    store(row, (column + 1) * lanes, up)
                j = plain_stop
                continue

            if channels == 1:
                up = load(row, (j + 1) * lanes)
                diagonal, corner = corner, up
                y = splat(query, query[np.uintp(j)])
                for r in range(STRIP):
                    offset = j - i - r
                    if low <= offset <= high:
                        up = cell(y - load(tile, (i + r) * lanes), diagonal, left[r], up)
                        if not shared_low <= offset <= shared_high:
                            up = up + load(fence, (offset - low + STRIP - 1) * lanes)
                    else:
                        up = infinite
                    diagonal, left[r] = left[r], up
            else:
                for r in range(STRIP):
                    extra[r] = splat(query, 0)
                if not unfenced_start <= j < unfenced_stop:
                    for r in range(STRIP):
                        extra[r] = load(fence, (j - i - r - low + STRIP - 1) * lanes)
                for channel in range(1, channels):
                    y = splat(query, query[np.uintp(j * channels + channel)])
                    for r in range(STRIP):
                        gap = y - load(tile, ((i + r) * channels + channel) * lanes)
                        extra[r] = multiply_add(gap, gap, extra[r])
                up = load(row, (j + 1) * lanes)
                diagonal, corner = corner, up
                y = splat(query, query[np.uintp(j * channels)])
                for r in range(STRIP):
                    gap = y - load(tile, (i + r) * channels * lanes)
                    up = cell(gap, diagonal, left[r], up, extra[r])
                    diagonal, left[r] = left[r], up
            j += 1
            store(row, j * lanes, up)
            if j > checked_from:  # nothing alive above: only this column can feed the next
                for r in range(STRIP - 1):
                    up = minimum(up, left[r])
                if not lanes_at_most(up, limit):
                    break

        if j == m:
            for r in range(STRIP):
                here, last_row = splat(query, i + r), load(shape, LAST_ROW * lanes)
                ended = where_at_most(last_row, here, left[r], infinite)
                result = minimum(result, ended)  # rows past a lane's end are infinite
        first, last = start, j - 1
        if len(limits):
            while first <= last and not lanes_at_most(load(row, (first + 1) * lanes), limit):
                first += 1
            while first <= last and not lanes_at_most(load(row, (last + 1) * lanes), limit):
                store(row, (last + 1) * lanes, infinite)
                last -= 1
            if first > last:
                break
    store(shape, RESULT * lanes, result)

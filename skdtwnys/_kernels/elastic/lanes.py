"""One query against a tile of series, one series to a SIMD lane.

A tile holds its series as (step, channel, lane), after one step of zeros, and is infinite past each
one's end. Its steps are the rows of the cost matrix and the query's steps are the columns.
"""

from typing import Any

import numpy as np
from numba import types

from skdtwnys._jit import address_of, jit
from skdtwnys._kernels.elastic.cells import (
    Kind,
    Lanes,
    Shared,
    advance,
    compares_ranges,
    own_term,
    skips_starts,
)
from skdtwnys._kernels.simd import (
    lane_count,
    lanes_at_most,
    load,
    minimum,
    registers,
    splat,
    store,
    where_at_most,
)

STRIP = 4  # rows advanced together, in registers; their moves fill a byte
# Vectors in `shape`: each lane's last row and band, and the sum of its sweeps' totals.
LAST_ROW, LOW, HIGH, RESULT = range(4)


def sweep_address(kind: Kind, real: Any, notes_moves: bool) -> int:
    floats, moves = real[::1], types.uint8[::1] if notes_moves else types.none
    sizes = types.UniTuple(types.intp, 4)
    return address_of(sweep, (kind, floats, floats, floats, sizes, sizes, *[floats] * 5, moves))


@jit(inner=True, _nrt=False)
def sweep(
    kind: Any,
    constants: np.ndarray,
    query: np.ndarray,
    tile: np.ndarray,
    sizes: tuple[int, int, int, int],
    bands: tuple[int, int, int, int],
    shape: np.ndarray,
    fence: np.ndarray,
    lags: np.ndarray,
    limits: np.ndarray,
    row: np.ndarray,
    moves: Any,
) -> None:
    """Add each lane's total to its result in `shape`.

    `sizes` holds the rows, the columns, the values in a step, and how many of those to compare.
    `bands` holds the range of j - i that any lane allows, then the range that all allow.
    `limits` is empty, or holds for each strip the total above which a path is of no interest.
    Columns where every lane is above it are skipped, so such results may be overestimates.
    `moves`, unless None, gets a byte for each lane: strip by strip, and column by column.
    """
    lanes = lane_count(query)
    n, m, stride, channels = sizes
    low, high, shared_low, shared_high = bands
    infinite = splat(query, np.inf)
    left, terms = registers(query, STRIP), registers(query, STRIP)
    result = limit = infinite
    border = splat(query, 0)

    # Vector j + 1 of `row` is column j of the row above the strip. Only columns `first` to
    # `last` are alive; those after `last` are infinite, and those before `first` are stale.
    store(row, 0, border)
    for j in range(m):
        store(row, (j + 1) * lanes, infinite)
    first = last = -1
    if skips_starts(kind):
        last = min(m, STRIP + high) - 1
        for j in range(last + 1):
            skipped = own_term(kind, constants, Shared(query, j * stride, stride), channels)
            store(row, (j + 1) * lanes, load(row, j * lanes) + skipped)

    for i in range(0, n, STRIP):
        if len(limits):
            limit = load(limits, i // STRIP * lanes)
        start, stop = max(first, i + low, 0), min(m, i + STRIP + high)
        corner = load(row, start * lanes) if start > first else infinite
        has_border = skips_starts(kind) and first < 0 and start == 0
        if compares_ranges(kind):
            has_border = i + 1 < constants[0]
        for r in range(STRIP):
            x = Lanes(tile, (i + r + 1) * stride * lanes, stride * lanes, lanes)
            terms[r] = own_term(kind, constants, x, channels)
            border = border + terms[r]
            if compares_ranges(kind) and i + r + 1 >= constants[0]:
                border = infinite
            left[r] = border if has_border else infinite
        if has_border:
            store(row, 0, border)
        x = Lanes(tile, (i + 1) * stride * lanes, stride * lanes, lanes)
        unfenced_start, unfenced_stop = i + STRIP - 1 + shared_low, i + shared_high + 1
        checked_from = last + 1 if len(limits) else m
        plain_stop = min(stop, unfenced_stop, checked_from)
        noted = (i // STRIP * min(m, high - low + STRIP) - start) * lanes

        j = start
        while j < stop:
            # Columns that need no fence and no check get a loop of their own: sharing one with
            # the rest runs out of registers.
            if unfenced_start <= j < plain_stop:
                for column in range(j, plain_stop):
                    up, y = load(row, (column + 1) * lanes), Shared(query, column * stride, stride)
                    lag = lags, (column - i - low + STRIP - 1) * lanes
                    note = moves, noted + column * lanes
                    near = terms, left, corner, up, lag
                    total = advance(kind, constants, x, y, channels, STRIP, near, None, note)
                    store(row, (column + 1) * lanes, total)
                    corner = up
                j = plain_stop
                continue

            up, y = load(row, (j + 1) * lanes), Shared(query, j * stride, stride)
            slot = j - i - low + STRIP - 1
            near, note = (terms, left, corner, up, (lags, slot * lanes)), (moves, noted + j * lanes)
            if unfenced_start <= j < unfenced_stop:
                total = advance(kind, constants, x, y, channels, STRIP, near, None, note)
            else:
                posts = fence, slot * lanes
                total = advance(kind, constants, x, y, channels, STRIP, near, posts, note)
            j, corner = j + 1, up
            store(row, j * lanes, total)
            if j > checked_from:  # nothing alive above: only this column can feed the next
                least = infinite
                for r in range(STRIP):
                    least = minimum(left[r], least)  # in this order, the NaN of padding is ignored
                if not lanes_at_most(least, limit):
                    break

        if j == m and compares_ranges(kind):
            for r in range(STRIP):
                if n - constants[1] <= i + r < n:
                    result = minimum(left[r], result)
        elif j == m:
            for r in range(STRIP):
                here, last_row = splat(query, i + r), load(shape, LAST_ROW * lanes)
                ended = where_at_most(last_row, here, left[r], result)
                result = where_at_most(here, last_row, ended, result)
        first, last = -1 if has_border else start, j - 1
        if len(limits):
            while first <= last and not lanes_at_most(load(row, (first + 1) * lanes), limit):
                first += 1
            while first <= last and not lanes_at_most(load(row, (last + 1) * lanes), limit):
                store(row, (last + 1) * lanes, infinite)
                last -= 1
            if first > last:
                break
    store(shape, RESULT * lanes, load(shape, RESULT * lanes) + result)

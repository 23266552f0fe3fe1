"""Subsequence DTW: the cheapest span of any length that begins at each step of a recording.

Both kernels run backwards, in the recording and in the query, so a path is free to end anywhere.
"""

from typing import Any

import numpy as np
from numba import types

from skdtwnys._jit import address_of, jit
from skdtwnys._kernels.elastic.cells import Kind, Lanes, Shared, advance
from skdtwnys._kernels.elastic.lanes import STRIP
from skdtwnys._kernels.elastic.rule import call_kernel
from skdtwnys._kernels.simd import (
    lane_count,
    lanes_at_most,
    load,
    minimum,
    registers,
    splat,
    store,
)


def scan_address(kind: Kind) -> int:
    floats = types.float64[::1]
    return address_of(
        _scan, (kind, floats, floats, floats, types.intp, types.float64, floats, floats)
    )


@jit(inner=True, _nrt=False)
def _scan(
    kind: Any,
    constants: np.ndarray,
    query: np.ndarray,
    tile: np.ndarray,
    channels: int,
    cutoff: float,
    row: np.ndarray,
    costs: np.ndarray,
) -> None:
    lanes, m = lane_count(query), len(query) // channels
    zero, infinite, limit = splat(query, 0), splat(query, np.inf), splat(query, cutoff)
    left, last = registers(query, STRIP), m - 1
    for i in range(0, len(costs) // lanes, STRIP):
        x, corner = Lanes(tile, i * channels * lanes, channels * lanes, lanes), zero
        for r in range(STRIP):
            left[r] = zero
        j = 0
        while j < m:
            up, y = load(row, j * lanes), Shared(query, j * channels, channels)
            near = None, left, corner, up, (row, 0)
            total = advance(kind, constants, x, y, channels, STRIP, near, None, (None, 0))
            store(row, j * lanes, total)
            j, corner = j + 1, up
            if j > last + 1:  # nothing alive above: only this column can feed the next
                for r in range(STRIP):
                    total = minimum(left[r], total)
                if not lanes_at_most(total, limit):
                    break
        for r in range(STRIP):
            store(costs, (i + r) * lanes, left[r] if j == m else infinite)
        last = j - 1
        while last >= 0 and not lanes_at_most(load(row, last * lanes), limit):
            store(row, last * lanes, infinite)
            last -= 1


@jit(_nrt=False)
def scan_stretches(
    scan: int,
    constants: np.ndarray,
    query: np.ndarray,
    tile: np.ndarray,
    channels: int,
    cutoff: float,
    row: np.ndarray,
    costs: np.ndarray,
) -> None:
    """The cost at each step of a stretch to each lane. One above the cutoff may be overestimated.

    `tile` is (steps, channels, lanes) and `query` is (steps, channels), both in reverse and flat.
    `row` carries the costs of the step before, so a stretch can go in several calls.
    """
    call_kernel(scan, (constants, query, tile, channels, cutoff, row, costs))


@jit
def cheapest_spans(
    query: np.ndarray, steps: np.ndarray, cutoff: float, costs: np.ndarray, stops: np.ndarray
) -> None:
    """For the first steps, the cost and stop of the cheapest span, the shortest of any that tie.

    The cost is infinite above the cutoff. Both series are (steps, channels), in their own order.
    """
    m = len(query)
    totals, ends, last = np.full(m, np.inf), np.zeros(m, np.int64), -1
    for i in range(len(steps) - 1, -1, -1):
        diagonal, diagonal_end, total, end = 0.0, i + 1, np.inf, 0
        alive_above, last = last, -1
        for j in range(m):
            up, up_end = totals[j], ends[j]
            if diagonal < total or (diagonal == total and diagonal_end < end):
                total, end = diagonal, diagonal_end
            if up < total or (up == total and up_end < end):
                total, end = up, up_end
            for channel in range(query.shape[1]):
                total += (query[np.uintp(m - 1 - j), channel] - steps[np.uintp(i), channel]) ** 2
            if total <= cutoff:
                last = j
            else:
                total = np.inf
            totals[j], ends[j], diagonal, diagonal_end = total, end, up, up_end
            if j > alive_above and j > last:
                break
        if i < len(costs):
            costs[i], stops[i] = totals[m - 1], ends[m - 1]

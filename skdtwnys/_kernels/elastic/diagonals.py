"""One pair, an anti-diagonal at a time: its cells do not depend on each other."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from skdtwnys._jit import address_of, jit
from skdtwnys._kernels.band import band
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.cells import Kind, Lanes, advance, own_term, skips_starts
from skdtwnys._kernels.elastic.rule import Rule, call_kernel, lag_term
from skdtwnys._kernels.layout import Window
from skdtwnys._kernels.simd import compile_quickly, lane_count, load, registers, splat, store


class Pair(NamedTuple):
    """A pair's sizes, and where its parts lie in one array.

    A *plane* holds one channel: a zero, x, y reversed, and a zero. So both series run forwards
    along a diagonal. Three diagonals are kept, and row i of one is at its position i + 1.
    """

    n: int
    m: int
    low: int
    high: int
    plane: int  # the size of one
    borders: int  # a plane of the totals for skipping the first steps
    lags: int  # the even lags from `high` down, and half a plane later the odd ones
    diagonals: int


class Stretch(NamedTuple):
    """Diagonals from `start` until `stop`, and of those only the rows from `top` to `bottom`."""

    start: int
    stop: int
    top: int
    bottom: int


def diagonals_address(kind: Kind, real: Any) -> int:
    pair, stretch = (types.NamedUniTuple(types.intp, len(t._fields), t) for t in (Pair, Stretch))
    sizes = types.UniTuple(types.intp, 3)
    signature = kind, real[::1], real[::1], pair, stretch, sizes, types.uint8[::1]
    return address_of(run_diagonals, signature)


@jit(inner=True, _nrt=False, forceinline=True)
def rows_of(pair: Pair, stretch: Stretch, diagonal: int) -> tuple[int, int]:
    first = max(stretch.top, diagonal - pair.m + 1, (diagonal - pair.high + 1) >> 1)
    return first, min(stretch.bottom, diagonal, (diagonal - pair.low) >> 1)


@jit(inner=True, _nrt=False, forceinline=True)
def place_of(pair: Pair, diagonal: int) -> int:
    return pair.diagonals + (diagonal + 3) % 3 * (pair.plane - pair.m)


@jit(inner=True, _nrt=False)
def run_diagonals(
    kind: Any,
    constants: np.ndarray,
    memory: np.ndarray,
    pair: Pair,
    stretch: Stretch,
    sizes: tuple[int, int, int],
    moves: np.ndarray,
) -> None:
    """`sizes` holds the first channel, the number of channels, and the moves for each diagonal.

    If the last is not 0, `moves` gets a byte for each cell.
    """
    lanes, left = lane_count(memory), registers(memory, 1)
    n, m, _, high, plane, borders, lags, _ = pair
    first_channel, channels, width = sizes
    base = first_channel * plane
    older, old = place_of(pair, stretch.start - 2), place_of(pair, stretch.start - 1)
    new = place_of(pair, stretch.start)
    if stretch.start == 0:
        if skips_starts(kind):
            for at in range(1, n + m + 1, lanes):
                step = Lanes(memory, base + at, -1, plane)
                store(memory, borders + at, own_term(kind, constants, step, channels))
            for at in range(borders + 2, borders + n + 1):
                memory[np.uintp(at)] += memory[np.uintp(at - 1)]
            for at in range(borders + n + m - 1, borders + n, -1):
                memory[np.uintp(at)] += memory[np.uintp(at + 1)]
        memory[older] = 0
        memory[old] = memory[borders + n + m] if skips_starts(kind) else np.inf
        memory[old + 1] = memory[borders + 1] if skips_starts(kind) else np.inf

    for diagonal in range(stretch.start, stretch.stop):
        first, last = rows_of(pair, stretch, diagonal)
        lag_at = lags + ((high - diagonal) & 1) * (plane // 2 + lanes) + ((high - diagonal) >> 1)
        noted = (diagonal - stretch.start) * width
        for i in range(first, last + 1, lanes):
            x = Lanes(memory, base + 1 + i, 1, plane)
            y = Lanes(memory, base + n + m - diagonal + i, -1, plane)
            corner, up, lag = load(memory, older + i), load(memory, old + i), (memory, lag_at + i)
            left[0] = load(memory, old + i + 1)
            near = None, left, corner, up, lag
            if width:
                advance(kind, constants, x, y, channels, 1, near, None, (moves, noted))
                noted += lanes
            else:
                advance(kind, constants, x, y, channels, 1, near, None, (None, 0))
            store(memory, new + i + 1, left[0])
        # Later diagonals read one cell past each end, and never the overshoot beyond it.
        memory[np.uintp(new + first)] = memory[np.uintp(new + last + 2)] = np.inf
        if skips_starts(kind):
            if first == 0:
                memory[np.uintp(new)] = memory[np.uintp(borders + n + m - 1 - diagonal)]
            if last == diagonal:
                memory[np.uintp(new + last + 2)] = memory[np.uintp(borders + diagonal + 2)]
        older, old, new = old, new, older


@jit(inner=True)
def lay_out(
    x: np.ndarray, y: np.ndarray, channels: int, window: Window, rule: Rule
) -> tuple[np.ndarray, Pair]:
    compile_quickly()
    lanes = lane_count(x)
    n, m = len(x) // channels, len(y) // channels
    low, high = band(n, m, window)
    low, high, plane = max(low, -n), min(high, m), n + m + 2 + lanes
    lags = (channels + 1) * plane
    diagonals = lags + (plane + 2 * lanes if len(rule.lag_terms) else 0)
    memory = vectors(x, (diagonals + 3 * (plane - m)) // lanes + 1)
    for at in range(0, len(memory), lanes):
        store(memory, at, splat(x, 0))
    for channel in range(channels):
        for i in range(n):
            memory[np.uintp(channel * plane + 1 + i)] = x[np.uintp(i * channels + channel)]
        for j in range(m):
            memory[np.uintp(channel * plane + n + m - j)] = y[np.uintp(j * channels + channel)]
    for below in range(high - low + 1 if len(rule.lag_terms) else 0):
        at = lags + (below & 1) * (plane // 2 + lanes) + (below >> 1)
        memory[np.uintp(at)] = lag_term(rule, high - below, max(n, m))
    return memory, Pair(n, m, low, high, plane, channels * plane, lags, diagonals)


@jit
def pair_total(x: np.ndarray, y: np.ndarray, channels: int, window: Window, rule: Rule) -> float:
    """The metric's total for two flat series of one precision."""
    compile_quickly()
    memory, pair = lay_out(x, y, channels, window, rule)
    whole, no_moves = Stretch(0, pair.n + pair.m - 1, 0, pair.n - 1), rule.constants[:0]  # unread
    end, total = place_of(pair, whole.stop - 1) + pair.n, x.dtype.type(0)
    for channel in range(0, channels, rule.together):
        sizes = channel, rule.together, np.intp(0)
        call_kernel(rule.diagonals, (rule.constants, memory, pair, whole, sizes, no_moves))
        total += memory[end]
    return total

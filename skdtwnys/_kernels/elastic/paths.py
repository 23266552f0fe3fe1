"""Alignments: note each cell's move, and follow the moves back from the last cell."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.diagonals import Pair, Stretch, lay_out, place_of, rows_of
from skdtwnys._kernels.elastic.lanes import LAST_ROW, RESULT, STRIP
from skdtwnys._kernels.elastic.rule import Rule, call_kernel
from skdtwnys._kernels.elastic.tiles import fill_tile, seat, set_bands, set_lags, tile_vectors
from skdtwnys._kernels.layout import Packed, Window
from skdtwnys._kernels.simd import compile_quickly, lane_count, splat, store


@jit(inner=True, _nrt=False, forceinline=True)
def _step_back(
    rule: Rule, move: int, i: int, j: int, path: np.ndarray, at: int, side: int
) -> tuple[int, int, int]:
    """List cell (i, j) before place `at` of a flat path, with i in column `side`.

    The lowest bit of its `move` says that the diagonal won, and the next that `up` beat `left`.
    """
    i_back, j_back = (move | move >> 1) & 1, (move | ~move >> 1) & 1
    path[np.uintp(2 * at - 2 + side)], path[np.uintp(2 * at - 1 - side)] = i, j
    return i - i_back, j - j_back, at - (i_back & j_back if rule.lists_only_matches else 1)


@jit(inner=True, _nrt=False)
def _along_the_edge(rule: Rule, path: np.ndarray, at: int) -> int:
    """A path that skips first steps is led on to the first cell."""
    while not rule.lists_only_matches and path[2 * at] + path[2 * at + 1] > 0:
        at -= 1
        path[2 * at], path[2 * at + 1] = max(path[2 * at + 2] - 1, 0), max(path[2 * at + 3] - 1, 0)
    return at


@jit(inner=True, _nrt=False)
def _checkpoint(
    memory: np.ndarray, pair: Pair, start: int, saved: np.ndarray, restore: bool
) -> None:
    """Copy the two diagonals before `start`, with the cell past each of their ends."""
    for back in range(2):
        first, last = rows_of(pair, Stretch(0, 0, 0, pair.n - 1), start - 1 - back)
        own, copy = (
            memory[place_of(pair, start - 1 - back) + first :],
            saved[back * len(saved) // 2 :],
        )
        source, target = (copy, own) if restore else (own, copy)
        for at in range(last - first + 3):
            target[at] = source[at]


@jit
def pair_path(
    x: np.ndarray,
    y: np.ndarray,
    channels: int,
    window: Window,
    rule: Rule,
    size: int,
    path: np.ndarray,
) -> tuple[float, int]:
    """Fill the end of `path`. Return the total, and the place at which the path begins.

    Only the moves of `size` diagonals are held at once. A first pass saves the totals before each
    such stretch. It is then computed again, for the rows from which the path can still come.
    """
    compile_quickly()
    memory, pair = lay_out(x, y, channels, window, rule)
    n, m, lanes = pair.n, pair.m, lane_count(x)
    widest = min(n, m, (pair.high - pair.low) // 2 + 1)
    width, room, last_start = (
        min(widest, size) // lanes * lanes + lanes,
        2 * widest + 4,
        (n + m - 2) // size * size,
    )
    moves, saved = (
        np.empty(size * width, np.uint8),
        vectors(x, last_start // size * room // lanes + 1),
    )
    for start in range(0, last_start, size):
        stretch, sizes = Stretch(start, start + size, 0, n - 1), (np.intp(0), channels, np.intp(0))
        call_kernel(rule.diagonals, (rule.constants, memory, pair, stretch, sizes, moves))
        _checkpoint(memory, pair, start + size, saved[start // size * room :][:room], False)

    i, j, at, total = n - 1, m - 1, len(path) // 2, np.nan
    while i >= 0 and j >= 0:
        start = (i + j) // size * size
        if start:
            _checkpoint(memory, pair, start, saved[(start // size - 1) * room :][:room], True)
        stretch, sizes = (
            Stretch(start, i + j + 1, max(0, start - j), i),
            (np.intp(0), channels, width),
        )
        call_kernel(rule.diagonals, (rule.constants, memory, pair, stretch, sizes, moves))
        if start == last_start:
            total = memory[place_of(pair, i + j) + n]
            if not total < np.inf:  # no move can be trusted
                break
        while i + j >= start and i >= 0 and j >= 0:
            row = i - rows_of(pair, stretch, i + j)[0]
            move = np.intp(moves[np.uintp((i + j - start) * width + row)])
            i, j, at = _step_back(rule, move, i, j, path, at, 0)
    return total, _along_the_edge(rule, path, at) if total < np.inf else at


@jit(inner=True, _nrt=False)
def _trace_lanes(
    rule: Rule, moves: np.ndarray, strips: np.ndarray, heads: np.ndarray, paths: np.ndarray
) -> None:
    """Follow the moves back from each lane's (i, j, place in `paths`), to the matrix's edge.

    The lanes take turns: each step waits on a load, and the others' steps fill that time.
    """
    lanes, is_moving = lane_count(rule.constants), True
    while is_moving:
        is_moving = False
        for lane in range(len(heads)):
            head = heads[np.uintp(lane)]
            i, j = head[0], head[1]
            if i | j >= 0:
                byte = moves[np.uintp(strips[np.uintp(i // STRIP)] + j * lanes + lane)]
                move = np.intp(byte) >> 2 * (i & STRIP - 1)
                head[0], head[1], head[2] = _step_back(rule, move, i, j, paths, head[2], 1)
                is_moving = True


@jit
def tile_paths(
    query: np.ndarray,
    collection: Packed,
    ids: np.ndarray,
    window: Window,
    rule: Rule,
    totals: np.ndarray,
    places: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Align the query with series that come in order of length, the longest last.

    Each path lists (step of the query, step of the series). It ends at its entry of `places`,
    which is then moved to where it begins.
    """
    compile_quickly()
    values, offsets, channels = collection
    lanes, m = lane_count(values), len(query) // channels
    longest = (offsets[ids[-1] + 1] - offsets[ids[-1]]) // channels
    tile_size, table_size = tile_vectors(longest, m, channels, lanes)
    tile, shape, row = vectors(values, tile_size), vectors(values, 4), vectors(values, m + 1)
    fence, lags = vectors(values, table_size), vectors(values, table_size)
    begins, ends = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    moves, strips = np.empty(0, np.uint8), np.empty(-(-longest // STRIP), np.int64)
    heads, picks = np.empty((lanes, 3), np.int64), np.arange(len(ids))

    for stop in range(len(ids), 0, -lanes):
        start = max(0, stop - lanes)
        least, size, _ = seat(collection, ids, picks[start:stop], begins, ends, shape)
        n, ragged = size // channels, least < size
        fill_tile(values, begins, ends, n, channels, tile)
        bands = set_bands(shape, n, m, ragged, window, fence)
        low, high = bands[:2]
        if len(rule.lag_terms):
            set_lags(rule, shape, n, m, ragged, low, high, lags)
        width = min(m, high - low + STRIP)
        if len(moves) < len(strips) * width * lanes:
            moves = np.empty(len(strips) * width * lanes, np.uint8)
        store(shape, RESULT * lanes, splat(shape, 0))
        sizes, limits = (n, m, channels, channels), shape[:0]
        tables = shape, fence, lags, limits, row, moves
        call_kernel(rule.sweep, (rule.constants, query, tile, sizes, bands, *tables))

        for strip in range(len(strips)):  # where its column 0 would be among the moves
            strips[strip] = (strip * width - max(strip * STRIP + low, 0)) * lanes
        for lane in range(stop - start):
            totals[start + lane] = shape[RESULT * lanes + lane]
            is_traceable = totals[start + lane] < np.inf
            heads[lane, 0] = int(shape[LAST_ROW * lanes + lane]) if is_traceable else -1
            heads[lane, 1], heads[lane, 2] = m - 1, places[start + lane]
        _trace_lanes(rule, moves, strips, heads[: stop - start], paths)
        for lane in range(stop - start):
            if totals[start + lane] < np.inf:
                places[start + lane] = _along_the_edge(rule, paths, heads[lane, 2])

"""Rule out pairs by LB_Keogh and then by their totals on a grid, in twice as many lanes.

Queries with one list share a grid and its tiles. A query sweeps a shared tile if most of the lanes
pass LB_Keogh. Otherwise it saves those that do for tiles, and a grid, of its own.
"""

from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.band import band
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.block import Scratch, sweep_queries
from skdtwnys._kernels.elastic.bounds import (
    envelope,
    lanes_within_both,
    strip_limits,
    within_bound,
)
from skdtwnys._kernels.elastic.grid import (
    INFINITE,
    Grid,
    grid_over,
    limit_of,
    place_queries,
    place_tile,
    ranges_of,
    unit_of,
)
from skdtwnys._kernels.elastic.lanes import STRIP
from skdtwnys._kernels.elastic.rule import Rule
from skdtwnys._kernels.elastic.tiles import (
    fetch_series,
    longest_last,
    seat,
    size_range,
    tile_vectors,
)
from skdtwnys._kernels.layout import Lists, Packed, Window
from skdtwnys._kernels.simd import (
    VECTOR_BYTES,
    compile_quickly,
    count_bits,
    lane_count,
    lowest_bit,
)

LANES = VECTOR_BYTES // 2
_TILING_CELLS = 30  # putting a step in a tile takes about as long as this many cells
KEPT, _SAVED, SWEPT = range(3)


class Tally(NamedTuple):
    """For each query, places in its list: those that are kept, and those saved for later."""

    places: np.ndarray  # (queries, 2, longest list)
    counts: np.ndarray  # (queries, 3): of those, and of the series that were swept


class Seated(NamedTuple):
    """A tile, as its queries meet it."""

    picks: np.ndarray
    tile: np.ndarray
    floors: np.ndarray  # its envelope; empty unless all the series and queries are equally long
    ceilings: np.ndarray
    n: int
    is_ragged: bool
    enough: int  # lanes that must pass LB_Keogh for a sweep to pay


@jit(inner=True, _nrt=False, forceinline=True)
def _note(tally: Tally, a: int, kind: int, place: int) -> None:
    tally.places[a, kind, np.uintp(tally.counts[a, kind])] = place
    tally.counts[a, kind] += 1


@jit(inner=True, _nrt=False)
def _visit(
    queries: Packed,
    outlines: np.ndarray,
    first: int,
    limits: np.ndarray,
    seated: Seated,
    window: Window,
    rule: Rule,
    scratch: Scratch,
    sweep: tuple[np.ndarray, np.ndarray, np.ndarray],
    tally: Tally,
) -> None:
    """Lead each query to one tile."""
    values, offsets, channels = queries
    picks, tile, floors, ceilings, n, is_ragged, enough = seated
    steps, (numbers, wanted, totals) = tile[channels * LANES :], sweep
    for a in range(len(limits)):
        limit, floor, ceiling = limits[a], outlines[a, 0], outlines[a, 1]
        passing = (2 << len(picks) - 1) - 1 if limit >= 0 else 0
        if passing and len(floors):
            own = values[offsets[a] : offsets[a + 1]], floor, ceiling
            passing &= lanes_within_both(own, (steps, floors, ceilings), limit)
        if count_bits(passing) >= enough:
            passing &= strip_limits(steps, n, channels, floor, ceiling, limit, scratch[3])
        is_swept = count_bits(passing) >= enough
        if is_swept:
            tally.counts[first + a, SWEPT] += len(picks)
            work = queries, numbers[a : a + 1], wanted, window, rule
            sweep_queries(*work, tile, n, is_ragged, scratch, numbers[: len(picks)], totals)
        while passing:
            lane, passing = np.uintp(lowest_bit(passing)), passing & (passing - 1)
            if not is_swept:
                _note(tally, first + a, _SAVED, picks[lane])
            elif totals[0, lane] <= limit:
                _note(tally, first + a, KEPT, picks[lane])


@jit(inner=True)
def _sift(
    queries: Packed,
    first: int,
    limits: np.ndarray,
    collection: Packed,
    ids: np.ndarray,
    picks: np.ndarray,
    window: Window,
    rule: Rule,
    grid: Grid,
    tally: Tally,
) -> None:
    """`queries` are on the grid, and are the tally's from `first` on. A limit of -1 skips one."""
    compile_quickly()
    values, _, channels = collection
    like, rows, count = queries.values, np.arange(len(limits)), len(picks)
    is_shared = len(rows) > 1
    shortest_query, longest_query = size_range(queries.offsets, rows)
    m = longest_query // channels
    shape, row = vectors(like, 4), vectors(like, m + 1)
    squares = vectors(values, lane_count(values))
    begins, ends = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    sweep = np.arange(max(LANES, len(rows))), np.full(1, LANES), np.empty((1, LANES), np.int16)
    tile = fence = strips = shape[:0]
    outlines, shortest, longest = np.empty((0, 0, 0), np.int16), 0, 0

    while count > 0:
        chosen = picks[max(0, count - LANES) : count]
        least, size, fill = seat(collection, ids, chosen, begins, ends, shape)
        n = size // channels
        # A mostly empty tile is left to float32, as is one with too many rows to number.
        if fill < 0.4 or n + m + 2 * STRIP >= INFINITE:
            count -= 1
            for a in rows:
                if limits[a] >= 0:
                    _note(tally, first + a, KEPT, picks[count])
            continue
        count -= len(chosen)

        tile_size, table_size = tile_vectors(n, m, channels, LANES)
        if len(tile) < tile_size * LANES:
            tile, fence = vectors(like, tile_size), vectors(like, table_size)
            strips = vectors(like, n // STRIP + 1)
            outlines = np.empty((len(rows), 2, size), np.int16)
        if least < shortest * channels or n > longest:
            # Tiles come longest first, so these envelopes also serve the next few.
            shortest, longest = n if least == size else max(1, least // channels * 7 // 8), n
            for a in rows:
                query = like[queries.offsets[a] : queries.offsets[a + 1]]
                floor, ceiling = envelope(query, channels, shortest, longest, window)
                for at in range(size):
                    outlines[a, 0, at], outlines[a, 1, at] = floor[at], ceiling[at]
        steps, sizes = tile[channels * LANES :], (least, (n + -n % STRIP) * channels)
        place_tile(grid, values, begins, ends, sizes, squares, steps)
        if not is_shared:
            fetch_series(collection, ids, picks[max(0, count - LANES) : count], least)
        floors = ceilings = shape[:0]
        if is_shared and least == size == shortest_query == longest_query:
            floors, ceilings = envelope(steps[: size * LANES], channels * LANES, n, n, window)
        low, high = band(n, m, window)
        width = min(high - low + STRIP, m)
        enough = LANES * width // (width + _TILING_CELLS) + 1 if is_shared else 1
        scratch = shape, fence, shape[:0], strips, row
        seated = Seated(chosen, tile, floors, ceilings, n, least < size, enough)
        _visit(queries, outlines, first, limits, seated, window, rule, scratch, sweep, tally)


@jit
def sieve(
    queries: Packed,
    collection: Packed,
    lists: Lists,
    window: Window,
    rule: Rule,
    penalties: np.ndarray,
    cutoffs: np.ndarray,
    shared_ranges: np.ndarray,
    shared_cutoff: float,
    tally: Tally,
) -> None:
    """Keep, in no set order, each place of a list whose total may be within its query's cutoff.

    `rule` is for int16, and its constants are overwritten with the `penalties` on each grid.
    `shared_ranges` is empty, or gives the shared grid of queries that all have one list.
    """
    compile_quickly()
    rows, candidates, starts, stops = lists
    values, offsets, channels = queries
    is_served, least, most = np.zeros(len(rows), np.bool_), 0, 0
    # Turn -1 is the shared one. In its own turn, a query that this served has only what it saved.
    for turn in range(-1 if len(shared_ranges) else 0, len(rows)):
        first, last = (0, len(rows)) if turn < 0 else (turn, turn + 1)
        ids = candidates[starts[first] : stops[first]]
        if len(ids) == 0 or (is_served[first] and tally.counts[first, _SAVED] == 0):
            continue
        if turn < 0 or not len(shared_ranges):
            least, most = size_range(collection.offsets, ids)
        query = values[offsets[rows[first]] : offsets[rows[first] + 1]]
        if turn < 0:
            grid, picks = grid_over(shared_ranges, shared_cutoff), np.arange(len(ids))
        else:
            grid = grid_over(ranges_of(query, channels), cutoffs[turn])
            picks = tally.places[turn, _SAVED, : tally.counts[turn, _SAVED]]
        if turn >= 0 and not is_served[turn]:
            floor, ceiling = envelope(query, channels, least // channels, most // channels, window)
            picks = within_bound(collection, ids, floor, ceiling, cutoffs[turn])

        limits, serves_any = np.empty(last - first, np.int64), False
        for a in range(first, last):
            size = offsets[rows[a] + 1] - offsets[rows[a]]
            limits[a - first] = limit_of(grid, cutoffs[a], size, most)
            is_served[a] = limits[a - first] >= 0
            serves_any |= is_served[a]
        if not serves_any:
            for place in picks[: 0 if turn < 0 else len(picks)]:
                _note(tally, turn, KEPT, place)
            continue
        for at in range(len(penalties)):
            rule.constants[at] = int(min(penalties[at] / unit_of(grid), INFINITE))
        if least < most:
            picks = longest_last(collection.offsets, ids, picks, least, most)
        placed = place_queries(grid, queries, rows[first:last])
        _sift(placed, first, limits, collection, ids, picks, window, rule, grid, tally)

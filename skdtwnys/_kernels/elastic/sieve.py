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
    ids: np.ndarray,
    picks: np.ndarray,
    id_sizes: tuple[int, int],
    grid: Grid,
    collection: Packed,
    window: Window,
    rule: Rule,
    penalties: np.ndarray,
    tally: Tally,
) -> None:
    """`queries` are on the grid, and are the tally's from `first` on. A limit of -1 skips one.

    `id_sizes` is the `size_range` of `ids`.
    """
    compile_quickly()
    for at in range(len(penalties)):
        rule.constants[at] = int(min(penalties[at] / unit_of(grid), INFINITE))
    if id_sizes[0] < id_sizes[1]:
        picks = longest_last(collection.offsets, ids, picks, *id_sizes)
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
    is_shared, shared_limits, sizes = len(shared_ranges) > 0, np.full(len(rows), -1), (0, 0)
    job = collection, window, rule, penalties, tally
    if is_shared and starts[0] < stops[0]:
        ids = candidates[starts[0] : stops[0]]
        grid, sizes = grid_over(shared_ranges, shared_cutoff), size_range(collection.offsets, ids)
        serves_any = False
        for a in range(len(rows)):
            query_size = offsets[rows[a] + 1] - offsets[rows[a]]
            shared_limits[a] = limit_of(grid, cutoffs[a], query_size, sizes[1])
            serves_any |= shared_limits[a] >= 0
        if serves_any:
            placed, picks = place_queries(grid, queries, rows), np.arange(len(ids))
            _sift(placed, np.int64(0), shared_limits, ids, picks, sizes, grid, *job)

    for a in range(len(rows)):
        # A query that the shared grid served has only what it saved.
        ids, is_served = candidates[starts[a] : stops[a]], shared_limits[a] >= 0
        picks = tally.places[a, _SAVED, : tally.counts[a, _SAVED]]
        if len(ids) == 0 or (is_served and len(picks) == 0):
            continue
        if not is_shared:
            sizes = size_range(collection.offsets, ids)
        least, most = sizes
        query = values[offsets[rows[a]] : offsets[rows[a] + 1]]
        if not is_served:
            floor, ceiling = envelope(query, channels, least // channels, most // channels, window)
            picks = within_bound(collection, ids, floor, ceiling, cutoffs[a])
        grid = grid_over(ranges_of(query, channels), cutoffs[a])
        limit = limit_of(grid, cutoffs[a], len(query), most)
        if limit >= 0:
            placed = place_queries(grid, queries, rows[a : a + 1])
            _sift(placed, a, np.full(1, limit), ids, picks, sizes, grid, *job)
        else:
            for place in picks:
                _note(tally, a, KEPT, place)

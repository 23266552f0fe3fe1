"""A metric's totals for a block of work on the CPU: filter, form tiles, sweep."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.bounds import envelope, strip_limits, within_bound
from skdtwnys._kernels.elastic.diagonals import pair_total
from skdtwnys._kernels.elastic.lanes import RESULT, STRIP
from skdtwnys._kernels.elastic.rule import Rule, call_kernel
from skdtwnys._kernels.elastic.tiles import (
    fetch_series,
    fill_tile,
    is_scattered,
    longest_last,
    seat,
    set_bands,
    set_lags,
    size_range,
    tile_vectors,
)
from skdtwnys._kernels.layout import Lists, Packed, Window
from skdtwnys._kernels.simd import compile_quickly, lane_count, splat, store

Scratch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # see `sweep`


@jit(inner=True, _nrt=False)
def sweep_queries(
    queries: Packed,
    rows: np.ndarray,
    wanted: np.ndarray,
    window: Window,
    rule: Rule,
    tile: np.ndarray,
    n: int,
    ragged: bool,
    scratch: Scratch,
    picks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sweep each query over one tile. Query a wants only the `picks` below ``wanted[a]``."""
    shape, fence, lags, _, _ = scratch
    values, offsets, channels = queries
    lanes = lane_count(shape)
    results = shape[RESULT * lanes :]
    earliest = picks[0]
    for pick in picks:
        earliest = min(earliest, pick)
    m, bands = 0, (0, 0, 0, 0)
    for a in range(len(rows)):
        if earliest < wanted[a]:
            query = values[offsets[rows[a]] : offsets[rows[a] + 1]]
            if len(query) != m * channels:
                m = len(query) // channels
                bands = set_bands(shape, n, m, ragged, window, fence)
                if len(rule.lag_terms):
                    set_lags(rule, shape, n, m, ragged, bands[0], bands[1], lags)
            store(results, 0, splat(shape, 0))
            sizes = n, m, channels, rule.together
            for channel in range(channels if rule.together < channels else 1):
                sides = query[channel:], tile[channel * lanes :]
                call_kernel(rule.sweep, (rule.constants, *sides, sizes, bands, *scratch, None))
            for lane in range(len(picks)):
                if picks[lane] < wanted[a]:
                    out[a, np.uintp(picks[lane])] = results[lane]


@jit(inline="always")  # spares LLVM a second pass over all that it calls
def _fill_run(
    queries: Packed,
    rows: np.ndarray,
    wanted: np.ndarray,
    collection: Packed,
    ids: np.ndarray,
    window: Window,
    rule: Rule,
    cutoff: float,
    out: np.ndarray,
) -> None:
    """Totals of queries that share a list of `ids`. With a finite cutoff there is one query."""
    values, offsets, channels = collection
    lanes, pruning = lane_count(values), cutoff < np.inf
    bounding = pruning and rule.has_envelope_bound
    least, most = size_range(offsets, ids)
    longest_query = size_range(queries.offsets, rows)[1] // channels
    shape, row = vectors(values, 4), vectors(values, longest_query + 1)
    begins, ends = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    floor = ceiling = tile = fence = lags = limits = shape[:0]
    if bounding:
        query = queries.values[queries.offsets[rows[0]] : queries.offsets[rows[0] + 1]]
        floor, ceiling = envelope(query, channels, least // channels, most // channels, window)
    picks = within_bound(collection, ids, floor, ceiling, cutoff if bounding else np.inf)
    if least < most:
        picks = longest_last(offsets, ids, picks, least, most)

    count = len(picks)
    while count > 0:
        chosen = picks[max(0, count - lanes) : count]
        _, size, fill = seat(collection, ids, chosen, begins, ends, shape)
        n = size // channels

        # A nearly empty tile is slower than its longest series alone. And a tile numbers its
        # rows in floats, which count exactly only so far.
        if (fill < 1 / 8 and n > 4 * lanes) or n + longest_query >= 1 << 24:
            count -= 1
            for a in range(len(rows)):
                if picks[count] < wanted[a]:
                    query = queries.values[queries.offsets[rows[a]] : queries.offsets[rows[a] + 1]]
                    longest = values[begins[-1] : ends[-1]]
                    out[a, picks[count]] = pair_total(longest, query, channels, window, rule)
            continue

        tile_size, table_size = tile_vectors(n, longest_query, channels, lanes)
        if len(tile) < tile_size * lanes:
            tile, fence = vectors(values, tile_size), vectors(values, table_size)
            lags = vectors(values, table_size) if len(rule.lag_terms) else lags
            limits = vectors(values, n // STRIP + 1) if pruning else limits
            for at in range(0, len(limits), lanes):
                store(limits, at, splat(limits, cutoff))
        fill_tile(values, begins, ends, n, channels, tile)
        if bounding:
            strip_limits(tile[channels * lanes :], n, channels, floor, ceiling, cutoff, limits)
        count -= len(chosen)
        if is_scattered(collection, ids):
            fetch_series(collection, ids, picks[max(0, count - lanes) : count], least)
        scratch = shape, fence, lags, limits, row
        sweep_queries(
            queries, rows, wanted, window, rule, tile, n, least < most, scratch, chosen, out
        )


@jit
def block_totals(
    queries: Packed,
    collection: Packed,
    lists: Lists,
    window: Window,
    rule: Rule,
    cutoffs: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the total of query a and its p-th candidate to ``out[a, p]``.

    `out` starts infinite. Where the total exceeds ``cutoffs[a]``, it gets some value that does too.
    """
    compile_quickly()
    rows, candidates, starts, stops = lists
    wanted = np.empty(len(rows), np.int64)
    first = size = 0
    for a in range(len(rows)):
        wanted[a] = stops[a] - starts[a]
        size = max(size, wanted[a])
        # Queries whose lists start together share their tiles, unless a cutoff thins the list.
        end = a + 1
        if end < len(rows) and starts[end] == starts[a] and min(cutoffs[a], cutoffs[end]) == np.inf:
            continue
        if size > 0:
            ids, run = candidates[starts[a] : starts[a] + size], slice(first, end)
            _fill_run(
                queries, rows[run], wanted[run], collection, ids, window, rule, cutoffs[a], out[run]
            )
        first, size = end, 0

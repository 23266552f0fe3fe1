"""A metric's totals for a block of work on the CPU: filter, form tiles, sweep."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import fetch, vectors
from skdtwnys._kernels.elastic.bounds import envelope, lower_bound, strip_limits
from skdtwnys._kernels.elastic.diagonals import pair_total
from skdtwnys._kernels.elastic.lanes import LAST_ROW, RESULT, STRIP
from skdtwnys._kernels.elastic.rule import Rule, call_kernel
from skdtwnys._kernels.elastic.tiles import fill_tile, set_bands, set_lags, tile_vectors
from skdtwnys._kernels.layout import Lists, Packed, Window
from skdtwnys._kernels.simd import compile_quickly, lane_count, splat, store

_LENGTH_CLASSES = 256
_CACHED_VALUES = 2**22
_FETCHED_VALUES = 256  # of each series in the next tile; the CPU then sees the pattern itself


@jit(inner=True)
def _size_range(offsets: np.ndarray, ids: np.ndarray) -> tuple[int, int]:
    compile_quickly()
    least, most = 1 << 62, 0
    for series in ids:
        size = offsets[np.uintp(series + 1)] - offsets[np.uintp(series)]
        least, most = min(least, size), max(most, size)
    return least, most


@jit(inner=True)
def _within_bound(
    collection: Packed, ids: np.ndarray, floor: np.ndarray, ceiling: np.ndarray, cutoff: float
) -> tuple[np.ndarray, int]:
    """Places in `ids` that the lower bound does not rule out, and how many there are."""
    values, offsets, _ = collection
    picks, count = np.empty(len(ids), np.int64), 0
    for pick in range(len(ids)):
        picks[np.uintp(count)] = pick
        begin, end = offsets[np.uintp(ids[pick])], offsets[np.uintp(ids[pick] + 1)]
        count += cutoff == np.inf or lower_bound(values, begin, end, floor, ceiling) <= cutoff
    return picks, count


@jit(inner=True)
def _longest_last(
    offsets: np.ndarray, ids: np.ndarray, picks: np.ndarray, least: int, most: int
) -> np.ndarray:
    """`picks` in rough order of length, by a stable counting sort on its logarithm."""
    compile_quickly()
    scale = (_LENGTH_CLASSES - 1) / np.log(most / least)
    classes, ordered = np.empty(len(picks), np.int64), np.empty(len(picks), np.int64)
    places = np.empty(_LENGTH_CLASSES + 1, np.int64)
    for group in range(_LENGTH_CLASSES + 1):
        places[group] = 0
    for at in range(len(picks)):
        series = ids[picks[at]]
        classes[at] = int(np.log((offsets[series + 1] - offsets[series]) / least) * scale)
        places[classes[at] + 1] += 1
    for group in range(_LENGTH_CLASSES):
        places[group + 1] += places[group]
    for at in range(len(picks)):
        ordered[places[classes[at]]] = picks[at]
        places[classes[at]] += 1
    return ordered


@jit(inner=True, _nrt=False)
def _sweep_queries(
    queries: Packed,
    rows: np.ndarray,
    wanted: np.ndarray,
    window: Window,
    rule: Rule,
    tile: np.ndarray,
    n: int,
    ragged: bool,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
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
    least, most = _size_range(offsets, ids)
    longest_query = _size_range(queries.offsets, rows)[1] // channels
    shape, row = vectors(values, 4), vectors(values, longest_query + 1)
    begins, ends = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    floor = ceiling = tile = fence = lags = limits = shape[:0]
    if bounding:
        query = queries.values[queries.offsets[rows[0]] : queries.offsets[rows[0] + 1]]
        floor, ceiling = envelope(query, channels, least // channels, most // channels, window)
    # Reading scattered series twice from main memory costs more than the bound would save.
    scattered = ids[-1] - ids[0] != len(ids) - 1 and len(values) > _CACHED_VALUES
    picks, count = _within_bound(
        collection, ids, floor, ceiling, cutoff if bounding and not scattered else np.inf
    )
    if least < most:
        picks = _longest_last(offsets, ids, picks[:count], least, most)

    while count > 0:
        chosen = picks[max(0, count - lanes) : count]
        size = total = 0
        for lane in range(lanes):  # spare lanes repeat the last series
            series = ids[chosen[min(lane, len(chosen) - 1)]]
            begins[lane], ends[lane] = offsets[series], offsets[series + 1]
            size = max(size, ends[lane] - begins[lane])
            total += (ends[lane] - begins[lane]) * (lane < len(chosen))
            shape[LAST_ROW * lanes + lane] = (ends[lane] - begins[lane]) / channels - 1
        n = size // channels

        # A nearly empty tile is slower than its longest series alone. And a tile numbers its
        # rows in floats, which count exactly only so far.
        if (8 * total < lanes * size and n > 4 * lanes) or n + longest_query >= 1 << 24:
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
        if scattered:
            for coming in picks[max(0, count - lanes) : count]:
                fetch(values, offsets[np.uintp(ids[coming])], min(least, _FETCHED_VALUES))
        scratch = shape, fence, lags, limits, row
        _sweep_queries(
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

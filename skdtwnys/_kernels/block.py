"""Squared DTW for a block of work on the CPU: filter, form tiles, sweep."""

import numpy as np

from .._jit import jit
from .band import band
from .bounds import envelope, lower_bound, strip_limits
from .buffers import fetch, vectors
from .diagonals import pair_cost
from .lanes import HIGH, LAST_ROW, LOW, RESULT, STRIP, fence_band, sweep
from .layout import Lists, Packed, Window
from .simd import lane_count, transpose

_LENGTH_CLASSES = 256
_CACHED_VALUES = 2**22
_FETCHED_VALUES = 256  # of each series in the next tile; the CPU then sees the pattern itself


@jit
def _size_range(offsets: np.ndarray, ids: np.ndarray) -> tuple[int, int]:
    least, most = 1 << 62, 0
    for series in ids:
        size = offsets[np.uintp(series + 1)] - offsets[np.uintp(series)]
        least, most = min(least, size), max(most, size)
    return least, most


@jit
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


@jit
def _longest_last(
    offsets: np.ndarray, ids: np.ndarray, picks: np.ndarray, least: int, most: int
) -> np.ndarray:
    """`picks` in rough order of length, by a stable counting sort on its logarithm."""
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


@jit(_nrt=False)
def _set_bands(
    shape: np.ndarray, n: int, m: int, ragged: bool, window: Window, fence: np.ndarray
) -> tuple[int, int, int, int]:
    """Fill in each lane's band. Return the range of j - i that any allows, and that all do."""
    lanes = lane_count(shape)
    if window.share == 1:
        return -n, m, -n - STRIP, m
    low, high = shared_low, shared_high = lane_low, lane_high = band(n, m, window)
    for lane in range(lanes):
        if ragged:
            lane_low, lane_high = band(int(shape[LAST_ROW * lanes + lane]) + 1, m, window)
        shape[LOW * lanes + lane], shape[HIGH * lanes + lane] = lane_low, lane_high
        low, high = min(low, lane_low), max(high, lane_high)
        shared_low, shared_high = max(shared_low, lane_low), min(shared_high, lane_high)
    low, high = max(low, -n), min(high, m)
    fence_band(shape, low, high, fence)
    return low, high, shared_low, shared_high


@jit
def block_costs(
    queries: Packed,
    collection: Packed,
    lists: Lists,
    window: Window,
    cutoffs: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the squared DTW of query a and its p-th candidate to ``out[a, p]``.

    `out` starts infinite. Where the cost exceeds ``cutoffs[a]``, it gets some value that does too.
    """
    values, offsets, channels = collection
    rows, candidates, starts, stops = lists
    lanes = lane_count(values)
    shape = vectors(values, 4)
    begins, ends = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    floor = ceiling = shape
    longest_query = _size_range(queries.offsets, rows)[1] // channels
    row = vectors(values, longest_query + 1)

    run_stop = 0
    while run_stop < len(rows):
        # Queries whose lists start together share their tiles, unless a cutoff thins the list.
        run_start = run_stop
        cutoff, list_start, list_stop = cutoffs[run_start], starts[run_start], stops[run_start]
        pruning = cutoff < np.inf
        run_stop += 1
        while run_stop < len(rows) and not pruning and starts[run_stop] == list_start:
            list_stop = max(list_stop, stops[run_stop])
            run_stop += 1
        if list_stop <= list_start:
            continue

        ids = candidates[list_start:list_stop]
        least, most = _size_range(offsets, ids)
        if pruning:
            at = rows[run_start]
            query = queries.values[queries.offsets[at] : queries.offsets[at + 1]]
            floor, ceiling = envelope(query, channels, least // channels, most // channels, window)
        # Reading scattered series twice from main memory costs more than the bound would save.
        scattered = ids[-1] - ids[0] != len(ids) - 1 and len(values) > _CACHED_VALUES
        bound = cutoff if not scattered else np.inf
        picks, count = _within_bound(collection, ids, floor, ceiling, bound)
        if least < most:
            picks = _longest_last(offsets, ids, picks[:count], least, most)

        tile = fence = limits = shape[:0]
        while count > 0:
            taken = min(count, lanes)
            size = total = 0
            earliest = len(ids)
            for lane in range(lanes):  # spare lanes repeat the last series
                pick = picks[count - 1 - min(lane, taken - 1)]
                begins[lane], ends[lane] = offsets[ids[pick]], offsets[ids[pick] + 1]
                size, earliest = max(size, ends[lane] - begins[lane]), min(earliest, pick)
                total += (ends[lane] - begins[lane]) * (lane < taken)
                shape[LAST_ROW * lanes + lane] = (ends[lane] - begins[lane]) / channels - 1
            n = size // channels
            # A nearly empty tile is slower than its longest series alone. Row numbers are held
            # as floats, which count exactly only so far.
            alone = (8 * total < lanes * size and n > 4 * lanes) or n + longest_query >= 1 << 24
            if alone:
                taken, earliest = 1, picks[count - 1]
            else:
                padded = size + STRIP * channels
                if len(tile) < (padded + lanes) * lanes:
                    tile = vectors(values, padded + lanes)
                    fence = vectors(values, n + longest_query + 2 * STRIP)
                    limits = vectors(values, n // STRIP + 1) if pruning else limits
                for at in range(0, (n + -n % STRIP) * channels, lanes // 2):
                    transpose(values, begins, ends, at, tile)
                if pruning:
                    strip_limits(tile, n, channels, floor, ceiling, cutoff, limits)

            if scattered:
                for coming in picks[max(0, count - taken - lanes) : count - taken]:
                    fetch(values, offsets[np.uintp(ids[coming])], min(least, _FETCHED_VALUES))

            m, bands = 0, (0, 0, 0, 0)
            for a in range(run_start, run_stop):
                wanted = stops[a] - list_start
                if earliest >= wanted:
                    continue
                query = queries.values[queries.offsets[rows[a]] : queries.offsets[rows[a] + 1]]
                if alone:
                    cost = pair_cost(values[begins[0] : ends[0]], query, channels, window)
                    shape[RESULT * lanes] = cost
                else:
                    if len(query) != m * channels:
                        m = len(query) // channels
                        bands = _set_bands(shape, n, m, least < most, window, fence)
                    sweep(query, channels, tile, n, shape, bands, fence, limits, row)
                for lane in range(taken):
                    pick = picks[np.uintp(count - 1 - lane)]
                    if pick < wanted:
                        out[np.uintp(a), np.uintp(pick)] = shape[RESULT * lanes + lane]
            count -= taken

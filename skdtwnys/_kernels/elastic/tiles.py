"""Put series side by side in a tile, and lay out the tables that a sweep of it reads."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.band import band
from skdtwnys._kernels.buffers import fetch
from skdtwnys._kernels.elastic.lanes import HIGH, LAST_ROW, LOW, STRIP
from skdtwnys._kernels.elastic.rule import Rule, lag_term
from skdtwnys._kernels.layout import Packed, Window
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    load,
    splat,
    store,
    transpose,
    where_at_most,
)

_LENGTH_CLASSES = 256
_CACHED_VALUES = 2**22
_FETCHED_VALUES = 256  # of each series in the next tile; the CPU then sees the pattern itself


@jit(inner=True)
def size_range(offsets: np.ndarray, ids: np.ndarray) -> tuple[int, int]:
    compile_quickly()
    least, most = 1 << 62, 0
    for series in ids:
        size = offsets[np.uintp(series + 1)] - offsets[np.uintp(series)]
        least, most = min(least, size), max(most, size)
    return least, most


@jit(inner=True)
def longest_last(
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
def seat(
    collection: Packed,
    ids: np.ndarray,
    picks: np.ndarray,
    begins: np.ndarray,
    ends: np.ndarray,
    shape: np.ndarray,
) -> tuple[int, int, float]:
    """Give each pick a lane; spare lanes repeat the last.

    Return the least and the greatest size, and the share of the tile that the picks fill.
    """
    _, offsets, channels = collection
    lanes, least, most, total = lane_count(shape), 1 << 62, 0, 0
    for lane in range(lanes):
        series = np.uintp(ids[np.uintp(picks[min(lane, len(picks) - 1)])])
        begins[lane], ends[lane] = offsets[series], offsets[series + np.uintp(1)]
        size = ends[lane] - begins[lane]
        least, most, total = min(least, size), max(most, size), total + size * (lane < len(picks))
    for lane in range(lanes):
        shape[LAST_ROW * lanes + lane] = (ends[lane] - begins[lane]) / channels - 1
    return least, most, total / (lanes * most)


@jit(inner=True, _nrt=False)
def is_scattered(collection: Packed, ids: np.ndarray) -> bool:
    """Whether these series must come from main memory, in an order that the CPU cannot guess."""
    return ids[-1] - ids[0] != len(ids) - 1 and len(collection.values) > _CACHED_VALUES


@jit(inner=True, _nrt=False)
def fetch_series(collection: Packed, ids: np.ndarray, picks: np.ndarray, size: int) -> None:
    for pick in picks:
        start = collection.offsets[np.uintp(ids[pick])]
        fetch(collection.values, start, min(size, _FETCHED_VALUES))


@jit(inner=True, _nrt=False)
def tile_vectors(n: int, m: int, channels: int, lanes: int) -> tuple[int, int]:
    """The room for a tile of n steps, and for each table of its lags against m steps."""
    return (n + STRIP + 1) * channels + lanes, n + m + 2 * STRIP


@jit(inner=True, _nrt=False)
def fill_tile(
    values: np.ndarray,
    begins: np.ndarray,
    ends: np.ndarray,
    n: int,
    channels: int,
    tile: np.ndarray,
) -> None:
    """Lane k gets ``values[begins[k]:ends[k]]``, which has at most n steps."""
    lanes = lane_count(values)
    for channel in range(channels):
        store(tile, channel * lanes, splat(tile, 0))
    steps = tile[channels * lanes :]
    for at in range(0, (n + -n % STRIP) * channels, lanes // 2):
        transpose(values, begins, ends, at, steps)


@jit(inner=True, _nrt=False)
def set_bands(
    shape: np.ndarray, n: int, m: int, ragged: bool, window: Window, fence: np.ndarray
) -> tuple[int, int, int, int]:
    """Return the range of j - i that any lane allows, and that all do.

    `fence` gets a vector for each j - i that a strip can touch: 0 in the lanes whose band holds it,
    and otherwise infinity.
    """
    compile_quickly()
    lanes, zero, infinite = lane_count(shape), splat(shape, 0), splat(shape, np.inf)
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
    for slot in range(high - low + 2 * STRIP - 1):
        lag = splat(shape, low - STRIP + 1 + slot)
        below_high = where_at_most(lag, load(shape, HIGH * lanes), zero, infinite)
        inside = where_at_most(load(shape, LOW * lanes), lag, below_high, infinite)
        store(fence, slot * lanes, inside)
    return low, high, shared_low, shared_high


@jit(inner=True, _nrt=False)
def set_lags(
    rule: Rule,
    shape: np.ndarray,
    n: int,
    m: int,
    ragged: bool,
    low: int,
    high: int,
    lags: np.ndarray,
) -> None:
    """The metric's term for each j - i that a strip can touch."""
    compile_quickly()
    lanes = lane_count(shape)
    for slot in range(high - low + 2 * STRIP - 1):
        lag = low - STRIP + 1 + slot
        store(lags, slot * lanes, splat(shape, lag_term(rule, lag, max(n, m))))
        for lane in range(lanes if ragged and rule.length_share and n > m else 0):
            longer = max(int(shape[LAST_ROW * lanes + lane]) + 1, m)
            lags[np.uintp(slot * lanes + lane)] = lag_term(rule, lag, longer)

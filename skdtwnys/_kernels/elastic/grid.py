"""Float32 values on a 16-bit grid, where a total can only come out too low.

Clipping brings no two values further apart, rounding does so by at most one unit, and a cell's cost
is rounded down. `limit_of` allows for that unit, and for float32's own rounding.
"""

from typing import Any, NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.layout import Packed
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_fixed_point,
    transpose,
    where_at_most,
)

INFINITE = 2**15 - 1
_PRODUCT_UNIT = 2.0**16  # a product keeps its high half


class Grid(NamedTuple):
    """A value's place is ``(value - centre[channel]) * scale``."""

    centre: np.ndarray
    scale: np.float32


@jit(inner=True)
def ranges_of(query: np.ndarray, channels: int) -> np.ndarray:
    compile_quickly()
    ranges = np.empty((channels, 2), np.float32)
    for channel in range(channels):
        low = high = query[channel]
        for at in range(channel, len(query), channels):
            low, high = min(low, query[np.uintp(at)]), max(high, query[np.uintp(at)])
        ranges[channel, 0], ranges[channel, 1] = low, high
    return ranges


@jit(inner=True)
def grid_over(ranges: np.ndarray, cutoff: float) -> Grid:
    """The finest that holds each channel's (low, high) with a margin, and twice the cutoff."""
    centre, width, reach = np.empty(len(ranges), np.float32), 0.0, np.sqrt(cutoff)
    for channel in range(len(ranges)):
        low, high = np.float64(ranges[channel, 0]), np.float64(ranges[channel, 1])
        centre[channel], width = (low + high) / 2, max(width, high - low)
    scale = min(2 * INFINITE / (width + reach), np.sqrt(INFINITE * _PRODUCT_UNIT / 2) / reach)
    return Grid(centre, np.float32(scale))


@jit(inner=True, _nrt=False)
def unit_of(grid: Grid) -> float:
    """What a total of 1 on the grid stands for."""
    return _PRODUCT_UNIT / np.float64(grid.scale) ** 2


@jit(inner=True, _nrt=False)
def limit_of(grid: Grid, cutoff: float, query_size: int, longest_size: int) -> int:
    """The most that a pair within the cutoff can total on the grid; -1 if that tells too little.

    Rounding down loses about half a unit for each value on a path.
    """
    path_values = query_size + longest_size
    reach = grid.scale * np.sqrt(cutoff) + 1.02 * np.sqrt(path_values)
    limit = reach**2 / _PRODUCT_UNIT * (1.001 + path_values * 2.0**-22)
    is_clear_of_float32_ends = 1e-14 < grid.scale < 1e18
    return int(limit) if is_clear_of_float32_ends and query_size < limit < INFINITE - 1 else -1


@jit(inner=True)
def place_queries(grid: Grid, queries: Packed, rows: np.ndarray) -> Packed:
    compile_quickly()
    values, offsets, channels = queries
    ends = np.zeros(len(rows) + 1, np.int64)
    for a in range(len(rows)):
        ends[a + 1] = ends[a] + offsets[rows[a] + 1] - offsets[rows[a]]
    placed, channel = np.empty(ends[-1], np.int16), 0
    for a in range(len(rows)):
        for at in range(ends[a + 1] - ends[a]):
            gap = values[np.uintp(offsets[rows[a]] + at)] - grid.centre[np.uintp(channel)]
            place = max(min(gap * grid.scale, np.float32(INFINITE - 1)), np.float32(-INFINITE))
            placed[np.uintp(ends[a] + at)] = int(place)
            channel = channel + 1 if channel + 1 < channels else 0
    return Packed(placed, ends, channels)


@jit(inner=True, _nrt=False, forceinline=True)
def _placed(grid: Grid, channel: int, x: Any) -> Any:
    like = grid.centre
    top = where_at_most(splat(like, np.inf), x, splat(like, INFINITE), splat(like, INFINITE - 1))
    place = (x - splat(like, grid.centre[np.uintp(channel)])) * splat(like, grid.scale)
    return maximum(minimum(place, top), splat(like, -INFINITE))


@jit(inner=True, _nrt=False)
def place_tile(
    grid: Grid,
    values: np.ndarray,
    begins: np.ndarray,
    ends: np.ndarray,
    sizes: tuple[int, int],
    squares: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Fill a tile's steps as `fill_tile` does, from two float32 tiles' worth of series.

    `sizes` holds how many values every lane has, and how many to write. It uses up `begins`.
    """
    half = lane_count(values)
    side, channel = half // 2, 0
    for at in range(0, sizes[1], side):
        for first in range(0, 2 * half, half):
            if at + side <= sizes[0]:
                transpose(values, begins[first:], None, 0, squares[first * side :])
            else:
                transpose(values, begins[first:], ends[first:], 0, squares[first * side :])
        for lane in range(2 * half):
            begins[lane] += side
        for step in range(side):
            left = _placed(grid, channel, load(squares, step * half))
            right = _placed(grid, channel, load(squares, (side + step) * half))
            store(steps, (at + step) * 2 * half, to_fixed_point(left, right))
            channel = channel + 1 if channel + 1 < len(grid.centre) else 0

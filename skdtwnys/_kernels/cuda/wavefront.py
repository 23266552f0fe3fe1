"""A metric's totals for a block of work on a GPU: a wavefront held in registers.

A *team* of adjacent lanes in a warp computes one pair. Each lane holds a *strip* of the
candidate's steps, and moves along the query by a *patch* of a few columns in each turn. It is one
patch behind the lane above, which hands down its bottom costs by shuffles. A candidate taller than
the team's strips takes several *passes*, joined by a *border* row in global memory.
"""

# numba's annotations describe its placeholders, not what a kernel sees in their place.
# mypy: disable-error-code="call-arg, operator"

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import cuda
from numpy import float32, int32, int64, uint32, uint64

from skdtwnys._kernels import band
from skdtwnys._kernels.cuda.warp import WARP, device_function, shuffle
from skdtwnys._kernels.elastic import arithmetic
from skdtwnys._kernels.layout import Lists, Packed, Window

_HELD_BYTES = 256  # of the candidate, in each lane: 64 registers


def patch_shape(dtype: np.dtype, channels: int) -> tuple[int, int]:
    """Rows and columns. Large ones spread the cost of a turn, as long as they fit in registers."""
    return next((h for h in (16, 8) if h * channels * dtype.itemsize <= _HELD_BYTES), 4), 4


class _Cell(NamedTuple):
    gap: tuple[Any, Any]


def _on_device(source: Any, **callees: Callable[..., Any]) -> Any:
    """A CPU function's own code, compiled for the GPU with other functions under these names."""
    names = source.__globals__ | callees
    return device_function(FunctionType(source.__code__, names, argdefs=source.__defaults__))


@device_function
def _multiply_add(a: Any, b: Any, c: Any) -> Any:
    return cuda.fma(a, b, c)


@device_function
def _lesser(a: Any, b: Any) -> Any:
    return a if a < b else b


@device_function
def _greater(a: Any, b: Any) -> Any:
    return a if a > b else b


@device_function
def _lesser_bits(a: Any, b: Any) -> Any:
    """Costs are never negative, so they order as integers, of which Hopper compares 3 at once."""
    return int32(min(float32(a).view(int32), float32(b).view(int32))).view(float32)


def _step_on_device(step: Callable[..., Any], dtype: np.dtype) -> Any:
    # `min` is one instruction in float32, but a long sequence that minds NaN in float64.
    minimum, maximum = (_lesser_bits, max) if dtype == np.float32 else (_lesser, _greater)
    cheapest = _on_device(arithmetic.least, minimum=minimum)
    squares = {
        function.__name__: _on_device(function, multiply_add=_multiply_add)
        for function in (arithmetic.squared, arithmetic.plus_squared)
    }
    return _on_device(step, cheapest=cheapest, maximum=maximum, **squares)


@device_function
def _bits_before(place: int, bits: int) -> uint32:
    """Of so many bits, those before `place` are set."""
    return uint32((1 << uint32(min(max(int32(place), int32(0)), int32(bits)))) - 1)


@device_function
def _place(series: Any, step: int, channels: int) -> uint64:
    """Where a step begins. The last stands in for any before or after the series."""
    return uint64(min(uint32(step), uint32(len(series) // channels - 1))) * uint64(channels)


@device_function
def _warp_max(value: int32, lanes: int) -> int32:
    """The greatest in the warp of a value that each team agrees on."""
    while lanes < WARP:
        value = max(value, shuffle(value, cuda.threadIdx.x ^ lanes))
        lanes *= 2
    return value


_band = _on_device(band.band.py_func)


@cache
def block_kernel(step: Callable[..., Any], dtype: np.dtype, channels: int, banded: bool) -> Any:
    """The kernel for such series. Arrays stay in registers only if their shapes are constants.

    numba widens integer arithmetic to 64 bits, hence the casts.
    """
    real = dtype.type
    zero, infinity = real(0), real(np.inf)
    height, width = patch_shape(dtype, channels)
    held = min(channels, _HELD_BYTES // (height * dtype.itemsize))  # the rest are read each time
    advance = _step_on_device(step, dtype)

    @device_function
    def sum_other_channels(strip: Any, x: Any, i: int, y: Any, j: int, rests: Any) -> None:
        """For each cell of a patch, the squared distance in the channels after the first."""
        others = cuda.local.array(width, real)
        for c in range(width):
            for r in range(height):
                rests[r, c] = zero
        for channel in range(1, held):
            for c in range(width):
                other = y[_place(y, j + c, channels) + uint64(channel)]
                for r in range(height):
                    gap = strip[r, channel] - other
                    rests[r, c] = _multiply_add(gap, gap, rests[r, c])
        for channel in range(held, channels):
            for c in range(width):
                others[c] = y[_place(y, j + c, channels) + uint64(channel)]
            for r in range(height):
                own = x[_place(x, i + r, channels) + uint64(channel)]
                for c in range(width):
                    gap = own - others[c]
                    rests[r, c] = _multiply_add(gap, gap, rests[r, c])

    @device_function
    def fill_patch(
        strip: Any,
        costs: Any,
        edge: Any,
        corner: Any,
        x: Any,
        i: int,
        y: Any,
        j: int,
        allowed: int,
        constants: Any,
    ) -> None:
        """Move `costs`, which are those of the rows from `i` down, over the columns from `j` on.

        `edge` comes with the costs above the patch, and leaves with those of its bottom row.
        `allowed` has a bit for each diagonal, from the top right, set if the band includes it.
        """
        rests = cuda.local.array((height, width), real)
        if channels > 1:
            sum_other_channels(strip, x, i, y, j, rests)
        for c in range(width):
            other = y[uint64(int64(j) + c) * uint64(channels)] if j >= -c else infinity
            diagonal, up, corner = corner, edge[c], edge[c]
            for r in range(height):
                gap = strip[r, 0] - other
                if channels == 1:
                    up = advance(diagonal, costs[r], up, _Cell((gap, None)), constants)
                else:
                    up = advance(diagonal, costs[r], up, _Cell((gap, rests[r, c])), constants)
                if banded and not allowed & (1 << (r - c + width - 1)):
                    up = infinity
                diagonal, costs[r] = costs[r], up
            edge[c] = up

    @device_function
    def read_border(border: Any, patch: int32, stop: int32, slot: uint64, edge: Any) -> None:
        """The costs above a patch. The pass before left them, up to where its band ended."""
        for c in range(width):
            edge[c] = infinity
        if uint32(patch) < uint32(stop):
            for c in range(width):
                edge[c] = border[uint32(patch), slot + uint64(c)]

    @device_function
    def pair_cost(x: Any, y: Any, constants: Any, window: Window, lanes: int, border: Any) -> Any:
        """The cost of the team's pair, in the lane that holds the last step of `x`.

        A team that has finished, or whose series are empty, idles along with its warp.
        """
        lane, above = int32(cuda.threadIdx.x & (lanes - 1)), max(cuda.threadIdx.x - 1, 0)
        n, m = int32(len(x) // channels), int32(len(y) // channels)
        low, high = -n, m
        if banded:
            least, greatest = _band(n, m, window)
            low, high = int32(max(least, low)), int32(min(greatest, high))
        strip, costs = cuda.local.array((height, held), real), cuda.local.array(height, real)
        edge, ahead = cuda.local.array(width, real), cuda.local.array(width, real)
        slot = uint64(cuda.threadIdx.x // lanes * width)
        padding = int32(-m % width)  # columns before the series, so that a patch ends with it
        result = infinity

        top, tallest = int32(0), _warp_max(n, lanes)
        while top < tallest:
            i, bottom = int32(top + lane * height), int32(top + lanes * height)
            start = int32((max(0, top + low) + padding) // width)
            stop = int32((min(m, bottom + high) + padding + width - 1) // width)
            turns = int32(stop - start + lanes - 1 if top < n else 0)
            patches = uint32(stop - start if i < n else 0)
            read_stop = int32((min(m, top + high) + padding + width - 1) // width)
            read_stop = int32(read_stop if lane == 0 and 0 < top < n else 0)
            writes = lane == lanes - 1 and bottom < n

            for r in range(height):
                costs[r] = infinity
                for channel in range(held):  # rows past the end pass nothing upwards
                    at = uint64(uint32(i)) * uint64(channels) + uint64(r * channels + channel)
                    strip[r, channel] = x[at] if r < int32(n - i) else zero
            corner = zero if i == 0 else infinity
            if start > 0:
                read_border(border, int32(start - 1), read_stop, slot, ahead)
                corner = ahead[width - 1]
            read_border(border, start, read_stop, slot, ahead)
            for c in range(width):
                edge[c] = infinity
                if i == 0 and c < padding:
                    ahead[c] = zero

            patch = int32(start - lane)
            end = int32(patch + _warp_max(turns, lanes))
            while patch < end:
                for c in range(width):
                    handed_down = shuffle(edge[c], above)
                    edge[c] = ahead[c] if lane == 0 else handed_down
                # A turn early, so that no one waits for it.
                read_border(border, int32(patch + 1), read_stop, slot, ahead)
                if uint32(patch - start) < patches:
                    j, next_corner = int32(patch * width - padding), edge[width - 1]
                    allowed = _bits_before(j - i - low + width, height + width - 1)
                    allowed ^= _bits_before(j - i - high + width - 1, height + width - 1)
                    fill_patch(strip, costs, edge, corner, x, i, y, j, allowed, constants)
                    corner = next_corner
                    if writes:
                        for c in range(width):
                            border[uint32(patch), slot + uint64(c)] = edge[c]
                patch = int32(patch + 1)

            if n <= bottom:
                for r in range(height):
                    if r == int32(n - 1 - i):
                        result = costs[r]
            top = bottom
            cuda.syncthreads()  # the first lane must see the border that the last one wrote
        return result

    @cuda.jit
    def block_costs(
        queries: Packed,
        collection: Packed,
        lists: Lists,
        constants: Any,
        window: Window,
        lanes: int,
        borders: Any,
        out: Any,
    ) -> None:
        """Write the cost of query a and its p-th candidate, or else infinity, to ``out[a, p]``.

        `lanes` is a power of two, and `borders` is (blocks, patches, teams × a patch's width).
        """
        if cuda.blockIdx.x >= len(borders):
            return
        teams, team = WARP // lanes, cuda.threadIdx.x // lanes
        for first in range(cuda.blockIdx.x * teams, out.size, len(borders) * teams):
            a, place = divmod(first + team, out.shape[1])
            x, y = collection.values[:0], queries.values[:0]
            if a < len(out) and lists.starts[a] + place < lists.stops[a]:
                other, row = lists.candidates[lists.starts[a] + place], lists.rows[a]
                x = collection.values[collection.offsets[other] : collection.offsets[other + 1]]
                y = queries.values[queries.offsets[row] : queries.offsets[row + 1]]
            cost = pair_cost(x, y, constants, window, lanes, borders[cuda.blockIdx.x])
            last_strip = max(len(x) // channels - 1, 0) // height
            if a < len(out) and (last_strip - cuda.threadIdx.x) & (lanes - 1) == 0:
                out[a, place] = cost

    return block_costs

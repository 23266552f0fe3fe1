"""A metric's totals for a block of work on a GPU: a wavefront held in registers.

A *team* of adjacent lanes in a warp computes one pair. Each lane holds a *strip* of the
candidate's steps, and moves along the query one column behind the lane above, which hands down
its bottom cost by a shuffle. A candidate taller than the team's strips takes several *passes*,
joined by a *border* row in global memory.
"""

# numba's annotations describe its placeholders, not what a kernel sees in their place.
# mypy: disable-error-code="call-arg, operator"

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import cuda
from numpy import int32, uint32, uint64

from skdtwnys._kernels import band
from skdtwnys._kernels.cuda.warp import WARP, device_function, shuffle
from skdtwnys._kernels.elastic import arithmetic
from skdtwnys._kernels.layout import Lists, Packed, Window

_HELD_BYTES = 256  # of the candidate, in each lane: 64 registers


def strip_height(dtype: np.dtype, channels: int) -> int:
    """Tall strips spread the cost of a shuffle, as long as they fit in registers."""
    return next((h for h in (16, 8) if h * channels * dtype.itemsize <= _HELD_BYTES), 4)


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


def _step_on_device(step: Callable[..., Any], dtype: np.dtype) -> Any:
    # `min` is one instruction in float32, but a long sequence that minds NaN in float64.
    minimum, maximum = (min, max) if dtype == np.float32 else (_lesser, _greater)
    cheapest = _on_device(arithmetic.least, minimum=minimum)
    squares = {
        function.__name__: _on_device(function, multiply_add=_multiply_add)
        for function in (arithmetic.squared, arithmetic.plus_squared)
    }
    return _on_device(step, cheapest=cheapest, maximum=maximum, **squares)


@device_function
def _rows_before(row: int, height: int) -> uint32:
    """A bit for each row of a strip, set for those before `row`."""
    return uint32((1 << uint32(min(max(int32(row), int32(0)), int32(height)))) - 1)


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

    numba widens integer arithmetic to 64 bits, hence the casts in the loop over columns.
    """
    real = dtype.type
    zero, infinity = real(0), real(np.inf)
    height = strip_height(dtype, channels)
    held = min(channels, _HELD_BYTES // (height * dtype.itemsize))  # the rest are read each time
    advance = _step_on_device(step, dtype)

    @device_function
    def column(
        strip: Any,
        costs: Any,
        x: Any,
        i: int,
        y: Any,
        j: int,
        corner: Any,
        up: Any,
        allowed: int,
        constants: Any,
    ) -> None:
        """Move `costs`, which are those of the rows from `i` down, on to column `j`.

        `allowed` has a bit set for each of these rows that the band includes.
        """
        at = uint64(j) * uint64(channels)
        extra = cuda.local.array(height, real)
        for r in range(height):
            extra[r] = zero
        for channel in range(1, held):
            other = y[at + uint64(channel)]
            for r in range(height):
                gap = strip[r, channel] - other
                extra[r] = _multiply_add(gap, gap, extra[r])
        for channel in range(held, channels):
            other = y[at + uint64(channel)]
            for r in range(height):
                gap = x[uint64(min((i + r) * channels, len(x) - channels) + channel)] - other
                extra[r] = _multiply_add(gap, gap, extra[r])

        other = y[at]
        for r in range(height):
            if channels == 1:
                up = advance(corner, costs[r], up, _Cell((strip[r, 0] - other, None)), constants)
            else:
                up = advance(
                    corner, costs[r], up, _Cell((strip[r, 0] - other, extra[r])), constants
                )
            if banded and not allowed & (1 << r):
                up = infinity
            corner, costs[r] = costs[r], up

    @device_function
    def pair_cost(x: Any, y: Any, constants: Any, window: Window, lanes: int, border: Any) -> Any:
        """The cost of the team's pair, in the lane that holds the last step of `x`.

        A team that has finished, or whose series are empty, idles along with its warp.
        """
        lane, above = cuda.threadIdx.x & (lanes - 1), max(cuda.threadIdx.x - 1, 0)
        n, m = len(x) // channels, len(y) // channels
        low, high = -n, m
        if banded:
            least, greatest = _band(n, m, window)
            low, high = int(max(least, low)), int(min(greatest, high))
        strip, costs = cuda.local.array((height, held), real), cuda.local.array(height, real)
        result = infinity

        for top in range(0, _warp_max(int32(n), lanes), lanes * height):
            i, bottom = top + lane * height, top + lanes * height
            start = int32(max(0, top + low))
            stop = int32(min(m, bottom + high) if i < n else 0)
            steps = int32(min(m, bottom + high) - start + lanes - 1 if top < n else 0)
            # The pass before left costs in the border up to where its band ended.
            read_stop = int32(min(m, top + high) if lane == 0 and 0 < top < n else 0)
            writes = lane == lanes - 1 and bottom < n

            for r in range(height):
                costs[r] = infinity
                for channel in range(held):  # rows past the end pass nothing upwards
                    at = (i + r) * channels + channel
                    strip[r, channel] = x[uint64(at)] if i + r < n else zero
            corner = zero if i == 0 else infinity
            if 0 < start <= read_stop:
                corner = border[uint32(start - 1)]

            j, end = int32(start - lane), int32(start - lane + _warp_max(steps, lanes))
            while j < end:
                up = shuffle(costs[height - 1], above)
                if start <= j < stop:
                    if lane == 0:
                        up = border[uint32(j)] if j < read_stop else infinity
                    allowed = _rows_before(j - i - low + 1, height)
                    allowed ^= _rows_before(j - i - high, height)
                    column(strip, costs, x, i, y, uint32(j), corner, up, allowed, constants)
                    corner = up
                    if writes:
                        border[uint32(j)] = costs[height - 1]
                j = int32(j + 1)

            for r in range(height):
                if i + r == n - 1:
                    result = costs[r]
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

        `lanes` is a power of two, and `borders` has the shape (blocks, columns, teams in a warp).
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
            cost = pair_cost(x, y, constants, window, lanes, borders[cuda.blockIdx.x, :, team])
            last_strip = max(len(x) // channels - 1, 0) // height
            if a < len(out) and (last_strip - cuda.threadIdx.x) & (lanes - 1) == 0:
                out[a, place] = cost

    return block_costs

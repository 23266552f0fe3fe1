"""LB_Keogh in both directions, for many queries against series that are all as long as they are.

The series lie in tiles, so the bound needs no sum across lanes, and all the queries share the cost
of a tile and of its envelope.
"""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import vectors
from skdtwnys._kernels.elastic.bounds import add_excess, envelope
from skdtwnys._kernels.elastic.tiles import fill_tile, tile_vectors
from skdtwnys._kernels.layout import Packed, Window
from skdtwnys._kernels.simd import (
    compile_quickly,
    lane_count,
    lanes_at_most,
    load,
    lowest_bit,
    maximum,
    splat,
)


@jit(inner=True, _nrt=False)
def _passing_lanes(
    query: np.ndarray, tile: np.ndarray, floors: np.ndarray, ceilings: np.ndarray, cutoff: float
) -> int:
    """`query` has a row for each value: the value, and its envelope's floor and ceiling."""
    lanes, forward, reverse = lane_count(tile), splat(tile, 0), splat(tile, 0)
    for at in range(len(query)):
        own, low, high = (
            splat(tile, query[at, 0]),
            splat(tile, query[at, 1]),
            splat(tile, query[at, 2]),
        )
        forward = add_excess(forward, load(tile, at * lanes), low, high)
        reverse = add_excess(reverse, own, load(floors, at * lanes), load(ceilings, at * lanes))
    return lanes_at_most(maximum(forward, reverse), splat(tile, cutoff))


@jit
def sieve(
    queries: Packed,
    rows: np.ndarray,
    collection: Packed,
    ids: np.ndarray,
    window: Window,
    cutoffs: np.ndarray,
    kept: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write to ``kept[a, :counts[a]]`` those of `ids` that may be within query a's cutoff."""
    compile_quickly()
    values, offsets, channels = collection
    lanes, size = lane_count(values), offsets[ids[0] + 1] - offsets[ids[0]]
    n, outlines = size // channels, np.empty((len(rows), size, 3), values.dtype)
    for a in range(len(rows)):
        query = queries.values[queries.offsets[rows[a]] :][:size]
        floor, ceiling = envelope(query, channels, n, n, window)
        for at in range(size):
            outlines[a, at, 0], outlines[a, at, 1], outlines[a, at, 2] = (
                query[at],
                floor[at],
                ceiling[at],
            )
        counts[a] = 0

    tile = vectors(values, tile_vectors(n, n, channels, lanes)[0])
    steps = tile[channels * lanes :][: size * lanes]
    begins, ends = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    for first in range(0, len(ids), lanes):
        used = min(lanes, len(ids) - first)
        for lane in range(lanes):  # spare lanes repeat the last series
            begins[lane] = offsets[ids[first + min(lane, used - 1)]]
            ends[lane] = begins[lane] + size
        fill_tile(values, begins, ends, n, channels, tile)
        floors, ceilings = envelope(steps, channels * lanes, n, n, window)
        for a in range(len(rows)):
            passing = _passing_lanes(outlines[a], steps, floors, ceilings, cutoffs[a])
            passing, count = passing & ((1 << used) - 1), counts[a]
            while passing:
                kept[a, np.uintp(count)] = ids[np.uintp(first + lowest_bit(passing))]
                passing, count = passing & (passing - 1), count + 1
            counts[a] = count

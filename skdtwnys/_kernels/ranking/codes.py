"""Score features that are stored at a byte each."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.simd import (
    lane_count,
    lanes_at_most,
    load,
    load_bytes,
    lowest_bit,
    multiply_add,
    registers,
    splat,
)

TILE = 32  # series whose codes lie side by side; a whole number of vectors on every CPU
_SUMS = 4  # independent of each other, to hide the latency of addition


@jit(_nrt=False)
def codes_below(
    codes: np.ndarray,
    steps: np.ndarray,
    first_tiles: np.ndarray,
    cells: np.ndarray,
    ceilings: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> int:
    """List the places in `cells` where ``step * (code @ weights)`` is within the cell's ceiling.

    `codes` is (tiles, features, TILE). A NaN step marks an empty place. Return how many are listed.
    """
    lanes, width, count = lane_count(steps), len(weights), 0
    sums = registers(steps, _SUMS)
    for cell in cells:
        ceiling = splat(steps, ceilings[cell])
        for place in range(first_tiles[cell] * TILE, first_tiles[cell + 1] * TILE, lanes):
            corner = (place - place % TILE) * width + place % TILE
            for part in range(_SUMS):
                sums[part] = splat(steps, 0)
            for at in range(0, width, _SUMS):
                for part in range(_SUMS):
                    column = load_bytes(codes, corner + (at + part) * TILE)
                    weight = splat(steps, weights[np.uintp(at + part)])
                    sums[part] = multiply_add(column, weight, sums[part])
            scores = ((sums[0] + sums[1]) + (sums[2] + sums[3])) * load(steps, place)
            hits = lanes_at_most(scores, ceiling)
            while hits:
                out[np.uintp(count)] = place + lowest_bit(hits)
                hits, count = hits & (hits - 1), count + 1
    return count

"""Score series by their features, and pick the lowest scores."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import fetch, vectors
from skdtwnys._kernels.layout import Pools
from skdtwnys._kernels.simd import (
    VECTOR_BYTES,
    count_bits,
    lane_count,
    lanes_at_most,
    load,
    load_some,
    lowest_bit,
    multiply_add,
    registers,
    splat,
    store,
    transpose,
)

FEATURE_GROUP = 16  # features come in whole registers on every CPU
_SUMS = 4  # independent of each other, to hide the latency of addition
_GRAIN = 32  # a round is a whole number of tiles on every CPU


def tiled(features: np.ndarray) -> np.ndarray:
    """The features as (tile, feature, lane), flat: the order in which scoring reads them."""
    lanes, (n, width) = VECTOR_BYTES // features.itemsize, features.shape
    n_tiles = -(-n // lanes)
    tiles = vectors(features, n_tiles * width)
    rows = np.pad(features, ((0, n_tiles * lanes - n), (0, 0))).reshape(n_tiles, lanes, width)
    tiles.reshape(n_tiles, width, lanes)[:] = rows.transpose(0, 2, 1)
    return tiles


@jit
def fill_pools(
    features: np.ndarray,
    tiles: np.ndarray,
    ids: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    ceilings: np.ndarray,
    pools: Pools,
) -> None:
    """Replace the pool of each of `rows` by the untaken series that score at most its ceiling.

    All rows draw on ``ids[0]``, or on every series if that is empty. But where `ids` is the pools'
    own, each pool is rescored in place. `tiles` is ``tiled(features)``, or empty.
    """
    lanes, width = lane_count(features), features.shape[1]
    pretiled = len(tiles) > 0 and ids.size == 0
    tile, scores = tiles if pretiled else vectors(features, width), vectors(features, 1)
    members, begins = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    sums = registers(features, _SUMS)
    in_place = ids.ctypes.data == pools.ids.ctypes.data
    capacity = pools.ids.shape[1]

    for first in range(len(rows) if in_place else 1):
        last = first + 1 if in_place else len(rows)
        source = rows[first] if in_place else 0
        total = pools.sizes[source] if in_place else ids.shape[1] or len(features)
        for a in range(first, last):
            pools.sizes[rows[a]] = 0
        for start in range(0, total, lanes):
            filled = min(lanes, total - start)
            if not pretiled:
                for lane in range(lanes):
                    place = start + min(lane, filled - 1)
                    members[lane] = ids[source, np.uintp(place)] if ids.size else place
                    begins[lane] = members[lane] * width
                    if ids.size and place + lanes < total:
                        fetch(features, ids[source, np.uintp(place + lanes)] * width, width)
                for at in range(0, width, lanes // 2):
                    transpose(features, begins, None, at, tile)
            corner = start * width if pretiled else 0
            for a in range(first, last):
                row = np.uintp(rows[a])
                for part in range(_SUMS):
                    sums[part] = splat(features, 0)
                for at in range(0, width, _SUMS):
                    for part in range(_SUMS):
                        weight = splat(features, weights[row, np.uintp(at + part)])
                        column = load(tile, corner + (at + part) * lanes)
                        sums[part] = multiply_add(column, weight, sums[part])
                score = (sums[0] + sums[1]) + (sums[2] + sums[3])
                store(scores, 0, score)
                hits = lanes_at_most(score, splat(features, ceilings[a])) & ((1 << filled) - 1)
                size = pools.sizes[row]
                while hits:
                    lane = lowest_bit(hits)
                    hits &= hits - 1
                    series = start + lane if pretiled else members[np.uintp(lane)]
                    slot = np.uintp(min(size, capacity - 1))
                    pools.ids[row, slot], pools.scores[row, slot] = series, scores[np.uintp(lane)]
                    size += ~pools.taken[row, np.uintp(series >> 6)] >> (series & 63) & 1
                pools.sizes[row] = size


@jit(inner=True, _nrt=False)
def _count_at_most(scores: np.ndarray, ceiling: float) -> int:
    rest, limit = len(scores) % lane_count(scores), splat(scores, ceiling)
    last = load_some(scores, len(scores) - rest, rest, splat(scores, np.nan))
    total = count_bits(lanes_at_most(last, limit))
    for at in range(0, len(scores) - rest, lane_count(scores)):
        total += count_bits(lanes_at_most(load(scores, at), limit))
    return total


@jit(_nrt=False)
def take_best(
    pools: Pools,
    rows: np.ndarray,
    ceilings: np.ndarray,
    ids: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Move each pool's lowest scores to a row of `ids` and `scores`, as many as that holds.

    Fewer are moved if fewer are at most the row's ceiling.
    """
    for a in range(len(rows)):
        row = rows[a]
        pool = pools.scores[row, : pools.sizes[row]]
        wanted, remaining = _count_at_most(pool, ceilings[a]), _count_at_most(pool, np.inf)
        counts[a] = wanted = min(ids.shape[1], wanted + -wanted % _GRAIN, remaining)
        if wanted == 0:
            continue

        # Bisect until `low` admits what is wanted, or only ties lie between it and `high`.
        low, high, admitted = np.float32(-1e30), np.float32(1e30), 0
        probe = 0
        while admitted < wanted:
            if probe < 16:  # members of the pool bracket the answer faster than halving 1e30
                middle = pool[probe * len(pool) // 16]
                probe += 1
                if not low < middle < high:
                    continue
            else:
                middle = np.float32(low / 2 + high / 2)
                if not low < middle < high:
                    break
            inside = _count_at_most(pool, middle)
            if inside <= wanted:
                low, admitted = middle, inside
            else:
                high = middle

        moved, ties = 0, wanted - admitted
        for start in range(0, len(pool), lane_count(pool)):
            some = load_some(pool, start, len(pool) - start, splat(pool, np.nan))
            hits = lanes_at_most(some, splat(pool, high if ties else low))
            while hits and moved < wanted:
                at = start + lowest_bit(hits)
                hits &= hits - 1
                if pool[at] > low:
                    if ties == 0:
                        continue
                    ties -= 1
                series = pools.ids[row, at]
                ids[a, moved], scores[a, moved], pool[at] = series, pool[at], np.nan
                pools.taken[row, series >> 6] |= 1 << (series & 63)
                moved += 1
        counts[a] = moved

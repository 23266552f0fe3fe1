"""Alignments of one series with another, or with many."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from skdtwnys._engine.measures import Measure, infinities
from skdtwnys._engine.packed import (
    alone,
    astype,
    count,
    frozen,
    joined,
    lengths,
    one_channel,
    unpack,
)
from skdtwnys._engine.pairwise import TILE
from skdtwnys._engine.precision import EXPONENT_SHIFT, SAFE_RANGE, has_specks
from skdtwnys._engine.rules import lag_room, pair_kernel, rule_for
from skdtwnys._engine.schedule import run_blocks, spans
from skdtwnys._kernels.band import band
from skdtwnys._kernels.elastic.paths import tile_paths
from skdtwnys._kernels.layout import Packed, Paths
from skdtwnys._memory import check_memory

_HELD_CELLS = 2**23  # whose moves are held at once, for a pair or for each lane of a tile
_LEAST_STRETCH = 512  # diagonals between two checkpoints
_LEAST_TILED = 3  # fewer series go faster one by one


def align_pair(measure: Measure, x: np.ndarray, y: np.ndarray, channels: int) -> tuple[Any, float]:
    """The path of two flat series of one precision, or one for each channel, and their distance."""
    if channels > 1 and measure.metric.warps_channels_alone:
        X, Y = alone(x, channels), alone(y, channels)
        paths, distances = align_all(measure, X, Y)
        return paths[0], float(distances[0])
    metric, dtype = measure.metric, x.dtype
    if metric.prepares:
        both = metric.prepared(joined([x, y], channels))
        x, y = both.values[: both.offsets[1]], both.values[both.offsets[1] :]
    if metric.needs_float64:
        x, y = (frozen(values.astype(np.float64, copy=False)) for values in (x, y))
    path, distance = _safe_path(measure, x, y, channels)
    if metric.finishes_paths:
        path = metric.finished_path(path, x.reshape(-1, channels), y.reshape(-1, channels))
    return path, float(dtype.type(distance))


def align_all(
    measure: Measure, query: Packed, collection: Packed, threads: int = 1
) -> tuple[list[Any], np.ndarray]:
    """Align the one series in `query` with each of the collection."""
    metric, channels = measure.metric, query.channels
    dtype = np.result_type(query.values, collection.values)
    n_bytes = 16 * (len(collection.values) + count(collection) * len(query.values))
    check_memory(n_bytes, f"{count(collection):,} alignments", "Ask for fewer at a time.")
    if channels > 1 and metric.warps_channels_alone:
        each = [
            align_all(measure, one_channel(query, at), one_channel(collection, at), threads)
            for at in range(channels)
        ]
        parts = np.array([distances for _, distances in each])
        distances = np.hypot.reduce(parts) if metric.power == 2 else parts.sum(axis=0)
        return list(map(list, zip(*(paths for paths, _ in each), strict=True))), distances

    working = np.float64 if metric.needs_float64 else dtype
    query, collection = (astype(metric.prepared(side), working) for side in (query, collection))
    x, sizes = query.values, lengths(collection)
    order, paths = np.argsort(sizes, kind="stable"), np.empty(len(sizes), object)
    distances = np.empty(len(sizes), dtype)

    def fill(span: tuple[int, int]) -> None:
        ids = order[slice(*span)]
        cells, starts, stops, distances[ids] = align_block(measure, x, collection, ids)
        places = map(slice, starts.tolist(), stops.tolist(), strict=True)
        paths[ids] = np.fromiter(map(cells.__getitem__, places), object, len(ids))

    per_block = measure.backend.block_cells / 4 / measure.typical_cells(query, collection)
    per_block = min(per_block, len(order) / threads)
    for _ in run_blocks(fill, spans(len(order), math.ceil(per_block / TILE) * TILE), threads):
        pass
    if not metric.finishes_paths:
        return paths.tolist(), distances
    steps, pairs = x.reshape(-1, channels), zip(paths, unpack(collection), strict=True)
    return [metric.finished_path(path, steps, y) for path, y in pairs], distances


def align_block(measure: Measure, x: np.ndarray, collection: Packed, ids: np.ndarray) -> Paths:
    """`ids` come in order of length. What a tile cannot do safely is done pair by pair."""
    metric, (values, offsets, channels) = measure.metric, collection
    m, sizes = len(x) // channels, lengths(collection, ids)
    stops = (sizes + m).cumsum()
    starts, cells = stops.copy(), np.empty((stops[-1], 2), np.int64)
    distances = infinities(len(ids), np.float64)
    low, high = band(int(sizes[-1]), m, measure.window)
    width = min(m, high - low + max(0, m - sizes[0]))
    tiled = int(sizes.searchsorted(_HELD_CELLS // (width + 8), "right"))
    if tiled >= _LEAST_TILED:
        rule = rule_for(metric, x.dtype, channels, max(m, sizes[tiled - 1]), "paths")
        totals = np.empty(tiled, x.dtype)
        tile_paths(x, collection, ids[:tiled], measure.window, rule, totals, starts, cells.ravel())
        distances[:tiled] = metric.distances(totals, sizes[:tiled], m)
    least, most = SAFE_RANGE[x.itemsize]
    is_unsafe, is_tiny = ~(distances <= most), distances < least * metric.is_scalable
    if is_tiny.any() and (has_specks(alone(x, channels)) or has_specks(collection, ids[is_tiny])):
        is_unsafe |= is_tiny
    for at in is_unsafe.nonzero()[0]:
        y = values[offsets[ids[at]] : offsets[ids[at] + 1]]
        path, distances[at] = _safe_path(measure, x, y, channels)
        starts[at] = stops[at] - len(path)
        cells[starts[at] : stops[at]] = path
    return Paths(cells, starts, stops, distances)


def _safe_path(measure: Measure, x: np.ndarray, y: np.ndarray, channels: int) -> tuple[Any, float]:
    path, distance = _path(measure, x, y, channels)
    least, most = SAFE_RANGE[x.itemsize]
    is_extreme = not distance <= most or (distance < least and has_specks(joined([x, y], channels)))
    if is_extreme and measure.metric.is_scalable:
        shift = EXPONENT_SHIFT[x.itemsize] * (1 if distance < least else -1)
        measure = replace(measure, metric=measure.metric.rescaled(shift))
        with np.errstate(over="ignore", under="ignore"):
            x, y = (frozen(np.ldexp(values, shift)) for values in (x, y))
            if np.isfinite(x).all() and np.isfinite(y).all():
                other_path, other = _path(measure, x, y, channels)
                if other < np.inf:
                    return other_path, np.ldexp(other, -shift)
    if not distance < np.inf:
        raise ValueError("The distance is too large for this precision. Scale the series down.")
    return path, distance


def _path(measure: Measure, x: np.ndarray, y: np.ndarray, channels: int) -> tuple[Any, float]:
    metric, n, m = measure.metric, len(x) // channels, len(y) // channels
    stretch = n + m
    if n * m > _HELD_CELLS:
        low, high = band(n, m, measure.window)
        widest = min(n, m, (high - low) // 2 + 1)
        if stretch * (widest + TILE) > 2 * _HELD_CELLS:
            # About where the moves of one stretch take as much room as all the checkpoints.
            stretch = max(_LEAST_STRETCH, int((8 * (n + m) * widest) ** (1 / 3)))
        n_bytes = stretch * min(stretch, widest) + 16 * (n + m) * (widest // stretch + channels + 3)
        check_memory(n_bytes, f"Aligning {n:,} steps with {m:,}", "Use a narrower window.")
    kernel, rule = pair_kernel(metric, x.dtype, channels, lag_room(metric, max(n, m)), "path")
    path = np.empty((n + m, 2), np.int64)
    total, start = kernel(x, y, channels, measure.window, rule, stretch, path.ravel())
    return path[start:], metric.distances(total, n, m)

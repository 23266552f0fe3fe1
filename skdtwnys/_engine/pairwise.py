"""Distance matrices, block by block."""

from collections.abc import Iterator

import numpy as np

from skdtwnys._engine.measures import Measure, against_all
from skdtwnys._engine.packed import alone, astype, count, lengths, mean_length
from skdtwnys._engine.precision import SAFE_RANGE, true_distances
from skdtwnys._engine.rules import lag_room, pair_kernel
from skdtwnys._engine.schedule import run_blocks, spans
from skdtwnys._kernels.layout import Lists, Packed
from skdtwnys._memory import check_memory
from skdtwnys._progress import Advance, silent

_SMALL_JOB = 2**17  # cells; planning so little work takes longer than doing it
TILE = 32  # a multiple of every CPU's lane count, so that blocks hold whole tiles


def cross_distances(
    measure: Measure, X: Packed, Y: Packed, threads: int = 1, advance: Advance = silent
) -> np.ndarray:
    """Distances of shape (len(X), len(Y)). `advance` is told of finished pairs."""
    dtype = np.result_type(X.values, Y.values)
    _check_room(count(X), count(Y), dtype)
    X, Y = (astype(measure.metric.prepared(side), dtype) for side in (X, Y))
    if len(X.values) * len(Y.values) < _SMALL_JOB and measure.backend.is_compiled:
        out = true_distances(measure, X, Y, against_all(np.arange(count(X)), np.arange(count(Y))))
        advance(out.size)
        return out
    out = matrix = np.empty((count(X), count(Y)), dtype)
    if measure.metric.is_symmetric and _lane_waste(X) < 0.9 * _lane_waste(Y):
        X, Y, matrix = Y, X, out.T
    row_ids, column_ids = _shortest_first(X), _shortest_first(Y)

    def fill(block: tuple[np.ndarray, np.ndarray]) -> int:
        distances = true_distances(measure, X, Y, against_all(*block))
        matrix[_cells(*block)] = distances
        return distances.size

    blocks = (
        (row_ids[top:bottom], column_ids[left:right])
        for top, bottom, left, right in _blocks(measure, X, row_ids, Y, column_ids)
    )
    for pairs in run_blocks(fill, blocks, threads):
        advance(pairs)
    return out


def pair_distance(measure: Measure, x: np.ndarray, y: np.ndarray, channels: int) -> float:
    """The distance between two flat series of one precision, without planning any blocks."""
    metric = measure.metric
    is_as_needed = not (metric.prepares or (x.itemsize == 4 and metric.needs_float64))
    if is_as_needed and measure.backend.is_compiled:
        n, m = len(x) // channels, len(y) // channels
        kernel, rule = pair_kernel(metric, x.dtype, channels, lag_room(metric, max(n, m)), "total")
        distance = float(metric.distances(kernel(x, y, channels, measure.window, rule), n, m))
        least, most = SAFE_RANGE[x.itemsize]
        if least <= distance <= most or not metric.is_scalable or x.tobytes() == y.tobytes():
            return distance
    X, Y = alone(x, channels), alone(y, channels)
    return float(cross_distances(measure, X, Y)[0, 0])


def self_distances(
    measure: Measure, X: Packed, threads: int = 1, advance: Advance = silent
) -> np.ndarray:
    """Distances of shape (len(X), len(X)), each pair computed once."""
    _check_room(count(X), count(X), X.values.dtype)
    out = np.zeros((count(X), count(X)), X.values.dtype)
    X = measure.metric.prepared(X)
    ids = _shortest_first(X)

    def fill(block: tuple[int, int, int, int]) -> int:
        top, bottom, left, right = block
        earlier = np.minimum(np.arange(top, bottom), right) - left  # each row meets those before it
        rows, columns = ids[top:bottom], ids[left : left + earlier[-1]]
        lists = Lists(rows, columns, np.zeros_like(earlier), earlier)
        distances = true_distances(measure, X, X, lists)
        if top >= right:
            out[_cells(rows, columns)] = distances
            out[_cells(columns, rows)] = distances.T
        else:
            a, b = np.nonzero(np.arange(len(columns)) < earlier[:, None])
            out[rows[a], columns[b]] = out[columns[b], rows[a]] = distances[a, b]
        return int(earlier.sum())

    below_diagonal = (
        (max(top, left + 1), bottom, left, right)
        for top, bottom, left, right in _blocks(measure, X, ids, X, ids)
        if bottom > left + 1
    )
    for pairs in run_blocks(fill, below_diagonal, threads):
        advance(pairs)
    return out


def _check_room(rows: int, columns: int, dtype: np.dtype) -> None:
    advice = "Compare fewer series at a time, or keep only the nearest with DTWNeighbors."
    check_memory(rows * columns * dtype.itemsize, f"{rows:,} by {columns:,} distances", advice)


def _shortest_first(series: Packed) -> np.ndarray:
    return np.argsort(lengths(series), kind="stable")


def _lane_waste(series: Packed) -> float:
    """Steps computed over steps needed, if these series fill the lanes."""
    return 1 + TILE * lengths(series).max() / lengths(series).sum()


def _blocks(
    measure: Measure, X: Packed, row_ids: np.ndarray, Y: Packed, column_ids: np.ndarray
) -> Iterator[tuple[int, int, int, int]]:
    """Rectangles of about equal work, as (top, bottom, left, right)."""
    row_steps = np.cumsum(lengths(X, row_ids))
    row_length, column_lengths = mean_length(X), lengths(Y, column_ids)
    cells = measure.typical_cells(X, Y)
    pairs = min(measure.backend.block_cells / cells, measure.backend.block_pairs)
    width = max(pairs**0.5, pairs / len(row_ids))
    for left, right in spans(len(column_ids), max(1, round(width / TILE)) * TILE):
        cells = measure.pair_cells(row_length, column_lengths[left:right].mean(), X.channels)
        steps = row_length * min(pairs, measure.backend.block_cells / cells) / (right - left)
        top = 0
        while top < len(row_ids):
            done = row_steps[top - 1] if top else 0
            bottom = max(top + 1, int(row_steps.searchsorted(int(done + steps), side="right")))
            yield top, bottom, left, right
            top = bottom


def _cells(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray | slice]:
    """An index for the rectangle. Slices, where they serve, copy several times faster."""
    if all((np.diff(ids) == 1).all() for ids in (rows, columns)):
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return rows[:, None], columns

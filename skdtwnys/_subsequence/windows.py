"""Matches among the windows of given lengths, under a band.

What the screens leave is measured exactly, best first, and only as far as needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skdtwnys._engine.measures import Measure, against_all
from skdtwnys._engine.packed import alone, pack
from skdtwnys._engine.pairwise import TILE
from skdtwnys._engine.precision import true_distances
from skdtwnys._engine.schedule import spans
from skdtwnys._engine.standardizing import z_scores
from skdtwnys._kernels.band import band
from skdtwnys._kernels.layout import Packed
from skdtwnys._subsequence.flats import Flats
from skdtwnys._subsequence.picks import Pick, Shadows, Task, Witnesses
from skdtwnys._subsequence.screens import Screen
from skdtwnys._subsequence.shapes import Shape, shape_of
from skdtwnys._subsequence.signal import Signal

_GATHERED_VALUES = 2**17
_FIRST_BATCH = 4096  # windows, at most


def z_normalised(series: np.ndarray, rounding: float) -> np.ndarray:
    """Each of (series, steps, channels) as `SeriesScaler` would give it."""
    return z_scores(_packed(series), rounding).reshape(series.shape)


def _packed(series: np.ndarray) -> Packed:
    return pack(series.ravel(), np.arange(len(series) + 1) * series[0].size, series.shape[2])


class _Pool(NamedTuple):
    """Windows that may be matches, in order of start, with their distances or lower bounds."""

    starts: np.ndarray
    lengths: np.ndarray
    distances: np.ndarray
    is_measured: np.ndarray

    def at(self, places: np.ndarray) -> _Pool:
        return _Pool(*(column[places] for column in self))


def _pool_of(length: int, starts: np.ndarray, distances: np.ndarray, is_measured: bool) -> _Pool:
    return _Pool(starts, np.full(len(starts), length), distances, np.full(len(starts), is_measured))


_EMPTY = _pool_of(0, np.empty(0, np.int64), np.empty(0), False)


def _joined(pools: Sequence[_Pool]) -> _Pool:
    return _Pool(*map(np.concatenate, zip(*pools, strict=True)))


@dataclass
class WindowPattern:
    versions: dict[int, np.ndarray]  # the query at each length, its own first; (steps, channels)
    measure: Measure
    rounding: float | None  # see `moments`; None if nothing is normalised
    _shapes: dict[tuple[int, np.dtype], Shape] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shortest, self.longest = min(self.versions), max(self.versions)
        self.least_block = 16 * self.longest

    def search(self, task: Task) -> list[Pick]:
        return _Search(self, task).picks() if len(task.values) >= self.shortest else []

    def weight(self, length: int) -> float:
        """The factor that makes a distance at this length comparable to one at the query's own."""
        return float((next(iter(self.versions)) / length) ** 0.5)

    def shape(self, length: int, signal: Signal) -> Shape:
        key = length, signal.dtype
        if key not in self._shapes or signal.is_raw:
            radius = min(band(length, length, self.measure.window)[1], length)
            shape = shape_of(signal.like_stand_ins(self.versions[length]), radius, signal.dtype)
            self._shapes[key] = shape
            return shape
        return self._shapes[key]


class _Search:
    def __init__(self, pattern: WindowPattern, task: Task) -> None:
        self.pattern, self.task = pattern, task
        self._witnesses = Witnesses(task, pattern.longest)
        self._shadows = Shadows(task, pattern.shortest)
        self._flats = Flats(task, pattern.shortest, pattern.longest)

    def picks(self) -> list[Pick]:
        pattern, task = self.pattern, self.task
        query = next(iter(pattern.versions.values()))
        origin = query[0] if pattern.rounding is None else None
        signal = Signal(task.values, origin, pattern.rounding or 0, np.float32)
        lengths = [length for length in pattern.versions if length <= len(task.values)]
        pool = _joined(
            [_EMPTY, *(part for each in lengths for part in self._screened(signal, each))]
        )
        return self._best_first(pool.at(pool.starts.argsort(kind="stable")))

    def _screened(self, signal: Signal, length: int) -> Iterator[_Pool]:
        unit = float(signal.units[0]) if signal.is_raw else 1 / self.pattern.weight(length)

        def note(starts: np.ndarray, distances: np.ndarray) -> None:
            self._witnesses.note(length, starts, distances)
            self._shadows.note(starts + length // 2, distances)

        if len(flat := self._flats.stretches(length)):
            starts, distances = self._flats.best(flat, lambda some: self._distances(some, length))
            note(starts, distances)
            yield _pool_of(length, starts, distances, True)
        shape = self.pattern.shape(length, signal)
        for found in Screen(self.task, signal, shape, unit, note, self._shadows, flat).survivors():
            yield _pool_of(length, found.starts, found.bounds, False)

    def _distances(self, starts: np.ndarray, length: int) -> np.ndarray:
        """Exact, but any above the cutoff may be overestimates."""
        pattern, query = self.pattern, self.pattern.versions[length]
        every = sliding_window_view(self.task.values, query.shape)[:, 0]
        cells = pattern.measure.pair_cells(length, length, query.shape[1])
        size = min(_GATHERED_VALUES / query.size, pattern.measure.backend.block_cells / cells)
        distances, weight = np.empty(len(starts)), pattern.weight(length)
        for first, last in spans(len(starts), TILE * int(size / TILE + 1)):
            windows = every[starts[first:last]]
            if pattern.rounding is not None:
                windows = z_normalised(windows, pattern.rounding)
            lists = against_all(np.zeros(1, np.int64), np.arange(last - first))
            radii = np.array([self.task.cutoff.radius / weight * (1 + 1e-9)])
            sides = alone(query.ravel(), query.shape[1]), _packed(windows)
            distances[first:last] = (
                true_distances(pattern.measure, *sides, lists, radii)[0] * weight
            )
        return distances

    def _best_first(self, pool: _Pool) -> list[Pick]:
        """Pick among the windows measured so far, and measure those that could change the picks."""
        task, (starts, lengths, distances, is_measured) = self.task, pool
        is_covered = self._shadows.cover(starts + lengths // 2, distances)
        size = min(2 * task.goal.n_matches, _FIRST_BATCH)
        while True:
            picks, is_open = self._greedy(pool)
            if not is_open.any():
                return picks
            is_likely = is_open & ~is_covered
            batch = (is_likely if is_likely.any() else is_open).nonzero()[0]
            if len(batch) > size:
                batch, size = batch[distances[batch].argpartition(size)[:size]], 4 * size
            for length in np.unique(lengths[batch]).tolist():
                own = batch[lengths[batch] == length]
                distances[own] = self._distances(starts[own], length)
            is_measured[batch] = True
            self._witnesses.note(lengths[batch].max(), starts[batch], distances[batch])

    def _greedy(self, pool: _Pool) -> tuple[list[Pick], np.ndarray]:
        """The picks among measured windows, and which of the others could yet come before one."""
        task, (starts, lengths, distances, is_measured) = self.task, pool
        is_in, rivals = distances <= task.cutoff.radius, task.rivals[::-1]
        picks: list[Pick] = []

        def exclude(pick: Pick) -> None:
            near = slice(*starts.searchsorted([pick.start - self.pattern.longest, pick.stop]))
            overlaps = pick.excludes(starts[near], starts[near] + lengths[near], task.goal.overlap)
            is_in[near] &= ~(overlaps & (is_measured[near] | (distances[near] > pick.distance)))

        known = (is_in & is_measured).nonzero()[0]
        for at in known[np.lexsort((lengths[known], distances[known]))].tolist():
            if not is_in[at]:
                continue
            pick = Pick(float(distances[at]), int(lengths[at]), task.recording, int(starts[at]))
            while rivals and rivals[-1] < pick:
                exclude(rivals.pop())
            if is_in[at]:
                picks.append(pick)
                exclude(pick)
                if len(picks) == task.goal.n_matches:
                    is_in &= distances <= pick.distance
                    break
        for rival in rivals:
            exclude(rival)
        return picks, is_in & ~is_measured

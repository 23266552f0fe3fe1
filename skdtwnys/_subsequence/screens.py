"""Rule out windows by lower bounds, from the cheapest to the tightest.

The most promising windows go through all the screens before the rest. That narrows the cutoff
early, and each later round is cheaper for it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numba
import numpy as np

from skdtwnys._engine.metrics import DTW
from skdtwnys._engine.pairwise import TILE
from skdtwnys._kernels.elastic.cells import Kind
from skdtwnys._kernels.elastic.lanes import sweep_address
from skdtwnys._kernels.screening import TRUSTED
from skdtwnys._kernels.simd import VECTOR_BYTES
from skdtwnys._kernels.subsequence.keogh import screen_pages
from skdtwnys._kernels.subsequence.ranges import Coarse, screen_groups
from skdtwnys._subsequence.picks import Shadows, Task
from skdtwnys._subsequence.shapes import Shape
from skdtwnys._subsequence.signal import LARGEST_GROUP, Signal

_PAGE = 2048  # starts, at least
_LEAST_CELLS = 2e6  # in a round, so that Python takes a small share of its time
_MOST_CELLS = 5e8  # between two looks at the cutoff, and at Ctrl-C
_GROWTH = 4  # from one round to the next
_PAGE_GROWTH = 6


class Groups(NamedTuple):
    """Runs of `size` consecutive windows, with a lower bound on the distances in each."""

    starts: np.ndarray
    bounds: np.ndarray
    size: int

    def at(self, places: np.ndarray | slice) -> Groups:
        return Groups(self.starts[places], self.bounds[places], self.size)

    def merged(self, size: int) -> Groups:
        if size <= self.size or not len(self.starts):
            return self
        starts = self.starts & -size
        firsts = _firsts_of_runs(starts)
        return Groups(starts[firsts], np.minimum.reduceat(self.bounds, firsts), size)


@dataclass
class Screen:
    """One shape against one block. Its bounds are in the units of the stand-ins."""

    task: Task
    signal: Signal
    shape: Shape
    unit: float  # of those bounds, for a reported distance of 1
    note: Callable[[np.ndarray, np.ndarray], None]  # takes starts, and upper bounds
    shadows: Shadows
    skipped: np.ndarray  # (stretches, 2): starts that are measured in another way

    @property
    def cutoff(self) -> float:
        return float(self.task.cutoff.radius) * self.unit

    def survivors(self) -> Iterator[Groups]:
        """Single windows, with lower bounds on their reported distances."""
        signal, (outline, ladder, margins) = self.signal, self.shape
        n_starts = min(self.task.n_starts, len(self.task.values) - outline.length + 1)
        signal.windows.doubts[n_starts:] = np.nan
        size = max(_PAGE, LARGEST_GROUP * (outline.length // 32))
        # Scattered pages give a better first cutoff than adjacent ones.
        pages = (np.arange(-(-n_starts // size)) * 0.618034 % 1).argsort() * size
        first = max(2, 4 * self.task.goal.n_matches * outline.length // size)
        edges = _edges(
            first if self.cutoff == np.inf else len(pages) // _PAGE_GROWTH + 1,
            len(pages),
            _PAGE_GROWTH,
        )
        for span in pairwise([0, *edges, len(pages)]):
            place = np.sort(pages[slice(*span)]), size, n_starts
            starts, bounds = screen_pages(
                signal.source, outline, *place, self.cutoff, margins, signal.windows
            )
            for first, stop in self.skipped.tolist():
                signal.windows.doubts[first:stop] = np.nan
            groups = Groups(starts, bounds, VECTOR_BYTES // signal.dtype.itemsize)
            yield from self._descend(groups.merged(ladder[0].group), ladder)

    def _descend(self, groups: Groups, ladder: list[Coarse]) -> Iterator[Groups]:
        if not len(groups.starts):
            return
        if not ladder:
            self.note(groups.starts, self._greatest_distances(groups) / self.unit)
            yield groups._replace(bounds=groups.bounds / self.unit)
            return
        stage, signal = ladder[0], self.signal
        rows, row = len(stage.envelope) / 2, 2 * stage.band.steps + stage.group / stage.segment + 16
        cells, children = rows * row, groups.size // stage.group
        first = max(_LEAST_CELLS / cells, TILE) / children + 2 * self.task.goal.n_matches
        most = int(max(_MOST_CELLS / cells, TILE) / children + 1)
        sweep = _sweep(len(signal.units) == 1, stage.group > 1, signal.dtype)
        for part in self._rounds(groups, int(first)):
            if self.task.goal.n_matches > 1 and part.size <= self.shadows.width:
                middles = part.starts + self.shape.outline.length // 2
                if (is_covered := self.shadows.cover(middles, part.bounds / self.unit)).any():
                    yield self._put_off(part.at(is_covered))
                    part = part.at(~is_covered)
            for at in range(0, len(part.starts), most):
                given = tuple(part.at(slice(at, at + most)))
                query = stage, sweep, given, self.cutoff, self.shape.margins
                starts, bounds = screen_groups(
                    *signal.extremes(stage.segment), signal.windows, *query
                )
                yield from self._descend(Groups(starts, bounds, stage.group), ladder[1:])

    def _put_off(self, groups: Groups) -> Groups:
        """The single windows that are still in, with their groups' bounds."""
        starts = (groups.starts[:, None] + np.arange(groups.size)).ravel()
        singles = Groups(starts, groups.bounds.repeat(groups.size) / self.unit, 1)
        return singles.at(self.signal.windows.doubts[starts] >= 0)

    def _rounds(self, groups: Groups, first: int) -> Iterator[Groups]:
        """Ever larger parts, lowest bounds first, and each place's best before any second."""
        if not (edges := _edges(first, len(groups.starts), _GROWTH)):
            yield groups
            return
        scores = groups.bounds + groups.bounds.max() + 1
        best = leaders(groups.starts, groups.bounds, self.shape.outline.length)
        scores[best] = groups.bounds[best]
        order = scores.argsort()
        for span in pairwise([0, *edges, len(order)]):
            yield groups.at(np.sort(order[slice(*span)]))

    def _greatest_distances(self, singles: Groups) -> np.ndarray:
        """The last stage's bounds are distances less their margins, so add those twice."""
        doubts, (reach, stretch) = self.signal.windows.doubts[singles.starts], self.shape.margins
        doubts = doubts.astype(np.float64)
        most = (singles.bounds + 2 * reach * doubts) * (1 + 4 * doubts) * stretch
        return np.where((doubts < 0.1) & (most < TRUSTED), most, np.inf)


def _edges(first: int, total: int, growth: int) -> list[int]:
    edges = []
    while 2 * first < total:
        edges.append(first)
        first *= growth
    return edges


def _firsts_of_runs(labels: np.ndarray) -> np.ndarray:
    is_first = np.empty(len(labels), bool)
    is_first[0], is_first[1:] = True, labels[1:] != labels[:-1]
    return is_first.nonzero()[0]


def leaders(starts: np.ndarray, scores: np.ndarray, width: int) -> np.ndarray:
    """The place of the lowest score in each stretch of `width` steps. Starts come in order."""
    firsts = _firsts_of_runs(starts // width)
    sizes = np.concatenate([firsts[1:], [len(starts)]]) - firsts
    lowest = (scores == np.minimum.reduceat(scores, firsts).repeat(sizes)).nonzero()[0]
    return lowest[lowest.searchsorted(firsts)]


@cache
def _sweep(is_univariate: bool, is_grouped: bool, dtype: np.dtype) -> int:
    kind = Kind(DTW.recurrence._replace(compares_ranges=is_grouped), is_univariate)
    return sweep_address(kind, numba.from_dtype(dtype), False)

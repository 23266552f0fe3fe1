"""Matches of any length, on values as they are: subsequence DTW.

A vector scan bounds the best span from every start. Only the starts that come up as the lowest are
measured with their stops, and again when a match nearby has left them less room.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skdtwnys._engine.measures import infinities
from skdtwnys._engine.metrics import DTW
from skdtwnys._engine.schedule import spans
from skdtwnys._kernels.elastic.cells import Kind
from skdtwnys._kernels.elastic.lanes import STRIP
from skdtwnys._kernels.simd import VECTOR_BYTES
from skdtwnys._kernels.subsequence.spans import cheapest_spans, scan_address, scan_stretches
from skdtwnys._subsequence.picks import Pick, Task
from skdtwnys._subsequence.signal import typical_frame

LONGEST_STRETCH, LEAST_LONGEST = 8, 2048  # a match is at most so many queries long, or steps
_LANES = VECTOR_BYTES // 8
_CALL_CELLS = 2e8
_PAGE = 256  # starts that share one entry in the table of minima
_HEADROOM = 1.125  # over a start's bound, up to which it is measured at first


@dataclass
class SpanPattern:
    query: np.ndarray  # (steps, channels)
    shortest: int = 1

    def __post_init__(self) -> None:
        self.longest = max(LONGEST_STRETCH * len(self.query), LEAST_LONGEST)
        self.least_block = 8 * _LANES * self.longest

    def search(self, task: Task) -> list[Pick]:
        return _Search(self, task).picks()


class _Search:
    """Distances are between values scaled by a power of two."""

    def __init__(self, pattern: SpanPattern, task: Task) -> None:
        self.task, self.longest = task, pattern.longest
        self.unit = float(typical_frame(task.values, pattern.query[0])[1].min())
        with np.errstate(over="ignore"):
            self.query = (pattern.query * self.unit).clip(-1e300, 1e300)
            self.steps = task.values * self.unit
        self.steps[np.isnan(self.steps)] = np.inf
        n, rounding = task.n_starts, 2 * self.longest * self.query.shape[1] * 2.0**-52
        self.distances = infinities(n + -n % _PAGE, np.float64)  # lower bounds, where `stops` is 0
        self.distances[:n] = np.sqrt(self._scanned()) * (1 - rounding)
        self.stops = np.zeros(len(self.distances), np.int64)
        self.room = np.full(
            len(self.distances), len(self.steps)
        )  # the latest stop left to each start
        self.minima = self.distances.reshape(-1, _PAGE).min(axis=1)

    @property
    def cutoff(self) -> float:
        return min(float(self.task.cutoff.radius) * self.unit * (1 + 1e-9), 1e154)

    def _scanned(self) -> np.ndarray:
        """Each lane takes a stretch of starts, after the steps at which their spans may end."""
        n, channels = self.task.n_starts, self.query.shape[1]
        own = -(-n // _LANES)
        rows = min(own + self.longest - 1, len(self.steps))
        rows += -rows % STRIP
        padded = infinities(((_LANES - 1) * own + rows, channels), np.float64)
        padded[: len(self.steps)] = self.steps[: len(padded)]
        stretches = sliding_window_view(padded, rows, axis=0)[::own].T[::-1]
        query, costs = self.query[::-1].ravel().copy(), np.empty((rows, _LANES))
        row = infinities(len(self.query) * _LANES, np.float64)
        size = STRIP * int(min(_CALL_CELLS / query.size / _LANES, 2048) / STRIP + 1)
        for first, last in spans(rows, size):
            tile, out = stretches[first:last].flatten(), costs[first:last].ravel()
            scan = _scan(channels == 1), np.ones(1), query, tile, channels
            scan_stretches(*scan, self.cutoff**2, row, out)
        return costs[::-1][:own].T.ravel()[:n]

    def picks(self) -> list[Pick]:
        task, rivals = self.task, self.task.rivals[::-1]
        picks: list[Pick] = []
        while len(picks) < task.goal.n_matches and (least := self.minima.min()) <= self.cutoff:
            pages = (self.minima == least).nonzero()[0]
            rows, columns = (self.distances.reshape(-1, _PAGE)[pages] == least).nonzero()
            tied = pages[rows] * _PAGE + columns
            if not self.stops[tied].all():
                for start in tied.tolist():
                    if not self.stops[start] and self.distances[start] == least:
                        self._measure(start)
                continue
            if least / self.unit > task.cutoff.radius:
                break
            for start in tied[(self.stops[tied] - tied).argsort(kind="stable")].tolist():
                length = int(self.stops[start]) - start
                pick = Pick(float(least / self.unit), length, task.recording, start)
                while self._stands(start, least) and rivals and rivals[-1] < pick:
                    self._exclude(rivals.pop())
                if self._stands(start, least):
                    picks.append(pick)
                    self._exclude(pick)
                    if len(picks) == task.goal.n_matches:
                        break
        return picks

    def _stands(self, start: int, distance: float) -> bool:
        """Whether no match has excluded the span that was measured from this start."""
        return bool(self.stops[start] and self.distances[start] == distance)

    def _exclude(self, pick: Pick) -> None:
        earliest_start, latest_stop = pick.core(self.task.goal.overlap)
        near = slice(max(pick.start - self.longest, 0), max(earliest_start, 0))
        np.minimum(self.room[near], latest_stop, out=self.room[near])
        self.stops[near][self.stops[near] > latest_stop] = 0
        self.distances[max(latest_stop, 0) : near.stop] = np.inf
        self._refresh(near)

    def _measure(self, start: int) -> None:
        """Along with the starts round it that have the same room, which cost little more."""
        first, last = max(start - self.longest // 2, 0), start + self.longest // 2
        alike = (
            first
            + (self.room[first : min(last, self.task.n_starts)] == self.room[start]).nonzero()[0]
        )
        bound = self.distances[start]
        limit = min(self.cutoff, bound * _HEADROOM if bound > 1e-140 else np.inf)
        self._measure_run(slice(alike[0], alike[-1] + 1), limit)
        if self.distances[start] == bound and not self.stops[start]:  # its best span is too long
            self._measure_run(slice(start, start + 1), limit)

    def _measure_run(self, run: slice, limit: float) -> None:
        end = min(self.room[run.start], run.stop - 1 + self.longest)
        costs, lengths = infinities(run.stop - run.start, np.float64), self.stops[run].copy()
        cheapest_spans(
            self.query, self.steps[run.start : end], limit**2 * (1 + 1e-15), costs, lengths
        )
        found = np.sqrt(costs)
        lengths -= np.arange(len(costs))
        is_exact = (found <= limit) & (lengths <= self.longest)
        bounds = np.where(is_exact, found, np.nextafter(np.minimum(found, limit), np.inf))
        is_new = (self.stops[run] == 0) & (self.distances[run] < np.inf)
        np.copyto(
            self.distances[run], bounds, where=is_new & (is_exact | (bounds > self.distances[run]))
        )
        np.copyto(
            self.stops[run], lengths + np.arange(run.start, run.stop), where=is_new & is_exact
        )
        self._refresh(run)

    def _refresh(self, starts: slice) -> None:
        pages = slice(starts.start // _PAGE, -(-starts.stop // _PAGE))
        self.minima[pages] = self.distances.reshape(-1, _PAGE)[pages].min(axis=1)


@cache
def _scan(is_univariate: bool) -> int:
    return scan_address(Kind(DTW.recurrence, is_univariate))

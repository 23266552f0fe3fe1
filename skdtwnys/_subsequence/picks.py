"""Matches, their order, and the rule by which one excludes another."""

import threading
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np


class Pick(NamedTuple):
    """A match. These sort best first: of equal distances the shortest, and then the earliest."""

    distance: float
    length: int
    recording: int
    start: int

    @property
    def stop(self) -> int:
        return self.start + self.length

    def core(self, overlap: float) -> tuple[int, int]:
        """A worse match must stop by the second of these steps, or start from the first."""
        margin = min(int(overlap * self.length * (1 + 1e-13)), self.length - 1)
        return self.stop - margin, self.start + margin

    def excludes(self, starts: Any, stops: Any, overlap: float) -> Any:
        earliest_start, latest_stop = self.core(overlap)
        return (starts < earliest_start) & (stops > latest_stop)


class Goal(NamedTuple):
    n_matches: int
    radius: float
    overlap: float


class Cutoff:
    """The distance beyond which no match is wanted, as blocks on any thread have narrowed it.

    It is a guess, since a match in one block may yet exclude one in the next. `Ledger` checks it.
    """

    def __init__(self, count: int, radius: float, is_over: threading.Event) -> None:
        self._count, self._radius, self._lock = count, radius, threading.Lock()
        self._offers: dict[int, np.ndarray] = {}
        self._is_over = is_over

    @property
    def radius(self) -> float:
        if self._is_over.is_set():
            raise CancelledError
        return self._radius

    def offer(self, block: int, distances: Any) -> None:
        """The block has distinct matches that are at least this near."""
        distances = np.asarray(distances, np.float64)
        if not (distances < self._radius).any():
            return
        with self._lock:
            self._offers[block] = distances
            if sum(map(len, self._offers.values())) >= self._count:
                pooled = np.concatenate(list(self._offers.values()))
                radius = self._radius = min(self._radius, np.sort(pooled)[self._count - 1])
                kept = ((each, own[own <= radius]) for each, own in self._offers.items())
                self._offers = {each: own for each, own in kept if len(own)}


class Task(NamedTuple):
    """One query's search of one block. Steps count from the block's first."""

    block: int
    recording: int
    values: np.ndarray  # (steps, channels), with as many after the last start as a match may need
    n_starts: int
    goal: Goal
    cutoff: Cutoff
    rivals: list[Pick]  # other blocks' matches, best first; each excludes those that rank after it


class Witnesses:
    """Windows so far apart that no match can exclude two, so each stands for a match as near."""

    def __init__(self, task: Task, longest: int) -> None:
        self._task, self._apart = task, 2 * longest
        self._by_stretch: dict[int, tuple[float, int]] = {}
        self._are_enough = task.goal.n_matches <= task.n_starts // self._apart + 1

    def note(self, length: int, starts: np.ndarray, distances: np.ndarray) -> None:
        """Narrow the cutoff by windows of at most this length, and at most these distances."""
        task, apart, known = self._task, self._apart, self._by_stretch
        is_useful = distances < task.cutoff.radius
        if not (self._are_enough and is_useful.any()):
            return
        for rival in task.rivals:
            is_useful &= ~rival.excludes(starts, starts + length, task.goal.overlap)
        starts, distances = starts[is_useful], distances[is_useful]
        order = distances.argsort()
        best = order[np.unique(starts[order] // apart, return_index=True)[1]]
        for distance, start in zip(distances[best].tolist(), starts[best].tolist(), strict=True):
            stretch = start // apart
            near = [each for each in (stretch - 1, stretch, stretch + 1) if each in known]
            near = [each for each in near if abs(known[each][1] - start) < apart]
            if all(distance < known[each][0] for each in near):
                for each in near:
                    del known[each]
                known[stretch] = distance, start
        task.cutoff.offer(task.block, [distance for distance, _ in known.values()])


class Shadows:
    """For each place, the distance of the best window found there so far.

    That window will probably be picked, and exclude the worse ones round it. So work on those is
    put off, and usually never done.
    """

    def __init__(self, task: Task, shortest: int) -> None:
        self.width = max(int((1 - task.goal.overlap) * shortest / 4), 1)  # of a place
        self._nearest = np.full(len(task.values) // self.width + 3, np.inf)

    def note(self, middles: np.ndarray, distances: np.ndarray) -> None:
        for side in range(3):
            np.minimum.at(self._nearest[side:], middles // self.width, distances)

    def cover(self, middles: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        return bounds > self._nearest[1:][middles // self.width]

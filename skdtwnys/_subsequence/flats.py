"""Stretches in which nothing changes, as when a sensor is idle.

Their windows all tie, so no bound can rule them out. But one measurement serves a whole stretch.
"""

from collections.abc import Callable

import numpy as np

from skdtwnys._kernels.subsequence.windows import constant_runs
from skdtwnys._subsequence.picks import Task

_LEAST_RUN = 16  # steps


class Flats:
    def __init__(self, task: Task, shortest: int, longest: int) -> None:
        self._runs = constant_runs(task.values, max(shortest, _LEAST_RUN))
        self._n_starts = task.n_starts
        # A match excludes fewer than 2 * longest starts, so no pick can rank after this many.
        self._most = 2 * longest * (task.goal.n_matches + len(task.rivals))

    def stretches(self, length: int) -> np.ndarray:
        """For each run that holds a window, the first start and the end of the starts."""
        firsts, stops = self._runs.T
        ends = np.minimum(stops - length + 1, self._n_starts)
        return np.column_stack([firsts, ends])[firsts < ends]

    def best(
        self, stretches: np.ndarray, measure: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The starts and distances of those windows that could be picked."""
        distances = measure(stretches[:, 0])
        order = distances.argsort(kind="stable")
        firsts, ends = stretches[order].T
        totals = np.minimum((ends - firsts).cumsum(), min(self._most, self._n_starts))
        counts = np.diff(totals, prepend=0)
        starts = np.arange(totals[-1]) + (firsts - totals + counts).repeat(counts)
        return starts, distances[order].repeat(counts)

"""The user's matrix, read a block at a time so that it is never copied whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdtwnys._memory import check_memory
from skdtwnys.preprocessing._runs import places_within

BLOCK_ENTRIES = 2**19
_BYTES_PER_STEP = 56  # of a recording's own arrays, while it is made


class Span(NamedTuple):
    """Steps of one column that say nothing about what drives what."""

    column: int | None  # None for all sensors
    start: int  # as in `Recording.times`
    stop: int
    reason: str


@dataclass(frozen=True)
class Recording:
    """Steps of some sensors, with the steps of each run next to each other.

    It may list only some steps, among them each one that differs from the step before. So a step
    that is left out repeats the listed step before it. Below, "step" means a listed one.
    """

    matrix: Any  # an array or CSR matrix with a column for each sensor
    threshold: float | None
    rows: np.ndarray  # (steps,) the row of `matrix` that holds each step
    remaining: np.ndarray  # (steps,) how many steps of the same run follow each step
    columns: np.ndarray
    inputs: np.ndarray  # (steps, inputs), each with mean 0 and a variance up to 1
    times: np.ndarray  # (steps + 1,) how many steps, listed or not, come before each and the end
    weights: np.ndarray  # (steps,) how many steps each stands for in a sum
    order: np.ndarray | None  # the user's row for each time, unless it is the same number
    dates: np.ndarray | None = None  # for each row of `matrix`: steps since the fit's first one
    set_aside: tuple[Span, ...] = ()  # read as not observed

    @property
    def n_steps(self) -> int:
        return len(self.rows)

    @property
    def duration(self) -> int:
        return int(self.times[-1])

    @property
    def is_thinned(self) -> bool:
        return self.n_steps < self.duration

    @property
    def n_sensors(self) -> int:
        return len(self.columns)

    def as_given(self, steps: slice) -> np.ndarray:
        block = self.matrix[self.rows[steps]]
        return (block.toarray() if sparse.issparse(block) else block).take(self.columns, axis=1)

    def read(self, steps: slice = slice(None)) -> np.ndarray:
        """Return float32 values in [0, 1], with NaN where a sensor was not observed."""
        block, first = as_on_off(self.as_given(steps), self.threshold), steps.start or 0
        for column, start, stop, _ in self.set_aside:
            sensors = slice(None) if column is None else self.columns == column
            start, stop = self.times[first:].searchsorted([start, stop])
            block[start:stop, sensors] = np.nan
        return block

    def by_sensor(self) -> np.ndarray:
        """Return all values, as (sensors, steps)."""
        values = np.empty((self.n_sensors, self.n_steps), np.float32)
        for steps in self.blocks():
            values[:, steps] = self.read(steps).T
        return values

    def write(self, target: np.ndarray, steps: slice, block: np.ndarray) -> None:
        """Store a result for all sensors where `read` took the values from."""
        target[self.user_rows(self.times[steps])] = block.take(np.argsort(self.columns), axis=1)

    def user_rows(self, times: np.ndarray) -> np.ndarray:
        return times if self.order is None else self.order[times]

    def skipped(self, steps: slice = slice(None)) -> np.ndarray:
        """Return how many steps are left out after each."""
        return self.times[1:][steps] - self.times[:-1][steps] - 1

    def blocks(self, n_steps: int | None = None) -> Iterator[slice]:
        n_steps = n_steps or max(1, BLOCK_ENTRIES // max(1, self.n_sensors))
        for start in range(0, self.n_steps, n_steps):
            yield slice(start, min(start + n_steps, self.n_steps))

    def starts(self, steps: slice = slice(None)) -> np.ndarray:
        """Tell for each step whether it is the first of its run."""
        first, stop, _ = steps.indices(self.n_steps)
        return self.remaining[np.arange(first, stop) - 1] == 0  # step 0 looks at the very last

    def clocks(self, steps: slice = slice(None)) -> np.ndarray:
        """Return where the rhythms' clock stands at the steps that begin a run; NaN if unknown."""
        rows = self.rows[steps]
        return np.full(len(rows), np.nan) if self.dates is None else self.dates[rows]

    def of_sensors(self, sensors: np.ndarray) -> Recording:
        return self.of_columns(self.columns[sensors])

    def of_columns(self, columns: np.ndarray) -> Recording:
        return replace(self, columns=columns)

    def without(self, sensors: np.ndarray, reason: str) -> Recording:
        """Set aside all steps of these sensors."""
        spans = (Span(c, 0, self.duration, reason) for c in self.columns[sensors].tolist())
        return replace(self, set_aside=(*self.set_aside, *spans))

    def describe(self, spans: tuple[Span, ...], names: np.ndarray) -> dict[str, np.ndarray]:
        """Return a table of spans, in the user's names and row numbers."""
        spans = tuple(sorted(spans, key=lambda s: (-1 if s.column is None else s.column, s.start)))
        sensors = [None if span.column is None else names.item(span.column) for span in spans]
        return {
            "sensor": np.array(sensors, object),
            "first_row": self.user_rows(np.array([span.start for span in spans], np.intp)),
            "last_row": self.user_rows(np.array([span.stop - 1 for span in spans], np.intp)),
            "reason": np.array([span.reason for span in spans], str),
        }

    def relisted(self, steps: np.ndarray, later: Any = 0, weights: Any = None) -> Recording:
        """List the steps that come `later` than these; each stands for all up to the next."""
        times = np.r_[self.times[steps] + later, self.duration]
        run_stops = self.times[steps + self.remaining[steps] + 1]
        return replace(
            self,
            rows=self.rows[steps],
            remaining=times.searchsorted(run_stops) - np.arange(len(steps)) - 1,
            inputs=self.inputs[steps],
            times=times,
            weights=np.diff(times) if weights is None else weights,
        )

    def until(self, stop: int) -> Recording:
        """Keep the steps before this one."""
        return replace(
            self,
            rows=self.rows[:stop],
            remaining=np.minimum(self.remaining[:stop], np.arange(stop)[::-1]),
            inputs=self.inputs[:stop],
            times=self.times[: stop + 1],
            weights=np.diff(self.times[: stop + 1]),
        )

    def expanded(self, most: Any = np.inf) -> Recording:
        """List every step, or the first `most` from each listed one on."""
        if not self.is_thinned:
            return self
        sizes = np.minimum(np.diff(self.times), most).astype(np.int64)
        n_steps = int(sizes.sum())
        n_bytes = n_steps * (_BYTES_PER_STEP + 8 * self.inputs.shape[1])
        check_memory(n_bytes, f"Going through {n_steps:,} steps", "Use wider bins or fewer runs.")
        return self.relisted(np.repeat(np.arange(self.n_steps), sizes), places_within(sizes))


def as_on_off(values: np.ndarray, threshold: float | None) -> np.ndarray:
    if threshold is not None:
        values = np.where(np.isnan(values), np.nan, values > threshold)
    return np.ascontiguousarray(values.clip(0, 1), dtype=np.float32)


def make_recording(
    matrix: Any,
    threshold: float | None,
    sequence_ids: Any = None,
    inputs: np.ndarray | None = None,
    repeats: np.ndarray | None = None,
) -> Recording:
    """With `repeats`, each row of the matrix lasts that many steps, and runs are in order."""
    n_steps, n_columns = matrix.shape
    runs = np.zeros(n_steps, np.intp) if sequence_ids is None else _runs(sequence_ids, n_steps)
    rows = np.argsort(runs, kind="stable")
    last_steps = np.cumsum(np.bincount(runs)) - 1
    remaining = last_steps[runs[rows]] - np.arange(n_steps)
    inputs = np.empty((n_steps, 0)) if inputs is None else inputs[rows]
    weights, order = (
        (np.broadcast_to(1, n_steps), rows) if repeats is None else (repeats[rows], None)
    )
    timing = np.r_[0, np.cumsum(weights)], weights, order
    return Recording(matrix, threshold, rows, remaining, np.arange(n_columns), inputs, *timing)


def _runs(sequence_ids: Any, n_steps: int) -> np.ndarray:
    ids = np.asarray(sequence_ids)
    if ids.shape != (n_steps,):
        raise ValueError(
            f"sequence_ids needs one label for each of the {n_steps} rows; got shape {ids.shape}."
        )
    try:
        labels, runs = np.unique(ids, return_inverse=True)
        if (labels == labels).all():  # NaN and NaT differ from themselves
            return runs
    except TypeError:
        pass
    raise ValueError("sequence_ids must be labels of one type, with none missing.")

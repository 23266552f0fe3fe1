"""The user's matrix, read a block at a time so that it is never copied whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

_BLOCK_ENTRIES = 2**19


@dataclass(frozen=True)
class Recording:
    """Steps of some sensors, with the steps of each run next to each other."""

    matrix: Any  # (steps, sensors) array or CSR matrix, as the user gave it
    threshold: float | None
    rows: np.ndarray  # (steps,) the row of `matrix` that holds each step
    remaining: np.ndarray  # (steps,) how many steps of the same run follow each step
    columns: np.ndarray

    @property
    def n_steps(self) -> int:
        return len(self.rows)

    @property
    def n_sensors(self) -> int:
        return len(self.columns)

    def read(self, steps: slice = slice(None)) -> np.ndarray:
        """Return float32 values in [0, 1], with NaN where a sensor was not observed."""
        block = self.matrix[self.rows[steps]]
        block = (block.toarray() if sparse.issparse(block) else block).take(self.columns, axis=1)
        if self.threshold is not None:
            block = np.where(np.isnan(block), np.nan, block > self.threshold)
        return np.ascontiguousarray(block.clip(0, 1), dtype=np.float32)

    def write(self, target: np.ndarray, steps: slice, block: np.ndarray) -> None:
        """Store a result for all sensors where `read` took the values from."""
        target[self.rows[steps]] = block.take(np.argsort(self.columns), axis=1)

    def blocks(self, n_steps: int | None = None) -> Iterator[slice]:
        n_steps = n_steps or max(1, _BLOCK_ENTRIES // max(1, self.n_sensors))
        for start in range(0, self.n_steps, n_steps):
            yield slice(start, min(start + n_steps, self.n_steps))

    def starts(self, steps: slice = slice(None)) -> np.ndarray:
        """Tell for each step whether it is the first of its run."""
        first, stop, _ = steps.indices(self.n_steps)
        return self.remaining[np.arange(first, stop) - 1] == 0  # step 0 looks at the very last

    def of_sensors(self, sensors: np.ndarray) -> "Recording":
        return replace(self, columns=self.columns[sensors])

    def stretch(self, first: int, n_steps: int) -> "Recording":
        """Return steps that lie within one run, as a run of their own."""
        rows = self.rows[first : first + n_steps]
        return replace(self, rows=rows, remaining=np.arange(n_steps)[::-1].copy())

    def tail(self, n_steps: int) -> "Recording":
        return replace(self, rows=self.rows[-n_steps:], remaining=self.remaining[-n_steps:])


def make_recording(matrix: Any, threshold: float | None, sequence_ids: Any = None) -> Recording:
    n_steps, n_sensors = matrix.shape
    runs = np.zeros(n_steps, np.intp) if sequence_ids is None else _runs(sequence_ids, n_steps)
    rows = np.argsort(runs, kind="stable")
    last_steps = np.cumsum(np.bincount(runs)) - 1
    remaining = last_steps[runs[rows]] - np.arange(n_steps)
    return Recording(matrix, threshold, rows, remaining, np.arange(n_sensors))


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

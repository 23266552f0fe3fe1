"""Recordings and queries as users hold them. A long one is read only a block at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_polars_lazyframe

from skdtwnys._kernels.finite import all_finite
from skdtwnys._kernels.moments import rounding_of
from skdtwnys._validation.numbers import column_names, is_table, to_floats
from skdtwnys._validation.series import in_channel_order
from skdtwnys.subsequence._tables import TableReader


@dataclass
class Recording:
    steps: Any  # (steps, channels), in an array that may be on disk or not yet computed
    name: str
    times: pd.Index | None = None
    channel_names: list[str] | None = None
    _chunks: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def channels(self) -> int:
        return int(self.steps.shape[1])

    @property
    def rounding(self) -> float:
        return rounding_of(np.dtype(np.float32 if self.steps.dtype == np.float32 else np.float64))

    def read(self, start: int, stop: int) -> np.ndarray:
        """In float64, with NaN in gaps."""
        part = self._computed(start, stop) if _is_dask(self.steps) else self.steps[start:stop]
        values = np.ascontiguousarray(to_floats(part, self.name), np.float64).view()
        values.flags.writeable = False
        if not all_finite(values.ravel()) and np.isinf(values).any():
            step = start + np.isinf(values).any(axis=1).argmax()
            raise ValueError(f"{self.name} has infinity at step {step}. Mark a gap with NaN.")
        return values

    def _computed(self, start: int, stop: int) -> np.ndarray:
        """Dask computes whole chunks, so each is kept for the blocks that follow."""
        edges = np.cumsum([0, *self.steps.chunks[0]])
        first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
        self._chunks = {at: self._chunks[at] for at in range(first, last) if at in self._chunks}
        if missing := [at for at in range(first, last) if at not in self._chunks]:
            whole = self.steps[edges[missing[0]] : edges[missing[-1] + 1]].compute()
            for at in missing:
                self._chunks[at] = whole[edges[at] - edges[missing[0]] :][
                    : edges[at + 1] - edges[at]
                ]
        parts = [
            self._chunks[at][max(start - edges[at], 0) : stop - edges[at]]
            for at in range(first, last)
        ]
        if stop == len(self):
            self._chunks = {}
        return np.ma.concatenate(parts) if np.ma.isMA(parts[0]) else np.concatenate(parts)


def is_several(data: Any) -> bool:
    """A list of arrays, or of whatever cannot be one series' steps; or a 3-D array."""
    if isinstance(data, np.ndarray | pd.Series) and data.dtype == object and data.ndim == 1:
        data = list(data)
    if not isinstance(data, list | tuple):
        return getattr(data, "ndim", None) == 3
    if not (data and np.iterable(data[0])) or isinstance(data[0], str):
        return False
    if not isinstance(data[0], list | tuple):
        return True
    return np.ndim(data[0]) > 1 or any(np.size(row) != len(data[0]) for row in data)


def read_inputs(
    query: Any, recording: Any, time: Any, time_format: str | None
) -> tuple[list[Recording], list[Recording]]:
    """The queries and the recordings, with their channels in one order."""
    tables = TableReader(time, time_format)
    recordings = _read_all(recording, "recording", tables, needs_time=True)
    queries = _read_all(query, "query", tables, needs_time=False)
    _match_channels(queries, recordings)
    return queries, recordings


def _read_all(data: Any, name: str, tables: TableReader, needs_time: bool) -> list[Recording]:
    if not is_several(data):
        return [_read_one(data, name, tables, needs_time)]
    return [_read_one(each, f"{name}[{at}]", tables, needs_time) for at, each in enumerate(data)]


def _match_channels(queries: Sequence[Recording], recordings: Sequence[Recording]) -> None:
    """Put all that name their channels in one order."""
    everything = [*recordings, *queries]
    first = everything[0]
    names = next((each.channel_names for each in everything if each.channel_names), None)
    for each in everything:
        if names and each.channel_names:
            each.steps = in_channel_order(each.steps, each.channel_names, names, each.name)
            each.channel_names = names
        if each.channels != first.channels:
            raise ValueError(
                f"{each.name} has {each.channels} channel(s), but {first.name} has "
                f"{first.channels}. Each has the shape (length,) or (length, channels). For "
                "several queries or recordings, pass a list of arrays."
            )


def _is_dask(data: Any) -> bool:
    return hasattr(data, "chunks") and hasattr(data, "compute")


def _read_one(data: Any, name: str, tables: TableReader, needs_time: bool) -> Recording:
    times = None
    if isinstance(data, pd.Series) or is_table(data):
        data, times = tables.read(data, name, needs_time)
    elif not (isinstance(data, Sequence) or hasattr(data, "__array__")) or is_polars_lazyframe(
        data
    ):
        raise TypeError(
            f"{name} must be an array or a table, or a list of them; got {type(data).__name__}."
            + " Call its collect()." * is_polars_lazyframe(data)
        )
    elif needs_time and tables.time is not None:
        raise ValueError(f"time={tables.time!r} names a column, but {name} is not a table.")
    names = column_names(data)
    if _is_dask(data) and np.isnan(data.shape).any():
        raise ValueError(f"{name} has chunks of unknown size. Call its compute_chunk_sizes().")
    is_read_later = _is_dask(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "fiub")
    steps = data if is_read_later else to_floats(data, name)
    if steps.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have shape (length,) or (length, channels); got {steps.shape}."
        )
    if not steps.size:
        raise ValueError(f"{name} is empty.")
    return Recording(steps if steps.ndim == 2 else steps[:, None], name, times, names)

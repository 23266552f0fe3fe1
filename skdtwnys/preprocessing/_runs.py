"""Binned runs that store only the rows at which something changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from skdtwnys._memory import check_memory
from skdtwnys._parameters import is_integer
from skdtwnys._saving.names import public
from skdtwnys.preprocessing._bins import Bins


def places_within(sizes: np.ndarray) -> np.ndarray:
    """Count from 0 within each of consecutive groups: sizes 2, 3 give 0, 1, 0, 1, 2."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


@public("skdtwnys.preprocessing")
@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """On/off tables, one for each device or trial, in memory that follows their events.

    :func:`bin_events` makes them. It is a sequence: ``runs[0]`` is the first run's DataFrame, and
    a slice, mask or list of positions selects runs. So cross-validation holds out whole runs.

    Results of a model have a row for each step, with the runs one after another. :meth:`locate`
    tells whose row each is.

    Attributes
    ----------
    ids : ndarray of shape (n_runs,)
        Each run's label, sorted. With several `by` columns, a label is a tuple.
    lengths : ndarray of shape (n_runs,)
        Each run's number of steps.
    columns : list of str
        The sensors' names.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.preprocessing import bin_events
    >>> log = pd.DataFrame({"timestamp": [3, 9, 10**9], "sensor": "fan", "device": ["a", "b", "b"]})
    >>> runs = bin_events(log, 1, by="device")
    >>> runs.lengths.tolist()
    [1, 999999992]
    >>> runs[0].to_dict()
    {'fan': {3: 1}}
    """

    ids: np.ndarray
    lengths: np.ndarray
    columns: list[str]
    _first_bins: np.ndarray  # (runs,)
    _n_stretches: np.ndarray  # (runs,); a stretch is consecutive steps with the same row
    _rows: sparse.csr_array  # (stretches, sensors)
    _repeats: np.ndarray  # (stretches,)
    _bins: Bins
    _by: list[Any]
    _library: Any  # a narwhals Implementation

    @property
    def shape(self) -> tuple[int]:
        """``(n_runs,)``, by which scikit-learn splits."""
        return (len(self),)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bins": tuple(self._bins)}  # a pickle names no private class

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _bins=Bins(*state["_bins"]))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        chosen = np.atleast_1d(np.arange(len(self))[key])
        sizes, firsts = self._n_stretches[chosen], np.cumsum(self._n_stretches) - self._n_stretches
        stretches = np.repeat(firsts[chosen], sizes) + places_within(sizes)
        runs = replace(
            self,
            ids=self.ids[chosen],
            lengths=self.lengths[chosen],
            _first_bins=self._first_bins[chosen],
            _n_stretches=sizes,
            _rows=self._rows[stretches],
            _repeats=self._repeats[stretches],
        )
        return runs._only_table() if is_integer(key) else runs

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError(
            "Runs cannot become one array, which would join them. Use runs[i] for one run's table, "
            "or runs.to_pandas() for a table whose index tells them apart."
        )

    def __repr__(self) -> str:
        sizes = f"{len(self):,} runs of {len(self.columns):,} sensors, {self.lengths.sum():,} steps"
        return f"<Runs: {sizes}>"

    def locate(self, rows: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the run's label and the bin's start for rows of a model's result.

        Dates with a time zone are given in UTC.
        """
        runs, numbers = self._runs_and_bins(np.asarray(rows))
        return self.ids[runs], self._bins.starts(numbers)

    def to_pandas(self) -> Any:
        """Return all steps as one DataFrame, indexed by the `by` columns and the time."""
        return pd.DataFrame(self._dense(), self._pandas_index(), self.columns, copy=False)

    def _runs_and_bins(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stops = np.cumsum(self.lengths)
        if rows.size and not 0 <= rows.min() <= rows.max() < stops[-1]:
            raise ValueError(f"rows must be from 0 to {stops[-1] - 1}.")
        runs = stops.searchsorted(rows, side="right")
        return runs, self._first_bins[runs] + (rows - (stops - self.lengths)[runs])

    def _pandas_index(self) -> Any:
        runs, numbers = self._runs_and_bins(np.arange(self.lengths.sum()))
        times = self._bins.pandas_index(numbers)
        if not self._by:
            return times
        labels = pd.Index(self.ids.tolist()).set_names(self._by)[runs]
        levels = map(labels.get_level_values, range(len(self._by)))
        return pd.MultiIndex.from_arrays([*levels, times])

    def _dense(self) -> np.ndarray:
        check_table_size(int(self.lengths.sum()), len(self.columns))
        dtype = np.float32 if self._rows.dtype.kind == "f" else np.int32
        return np.repeat(self._rows.toarray().astype(dtype, copy=False), self._repeats, axis=0)

    def _only_table(self) -> Any:
        return as_frame(self._dense(), self.columns, self._bins, self._first_bins[0], self._library)


def check_table_size(n_steps: int, n_sensors: int) -> None:
    what = f"A table of {n_steps:,} rows and {n_sensors:,} sensors"
    check_memory(n_steps * (4 * n_sensors + 48), what, "Use wider bins or fewer runs.")


def as_frame(Q: np.ndarray, names: list[str], bins: Bins, first_bin: Any, library: Any) -> Any:
    if library.is_pandas():
        return pd.DataFrame(Q, bins.pandas_index(first_bin + np.arange(len(Q))), names, copy=False)
    # Column by column: given a square array, older polars guesses which way round it lies.
    return nw.from_dict(dict(zip(names, Q.T, strict=True)), backend=library).to_native()

"""A long table of (id, time, values) to series."""

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from ._columns import Table, as_table, get_column, read_labels, read_numbers, read_times


def series_from_frame(
    frame: Any,
    id: Hashable = "id",
    time: Hashable = "time",
    values: Hashable | Sequence[Hashable] | None = None,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Split a long table into one series for each id.

    Rows may come in any order. Times only order the steps: nothing is resampled. A repeated row
    counts once, blank rows are skipped, and so are rows with no values at the end of a series.

    Parameters
    ----------
    frame : pandas or polars DataFrame
        One row for each step of each series.
    id : column name, default="id"
        Tells the series apart.
    time : column name, default="time"
        Numbers, durations, dates, or ISO 8601 text. Other text is refused, not guessed at.
    values : column name, list of names, or None, default=None
        The channels, in this order. None takes all other columns.

    Returns
    -------
    series : list of ndarray of shape (length, channels)
    ids : ndarray of shape (n_series,)
        The id of each series, sorted.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.preprocessing import series_from_frame
    >>> table = pd.DataFrame({"id": ["b", "a", "a"], "time": [0, 2, 1], "x": [7, 5, 4]})
    >>> series, ids = series_from_frame(table)
    >>> ids.tolist(), [each.ravel().tolist() for each in series]
    (['a', 'b'], [[4.0, 5.0], [7.0]])
    """
    table = as_table(frame)
    names = _value_columns(table, id, time, values)
    blank = np.all([_is_null(table, name) for name in (id, time, *names)], axis=0)
    if blank.all():
        raise ValueError("The table has no rows.")
    if blank.any():
        table = table[np.flatnonzero(~blank)]

    ids, owners = read_labels(table, id)
    if ids.dtype.kind == "f" and np.abs(ids).max() >= 2**53:
        raise ValueError(
            f"Column {id!r} holds ids as floats, too large to be told apart. Read it as text."
        )
    times = read_times(table, time).values
    order = np.lexsort((times, owners))
    owners, times = owners[order], times[order]
    steps = np.column_stack([read_numbers(table, name)[order] for name in names])

    def place(at: Any) -> str:
        row = int(order[at])
        return f"{id} {get_column(table, id)[row]!r} at {time} {get_column(table, time)[row]}"

    continues = np.append(False, owners[1:] == owners[:-1])
    repeats = continues & np.append(False, times[1:] == times[:-1])
    for at in np.flatnonzero(repeats)[_differs(steps[repeats], steps[np.roll(repeats, -1)])][:1]:
        raise ValueError(f"Rows for {place(at)} disagree, so their order is unknown. Keep one.")

    empty = np.isnan(steps).all(axis=1)
    gaps = empty & (~continues | np.roll(continues & ~empty, -1))
    for at in np.flatnonzero(gaps | (~empty & ~np.isfinite(steps).all(axis=1)))[:1]:
        name = names[np.isfinite(steps[at]).argmin()]
        raise ValueError(
            f"Column {name!r} is empty or infinite for {place(at)}. Fill in or drop that row."
        )

    kept = ~repeats & ~empty
    return np.split(steps[kept], np.flatnonzero(~continues[kept])[1:]), ids


def _value_columns(table: Table, id: Hashable, time: Hashable, values: Any) -> list[Any]:
    for name in (id, time):
        get_column(table, name, allow_missing=True)
    if values is not None:
        names = [values] if np.ndim(values) == 0 else list(values)
    else:
        names = [name for name in table.columns if name not in (id, time)]
        for name in [name for name in names if name == "" or str(name).startswith("Unnamed: ")]:
            if not _is_null(table, name).all():
                raise ValueError(
                    f"Column {name!r} has no header, so it may be a saved row index. Drop it, or "
                    "name the channels with values=."
                )
            names.remove(name)  # left by a separator at the end of each line
    if not names:
        raise ValueError(f"There is no column of values besides {id!r} and {time!r}.")
    return names


def _is_null(table: Table, name: Any) -> np.ndarray:
    column: nw.Series[Any] = get_column(table, name, allow_missing=True)
    return column.is_null().to_numpy()


def _differs(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return ((rows != others) & ~(np.isnan(rows) & np.isnan(others))).any(axis=1)

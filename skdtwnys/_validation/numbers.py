"""Any container of numbers to a float array, or an error that says what it holds instead."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_into_dataframe, is_into_series
from scipy import sparse

from skdtwnys._tables.named import NamedSeries
from skdtwnys._tables.numbers import read_matrix

FLOATS = frozenset(map(np.dtype, (np.float32, np.float64)))
_PLAIN = (list, tuple, range, int, np.generic, NamedSeries)  # np.asarray reads them as they are
_NO_TABLE = (np.ndarray, *_PLAIN, pd.Series)


def is_table(data: Any) -> bool:
    """Whether it is a data frame. narwhals is slow to say, so the usual types are not asked."""
    if isinstance(data, _NO_TABLE):
        return False
    return isinstance(data, pd.DataFrame) or is_into_dataframe(data)


def column_names(table: Any) -> list[str] | None:
    """The names along the last axis of a data frame or a NamedSeries, if they are text."""
    if isinstance(table, NamedSeries):
        return list(table.channel_names or ()) or None
    if not is_table(table):
        return None
    if isinstance(table, pd.DataFrame):
        names = table.columns.tolist()
    else:
        names = list(nw.from_native(table).columns)
    return names if all(isinstance(name, str) for name in names) else None


def to_array(data: Any, name: str) -> np.ndarray:
    """An array of any dtype, with a data frame's or masked array's missing values as NaN."""
    if type(data) is np.ndarray:
        return data
    if isinstance(data, _PLAIN):
        return _nested(data, name)
    if isinstance(data, pd.Series) and _is_numeric(data.dtype):
        return data.values
    if sparse.issparse(data):
        raise TypeError(f"{name} is sparse, but series must be dense; call .toarray().")
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, data.data)
    if isinstance(data, pd.DataFrame):
        is_numeric = all(map(_is_numeric, set(data.dtypes.values)))
        return data.to_numpy() if is_numeric else _stack_columns(data, name)
    if is_table(data):
        frame = nw.from_native(data, eager_only=True)
        is_uniform = set(frame.schema.values()) in (set(), {nw.Float64()}, {nw.Float32()})
        return frame.to_numpy() if is_uniform else _stack_columns(data, name)
    if is_into_series(data):
        column = nw.from_native(data, series_only=True)
        return (column.cast(nw.Float64) if column.dtype == nw.Boolean else column).to_numpy()
    return _nested(data, name)


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def to_labels(data: Any, name: str) -> np.ndarray:
    """Like :func:`to_array`, but labels of every kind, booleans included, stay what they are."""
    if isinstance(data, (np.ndarray, *_PLAIN)):
        return to_array(data, name)
    if isinstance(data, pd.DataFrame):
        return np.column_stack([to_labels(column, name) for _, column in data.items()])
    if is_table(data):
        columns = nw.from_native(data, eager_only=True).iter_columns()
        return np.column_stack([to_labels(column.to_native(), name) for column in columns])
    if not is_into_series(data):
        return to_array(data, name)
    column = nw.from_native(data, series_only=True)
    if column.null_count():
        row = column.is_null().arg_true()[0]
        raise ValueError(f"{name} has a missing label (NaN) in row {row}.")
    labels = column.to_numpy()
    if labels.dtype == object and all(isinstance(label, bool | np.bool_) for label in labels):
        return labels.astype(bool)
    return labels


def _nested(data: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must have the same number of channels at every step.") from error


def _stack_columns(frame: Any, name: str) -> np.ndarray:
    """Text is read only if all columns are text: among numbers, it is more likely an id."""
    if isinstance(frame, pd.DataFrame):
        columns = [(label, to_array(column, name)) for label, column in frame.items()]
    else:
        columns = [
            (c.name, c.to_numpy()) for c in nw.from_native(frame, eager_only=True).iter_columns()
        ]
    if all(values.dtype.kind in "OU" for _, values in columns):
        return read_matrix(frame)
    return np.column_stack([to_floats(c, f"Column {label!r} of {name}") for label, c in columns])


def in_time_order(series: Any, name: str) -> Any:
    """Sort one series, if it has a pandas index of dates or durations."""
    is_pandas = isinstance(series, (pd.DataFrame, pd.Series))
    if not is_pandas or series.index.dtype.kind not in "mM" or series.index.is_monotonic_increasing:
        return series
    if series.index.has_duplicates or series.index.hasnans:
        raise ValueError(
            f"{name} has an index of times that are out of order, and repeated or missing. If the "
            "rows are in the right order, as after a clock change, use reset_index(drop=True)."
        )
    return series.sort_index()


def to_floats(data: Any, name: str) -> np.ndarray:
    """float32 stays; every other kind of real number becomes float64."""
    array = to_array(data, name)
    if array.dtype in FLOATS:
        return array
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers.")
    if kind == "O":
        types = set(map(type, array.flat))
        if any(issubclass(each, str | bytes) for each in types):
            kind = "U"
        elif any(hasattr(each, "isoformat") for each in types):
            kind = "M"
    if kind not in "fiubO":
        holds = "dates or durations" if kind in "mM" else "text"
        raise ValueError(
            f"{name} holds {holds}, not numbers. Drop or convert it; for a long table of "
            "(id, time, values) use skdtwnys.preprocessing.series_from_frame."
        )
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} holds something other than numbers: {error}") from error

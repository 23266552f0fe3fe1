"""Read named columns of a pandas or polars table, refusing whatever would need a guess."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from skdtwnys._parameters import is_number

Table = nw.DataFrame[Any]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_NOT_A_TIME = np.iinfo(np.int64).min  # how datetime64 stores NaT


class Times(NamedTuple):
    """A column of times, which sort and subtract as they should."""

    values: np.ndarray  # int64, float64, timedelta64 or datetime64; missing ones are NaN or NaT
    zone: str | None = None  # where the column has a time zone, `values` are in UTC


def as_table(frame: Any) -> Table:
    table = nw.from_native(frame, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        raise TypeError(f"Expected a pandas or polars DataFrame; got {type(frame).__name__}.")
    return table


def get_column(table: Table, name: Any, *, allow_missing: bool = False) -> nw.Series[Any]:
    if name not in table.columns:
        raise ValueError(
            f"The table has no column {name!r}; its columns are {table.columns}. If it was read "
            "from a file, check the separator and the header row given to read_csv."
        )
    column = table.get_column(name)
    if not allow_missing:
        _refuse_missing(name, column.is_null().to_numpy())
    return column


def read_labels(table: Table, name: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct labels of a column, and each row's index into them."""
    column = get_column(table, name)
    if column.dtype.is_float():
        _refuse_missing(name, np.isnan(column.to_numpy()))
    try:
        tidy = _tidy_labels(column.unique().to_list())
        labels = sorted(set(tidy.values()))
    except TypeError:
        raise ValueError(
            f"Column {name!r} mixes labels of different types, such as numbers and text. "
            "Convert it to one type."
        ) from None
    index = {label: position for position, label in enumerate(labels)}
    index = {raw: index[label] for raw, label in tidy.items()}
    codes = np.fromiter(map(index.__getitem__, column.to_list()), np.int64, len(column))
    is_text = bool(labels) and isinstance(labels[0], str)
    return np.array(labels, dtype=object if is_text else None), codes


def _tidy_labels(labels: list[Any]) -> dict[Any, Any]:
    """Outer spaces, and no-break spaces for plain ones, are slips of export, not other labels."""
    tidy = {raw: raw.strip() if isinstance(raw, str) else raw for raw in labels}
    known = set(tidy.values())
    for raw, label in tidy.items():
        if isinstance(label, str) and (plain := label.replace("\xa0", " ")) in known:
            tidy[raw] = plain
    return tidy


def read_numbers(table: Table, name: Any) -> np.ndarray:
    """Return a column as float64, with NaN where it is empty."""
    column = get_column(table, name, allow_missing=True)
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return column.cast(nw.Float64).to_numpy()
    values = _python_values(column)
    strays = [(row, value) for row, value in enumerate(values) if not _is_numeric(value)]
    if strays:
        row, value = _most_telling(strays)
        raise ValueError(
            f"Column {name!r} must hold numbers, but row {row} holds {value!r} "
            f"({type(value).__name__}). Leave the column out or convert it; for decimal commas, "
            "read the file with decimal=',' (pandas) or decimal_comma=True (polars)."
        )
    return np.array(values, dtype=np.float64)


def read_times(table: Table, name: Any, *, allow_missing: bool = False) -> Times:
    """Read numbers, durations, dates, datetimes, or ISO 8601 text (to the microsecond)."""
    column = get_column(table, name, allow_missing=True)
    dtype = column.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        times = Times(in_utc.to_numpy(), dtype.time_zone)
    elif dtype in (nw.Datetime, nw.Duration):
        times = Times(column.to_numpy())
    elif dtype.is_integer() and not column.null_count():
        times = Times(column.to_numpy().astype(np.int64))
    elif dtype.is_numeric() or all(map(_is_numeric, _python_values(column))):
        times = Times(read_numbers(table, name))
    else:
        times = _parse_times(name, _python_values(column))
    if not allow_missing:
        _refuse_missing(name, np.isnan(times.values))
    if np.isinf(times.values).any():
        row = np.isinf(times.values).argmax()
        raise ValueError(f"Column {name!r} holds an infinite time in row {row}.")
    return times


def _refuse_missing(name: Any, missing: np.ndarray) -> None:
    if missing.any():
        raise ValueError(
            f"Column {name!r} is empty in {missing.sum()} of {len(missing)} rows, first in row "
            f"{missing.argmax()}. Fill in or drop those rows."
        )


def _python_values(column: nw.Series[Any]) -> list[Any]:
    """List the values, with None for each of the libraries' ways to say "missing"."""
    values = column.to_list()
    for row in np.flatnonzero(column.is_null().to_numpy()):
        values[row] = None
    return values


def _is_numeric(value: Any) -> bool:
    return value is None or is_number(value) or isinstance(value, bool | Decimal)


def _most_telling(strays: list[tuple[int, Any]]) -> tuple[int, Any]:
    """Prefer the value that made a CSV reader keep a column of numbers as text."""
    for row, value in strays:
        try:
            float(value)
        except (TypeError, ValueError):
            return row, value
    return strays[0]


def _parse_times(name: Any, values: list[Any]) -> Times:
    ticks = np.full(len(values), _NOT_A_TIME)
    strays = []
    first_row = {}  # of the times with a UTC offset (True) and of those without (False)
    for row, value in enumerate(values):
        if value is None:
            continue
        try:
            moment = datetime.fromisoformat(
                value.isoformat() if isinstance(value, date) else value.strip()
            )
        except (AttributeError, TypeError, ValueError):
            strays.append((row, value))
            continue
        is_aware = moment.tzinfo is not None
        if is_aware not in first_row:
            first_row[is_aware] = row
        ticks[row] = (moment - (_EPOCH.replace(tzinfo=UTC) if is_aware else _EPOCH)) // _MICROSECOND
    if strays:
        row, value = _most_telling(strays)
        raise ValueError(
            f"Column {name!r} holds text that is no ISO 8601 time (2024-01-31 13:45:00): "
            f"{value!r} in row {row}. Convert dates with an explicit format, as in "
            "pandas.to_datetime(column, format='%d/%m/%Y %H:%M'); for numbers with decimal "
            "commas, read the file with decimal=',' (pandas) or decimal_comma=True (polars)."
        )
    if len(first_row) > 1:
        aware, naive = first_row[True], first_row[False]
        raise ValueError(
            f"Column {name!r} mixes times with a UTC offset ({values[aware]!r} in row {aware}) and "
            f"without ({values[naive]!r} in row {naive}). Give an offset to all or to none."
        )
    return Times(ticks.view("datetime64[us]"), "UTC" if True in first_row else None)

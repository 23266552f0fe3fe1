"""A column of numbers, which may have been read as text."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.columns import Table

MISSING_WORDS = frozenset(("", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>"))

_WORDS = dict.fromkeys(MISSING_WORDS, np.nan) | {"true": 1.0, "false": 0.0}
_WITH_THOUSANDS = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")
_WITH_BOTH_SWAPPED = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?")


def read_numbers(column: pd.Series) -> np.ndarray:
    """Return float64, with NaN where the column is empty."""
    if column.dtype.kind in "iufb":
        return column.to_numpy(np.float64, na_value=np.nan)
    values = np.asarray(column, object)
    with suppress(TypeError, ValueError):
        return values.astype(np.float64)
    codes, distinct = pd.factorize(values)
    numbers = [_number(value) for value in distinct]
    if None in numbers:
        stray = numbers.index(None)
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but row "
            f"{column.index[np.argmax(codes == stray)]} holds {distinct[stray]!r}. "
            f"{_remedy(distinct, distinct[stray])}"
        )
    return np.array([*numbers, np.nan])[codes]


def read_matrix(frame: Any) -> np.ndarray:
    """All of a table's columns, as float64."""
    table = Table(frame)
    return np.column_stack([read_numbers(table.column(at)) for at in range(len(table.names))])


def _number(value: Any) -> float | None:
    try:
        return float(value.replace("−", "-") if isinstance(value, str) else value)
    except TypeError, ValueError:
        return _WORDS.get(str(value).strip().lower())


def _remedy(values: np.ndarray, stray: Any) -> str:
    """Name an option of read_csv only if it reads the whole column."""
    texts = [text for value in values if (text := str(value).strip()).lower() not in MISSING_WORDS]
    thousands, decimal, swapped = (
        all(map(spelling.fullmatch, texts))
        for spelling in (_WITH_THOUSANDS, _WITH_DECIMAL_COMMA, _WITH_BOTH_SWAPPED)
    )
    if thousands and (decimal or swapped):
        return (
            f"That is {stray.replace(',', '')} if the comma marks thousands, and "
            f"{float(stray.replace(',', '.')):g} if it is a decimal comma. Read the file with "
            "pandas' thousands=',' or decimal=',', whichever is meant."
        )
    if thousands:
        return "Its commas mark thousands: read the file with pandas' thousands=','."
    if decimal:
        return (
            "It has decimal commas: read the file with decimal=',' (pandas) or "
            "decimal_comma=True (polars)."
        )
    if swapped:
        return "It has decimal commas: read the file with pandas' decimal=',' and thousands='.'."
    if any(_number(value) is not None for value in values):
        return "Correct that value."
    return (
        "Convert the column, or leave it out (in series_from_frame, with values=). A log with a "
        "row for each event needs bin_events first."
    )

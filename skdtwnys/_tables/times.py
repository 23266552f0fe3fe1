"""A column of times, whatever its type."""

import re
from datetime import UTC
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from skdtwnys._tables.columns import refuse_missing
from skdtwnys._tables.numbers import MISSING_WORDS, read_numbers
from skdtwnys._tables.time_text import UnreadableError, parse_times

_LIKE_A_NUMBER = re.compile(r"\s*[-+−]?([\d,]*\.?\d*|[\d.]*,\d*)([eE][+-]?\d+)?\s*")
_TIME_WORD = re.compile(r"(date)?time(s|stamp|point|step)?s?|date")
_UNIT_WORD = re.compile(
    r"[dm]?[ts]|ts|(sec|min|second|minute|hour|day|week|month|year|step|frame|cycle|tick|period)s?"
)


class Times(NamedTuple):
    """A column of times, which sort and subtract as they should."""

    values: np.ndarray  # int64, floats, timedelta64 or datetime64; missing ones are NaN or NaT
    zone: Any = None  # where the column has a time zone or offsets, `values` are in UTC
    local_zone: Any = None  # that of its wall clock; None if its offsets vary
    is_text: bool = False
    order: str | None = None  # "day" or "month", if the text showed which comes first

    @property
    def kind(self) -> str:
        if self.values.dtype.kind == "M":
            return f"datetimes {'with' if self.zone else 'without'} a time zone"
        return "durations" if self.values.dtype.kind == "m" else "numbers"


def is_named_like_a_time(name: Any) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
    is_a_unit = (
        bool(words) and all(map(_UNIT_WORD.fullmatch, words)) and not str(name)[-1].isdigit()
    )
    return is_a_unit or any(map(_TIME_WORD.fullmatch, words))


def is_surely_a_time(name: Any) -> bool:
    return str(name).strip().lower() in ("time", "timestamp")


def is_time_axis(index: pd.Index) -> bool:
    is_dated = index.dtype.kind in "mM" or isinstance(index, pd.PeriodIndex)
    return is_dated or is_named_like_a_time(index.name)


def read_times(
    column: pd.Series,
    time_format: str | None = None,
    *,
    allow_missing: bool = False,
    order: str | None = None,
) -> Times:
    """Read numbers, durations, dates, periods, times of day, or text that spells any of them.

    `order`, from another column of the same table, settles text that has two readings.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    kind = column.dtype.kind
    if kind == "M":
        dates = pd.DatetimeIndex(column)
        times = Times(
            (dates.tz_convert(None) if dates.tz else dates).to_numpy(), dates.tz, dates.tz
        )
    elif kind == "m":
        times = Times(pd.TimedeltaIndex(column).to_numpy())
    elif kind in "iuf" and time_format is None:
        times = Times(_as_numbers(column))
    else:
        times = _from_objects(column, time_format, order)
    if not allow_missing:
        refuse_missing(column, np.isnan(times.values))
    if times.values.dtype.kind == "f" and np.isinf(times.values).any():
        row = column.index[np.isinf(times.values).argmax()]
        raise ValueError(f"Column {column.name!r} holds an infinite time in row {row}.")
    return times


def refuse_passing_midnight(times: Times, name: Any, owners: np.ndarray) -> None:
    """Times of day cannot be sorted if rows that are otherwise in order go from 23:59 to 00:00."""
    day = np.timedelta64(24, "h")
    if not (times.is_text and times.kind == "durations" and times.values.max() < day):
        return
    order = np.argsort(owners, kind="stable")
    steps = np.diff(times.values[order])[np.diff(owners[order]) == 0] / day
    for forwards in (steps, -steps):
        back = forwards[forwards < 0]
        if not len(back) or back.max() >= -0.5 or forwards.max() >= 0.5:
            continue
        if forwards.max() > 0 or (forwards is steps and back.max() < -0.75):
            raise ValueError(
                f"Column {name!r} holds times of day that seem to pass midnight, so their order "
                "is unknown. Put the date before each time."
            )


def _as_numbers(column: pd.Series) -> np.ndarray:
    """Integers stay exact, and floats keep their precision, by which bins judge their rounding."""
    if column.dtype.kind == "f" and column.dtype.itemsize == 4:
        return column.to_numpy(np.float32, na_value=np.nan)
    if column.dtype.kind not in "iu" or column.hasnans:
        return read_numbers(column)
    if column.dtype.kind == "u" and len(column) and column.max() >= 2**63:
        raise ValueError(
            f"Column {column.name!r} holds the time {column.max()}, which is beyond 64-bit signed "
            "integers. Subtract the column's least time from it."
        )
    return column.to_numpy(np.int64)


def _from_objects(column: pd.Series, time_format: str | None, order: str | None) -> Times:
    texts = np.asarray(column, object)
    if len(texts) and infer_dtype(texts, skipna=False) == "string":
        try:
            return _from_text(column, texts, time_format, order)
        except ValueError:
            if MISSING_WORDS.isdisjoint(text.strip().lower() for text in pd.unique(texts)):
                raise
    texts = np.fromiter(map(_spelt, texts), object, len(texts))
    known = np.array([text.strip().lower() not in MISSING_WORDS for text in texts], bool)
    if not known.any():
        return Times(np.full(len(texts), np.nan))
    times = _from_text(column[known], texts[known], time_format, order)
    if known.all():
        return times
    values = np.full(len(texts), None, float if times.kind == "numbers" else times.values.dtype)
    values[known] = times.values
    return times._replace(values=values)


def _spelt(value: Any) -> str:
    if isinstance(value, pd.Period):
        return str(value.start_time)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _from_text(
    column: pd.Series, texts: np.ndarray, time_format: str | None, order: str | None
) -> Times:
    if time_format is None and _LIKE_A_NUMBER.fullmatch(texts[0]):
        try:
            return Times(texts.astype(np.int64))
        except OverflowError:
            return Times(_as_numbers(pd.to_numeric(column)))
        except ValueError:
            return Times(read_numbers(pd.Series(texts, column.index, object, column.name)))
    try:
        values, offsets, order = parse_times(texts, time_format, order)
    except UnreadableError as error:
        text, cause = error.args
        row = column.index[np.argmax(texts == text)]
        raise ValueError(f"Column {column.name!r} holds {text!r} in row {row}, {cause}") from None
    zone = UTC if offsets else None
    return Times(values, zone, offsets.pop() if len(offsets) == 1 else None, True, order)

"""Which column of a recording's table holds its times, and the channels in order of those."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.columns import Table, is_unnamed
from skdtwnys._tables.times import (
    is_named_like_a_time,
    is_surely_a_time,
    read_times,
    refuse_passing_midnight,
)
from skdtwnys._validation.frames import are_row_numbers

_DATE_OR_CLOCK = re.compile(r"\d:\d\d|\d[-/. ]\w+[-/. ]\d")
_LEAST_COUNTED_ROWS = 20  # fewer may rise evenly by chance


@dataclass
class TableReader:
    """Reads the tables of one search. What the first showed holds for the shorter ones after it."""

    time: Any
    time_format: str | None
    _is_time: dict[Any, bool] = field(default_factory=dict)  # by a column's name
    _channels: set[Any] = field(default_factory=set)
    _date_order: str | None = None

    def read(self, data: Any, name: str, needs_time: bool) -> tuple[pd.DataFrame, pd.Index | None]:
        """The channels and the times, both in order of time."""
        table = Table(data.to_frame() if isinstance(data, pd.Series) else data)
        if len(table.levels) > 1:
            raise ValueError(f"{name} has a MultiIndex. For several recordings, pass a list.")
        columns = [table.column(at) for at in range(len(table.names))]
        if self.time is not None and (needs_time or table.has(self.time)):
            place: int | None = table.find(self.time, "time")
        else:
            place = self._time_place(table, columns, data, name)
        times, order = None, slice(None)
        if place is not None:
            times, order = self._in_order(table.column(place), name)
        channels = [column.iloc[order] for at, column in enumerate(columns) if at != place]
        if len(channels) > 1:
            channels = [column for column in channels if self._is_channel(column, name)]
        self._channels |= {column.name for column in channels}
        return pd.concat([pd.DataFrame(), *channels], axis=1), times

    def _time_place(self, table: Table, columns: list, data: Any, name: str) -> int | None:
        for column in columns:
            if column.name not in self._is_time:
                is_alone = len(columns) == 1
                self._is_time[column.name] = _spells_times(column) or (
                    not is_alone and _counts_time(column)
                )
        places = [at for at, column in enumerate(columns) if self._is_time[column.name]]
        if len(places) > 1:
            raise ValueError(
                f"{name} has several columns of times, {[table.names[at] for at in places]}. Keep "
                "only one. If they are a date and a time of day, join them."
            )
        if places or not table.levels or are_row_numbers(data.index):
            return places[0] if places else None
        is_timed = data.index.dtype.kind in "fiu" or _spells_times(table.column(len(columns)))
        return len(columns) if is_timed else None

    def _is_channel(self, column: pd.Series, name: str) -> bool:
        """Row numbers that a CSV file kept, and its empty last column, are left out."""
        if is_unnamed(column.name):
            return not (column.isna().all() or _are_distinct_integers(column))
        if (
            column.name not in self._channels
            and len(column) >= _LEAST_COUNTED_ROWS
            and _is_evenly_spaced(column)
        ):
            raise ValueError(
                f"Column {column.name!r} of {name} counts evenly, so it looks like a clock and not "
                "a channel. Name it with time=, or drop it. To search it too, pass an array."
            )
        return True

    def _in_order(self, column: pd.Series, name: str) -> tuple[pd.Index, Any]:
        """The sorted times, and their rows."""
        read = read_times(column, self.time_format, order=self._date_order)
        refuse_passing_midnight(read, column.name, np.zeros(len(column), np.int8))
        self._date_order = self._date_order or read.order
        times = pd.Index(read.values)
        if read.zone:
            times = times.tz_localize("UTC").tz_convert(read.local_zone or "UTC")
        if times.is_monotonic_increasing:
            return times, slice(None)
        if times.is_monotonic_decreasing:
            return times[::-1], slice(None, None, -1)
        if times.has_duplicates:
            raise ValueError(
                f"{name} has times that are out of order, and repeated. If it holds several "
                "recordings, pass a list of tables. If the rows are in order, drop the times."
            )
        order = times.argsort()
        return times[order], order


def _spells_times(column: pd.Series) -> bool:
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    first = str(next(iter(column), ""))
    return column.dtype.kind not in "fiub" and (
        is_named_like_a_time(column.name) or bool(_DATE_OR_CLOCK.search(first))
    )


def _counts_time(column: pd.Series) -> bool:
    """A channel may be called T or "response time" too, but it goes up and down."""
    if is_surely_a_time(column.name) or not is_named_like_a_time(column.name):
        return is_surely_a_time(column.name)
    return _is_one_way(column) or _is_evenly_spaced(column.sort_values())


def _are_distinct_integers(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" and column.is_unique


def _is_evenly_spaced(column: pd.Series) -> bool:
    if not (column.dtype.kind in "fiu" and len(column) > 2 and _is_one_way(column)):
        return False
    gaps = np.diff(column.to_numpy(np.float64))
    return bool(np.ptp(gaps) < 0.01 * abs(gaps[0]))


def _is_one_way(column: pd.Series) -> bool:
    return column.is_monotonic_increasing != column.is_monotonic_decreasing

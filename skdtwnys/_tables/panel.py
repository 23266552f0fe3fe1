"""Rows of (id, time, values) in any order, to series end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.labels import read_ids
from skdtwnys._tables.named import Origin
from skdtwnys._tables.numbers import read_numbers
from skdtwnys._tables.spelling import lookalikes, tidy
from skdtwnys._tables.times import Times, read_times, refuse_passing_midnight

_HOURS_OF_CLOCK_CHANGES = (23, 0, 1, 2, 3)


@dataclass(frozen=True)
class Panel:
    """Steps in order of series and then of time."""

    ids: np.ndarray
    owners: np.ndarray  # (steps,) places in `ids`
    times: Times  # without a time column, the row numbers
    steps: np.ndarray  # (steps, channels), with NaN for gaps
    channel_names: list[str]
    id_name: str
    time_name: Any
    row_owners: np.ndarray  # as `owners`, but for the table's rows in their own order

    @cached_property
    def bounds(self) -> np.ndarray:
        return self.owners.searchsorted(np.arange(len(self.ids) + 1))

    @property
    def origin(self) -> Origin:
        return Origin(self.ids, np.arange(len(self.ids)))

    def take(self, rows: np.ndarray) -> Panel:
        times = self.times._replace(values=self.times.values[rows])
        return replace(self, owners=self.owners[rows], times=times, steps=self.steps[rows])

    def place(self, at: Any) -> str:
        time = pd.Index(self.times.values[[at]])
        if self.times.zone:
            time = time.tz_localize("UTC").tz_convert(self.times.local_zone or "UTC")
        label = self.ids.item(self.owners[at])
        return f"{self.id_name} {label!r} at {self.time_name} {time.astype(str)[0]}"

    def refuse(self, wrong: np.ndarray, remedy: str) -> None:
        """Name the first value that is `wrong`, if any is."""
        if wrong.any():
            at, channel = divmod(wrong.argmax(), wrong.shape[1])
            raise ValueError(
                f"Column {self.channel_names[channel]!r} is empty or infinite for "
                f"{self.place(at)}. {remedy}"
            )


def read_panel(
    ids: Sequence[pd.Series],
    time: pd.Series | None,
    values: Sequence[pd.Series],
    time_format: str | None = None,
    keeps_ties: bool = False,
) -> Panel:
    """A repeated row counts once, and rows without values at the end of a series are padding.

    Rows of a series that differ at one time are refused, unless it `keeps_ties`.
    """
    rows = values[0].index
    if not len(rows):
        raise ValueError("The table has no rows.")
    labels, owners = read_ids(ids, len(rows))
    times = Times(rows.to_numpy()) if time is None else read_times(time, time_format)
    panel = Panel(
        labels,
        owners,
        times,
        np.column_stack([read_numbers(column) for column in values]),
        [tidy(str(column.name)) for column in values],
        ", ".join(str(column.name) for column in ids) or "series",
        "row" if time is None else time.name,
        owners,
    )
    refuse_passing_midnight(times, panel.time_name, owners)
    if not _is_in_order(owners, times.values):
        panel = panel.take(order_within(owners, times.values))
    if time is not None:
        _refuse_split_ids(panel)
    panel.refuse(np.isinf(panel.steps), "Correct that value.")
    return _without_padding(_without_repeats(panel, keeps_ties))


def order_within(owners: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Sort by owner and then by time, several times as fast as lexsort."""
    n, keys = len(owners), times.view(np.int64) if times.dtype.kind in "mM" else times
    order = np.sort(owners * n + np.arange(n)) % n
    if _is_in_order(owners[order], keys[order]):
        return order
    by_time = np.argsort(keys)
    return by_time[np.sort(owners[by_time] * n + np.arange(n)) % n]


def _is_in_order(owners: np.ndarray, times: np.ndarray) -> bool:
    moves = np.diff(owners)
    return bool(((moves > 0) | ((moves == 0) & (times[1:] >= times[:-1]))).all())


def _refuse_split_ids(panel: Panel) -> None:
    """Ids such as "a" and "A" are two series if they share a time. Otherwise they may be one."""
    if panel.ids.dtype != object:
        return
    bounds = panel.bounds
    for first, second, *_ in lookalikes(panel.ids):
        own, other = (panel.times.values[bounds[at] : bounds[at + 1]] for at in (first, second))
        if not np.isin(own, other).any():
            raise ValueError(
                f"{panel.id_name} is spelt both {panel.ids[first]!r} and {panel.ids[second]!r}, "
                "never at the same time. If that is one series, use one spelling. If it is two, "
                "rename one."
            )


def _without_repeats(panel: Panel, keeps_ties: bool) -> Panel:
    """Rows at one time become one, which has the values of all."""
    times = panel.times.values
    is_new = np.append(True, (np.diff(panel.owners) != 0) | (times[1:] != times[:-1]))
    if is_new.all():
        return panel
    firsts = np.flatnonzero(is_new)
    least, most = (extreme.reduceat(panel.steps, firsts) for extreme in (np.fmin, np.fmax))
    conflicts = firsts[(least < most).any(axis=1)]
    if not len(conflicts):
        return replace(panel.take(firsts), steps=least)
    if _is_clock_change(conflicts, panel):
        remedy = (
            "If this is the hour that a clock change repeats, both rows are real: give the times "
            "their zone, with tz_localize(zone, ambiguous='infer') in each series."
        )
    elif keeps_ties:
        rows = pd.DataFrame(panel.steps).assign(tie=is_new.cumsum())
        return panel.take(~rows.duplicated().to_numpy())
    else:
        remedy = (
            "If they are of different series, add the column that tells them apart to the id. If "
            "the clock is too coarse, average them with resample=, or keep the rows' order with "
            "time=None and values=."
        )
    raise ValueError(
        f"Rows for {panel.place(conflicts[0])} disagree, so their order is unknown. {remedy}"
    )


def _is_clock_change(conflicts: np.ndarray, panel: Panel) -> bool:
    """Whether the rows lie in one hour of the night, once a year, of times without a zone."""
    if panel.times.kind != "datetimes without a time zone":
        return False
    dates = pd.DatetimeIndex(panel.times.values)
    hours = dates[conflicts].floor("h").unique()
    is_yearly = len(hours) == len(set(hours.year)) and (dates != dates.normalize()).any()
    return bool(is_yearly and hours.hour.isin(_HOURS_OF_CLOCK_CHANGES).all())


def _without_padding(panel: Panel) -> Panel:
    if not np.isnan(panel.steps[panel.bounds[1:] - 1]).all(axis=1).any():
        return panel
    rows, firsts = np.arange(len(panel.steps)), panel.bounds[:-1]
    is_real = ~np.isnan(panel.steps).all(axis=1)
    lasts = np.maximum(np.maximum.reduceat(rows * is_real, firsts), firsts)
    return panel.take(rows <= lasts[panel.owners])

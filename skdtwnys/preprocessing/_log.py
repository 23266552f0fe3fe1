"""An event log's columns, and the times that are given beside it."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skdtwnys._tables.columns import Table, as_list
from skdtwnys._tables.labels import read_ids, read_labels
from skdtwnys._tables.spelling import lookalikes, loosely
from skdtwnys._tables.times import Times, read_times, refuse_passing_midnight
from skdtwnys.preprocessing._bins import Bins
from skdtwnys.preprocessing._sensors import match_sensors, read_sensors
from skdtwnys.preprocessing._spans import Spans


class Log(NamedTuple):
    times: Times
    names: list[str]  # of the sensors
    columns: np.ndarray  # each event's place among them, or -1
    ids: np.ndarray  # of the runs
    runs: np.ndarray  # each event's place among them
    time_name: Any
    by: list[Any]
    extra: pd.Series | None  # the ends or the states
    library: Any


def read_log(
    events: Any,
    time: Any,
    sensor: Any,
    by: Any,
    time_format: str | None,
    sensors: Iterable[Any] | None = None,
    **extra: Any,
) -> Log:
    """`extra` may name one more column."""
    table = Table(events)
    wanted = [("sensor", sensor), ("time", time), *(("by", key) for key in as_list(by))]
    places = [table.find(name, parameter) for parameter, name in [*wanted, *extra.items()]]
    labels, clock, *keys = table.without_blank_rows(places, [places[0], *places[2 : len(wanted)]])
    last = keys.pop() if extra else None
    names, columns = read_sensors(labels, sensors)
    ids, runs = read_ids(keys, len(labels))
    for first, second, *_ in lookalikes(ids) if ids.dtype == object else ():
        raise ValueError(
            f"by={by!r} holds {ids[first]!r} and {ids[second]!r}. If that is one run, use one "
            "spelling; if two, rename one."
        )
    times = read_times(clock, time_format)
    if times.kind == "durations":
        for owners in (runs, runs * (len(names) + 1) + columns):
            refuse_passing_midnight(times, clock.name, owners)
    by_names = [key.name for key in keys]
    return Log(times, names, columns, ids, runs, clock.name, by_names, last, table.library)


def read_ends(log: Log, column: pd.Series, time_format: str | None) -> np.ndarray:
    starts = log.times
    ends = read_times(column, time_format, allow_missing=True, order=starts.order)
    missing = np.isnan(ends.values)
    if missing.all():
        return starts.values
    if ends.kind != starts.kind:
        raise ValueError(
            f"Column {log.time_name!r} holds {starts.kind}, but column {column.name!r} holds "
            f"{ends.kind}."
        )
    stops = np.where(missing, starts.values, ends.values)
    if (backwards := stops < starts.values).any():
        at = backwards.argmax()
        raise ValueError(
            f"Column {column.name!r} is earlier than column {log.time_name!r} in {backwards.sum()} "
            f"of {len(stops)} rows, first in row {column.index[at]}: {stops[at]} < "
            f"{starts.values[at]}."
        )
    return stops


def read_moment(value: Any, parameter: str, like: Times | None, time_format: str | None) -> Times:
    """Read one time, which must be of the log's own kind if that is known."""
    is_duration = isinstance(value, str) and re.fullmatch(r"-?[\d.]+ ?[a-z]+", value)
    try:
        column = pd.Series(
            [pd.Timedelta(value.replace("d", "D")) if is_duration else value], name=parameter
        )
        return read_beside(column, like, time_format)
    except ValueError as error:
        raise ValueError(f"{parameter}={value!r} is no time for this log. {error}") from None


def read_beside(
    column: pd.Series, like: Times | None, time_format: str | None, *, allow_missing: bool = False
) -> Times:
    """Read times that are spelt in any one way, or as the log's. Local ones get the log's zone."""
    is_numeric = like is not None and like.kind == "numbers"
    read = partial(
        read_times, column, allow_missing=allow_missing, order=like.order if like else None
    )
    try:
        times = read(None if is_numeric else time_format)
    except ValueError as error:
        try:
            times = read()
        except ValueError:
            raise error from None
    if like is None or times.kind == like.kind or np.isnan(times.values).all():
        return times
    if times.kind == "datetimes without a time zone" and like.local_zone:
        local = pd.Series(times.values, name=column.name).dt.tz_localize(like.local_zone)
        return read_times(local, allow_missing=True)
    raise ValueError(
        f"The log holds {like.kind}{' that varies' if like.zone and not like.local_zone else ''}, "
        f"but {column.name!r} holds {times.kind}."
    )


def read_outages(outages: Any, sensor: Any, log: Log, bins: Bins, time_format: str | None) -> Spans:
    """Return the bins that lie wholly within each outage."""
    table = Table(outages)
    labels = table.column(table.find(sensor, "sensor"))
    distinct, codes = read_labels(labels)
    places = match_sensors(labels, distinct, log.names)
    for stray in distinct[places < 0][:1].tolist():
        raise ValueError(
            f"unobserved names {stray!r}, which is none of the sensors {log.names[:9]}."
        )
    ends = []
    for name, to_bins, never in (("start", bins.numbers_from, -1), ("stop", bins.numbers, 1)):
        if not table.has(name):
            raise ValueError(f"unobserved needs the columns {sensor!r}, 'start' and 'stop'.")
        column = table.column(table.find(name, "unobserved"))
        times = read_beside(column, log.times, time_format, allow_missing=True).values
        known, numbers = ~np.isnan(times), np.full(len(times), never * 2**62)
        if known.any():
            numbers[known] = to_bins(bins.snapped(times[known])).clip(-(2**62), 2**62)
        ends.append(numbers)
    for row in np.flatnonzero(ends[1] + 1 < ends[0])[:1]:
        raise ValueError(f"Row {row} of unobserved stops before it starts.")
    rows, runs = _runs_of_outages(table, len(codes), log)
    return Spans(runs, places[codes][rows], ends[0][rows], ends[1][rows])


def _runs_of_outages(table: Table, n_rows: int, log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Pair rows with runs. Without the `by` columns, an outage holds for every run."""
    if not any(map(table.has, log.by)):
        return np.divmod(np.arange(n_rows * len(log.ids)), len(log.ids))
    ids, codes = read_ids([table.column(table.find(key, "by")) for key in log.by], n_rows)
    places = {loosely(label): place for place, label in enumerate(log.ids.tolist())}
    for stray in (label for label in ids.tolist() if loosely(label) not in places):
        raise ValueError(f"unobserved names the run {stray!r}, which is not in the log.")
    return np.arange(n_rows), np.array([places[loosely(i)] for i in ids.tolist()], np.int64)[codes]

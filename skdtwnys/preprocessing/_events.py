"""Turn an event log into a table of on/off sensors."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np

from skdtwnys.preprocessing._bins import Bins, make_bins, read_width
from skdtwnys.preprocessing._log import Log, read_ends, read_log, read_moment, read_outages
from skdtwnys.preprocessing._runs import Runs, as_frame, check_table_size
from skdtwnys.preprocessing._spans import Spans, joined, stretches
from skdtwnys.preprocessing._states import read_states, state_spans

_MAX_ENTRIES = 2_000_000_000
_ENTRIES_PER_TIME = 8
_MAX_SPARSE_ENTRIES = 2**53  # up to here, floats count exactly

Limits = tuple[np.ndarray | None, np.ndarray | None]


def bin_events(
    events: Any,
    bin_width: float | str | timedelta | np.timedelta64,
    *,
    time: str = "timestamp",
    sensor: str = "sensor",
    end: str | None = None,
    state: str | None = None,
    sensors: Iterable[Any] | None = None,
    by: Any = None,
    start: Any = None,
    stop: Any = None,
    origin: Any = None,
    unobserved: Any = None,
    time_format: str | None = None,
) -> Any:
    """Mark, for each bin of time, the sensors that were on at some moment in it.

    The log may be unsorted, and hold duplicates and blank rows.

    Parameters
    ----------
    events : pandas or polars DataFrame
        One row for each event.
    bin_width : number, str or timedelta
        A number if the times are numbers, in their unit. Otherwise a duration, such as "20ms",
        "30s", "5min", "1h" or "1d".
    time : str, default="timestamp"
        The column of times: numbers, durations, dates, times of day, or text that spells them.
    sensor : str, default="sensor"
        The column of sensor names.
    end : str, optional
        The column of times until which each event lasts. Where it is empty or not given, an event
        marks only the bin in which it starts.
    state : str, optional
        For a log of changes, the column that says what the sensor is from then on: on/off,
        open/closed, yes/no, true/false or 1/0. "unavailable", "unknown" and an empty cell mean that
        it is not observed. Before a first record of "on" it is off; before any other, not observed.
    sensors : iterable, optional
        The columns of the result, such as a fitted model's ``feature_names_in_``. Events of other
        sensors are left out. By default, all sensors in the log, sorted.
    by : str or list of str, optional
        The columns that name each event's device or trial. Each gets a run of its own, from its
        first event to its last, and silences take no memory. ``by=[]`` makes the log one such run.
    start, stop : time, optional
        Bin the times from `start` until just before `stop`, whether or not they hold events. By
        default, bins run from the first event to the last. A date without a zone is in the log's.
    origin : time, optional
        A time at which a bin starts. By default `start` or, without it, zero or 1970 in UTC. From
        an origin with a time zone, bins of whole days follow that zone's calendar.
    unobserved : DataFrame, optional
        Outages, in the columns `sensor`, "start" and "stop", and `by` if they differ between runs.
        An empty time leaves that end open. Bins that lie wholly within an outage are NaN.
    time_format : str, optional
        How the times are spelt, in the codes of ``strptime``. It is needed only where the whole
        column has two readings, as 01/02/2024 has.

    Returns
    -------
    DataFrame of shape (n_bins, n_sensors)
        Zeros and ones, of the same library as `events`, with the sensors' names as strings. They
        are int32 or, with `state` or `unobserved`, float32. A pandas result is indexed by the start
        of each bin. With `by`, the result is :class:`Runs` instead: a sequence of such tables.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.preprocessing import bin_events
    >>> log = pd.DataFrame({"timestamp": [25, 3, 7], "sensor": ["door", "tap", "door"]})
    >>> bin_events(log, 10).to_dict("list")
    {'door': [1, 0, 1], 'tap': [1, 0, 0]}
    """
    if end is not None and state is not None:
        raise ValueError("Give end for events that last, or state for a log of changes; not both.")
    extra = {key: name for key, name in (("end", end), ("state", state)) if name is not None}
    log = read_log(events, time, sensor, by, time_format, sensors, **extra)
    log, bins, limits = _lay_out(log, bin_width, start, stop, origin, time_format)

    times = ends = bins.snapped(log.times.values)
    if log.extra is not None and end is not None:
        ends = bins.snapped(read_ends(log, log.extra, time_format))
    numbers = bins.numbers(times)
    on = Spans(
        log.runs, log.columns, numbers, (numbers if ends is times else bins.numbers(ends)) + 1
    )
    first_bins, lengths = _extents(log, on, bins, limits)
    _check_size(log, lengths, bin_width, is_dense=by is None)

    gaps = [] if unobserved is None else [read_outages(unobserved, sensor, log, bins, time_format)]
    if log.extra is not None and state is not None:
        wanted = log.columns >= 0
        changes = (
            log.runs[wanted],
            log.columns[wanted],
            times[wanted],
            read_states(log.extra[wanted]),
        )
        on, unknown = state_spans(*changes, bins, limits)
        gaps.append(unknown)
    elif start is not None or stop is not None:
        earliest, latest = limits
        is_within = (earliest is None or ends >= earliest) & (latest is None or times < latest)
        on = on.take(np.asarray(is_within))
    return _tabulate(log, bins, first_bins, lengths.astype(np.int64), on, gaps, by is None)


def _lay_out(
    log: Log, bin_width: Any, start: Any, stop: Any, origin: Any, time_format: str | None
) -> tuple[Log, Bins, Limits]:
    if not len(log.runs):
        if start is None or stop is None or not log.names or not len(log.ids):
            raise ValueError(
                "The log holds no events. To bin an empty interval, give start, stop and sensors."
            )
        if log.times.kind == "numbers":  # as any empty column of no particular type reads
            times = read_moment(start, "start", None, time_format)
            log = log._replace(times=times._replace(values=times.values[:0]))
    given = {"start": start, "stop": stop, "origin": origin}
    first, last, anchor = (
        None if value is None else read_moment(value, name, log.times, time_format)
        for name, value in given.items()
    )
    width = read_width(bin_width, "bin_width", log.time_name, log.times.values)
    bins = make_bins(width, log.times, log.time_name, anchor or first)
    earliest, latest = (limit and bins.snapped(limit.values) for limit in (first, last))
    if earliest is not None and latest is not None and earliest >= latest:
        raise ValueError(f"stop must be later than start; got start={start!r} and stop={stop!r}.")
    return log, bins, (earliest, latest)


def _extents(log: Log, events: Spans, bins: Bins, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Return each run's first bin, and its number of bins as a float."""
    ends = []
    for limit, to_bins, numbers, extreme in (
        (limits[0], bins.numbers, events.starts, np.minimum),
        (limits[1], bins.numbers_from, events.stops, np.maximum),
    ):
        if limit is not None:
            ends.append(np.repeat(to_bins(limit), len(log.ids)))
        else:
            ends.append(np.empty(len(log.ids), numbers.dtype))
            ends[-1][log.runs] = numbers
            extreme.at(ends[-1], log.runs, numbers)
    lengths = ends[1].astype(float) - ends[0]
    if np.abs(lengths).max() < _MAX_SPARSE_ENTRIES:  # large bin numbers are exact only as integers
        lengths = (ends[1] - ends[0]).astype(float)
    if lengths.min() <= 0:
        whose = f"of {log.ids.item(lengths.argmin())!r} " if log.by else ""
        raise ValueError(
            f"All events {whose}lie {'before start' if limits[1] is None else 'after stop'}. To "
            "bin an interval without events, give both start and stop."
        )
    return ends[0], lengths


def _check_size(log: Log, lengths: np.ndarray, width: Any, is_dense: bool) -> None:
    size = lengths.sum() * (len(log.names) + _ENTRIES_PER_TIME)
    if size <= (_MAX_ENTRIES if is_dense else _MAX_SPARSE_ENTRIES):
        return
    cause = "are too many to count. Use"
    if size <= _MAX_SPARSE_ENTRIES:
        cause = (
            f"would need {4 * size / 1e9:,.1f} GB; the limit is {4 * _MAX_ENTRIES / 1e9:.0f} GB. "
            "Pass by=[] to store only the events, use"
        )
    times = log.times.values
    span = f"The events run from {times.min()} to {times.max()}. " if len(times) else ""
    raise ValueError(
        f"{span}Bins of {width} make {lengths.sum():,.0f} rows of {len(log.names)} sensors, which "
        f"{cause} wider bins, or look for a stray time."
    )


def _tabulate(
    log: Log,
    bins: Bins,
    first_bins: np.ndarray,
    lengths: np.ndarray,
    on: Spans,
    gaps: list[Spans],
    is_dense: bool,
) -> Any:
    bounds, n_sensors = np.r_[0, np.cumsum(lengths)], len(log.names)
    on = on.in_rows(first_bins, bounds)
    if is_dense and not gaps and (on.stops - on.starts == 1).all():  # spares a sort of the events
        check_table_size(bounds[-1], n_sensors)
        Q = np.zeros((bounds[-1], n_sensors), np.int32)
        Q[on.starts, on.columns] = 1
        return as_frame(Q, log.names, bins, first_bins[0], log.library)
    unobserved = joined([each.in_rows(first_bins, bounds) for each in gaps]) if gaps else None
    changes, rows = stretches(bounds, n_sensors, on, unobserved)
    stored = np.diff(changes.searchsorted(bounds)), rows, np.diff(changes)
    runs = Runs(log.ids, lengths, log.names, first_bins, *stored, bins, log.by, log.library)
    return runs[0] if is_dense else runs

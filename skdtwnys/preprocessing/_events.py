"""Turn an event log into a table of on/off sensors."""

import re
from collections.abc import Iterable
from datetime import timedelta
from fractions import Fraction
from typing import Any

import narwhals as nw
import numpy as np

from skdtwnys._parameters import is_integer, is_number
from skdtwnys.preprocessing._columns import Table, Times, as_table, read_labels, read_times

_MAX_ENTRIES = 2_000_000_000
_BYTES_PER_TIME = 8
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9}
_NANOSECONDS |= {"h": 3600 * 10**9, "d": 86400 * 10**9, "D": 86400 * 10**9}


def bin_events(
    events: Any,
    bin_width: float | str | timedelta | np.timedelta64,
    *,
    time: str = "timestamp",
    sensor: str = "sensor",
    end: str | None = None,
    sensors: Iterable[Any] | None = None,
) -> Any:
    """Mark, for each bin of time, the sensors that were on at some moment in it.

    Bins start at multiples of `bin_width`, counted from zero or from 1970 in UTC, and run from the
    first event to the last. The log may be unsorted and hold duplicates.

    Parameters
    ----------
    events : pandas or polars DataFrame
        One row for each event.
    bin_width : number, str or timedelta
        A number if the times are numbers, in their unit. Otherwise a duration, such as "20ms",
        "30s", "5min", "1h" or "1d".
    time : str, default="timestamp"
        The column of times: numbers, durations, datetimes or ISO 8601 text.
    sensor : str, default="sensor"
        The column of sensor names.
    end : str, optional
        The column of times until which each event lasts. Where it is empty or not given, an event
        marks only the bin in which it starts.
    sensors : iterable, optional
        The columns of the result, such as a fitted model's ``feature_names_in_``. Events of other
        sensors are left out. By default, all sensors in the log, sorted.

    Returns
    -------
    DataFrame of shape (n_bins, n_sensors)
        Zeros and ones, of the same library as `events`, with the sensors' names as strings.
        A pandas result is indexed by the start of each bin.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.preprocessing import bin_events
    >>> log = pd.DataFrame({"timestamp": [25, 3, 7], "sensor": ["door", "tap", "door"]})
    >>> bin_events(log, 10).to_dict("list")
    {'door': [1, 0, 1], 'tap': [1, 0, 0]}
    """
    table = as_table(events)
    labels, columns = read_labels(table, sensor)
    if not len(table):
        raise ValueError("The log holds no events.")
    starts = read_times(table, time)
    stops = starts.values if end is None else _read_ends(table, end, time, starts)
    width = _read_width(bin_width, time, starts.values)
    first_bins, last_bins = _bin_numbers(starts.values, width), _bin_numbers(stops, width)
    names, columns = _choose_sensors([str(label) for label in labels], columns, sensors)

    origin = first_bins.min()
    n_bins = float(last_bins.max()) - float(origin) + 1
    if not (size := n_bins * (len(names) + _BYTES_PER_TIME)) <= _MAX_ENTRIES:
        raise ValueError(
            f"Bins of {bin_width} from {starts.values.min()} to {stops.max()} make {n_bins:,.0f} "
            f"rows of {len(names)} sensors, which would need {size / 1e9:,.1f} GB; the limit is "
            f"{_MAX_ENTRIES / 1e9:.0f} GB. Use wider bins, or look for a stray time."
        )
    wanted = columns >= 0
    first_rows, last_rows = (
        (bins[wanted] - origin).astype(int) for bins in (first_bins, last_bins)
    )
    Q = _mark(int(n_bins), len(names), first_rows, last_rows, columns[wanted])
    if not table.implementation.is_pandas():
        # Column by column: given a square array, older polars guesses which way round it lies.
        by_name = dict(zip(names, Q.T, strict=True))
        return nw.from_dict(by_name, backend=table.implementation).to_native()
    pandas = nw.get_native_namespace(table)
    edges = (origin + np.arange(len(Q))) * width
    index = pandas.Index(
        edges + np.datetime64(0, "s") if stops.dtype.kind == "M" else edges, name=time
    )
    if starts.zone is not None:
        own_zone = getattr(events[time].dtype, "tz", starts.zone)
        index = index.tz_localize("UTC").tz_convert(own_zone)
    return pandas.DataFrame(Q, index=index, columns=names, copy=False)


def _kind(times: Times) -> str:
    if times.values.dtype.kind == "M":
        return f"datetimes {'with' if times.zone else 'without'} a time zone"
    return "durations" if times.values.dtype.kind == "m" else "numbers"


def _read_ends(table: Table, name: str, start_name: str, starts: Times) -> np.ndarray:
    ends = read_times(table, name, allow_missing=True)
    missing = np.isnan(ends.values)
    if missing.all():
        return starts.values
    if _kind(ends) != _kind(starts):
        raise ValueError(
            f"Column {start_name!r} holds {_kind(starts)}, but column {name!r} holds {_kind(ends)}."
        )
    stops = np.where(missing, starts.values, ends.values)
    if (backwards := stops < starts.values).any():
        row = backwards.argmax()
        raise ValueError(
            f"Column {name!r} is earlier than column {start_name!r} in {backwards.sum()} of "
            f"{len(stops)} rows, first in row {row}: {stops[row]} < {starts.values[row]}."
        )
    return stops


def _read_width(bin_width: Any, name: str, times: np.ndarray) -> Any:
    if times.dtype.kind not in "mM":
        if (
            not isinstance(bin_width, np.timedelta64)
            and is_number(bin_width)
            and 0 < bin_width < np.inf
        ):
            return int(bin_width) if is_integer(bin_width) else float(bin_width)
        raise ValueError(
            f"Column {name!r} holds numbers, so bin_width must be a positive number in the same "
            f"unit; got {bin_width!r}."
        )
    nanoseconds = _nanoseconds(bin_width)
    if not 0 < nanoseconds < 2**63:
        raise ValueError(
            f"Column {name!r} holds times, so bin_width must be a positive duration, such as "
            f"'20ms', '30s', '5min', '1h', '1d' or a timedelta; got {bin_width!r}."
        )
    # Nanoseconds overflow outside the years 1678 to 2262, so use them only where needed.
    width = np.timedelta64(nanoseconds, "ns")
    return width if nanoseconds % 1000 else width.astype("m8[us]")


def _nanoseconds(duration: Any) -> int:
    """Return 0 for what is no duration."""
    if isinstance(duration, timedelta):
        duration = np.timedelta64(duration)
    if isinstance(duration, np.timedelta64) and np.datetime_data(duration.dtype)[0] not in (
        "Y",
        "M",
        "generic",
    ):
        return int(duration.astype("m8[ns]").astype(np.int64))
    parts = isinstance(duration, str) and re.fullmatch(r"(\d+(?:\.\d+)?)? ?(\w+)", duration)
    return round(Fraction(parts[1] or 1) * _NANOSECONDS.get(parts[2], 0)) if parts else 0


def _bin_numbers(times: np.ndarray, width: Any) -> np.ndarray:
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "s")
    if times.dtype.kind == "m" or (times.dtype.kind == "i" and isinstance(width, int)):
        return times // width
    # In binary, 0.3 / 0.1 is just under 3, yet that time starts bin 3.
    ratios = times / width
    return np.floor(ratios + 2 * np.spacing(np.abs(ratios)))


def _choose_sensors(
    found: list[str], columns: np.ndarray, wanted: Iterable[Any] | None
) -> tuple[list[str], np.ndarray]:
    """Return the result's column names, and each event's column or -1."""
    if wanted is None:
        return found, columns
    names = [str(name) for name in wanted]
    positions = {name: position for position, name in enumerate(names)}
    if isinstance(wanted, str) or len(positions) < len(names):
        raise ValueError(f"sensors must be a list of distinct names; got {wanted!r}.")
    if positions.keys().isdisjoint(found):
        raise ValueError(f"None of the sensors {names[:5]} is in the log, which has {found[:5]}.")
    return names, np.array([positions.get(name, -1) for name in found])[columns]


def _mark(
    n_bins: int, n_sensors: int, first_rows: np.ndarray, last_rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Set the union of the intervals to 1, in time that does not grow with their overlap."""
    begins, ends = np.sort(columns * n_bins + first_rows), np.sort(columns * n_bins + last_rows + 1)
    gaps = begins[1:] > ends[:-1]
    switches = np.zeros(n_sensors * n_bins + 1, np.int8)
    switches[begins[np.r_[True, gaps]]], switches[ends[np.r_[gaps, True]]] = 1, -1
    np.cumsum(switches, out=switches)
    return switches[:-1].view(np.uint8).reshape(n_sensors, n_bins).T

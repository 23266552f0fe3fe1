"""A long table of (id, time, values) to series."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._parameters import check_choice
from skdtwnys._tables.columns import Table, as_list, is_unnamed
from skdtwnys._tables.named import NamedSeries, named_pieces
from skdtwnys._tables.panel import Panel, read_panel
from skdtwnys._tables.times import is_named_like_a_time, is_time_axis
from skdtwnys.preprocessing._resampling import filled, resampled


def series_from_frame(
    frame: Any,
    id: Hashable | Sequence[Hashable] = "id",
    time: Hashable = "time",
    values: Hashable | Sequence[Hashable] | None = None,
    *,
    time_format: str | None = None,
    resample: Any = None,
    fill: str | None = None,
) -> tuple[list[NamedSeries], np.ndarray]:
    """Split a long table into one series for each id.

    Rows may come in any order. A repeated row counts once, blank rows are skipped, and so are rows
    with no values at the end of a series. Names may also be levels of a pandas index.

    Parameters
    ----------
    frame : pandas or polars DataFrame
        One row for each step of each series.
    id : column name or list of names, default="id"
        Tells the series apart. If there is no "id", a MultiIndex's other levels are used.
    time : column name or None, default="time"
        Numbers, durations, dates, times of day, or text that spells them. None keeps the rows'
        order. So does a table without a "time", unless its index holds the times.
    values : column name, list of names, or None, default=None
        The channels, in this order. None takes all other columns.
    time_format : str, optional
        How the times are spelt, in the codes of ``strptime``. It is needed only where the whole
        column has two readings, as 01/02/2024 has.
    resample : number, str or timedelta, optional
        Make each step the mean over an interval this long, such as "5min". Whole days begin at
        local midnight, and an empty interval is a gap. By default, times only order the steps.
    fill : {"linear", "previous"}, optional
        Fill gaps by a straight line in time, or with the last value. A gap at either end takes the
        nearest value. By default, a gap is an error.

    Returns
    -------
    series : list of NamedSeries of shape (length, channels)
        Arrays that remember their id and their channels' names.
    ids : ndarray of shape (n_series,)
        The id of each series, sorted. With several `id` columns, each is a tuple.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.preprocessing import series_from_frame
    >>> table = pd.DataFrame({"id": ["b", "a", "a"], "time": [0, 3, 1], "x": [7, 6, 4]})
    >>> series, ids = series_from_frame(table)
    >>> ids.tolist(), [each.ravel().tolist() for each in series]
    (['a', 'b'], [[4.0, 6.0], [7.0]])
    >>> series_from_frame(table, resample=1, fill="linear")[0][0].ravel().tolist()
    [4.0, 5.0, 6.0]
    """
    if fill is not None:
        check_choice("fill", fill, ("linear", "previous"))
    table = Table(frame)
    id_places = _id_places(table, id, time)
    time_places = _time_places(table, time, id_places)
    if not time_places and (resample is not None or time_format is not None):
        raise ValueError("resample and time_format need a column of times. Name it with time=.")
    keys = id_places + time_places
    unused = [table.find("time", "time")] if time is None and table.has("time") else []
    columns = table.without_blank_rows(
        keys + _value_places(table, keys + unused, values), id_places
    )
    times, channels = columns[len(id_places) : len(keys)], columns[len(keys) :]
    may_hide_times = not times and time is not None
    if may_hide_times and any(map(is_named_like_a_time, set(table.names) - set(as_list(values)))):
        raise _no_time_column(table)
    panel = read_panel(
        columns[: len(id_places)],
        times[0] if times else None,
        channels,
        time_format,
        resample is not None,
    )
    if may_hide_times and values is None and _has_a_counter(panel):
        raise _no_time_column(table)

    if resample is not None:
        panel = resampled(panel, resample)
    if fill is not None:
        panel = filled(panel, fill)
    cause = "No reading falls in the interval that begins then. " * (resample is not None)
    remedy = "To fill gaps, pass fill='linear' or fill='previous'."
    panel.refuse(np.isnan(panel.steps), cause + remedy)
    return named_pieces(panel.steps, panel.bounds, panel.channel_names, panel.origin), panel.ids


def _time_level(table: Table) -> int | None:
    """The place of the index's level that holds times: the last that looks so."""
    places = range(len(table.names), len(table.names) + len(table.levels))
    return next((at for at in reversed(places) if is_time_axis(pd.Index(table.column(at)))), None)


def _id_places(table: Table, id: Any, time: Any) -> list[int]:
    if not (isinstance(id, str) and id == "id" and not table.has(id) and len(table.levels) > 1):
        return [table.find(name, "id") for name in as_list(id)]
    places = range(len(table.names), len(table.names) + len(table.levels))
    clock = table.find(time, "time") if time is not None and table.has(time) else _time_level(table)
    return [at for at in places if at != (clock or places[-1])]


def _time_places(table: Table, time: Any, id_places: list[int]) -> list[int]:
    if time is None:
        return []
    if time != "time" or table.has(time):
        return [table.find(time, "time")]
    last, level = len(table.names) + len(table.levels) - 1, _time_level(table)
    if level is None and len(table.levels) > 1 and last - 1 in id_places:
        level = last
    return [] if level is None or level in id_places else [level]


def _value_places(table: Table, keys: list[int], values: Any) -> list[int]:
    if values is not None:
        places = [table.find(name, "values") for name in as_list(values)]
    else:
        places = [place for place in range(len(table.names)) if place not in keys]
        for place in [place for place in places if is_unnamed(table.names[place])]:
            if table.column(place).notna().any():
                raise ValueError(
                    f"Column {table.names[place]!r} has no header, so it may be a saved row index. "
                    "Drop it, or name the channels with values=."
                )
            places.remove(place)
    if not places:
        raise ValueError("There is no column of values besides the ids and times.")
    return places


def _has_a_counter(panel: Panel) -> bool:
    """Whether one of several channels takes the same evenly spaced values in every series."""
    if panel.steps.shape[1] == 1 or len(panel.ids) == 1:
        return False
    for values in panel.steps.T:
        distinct, codes = np.unique(values, return_inverse=True)
        is_even = len(distinct) > 2 and np.allclose(np.diff(distinct), distinct[1] - distinct[0])
        fits = is_even and len(distinct) == np.diff(panel.bounds).max()
        if fits and pd.Index(panel.owners * len(distinct) + codes).is_unique:
            return True
    return False


def _no_time_column(table: Table) -> ValueError:
    return ValueError(
        f"The table has no column 'time', but one of {table.names[:20]} seems to hold times. Name "
        "it with time=, or pass time=None to keep the rows' order."
    )

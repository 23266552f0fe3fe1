"""Put series on an even clock, and fill their gaps."""

from dataclasses import replace
from typing import Any

import numpy as np

from skdtwnys._memory import check_memory
from skdtwnys._tables.panel import Panel
from skdtwnys.preprocessing._bins import make_bins, read_width
from skdtwnys.preprocessing._runs import places_within


def resampled(panel: Panel, width: Any) -> Panel:
    """Each step is the mean of an interval, from a series' first row to its last."""
    times, bounds, name = panel.times, panel.bounds, panel.time_name
    bins = make_bins(read_width(width, "resample", name, times.values), times, name)
    if times.zone and not bins.width % np.timedelta64(1, "D"):
        if not times.local_zone:
            raise ValueError(
                f"The offsets in column {name!r} vary, so it is unknown when its days begin. Give "
                "it a zone, with pandas.to_datetime(column, utc=True).dt.tz_convert(zone)."
            )
        bins = bins._replace(zone=times.local_zone, is_calendar=True)
    numbers = bins.numbers(bins.snapped(times.values))
    firsts, lasts = numbers[bounds[:-1]], numbers[bounds[1:] - 1]
    n_steps, n_channels = (lasts.astype(float) - firsts + 1).sum(), panel.steps.shape[1]
    what, remedy = f"{n_steps:,.0f} steps of {width}", "Use longer ones, or look for a stray time."
    check_memory(n_steps * (64 + 16 * n_channels), what, remedy)

    lengths = (lasts - firsts + 1).astype(np.int64)
    rows = (numbers - firsts[panel.owners]).astype(np.int64)
    rows += (np.cumsum(lengths) - lengths)[panel.owners]
    means = np.empty((int(n_steps), n_channels))
    for channel, values in enumerate(panel.steps.T):
        known = ~np.isnan(values)
        counts = np.bincount(rows, known)
        means[:, channel] = np.bincount(rows, np.where(known, values, 0))
        means[:, channel] /= np.where(counts, counts, np.nan)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    starts = bins.starts(firsts[owners] + places_within(lengths))
    return replace(panel, owners=owners, times=times._replace(values=starts), steps=means)


def filled(panel: Panel, method: str) -> Panel:
    """Fill each gap from its own series alone."""
    steps, times, bounds = panel.steps.copy(), panel.times.values, panel.bounds
    is_gap = np.isnan(steps)
    is_hopeless = np.logical_and.reduceat(is_gap, bounds[:-1])
    if is_hopeless.any():
        remedy = "That series has no value in it to fill from. Leave out the series or the column."
        panel.refuse(is_hopeless[panel.owners], remedy)
    for values, missing in zip(steps.T, is_gap.T, strict=True):
        gaps, known = np.flatnonzero(missing), np.flatnonzero(~missing)
        n_before = gaps - np.arange(len(gaps))
        before, after = known.take(n_before - 1, mode="clip"), known.take(n_before, mode="clip")
        before = np.where(panel.owners[before] == panel.owners[gaps], before, after)
        after = np.where(panel.owners[after] == panel.owners[gaps], after, before)
        values[gaps] = values[before]
        if method == "linear":
            gaps, before, after = (rows[before != after] for rows in (gaps, before, after))
            share = (times[gaps] - times[before]) / (times[after] - times[before])
            values[gaps] += share * (values[after] - values[before])
    return replace(panel, steps=steps)

"""Reading a million rows, beside the same work in pandas."""

import warnings

import pandas as pd
import polars as pl
from common import header, np, row, seconds

from skdtwnys._tables.times import read_times
from skdtwnys.preprocessing import bin_events, series_from_frame

N_ROWS = 10**6
SPELLINGS = (
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S+01:00",
    "%d/%m/%Y %H:%M:%S",
    "%d-%b-%Y %H:%M:%S",
)


def text_times():
    header(
        "spelling", "to_datetime, s", "reading", "bin_events", "from polars", "series_from_frame"
    )
    moments = pd.date_range("2024-01-13", periods=N_ROWS, freq="7s")
    names = np.random.default_rng(0).choice([f"sensor {k}" for k in range(20)], N_ROWS)
    for spelling in SPELLINGS:
        log = pd.DataFrame({"timestamp": moments.strftime(spelling), "sensor": names, "x": 1.0})
        theirs = seconds(pd.to_datetime, log["timestamp"])
        ours = (
            seconds(read_times, log["timestamp"]),
            seconds(bin_events, log, "1min"),
            seconds(bin_events, pl.DataFrame(log.to_dict("list")), "1min"),
            seconds(series_from_frame, log, "sensor", "timestamp"),
        )
        row(spelling, f"{theirs:.2f}", *(f"{time / theirs:.2f}" for time in ours))


def resampled_in_pandas(table):
    means = table.set_index("time").groupby("id")[["x", "y"]].resample("1min").mean()
    return [rows.interpolate().bfill().to_numpy() for _, rows in means.groupby("id")]


def gaps():
    header("series", "reading, s", "with resample and fill, s", "pandas takes")
    rng = np.random.default_rng(0)
    for n_series in (10, 1000, 10_000):
        times = rng.integers(1, 120, (n_series, N_ROWS // n_series)).cumsum(axis=1).ravel()
        table = pd.DataFrame(rng.normal(size=(N_ROWS, 2)), columns=["x", "y"])
        table["id"], table["time"] = np.arange(N_ROWS) * n_series // N_ROWS, times.astype("M8[s]")
        ours = seconds(series_from_frame, table, resample="1min", fill="linear")
        plain, theirs = seconds(series_from_frame, table), seconds(resampled_in_pandas, table)
        row(n_series, f"{plain:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Parsing dates")
    text_times()
    gaps()

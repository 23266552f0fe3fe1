import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skdtwnys.preprocessing import bin_events

pytestmark = pytest.mark.filterwarnings("error")

MOMENTS = pd.date_range("2024-04-29 00:00", "2024-06-20", freq="41min")[::-1]


def read(times, width="1min", library=pd, **options):
    """The starts of the bins that hold events."""
    Q = bin_events(library.DataFrame({"timestamp": times, "sensor": "a"}), width, **options)
    return Q.index[Q["a"] == 1] if library is pd else np.flatnonzero(Q["a"])


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y%m%dT%H%M%S",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        " %d.%m.%Y %H:%M:%S ",
        "%b %d %Y %H:%M",
        "%d-%b-%Y %H:%M:%S",
        "%Y-%m-%d %I:%M:%S\u202f%p",
        "%A, %d %B %Y %H:%M",
        "%H:%M %d/%m/%Y",
    ],
)
def test_a_column_with_one_reading_is_read(spelling):
    assert_array_equal(read(MOMENTS.strftime(spelling)), MOMENTS[::-1])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Feb 3 2024", "March 4 2024"], ["2024-02-03", "2024-03-04"]),
        (["1/2/2024", "13/2/2024 10:00"], ["2024-02-01", "2024-02-13 10:00"]),
        (["2024/02/03 1:05 PM"], ["2024-02-03 13:05"]),
        (["02/02/2024 10:00"], ["2024-02-02 10:00"]),
        (["Jan 2024", "Feb 2024"], ["2024-01-01", "2024-02-01"]),
        (["Sat Feb 03 2024 10:00:00 GMT+0100"], ["2024-02-03 09:00Z"]),
        (
            ["2024-02-03 10:00Z", "2024-02-03 10:00-01:00"],
            ["2024-02-03 10:00Z", "2024-02-03 11:00Z"],
        ),
        (pd.period_range("2024-01", periods=2, freq="M"), ["2024-01-01", "2024-02-01"]),
        (["2024Q3", "2024Q1"], ["2024-01-01", "2024-07-01"]),
        (pd.Categorical(["2024-02-03", "2024-01-09"]), ["2024-01-09", "2024-02-03"]),
        ([dt.date(2024, 2, 3), dt.datetime(2024, 2, 3, 5)], ["2024-02-03", "2024-02-03 05:00"]),
    ],
)
def test_other_dates(texts, expected):
    assert read(texts).tolist() == list(map(pd.Timestamp, expected))


@pytest.mark.parametrize(
    "times",
    [
        ["13:05", "9:00"],
        ["13:05:00", "09:00:00.5"],
        ["1:05:00 PM", "9:00:00 AM"],
        ["0 days 13:05:00", "0 days 09:00:00"],
        [dt.time(13, 5), dt.time(9)],
    ],
)
def test_times_of_day(times):
    assert read(times).tolist() == [pd.Timedelta("9h"), pd.Timedelta("785min")]
    assert read(times, library=pl).tolist() == [0, 245]


def test_negative_durations():
    assert read(["-00:00:03", "00:00:02"], "1s").total_seconds().tolist() == [-3, 2]


def test_dates_without_a_year_are_read_in_a_given_format():
    times = read(["Mar 31 23:00", "Apr 01 01:00"], time_format="%b %d %H:%M")
    assert times.strftime("%m-%d %H").tolist() == ["03-31 23", "04-01 01"]


def test_times_that_come_round_again_are_refused():
    with pytest.raises(ValueError, match="lacks the year"):
        read(["Dec 31 23:00", "Jan 01 01:00"], time_format="%b %d %H:%M")
    log = pd.DataFrame({"timestamp": ["23:58", "23:59", "00:01", "00:02"], "sensor": [*"aabb"]})
    with pytest.raises(ValueError, match="pass midnight"):
        bin_events(log, "1min")


def test_one_row_in_many_settles_the_order():
    texts = list(pd.date_range("2024-02-01", periods=1000, freq="min").strftime("%d/%m/%Y %H:%M"))
    texts[501] = "13/02/2024 00:00"
    assert set(read(texts).month) == {2}


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "03/02/2024"], r"2024-01-02 \('%m/%d/%Y'\) or 2024-02-01 .* time_format="),
        (["13/02/24"], "2024-02-13 or 2013-02-24"),
        (["13/02/2024", "02/14/2024"], "'02/14/2024' in row 1, which is not spelt like"),
        (["2024-02-03 10.45"], "'2024-02-03 10.45' in row 0"),
        (["2024-02-03", "2024-02-30"], "'2024-02-30' in row 1"),
        (["2024:02:03 10:00:00"], "not a complete time"),
        (["00:01.5"], "not a complete time"),
        (["-00:01"], "not a complete time"),
        (["23:59", "00:01"], "pass midnight"),
        (["Feb 3 10:00:00"], "not a complete time"),
        (["2024-02-03 10:00 CST"], "'2024-02-03 10:00 CST'"),
        (["10:00", "2024-02-03 10:00"], "in row 1"),
        (
            ["2024-02-03 10:00Z"] * 99 + ["2024-02-03 10:00"] + ["2024-02-03 10:00Z"],
            "row 99.* mixes",
        ),
        (["2024-02-03", " "], "empty in 1 of 2 rows, first in row 1"),
        (np.uint64([1, 2**63]), "beyond 64-bit"),
        (["1", str(2**63)], "beyond 64-bit"),
    ],
)
def test_what_has_no_one_reading_is_refused_by_name(times, message):
    with pytest.raises(ValueError, match=f"'timestamp'.*{message}"):
        read(times)


@pytest.mark.parametrize(
    ("times", "time_format", "expected"),
    [
        (["01/02/2024"], "%d/%m/%Y", pd.Timestamp("2024-02-01")),
        (["01/02/2024"], "%m/%d/%Y", pd.Timestamp("2024-01-02")),
        ([20240203], "%Y%m%d", pd.Timestamp("2024-02-03")),
        (["2024-02-03 10.45 +0100"], "%Y-%m-%d %H.%M %z", pd.Timestamp("2024-02-03 09:45Z")),
        ([1152024], "%m%d%Y", pd.Timestamp("2024-01-15")),
        (["45:00"], "%M:%S", pd.Timedelta("45min")),
    ],
)
def test_time_format_settles_it(times, time_format, expected):
    assert read(times, time_format=time_format).tolist() == [expected]
    with pytest.raises(ValueError, match="'x' in row 1, which does not fit time_format"):
        read([*times, "x"], time_format=time_format)


def test_the_starts_settle_the_order_for_the_ends():
    log = pd.DataFrame({"timestamp": ["01/02/2024", "13/02/2024"], "end": ["03/02/2024", None]})
    assert bin_events(log.assign(sensor="a"), "1d", end="end")["a"].sum() == 4


STEPS = np.arange(1000)


@pytest.mark.parametrize(
    ("times", "width"),
    [
        (np.float32(STEPS / 100), 0.01),
        (np.float32(STEPS / 100), np.float32(0.01)),
        (np.float32(STEPS / 100).astype(float), 0.01),
        (np.float32(STEPS / 100 + 77.7) - np.float32(77.7), 0.01),
        (STEPS * 0.01, 0.01),
        (np.cumsum(np.full(1000, 0.1)), 0.1),
        (STEPS / 60, 1 / 60),
        (STEPS / 1000 + 1.7e9, 0.001),
        *((STEPS / 1000 + onset - onset, 0.001) for onset in (12.3, 86_399.9, 1.7e9 + 0.123)),
        (STEPS / 100 + STEPS**2 / 7 - STEPS**2 / 7, 0.01),
    ],
)
def test_rounding_moves_no_event_off_an_edge(times, width):
    assert len(read(times, width)) == 1000
    assert (
        len(read(times, width, start=times[0], stop=float(times[0]) + 500 * float(str(width))))
        == 500
    )


@pytest.mark.parametrize(
    ("time", "width", "start"),
    [
        (0.0099999, 0.01, 0),
        (0.999999999, 1, 0),
        (999_999.0, 1e6, 0),
        (1_700_000_000.000999, 0.001, 1.7e9),
        (1_700_000_000_999_999_999, 1e9, 1.7e18),
        (np.float32(0.00999), 0.01, 0),
    ],
)
def test_an_event_just_before_an_edge_stays_there(time, width, start):
    assert read(np.array([time]), width).tolist() == [start]


def test_a_binary_clock_is_not_taken_for_rounding():
    ticks = np.arange(40_000) + 10**8
    log = pd.DataFrame({"timestamp": ticks / 32768, "sensor": ticks * 10 // 32768})
    assert (bin_events(log, 0.1).sum() == 1).all()

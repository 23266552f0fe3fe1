import io
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skdtwnys.preprocessing import bin_events

LOG = """timestamp,sensor,end
2024-03-01 10:03:10,tap,
2024-03-01 10:00:59,door,2024-03-01 10:02:00
2024-03-01T10:03:10,tap,2024-03-01 10:03:11
"""
READERS = pytest.mark.parametrize("library", [pd, pl])


def read(library, text):
    return library.read_csv(io.StringIO(text))


@READERS
@pytest.mark.parametrize("width", ["1min", "60 s", timedelta(minutes=1), np.timedelta64(1, "m")])
def test_a_csv_log(library, width):
    Q = bin_events(read(library, LOG), width, end="end")
    assert isinstance(Q, library.DataFrame)
    assert list(Q.columns) == ["door", "tap"]
    assert Q.to_numpy().T.tolist() == [[1, 1, 1, 0], [0, 0, 0, 1]]


@given(
    events=st.lists(
        st.tuples(st.integers(-40, 40), st.integers(0, 30), st.integers(8, 11)), min_size=1
    ),
    width=st.integers(1, 9),
)
def test_against_a_loop(events, width):
    log = pd.DataFrame(events, columns=["timestamp", "length", "sensor"])
    Q = bin_events(log.assign(end=log.timestamp + log.length), width, end="end")
    expected = {
        (row * width, str(sensor))
        for start, length, sensor in events
        for row in range(start // width, (start + length) // width + 1)
    }
    assert {(Q.index[i], Q.columns[j]) for i, j in np.argwhere(Q.to_numpy() == 1)} == expected
    assert Q.to_numpy().max() == 1
    assert list(Q.columns) == sorted(Q.columns, key=int)


def test_a_clock_change_neither_folds_nor_stretches_time():
    text = ["2024-10-27 02:30+02:00", "2024-10-27 02:30+01:00", "2024-10-27 04:30+01:00"]
    local = pd.to_datetime(text, utc=True).tz_convert("Europe/Paris")
    for times in (text, local):
        Q = bin_events(pd.DataFrame({"timestamp": times, "sensor": "a"}), "1h")
        assert Q["a"].tolist() == [1, 1, 0, 1]
        assert Q.index[0] == pd.Timestamp("2024-10-27 00:00Z")
    assert str(Q.index.tz) == "Europe/Paris"


def test_decimal_times_on_a_boundary_start_that_bin():
    log = pd.DataFrame({"timestamp": np.arange(1000) / 10, "sensor": "a"})
    assert bin_events(log, 0.1)["a"].tolist() == [1] * 1000


def test_durations():
    log = pd.DataFrame({"timestamp": pd.to_timedelta(["50ms", "1ms"]), "sensor": "a"})
    assert bin_events(log, "20ms")["a"].tolist() == [1, 0, 1]


@READERS
def test_sensors_fixes_the_columns(library):
    Q = bin_events(read(library, LOG), "2min", sensors=["tap", "lamp"])
    assert list(Q.columns) == ["tap", "lamp"]
    assert Q.to_numpy().tolist() == [[0, 0], [1, 0]]


@READERS
@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (LOG.replace("2024-03-01T", "01/03/2024 "), {}, "'timestamp'.*'01/03/2024 10:03:10'"),
        ('timestamp,sensor\n1,a\n"2,5",a\n', {"bin_width": 1}, "'timestamp'.*'2,5'.*decimal"),
        (LOG.replace("10:00:59", "10:00:59Z"), {}, "'timestamp' mixes times with a UTC offset"),
        (LOG.replace(",", ";"), {}, "no column 'sensor'.*separator"),
        (LOG.replace("door", ""), {}, "'sensor' is empty in 1 of 3 rows"),
        (LOG.replace("10:02", "09:02"), {"end": "end"}, "'end' is earlier .* row 1"),
        ("timestamp,sensor,end\n2024-01-01,a,5\n", {"end": "end"}, "'end' holds numbers"),
        ("timestamp,sensor\n", {}, "no events"),
        (LOG, {"bin_width": 60}, "positive duration"),
        (LOG, {"bin_width": "1m"}, "positive duration"),
        ("timestamp,sensor\n1,a\n", {}, "holds numbers, so bin_width"),
        (LOG, {"bin_width": "1ns"}, r"131,000,000,001 rows of 2 sensors.* GB"),
        (LOG, {"sensors": ["lamp"]}, "None of the sensors"),
    ],
)
def test_bad_logs_are_explained(library, text, arguments, message):
    with pytest.raises(ValueError, match=message):
        bin_events(read(library, text), **{"bin_width": "1min", **arguments})


@READERS
def test_a_real_log_gives_the_published_bins(real_data, library):
    Q = bin_events(library.read_csv(real_data / "KasterenA_events.csv.gz"), "1min", end="end")
    expected = np.load(real_data / "KasterenA.npz")
    assert list(Q.columns) == expected["names"].tolist()
    assert_array_equal(Q.to_numpy(), expected["Q"])


def test_a_no_break_space_makes_no_second_sensor():
    log = pd.DataFrame({"timestamp": [0, 1, 1], "sensor": ["a b", "a\xa0b", "c\xa0d"]})
    assert bin_events(log, 1).to_dict("list") == {"a b": [1, 1], "c\xa0d": [0, 1]}

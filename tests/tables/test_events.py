import io
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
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
    assert bin_events(log, 0.1)["a"].to_dict() == dict.fromkeys(log["timestamp"], 1)


def test_durations():
    log = pd.DataFrame({"timestamp": pd.to_timedelta(["50ms", "1ms"]), "sensor": "a"})
    assert bin_events(log, "20ms")["a"].tolist() == [1, 0, 1]
    assert bin_events(log, "20ms", start="-20ms", stop="0.04s")["a"].tolist() == [0, 1, 0]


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
        (LOG.replace("10:00:59", "10:00:59Z"), {}, "'timestamp' .* mixes times with a UTC offset"),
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
        (LOG.replace("10,tap,\n", "10,Tap,\n"), {}, "'Tap' and 'tap'"),
        (LOG.replace("10,tap,\n", "10,Tap,\n"), {"sensors": ["tap"]}, "'Tap' and 'tap'"),
        ("timestamp,sensor,s\n2024-01-01,a,dim\n", {"state": "s"}, "'s' holds 'dim' in row 0"),
        (LOG, {"end": "end", "state": "end"}, "not both"),
        (LOG, {"start": 5}, "start=5 is no time for this log"),
        (LOG, {"start": "2024-03-02"}, "All events lie before start"),
        (LOG, {"start": "2024-03-02", "stop": "2024-03-01"}, "later than start"),
        (LOG, {"unobserved": pd.DataFrame({"sensor": ["fan"]})}, "'fan', which is none"),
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


@READERS
@pytest.mark.parametrize(
    "text",
    [
        LOG.replace("timestamp,sensor,end", "Timestamp, Sensor ,END"),
        LOG + ",,\n",
        LOG.replace(",", ", "),
        LOG.replace("2024-03-01T", "2024-03-01 ").replace("2024-03-01", "1 Mar 2024"),
    ],
)
def test_logs_as_people_save_them(library, text):
    Q = bin_events(read(library, text), "1min", end="end")
    assert Q.equals(bin_events(read(library, LOG), "1min", end="end"))


@pytest.mark.parametrize(
    ("logged", "wanted"),
    [
        ([7, 12], ["07", "12"]),
        ([7.0, 12.0], [7, 12]),
        (["07", "12"], [7.0, 12.0]),
        ([7, "12"], ["7", "12"]),
        ([1.1, 1.2], ["1.10", "1.20"]),
        (["Door", "ta\u0301p "], ["door ", "t\xe1p"]),
        (["a", "A"], ["a", "A"]),
    ],
)
def test_no_event_vanishes_through_its_spelling(logged, wanted):
    Q = bin_events(pd.DataFrame({"timestamp": [0, 1], "sensor": logged}), 1, sensors=wanted)
    assert Q.to_numpy().tolist() == [[1, 0], [0, 1]]


def test_arithmetic_does_not_wrap_round():
    Q = bin_events(pd.DataFrame({"timestamp": [*range(300), 301], "sensor": "a"}), 1)
    assert (Q.T @ Q).iat[0, 0] == 301
    assert Q.diff().min().item() == -1
    assert np.diff(make_binary_dynamics(100, 2, random_state=0)[0], axis=0).min() == -1


@given(
    records=st.dictionaries(
        st.tuples(st.integers(0, 30), st.sampled_from("ab")),
        st.sampled_from(["on", "off", "unavailable"]),
        min_size=1,
    ),
    width=st.integers(1, 4),
    start=st.integers(-1, 3),
    n_bins=st.integers(1, 12),
    unit=st.sampled_from([1, 0.1]),
)
def test_states_against_a_loop(records, width, start, n_bins, unit):
    def state_at(tick, name):
        own = sorted((time, state) for (time, other), state in records.items() if other == name)
        before = "off" if not own or own[0][1] == "on" else "unavailable"
        return [before, *(state for time, state in own if time <= tick)][-1]

    def value(first, name):
        seen = {state_at(tick, name) for tick in range(first, first + width)}
        return 1 if "on" in seen else 0 if "off" in seen else np.nan

    rows = [(time * unit, name, state) for (time, name), state in records.items()]
    log = pd.DataFrame(rows * 2, columns=["timestamp", "sensor", "state"])
    edges = range(start, start + (n_bins + 1) * width, width)
    limits = {"start": edges[0] * unit, "stop": edges[-1] * unit}
    Q = bin_events(log, width * unit, state="state", sensors=["a", "b"], **limits)
    assert_array_equal(Q, [[value(first, name) for name in "ab"] for first in edges[:-1]])


@READERS
@pytest.mark.parametrize(
    ("on", "off"), [("ON", "Off"), ("open", "closed"), (1, 0), ("true", "false")]
)
def test_a_log_of_changes(library, on, off):
    rows = f"3,lamp,{off}\n0,lamp,{on}\n1,door,{off}\n1,door,{on}\n2,lamp,{off}\n2,lamp,{on}\n"
    Q = bin_events(read(library, "timestamp,sensor,state\n" + rows), 1, state="state")
    assert Q.to_numpy().T.tolist() == [[0, 1, 0, 0], [1, 1, 1, 0]]


@READERS
def test_start_and_stop(library):
    log, options = read(library, LOG), {"end": "end", "sensors": ["door", "tap"]}
    Q = bin_events(log, "1min", start="2024-03-01 10:01:30", stop="2024-03-01 10:03:10", **options)
    assert Q.to_numpy().T.tolist() == [[1, 0], [0, 0]]
    for quiet in (log, log[:0]):
        Q = bin_events(quiet, "1h", start="2024-03-02", stop="2024-03-03", **options)
        assert_array_equal(Q.to_numpy(), np.zeros((24, 2)))


def test_rows_line_up_with_an_origin():
    log = pd.DataFrame({"timestamp": [1.2, 1.3, 1.6], "sensor": "a"})
    assert bin_events(log, 0.25, origin=1.3)["a"].tolist() == [1, 1, 1]
    assert bin_events(log, 0.25, origin=1.3).index.tolist() == pytest.approx([1.05, 1.3, 1.55])


def test_days_begin_at_local_midnight():
    local = pd.to_datetime(["2024-10-26 00:10", "2024-10-27 23:50", "2024-10-29 00:00"])
    log = pd.DataFrame({"timestamp": local.tz_localize("Europe/Paris"), "sensor": "a"})
    days = pd.date_range("2024-10-26", periods=4, tz="Europe/Paris")
    for events, origin in ((log, "2024-01-01"), (log.astype(str), days[0])):
        Q = bin_events(events, "1d", origin=origin)
        assert Q["a"].to_dict() == dict(zip(days, [1, 1, 0, 1], strict=True))
    assert bin_events(log.astype(str)[:1], "1d", origin="2024-10-01").index[0] == days[0]
    with pytest.raises(ValueError, match="time zone that varies"):
        bin_events(log.astype(str), "1d", origin="2024-01-01")


def test_outages_are_not_observed():
    log = pd.DataFrame({"timestamp": [0, 2, 5, 0, 5], "sensor": [*"aabab"], "home": [*"xxxyy"]})
    outages = pd.DataFrame({"sensor": ["a", "B"], "start": [1.5, None], "stop": [4, 1]})
    expected = [[1, 0, np.nan, np.nan, 0, 0], [np.nan, 0, 0, 0, 0, 1]]
    assert_array_equal(bin_events(log, 1, unobserved=outages).T, expected)
    for run in bin_events(log, 1, by="home", unobserved=outages):
        assert_array_equal(run.T, expected)
    runs = bin_events(log, 1, by="home", unobserved=outages.assign(home=["x", "y"]))
    assert [run.isna().sum().tolist() for run in runs] == [[2, 0], [0, 1]]


def test_the_model_reads_every_kind_of_gap_alike():
    steps, sensors = np.nonzero(make_binary_dynamics(2000, 3, random_state=0)[0])
    log = pd.DataFrame({"timestamp": steps, "sensor": sensors})
    runs = bin_events(
        log, 1, by=[], unobserved=pd.DataFrame({"sensor": [1], "start": 9, "stop": 99})
    )
    model, Q = BinaryLinearDynamics().fit(runs), runs[0]
    flags = pl.DataFrame(Q.to_dict("list")).fill_nan(None).cast(pl.Boolean)
    for X in (Q, Q.astype("boolean"), Q.astype(str), flags):
        assert_array_equal(model.impute(X), model.impute(runs))


@pytest.mark.parametrize(("then", "expected"), [("on", [1, 0, 1]), ("off", [1, 1, 0])])
def test_the_next_record_tells_a_repeated_row_from_a_flicker(then, expected):
    log = pd.DataFrame({"timestamp": [0, 0, 0, 2], "state": ["on", "off", "on", then]})
    assert bin_events(log.assign(sensor="a"), 1, state="state")["a"].tolist() == expected

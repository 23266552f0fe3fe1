import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from skdtwnys.preprocessing import series_from_frame

CLEAN = """id,time,x,y
a,2024-01-09,1,10
a,2024-01-10,2,20
b,2024-02-01,3.5,30
"""
readers = pytest.mark.parametrize(
    "read",
    [pd.read_csv, pl.read_csv, lambda file: pd.read_csv(file, dtype=str)],
    ids=["pandas", "polars", "text"],
)


@readers
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "time,id,x,y\n2024-02-01,b,3.5,30\n2024-01-10,a,2,20\n2024-01-09,a,1,10\n",
        CLEAN + "a,2024-01-10,2,20\n",
        CLEAN.replace("a,2024-01-09", " a ,2024-01-09"),
        CLEAN + ",,,\n",
        CLEAN.replace("id,time", "ID,Time"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("2024-01-09", "9 Jan 2024")
        .replace("2024-01-10", "10 Jan 2024")
        .replace("2024-02-01", "1 Feb 2024"),
        "id,x,y\nb,3.5,30\na,1,10\na,2,20\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN + "b,2024-02-02,,\nb,2024-02-03,,\n",
        "id,time,x,y\na,10,2,20\na,9,1,10\nb,0,3.5,30\n",
        "id,time,x,y\na,2024-01-01T09:00Z,2,20\na,2024-01-01T10:00+02:00,1,10\n"
        "b,2024-01-01T00:00Z,3.5,30\n",
    ],
    ids=[
        "clean",
        "shuffled",
        "repeated",
        "spaces",
        "blank row",
        "capitals",
        "spaces after commas",
        "month names",
        "no times",
        "blank column",
        "padded",
        "numbers",
        "time zones",
    ],
)
def test_tables_as_people_save_them(read, text):
    series, ids = series_from_frame(read(io.BytesIO(text.encode())))
    assert ids.tolist() == ["a", "b"]
    assert [each.tolist() for each in series] == [[[1, 10], [2, 20]], [[3.5, 30]]]


@readers
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3.5", '"3,5"'), "'x' must hold numbers.*'3,5'"),
        (CLEAN.replace("2024-01-10", "10/01/2024"), "'time' .*'10/01/2024'"),
        (CLEAN + "a,2024-01-10,2,21\n", "id 'a' at time 2024-01-10 disagree"),
        (CLEAN.replace("2,20", ",20"), "'x' is empty or infinite for id 'a' at time 2024-01-10"),
        (CLEAN.replace("1,10", ","), "'x' is empty or infinite for id 'a' at time 2024-01-09"),
        (CLEAN.replace("b,", ","), "'id' is empty"),
        (CLEAN.replace("a,", ",").replace("b,", ","), "'id' is empty in 3 of 3 rows"),
        (CLEAN.replace(",", ";"), "no column 'id'.*separator"),
        (CLEAN.replace("id,", "unit,"), r"'y'\]. Give the right name as id="),
        (CLEAN.replace("id,time,x", "Id,time,ID"), r"\['Id', 'ID'\] all fit"),
        (CLEAN.replace("3.5", '"1,200"'), "1200 if the comma marks thousands, and 1.2 if"),
        (CLEAN.replace("3.5", '"1,200.5"'), "mark thousands"),
        (CLEAN.replace("3.5", '"3,5"').replace(",1,", ",1.5,"), "'3,5'. Correct that value"),
        (CLEAN.replace("a,2024-01-10", "A,2024-01-10"), "both 'A' and 'a'"),
        ("id,minute,x\na,1,5\na,0,6\n", "seems to hold times"),
        ("id,n,x\na,2,5\na,0,1\na,1,6\nb,0,3\n", "seems to hold times"),
        ("id,time,x\na,2024-10-27 02:00,1\na,2024-10-27 02:00,2\n", "clock change"),
        ("id,time,x\na,2024-10-27 12:00,1\na,2024-10-27 12:00,2\n", "different series"),
        ("id,time,x\na,23:58,1\na,23:59,2\na,00:00,3\n", "pass midnight"),
        (",id,time,x\n0,a,1,5\n", "saved row index"),
        ("id,time,x\n", "no rows"),
    ],
)
def test_ambiguous_tables_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        series_from_frame(read(io.BytesIO(text.encode())))


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize("large", [2**63 + 1, 89441000301234567891])
def test_ids_beyond_64_signed_bits_keep_their_digits(read, large):
    text = f"id,time,x\n{large},0,1\n{large + 1},0,2\n7,0,3\n"
    series, ids = series_from_frame(read(io.BytesIO(text.encode())))
    found = {int(label): each.item() for label, each in zip(ids, series, strict=True)}
    assert found == {large: 1, large + 1: 2, 7: 3}


def test_values_picks_and_orders_channels():
    table = pd.read_csv(io.StringIO(CLEAN)).rename(columns={"id": "unit"})
    assert series_from_frame(table, "unit", values=["y", "x"])[0][1].tolist() == [[30, 3.5]]
    assert series_from_frame(table, "unit", values="y")[0][1].tolist() == [[30]]


def test_ids_that_differ_by_case_are_two_series_if_they_share_a_time():
    table = pd.DataFrame({"id": ["a", "A"], "time": 0, "x": [1, 2]})
    assert series_from_frame(table)[1].tolist() == ["A", "a"]


@pytest.mark.parametrize("index", [[], ["site", "unit", "t"], ["t"]])
def test_ids_of_several_columns_in_or_out_of_the_index(index):
    table = pd.DataFrame(
        {"site": [*"bbab"], "unit": [2, 1, 2, 1], "t": [0, 1, 0, 0], "x": range(4)}
    )
    table = table.set_index(index) if index else table
    series, ids = series_from_frame(table, ["site", "unit"], "t")
    assert ids.tolist() == [each.id for each in series] == [("a", 2), ("b", 1), ("b", 2)]
    assert [each.ravel().tolist() for each in series] == [[2], [3, 1], [0]]


def test_an_index_of_dates_is_the_time_unless_rows_keep_their_order():
    table = pd.DataFrame({"id": 1, "x": [5, 6]}, pd.to_datetime(["2024-01-02", "2024-01-01"]))
    assert series_from_frame(table)[0][0].tolist() == [[6], [5]]
    assert series_from_frame(table, time=None)[0][0].tolist() == [[5], [6]]


@pytest.fixture
def uneven():
    rng = np.random.default_rng(0)
    times = pd.to_datetime(rng.choice(20_000, 300, replace=False), unit="s")
    values = np.where(rng.random((300, 2)) < 0.2, np.nan, rng.normal(size=(300, 2)))
    table = pd.DataFrame(values, columns=["x", "y"]).assign(
        id=rng.integers(4, size=300), time=times
    )
    return table.dropna(subset=["x", "y"], how="all")


@pytest.mark.parametrize("width", [None, "2min", "1h"])
@pytest.mark.parametrize("fill", ["linear", "previous"])
def test_resampling_and_filling_agree_with_pandas(uneven, width, fill):
    series, _ = series_from_frame(uneven, resample=width, fill=fill)
    for ours, (_, rows) in zip(series, uneven.groupby("id"), strict=True):
        rows = rows.set_index("time")[["x", "y"]].sort_index()
        rows = rows.resample(width).mean() if width else rows
        assert_allclose(
            ours, (rows.interpolate("time") if fill == "linear" else rows.ffill()).bfill()
        )


def test_gaps_that_are_not_filled_are_named(uneven):
    with pytest.raises(ValueError, match=r"for id 0 at time 1970-01-01 00:.*fill='linear'"):
        series_from_frame(uneven.dropna(), resample="1min")
    with pytest.raises(ValueError, match=r"'y' is empty .* id 2 .* no value in it"):
        series_from_frame(uneven.assign(y=uneven["y"].mask(uneven["id"] == 2)), fill="linear")
    with pytest.raises(ValueError, match="GB of memory"):
        series_from_frame(uneven, resample="1ns")


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
def test_daily_data_stays_daily_across_a_clock_change(start):
    days = pd.date_range(start, periods=5, tz="Europe/London")
    table = pd.DataFrame({"id": 1, "time": days, "x": range(5)})
    assert series_from_frame(table, resample="1d")[0][0].ravel().tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="when its days begin"):
        series_from_frame(table.astype(str), resample="1d")


def test_rows_that_share_a_time():
    table = pd.DataFrame({"id": 1, "time": [7, 7, 7, 8], "x": [1, 2, 1, 3]})
    assert series_from_frame(table, resample=1)[0][0].tolist() == [[1.5], [3]]
    assert series_from_frame(table, time=None)[0][0].tolist() == [[1], [2], [1], [3]]
    halves = pd.DataFrame({"id": 1, "time": 0, "x": [1, None], "y": [None, 5]})
    assert series_from_frame(halves)[0][0].tolist() == [[1, 5]]


def test_dates_may_be_the_first_level():
    index = pd.MultiIndex.from_product([pd.date_range("2024", periods=3), [101, 102]])
    series, ids = series_from_frame(pd.DataFrame({"x": range(6)}, index))
    assert (ids.tolist(), series[1].ravel().tolist()) == ([101, 102], [1, 3, 5])

"""Recordings as users hold them give the matches of a plain array, or a clear error."""

import io
import signal
import threading
import tracemalloc

import dask.array as da
import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys._subsequence import ledger, windows
from skdtwnys.subsequence import find_matches

RECORDING = (100 * naive.walks(1, 3000, 3000, 2, 0)[0]).round()
QUERY = (100 * naive.walks(1, 40, 40, 2, 1)[0]).round()
TIMES = pd.date_range("2026-03-28", periods=len(RECORDING), freq="min")
TABLE = pd.DataFrame(RECORDING, columns=["flow", "heat"])


def assert_same(found, expected):
    assert_array_equal([found.starts, found.stops], [expected.starts, expected.stops])
    assert_allclose(found.distances, expected.distances, rtol=1e-12)


@pytest.fixture(scope="module")
def expected():
    return find_matches(QUERY, RECORDING, n_matches=6)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(ledger, "_BLOCK", 700)


FORMS = {
    "float32": lambda: RECORDING.astype(np.float32),
    "int16": lambda: RECORDING.astype(np.int16),
    "big-endian": lambda: RECORDING.astype(">f8"),
    "by columns": lambda: np.asfortranarray(RECORDING),
    "lists": RECORDING.tolist,
    "pandas": lambda: TABLE,
    "nullable": lambda: TABLE.astype("Int64"),
    "polars": lambda: pl.DataFrame(RECORDING, schema=["flow", "heat"], orient="row"),
    "dask": lambda: da.from_array(RECORDING, chunks=(333, 1)),
    "dask, in chunks shorter than the query": lambda: da.from_array(RECORDING, chunks=(25, 2)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.usefixtures("small_blocks")
def test_any_form_gives_the_same_matches(form, expected):
    found = find_matches(QUERY, FORMS[form](), n_matches=6, n_jobs=2)
    assert_same(found, expected)
    assert found.start_times is None


DATED = {
    "index": lambda: TABLE.set_axis(TIMES),
    "column": lambda: TABLE.assign(when=TIMES),
    "text": lambda: TABLE.assign(timestamp=TIMES.strftime("%d %b %Y %H:%M")),
    "shuffled": lambda: TABLE.assign(when=TIMES).sample(frac=1, random_state=0),
    "text under any name": lambda: TABLE.assign(Zeit=TIMES.astype(str))[::-1],
    "an index of text": lambda: TABLE.set_axis(TIMES.astype(str).rename("Zeit"))[::-1],
    "saved with row numbers": lambda: pd.read_csv(io.StringIO(TABLE.assign(at=TIMES).to_csv())),
    "newest first": lambda: TABLE.set_axis(TIMES)[::-1],
    "polars": lambda: FORMS["polars"]().with_columns(when=TIMES.to_numpy()),
}


@pytest.mark.parametrize("form", DATED)
def test_a_table_is_read_in_order_of_time_and_its_times_are_reported(form, expected):
    found = find_matches(QUERY, DATED[form](), n_matches=6)
    assert_same(found, expected)
    frame = found.to_frame()
    assert frame.start_time.tolist() == TIMES[expected.starts].tolist()
    assert frame.end_time.tolist() == TIMES[expected.stops - 1].tolist()


def test_times_keep_their_zone_and_may_be_numbers(expected):
    local = TIMES.tz_localize("UTC").tz_convert("Europe/Paris")
    found = find_matches(QUERY, TABLE.set_axis(local), n_matches=6)
    pd.testing.assert_index_equal(found.start_times, local[expected.starts], exact=False)
    found = find_matches(QUERY, TABLE.assign(s=np.arange(3000) / 4), n_matches=6, time="s")
    assert_array_equal(found.start_times, expected.starts / 4)


@pytest.mark.parametrize(
    "table",
    [
        TABLE.assign(time=(TIMES + pd.Timedelta("136D")).strftime("%d/%m/%Y %H:%M")),
        TABLE.assign(time_s=np.arange(3000) // 2),
        TABLE.assign(t=np.arange(3000.0)),
        TABLE.set_axis(["T", "response time"], axis=1),
    ],
    ids=["day first", "coarse seconds", "t", "channels named like times"],
)
def test_a_query_cut_from_a_table_is_read_as_the_table_is(table):
    start = (
        np.lib.stride_tricks.sliding_window_view(np.diff(RECORDING[:, 0]) > 0, 5).all(1).argmax()
    )
    rows = slice(start, start + 6)
    expected = find_matches(RECORDING[rows], RECORDING, n_matches=4)
    assert_same(find_matches(table[rows], table, n_matches=4), expected)


def test_channels_are_matched_by_name(expected):
    query = pd.DataFrame(QUERY[:, ::-1], columns=["heat", "flow"])
    assert_same(find_matches(query, TABLE, n_matches=6), expected)


def test_masked_and_null_steps_are_gaps(expected):
    mask = np.zeros(RECORDING.shape, bool)
    mask[expected.starts[0] + 9, 1] = True
    with_nan = find_matches(QUERY, np.where(mask, np.nan, RECORDING), n_matches=6)
    assert expected.starts[0] not in with_nan.starts
    for form in (np.ma.array(RECORDING, mask=mask), TABLE.astype("Int64").mask(mask)):
        assert_same(find_matches(QUERY, form, n_matches=6), with_nan)


def test_several_recordings_are_like_one_with_gaps_between():
    cuts = [1000, 1010, 2200]
    whole = find_matches(QUERY, np.insert(RECORDING, cuts, np.nan, axis=0), n_matches=9)
    tables = [TABLE.set_axis(TIMES).iloc[rows] for rows in np.split(np.arange(3000), cuts)]
    found = find_matches(QUERY, tables, n_matches=9)
    rows = found.starts + np.array([0, *cuts])[found.recordings]
    assert_array_equal(rows + found.recordings, whole.starts)
    assert found.start_times.tolist() == TIMES[rows].tolist()


@pytest.mark.usefixtures("small_blocks")
def test_several_queries_are_answered_as_each_alone():
    queries = [QUERY, QUERY[:17], RECORDING[600:690]]
    for query, found in zip(queries, find_matches(queries, RECORDING, n_matches=3), strict=True):
        assert_same(found, find_matches(query, RECORDING, n_matches=3))


def test_there_may_be_no_match():
    found = find_matches(QUERY, TABLE.set_axis(TIMES), radius=0)
    assert len(found) == len(found.to_frame()) == 0


def test_a_memory_map_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "_BLOCK", 2**13)
    np.save(tmp_path / "walk.npy", np.random.default_rng(0).normal(size=10**6).cumsum())
    recording = np.load(tmp_path / "walk.npy", mmap_mode="r")
    query = recording[777_000:777_064]
    find_matches(query, recording[:999])  # compiles
    tracemalloc.start()
    found = find_matches(query, recording)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.starts[0] == 777_000
    assert peak < recording.nbytes / 4


@pytest.mark.usefixtures("small_blocks")
def test_progress_counts_the_steps(capsys):
    find_matches(QUERY, RECORDING, verbose=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.usefixtures("small_blocks")
def test_ctrl_c_stops_the_search(monkeypatch, n_jobs, expected):
    search, begun = windows.WindowPattern.search, []

    def interrupted(pattern, task):
        begun.append(task.block)
        if task.block == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return search(pattern, task)

    with monkeypatch.context() as patch:
        patch.setattr(windows.WindowPattern, "search", interrupted)
        with pytest.raises(KeyboardInterrupt):
            find_matches(QUERY, np.tile(RECORDING, (30, 1)), n_jobs=n_jobs)
    assert len(begun) < 20
    assert_same(find_matches(QUERY, RECORDING, n_matches=6, n_jobs=n_jobs), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"query": RECORDING, "recording": QUERY}, "query comes first"),
        ({"query": QUERY[:, 0]}, r"1 channel\(s\), but recording has 2"),
        ({"query": np.insert(QUERY, 5, np.nan, axis=0)}, "query.*NaN"),
        ({"query": []}, "query is empty"),
        ({"query": pd.DataFrame(QUERY, columns=["flow", "cold"]), "recording": TABLE}, "cold"),
        ({"recording": np.insert(RECORDING, 77, np.inf, axis=0)}, "infinity at step 77"),
        ({"recording": TABLE.assign(site="north")}, "site"),
        ({"recording": TABLE.assign(a=TIMES, b=TIMES)}, "several columns of times"),
        ({"recording": TABLE.set_axis(TIMES[np.arange(3000) % 1500])}, "several recordings"),
        ({"recording": TABLE.set_axis(TIMES[np.arange(3000) // 2]), "time": "when"}, "when"),
        ({"recording": TABLE.assign(heat=np.nan)}, "Every stretch.*has NaN"),
        ({"recording": TABLE.assign(time=TIMES.strftime("%H:%M"))[1400:1500]}, "pass midnight"),
        ({"recording": TABLE.assign(elapsed=np.arange(3000) / 10)}, "'elapsed'.*time="),
        ({"recording": FORMS["polars"]().lazy()}, "collect"),
        ({"recording": TABLE.groupby("flow")}, "got DataFrameGroupBy"),
        ({"time": "when"}, "not a table"),
        ({"n_matches": 0}, "n_matches"),
        ({"radius": np.nan}, "radius"),
        ({"overlap": 1}, "overlap"),
        ({"length": 40}, "length"),
        ({"normalize": "no"}, "normalize"),
        ({"window": -1}, "window"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        find_matches(**{"query": QUERY, "recording": RECORDING} | change)

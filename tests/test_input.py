"""Every entry point reads every form of input alike, and refuses bad input by name."""

import tracemalloc

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys import (
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
    NystromDTWEmbedding,
)
from skdtwnys.distances import dtw, dtw_path, pairwise_dtw
from skdtwnys.preprocessing import SeriesScaler

RAGGED = [[1, 2, 3], [1, 2, 2, 3], [4, 0]]


def padded(width):
    return np.array([series + [np.nan] * (width - len(series)) for series in RAGGED])


FORMS = {
    "tuples": tuple(map(tuple, RAGGED)),
    "arrays": [np.array(series, np.uint8) for series in RAGGED],
    "columns": [np.array(series)[:, None] for series in RAGGED],
    "object array": np.array(RAGGED, dtype=object),
    "pandas Series": pd.Series(RAGGED, index=[7, 3, 5]),
    "list of Series": [pd.Series(series, dtype="Int64") for series in RAGGED],
    "polars Series": pl.Series(RAGGED),
    "padded to 7": padded(7),
    "padded to 20": padded(20)[:, :, None],
    "padded lists": padded(5).tolist(),
    "Fortran order": np.asfortranarray(padded(4)),
    "big-endian": padded(4).astype(">f8"),
    "masked": np.ma.array(np.nan_to_num(padded(6), nan=99).astype(int), mask=np.isnan(padded(6))),
    "pandas": pd.DataFrame(padded(4)),
    "nullable pandas": pd.DataFrame(padded(4)).convert_dtypes(),
    "polars": pl.DataFrame(padded(4), nan_to_null=True),
}


def entry(estimator, method):
    """A function of the data to fit and the data to query."""

    def call(train, test, **parameters):
        model = estimator(**parameters).fit(train, np.arange(len(train)))
        result = getattr(model, method)(test)
        return result.toarray() if hasattr(result, "toarray") else result

    return call


ENTRIES = {
    "pairwise": lambda train, test, **parameters: pairwise_dtw(train, test, **parameters),
    "embedding": entry(lambda **p: NystromDTWEmbedding(2, random_state=0, **p), "transform"),
    "search": entry(lambda **p: DTWNeighbors(2, **p), "kneighbors"),
    "classifier": entry(lambda **p: DTWNeighborsClassifier(2, **p), "predict_proba"),
    "regressor": entry(lambda **p: DTWNeighborsRegressor(2, **p), "predict"),
    "graph": entry(lambda **p: DTWNeighborsTransformer(1, **p), "transform"),
}
entries = pytest.mark.parametrize("call", ENTRIES.values(), ids=ENTRIES)
readers = pytest.mark.parametrize(
    "call", [*ENTRIES.values(), entry(SeriesScaler, "transform")], ids=[*ENTRIES, "scaler"]
)


@entries
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms_agree(call, form):
    expected = call(RAGGED, RAGGED)
    assert_array_equal(call(form, RAGGED), expected)
    assert_array_equal(call(padded(9), form), expected)


def test_warping_ignores_repeats():
    assert dtw([1, 2, 3, np.nan], pd.Series([1, 2, 2, 3])) == pairwise_dtw(RAGGED)[0, 1] == 0


@readers
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[1, 2], [1, np.nan, 3]], r"Series 1 of . has a gap \(NaN\) at step 1"),
        (np.array([[1, 2, np.nan], [np.nan, np.nan, 3]]), r"Series 1 of . has a gap .* step 0"),
        ([[1, 2], [1, 2, -np.inf]], "Series 1 of . has infinity at step 2"),
        ([[[1, 1], [2, np.nan]], [[1, 1]]], "Series 0 of . has a gap .* step 1"),
        ([[1, 2], []], "Series 1 of . is empty"),
        (np.array([[1, 2], [np.nan, np.nan]]), "Series 1 of . is empty"),
        ([np.ones((10, 1)), np.ones((10, 2))], r"has 2 channel\(s\), but series 0 has 1"),
        (np.ones((4, 1, 50)), r"aeon's \(n_series, channels, length\)"),
        (pd.DataFrame({"when": pd.to_datetime(["2024-01-01"]), "x": [1]}), "'when' .* dates"),
        (pd.DataFrame({"x": [1, 2], "y": ["1,5", "2"]}), "'y' .* text"),
        (pl.DataFrame({"x": [1, 2], "y": ["1", "2"]}), "'y' .* text"),
        ([["1", "2"], ["3"]], "Series 0 of . holds text"),
        ([1.0, 2.0], r"for one series, pass \[series\]"),
        ([], "is empty"),
        (pl.DataFrame({"x": [1, 2]}).drop("x"), "is empty"),
    ],
)
def test_bad_series_are_named(call, bad, message):
    for pair in ((bad, RAGGED), (RAGGED, bad)):
        with pytest.raises(ValueError, match=message):
            call(*pair)


@pytest.mark.parametrize("function", [dtw, dtw_path])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1, np.nan, 3], "Series b has a gap .* step 1"),
        ([], "Series b is empty"),
        (np.ones((10, 2)), r"2 channel\(s\), but a has 1"),
    ],
)
def test_bad_pairs_are_named(function, bad, message):
    with pytest.raises(ValueError, match=message):
        function(np.ones((10, 1)), bad)


@readers
def test_swapped_axes_name_the_layout(call):
    X = np.ones((4, 10, 3))
    with pytest.raises(ValueError, match=r"10 channel.* has 3.*\(n_series, length, channels\)"):
        call(X, X.swapaxes(1, 2))


@entries
@pytest.mark.parametrize("window", [-1, 1.5, True, "10%", np.nan])
def test_a_bad_window_gives_the_valid_forms(call, window):
    with pytest.raises(ValueError, match=r"None .* an int >= 0 .* a float in \[0, 1\]"):
        call(RAGGED, RAGGED, window=window)


@entries
def test_named_channels_are_matched_by_name(call):
    frames = [pd.DataFrame(series, columns=["x", "y"]) for series in naive.walks(5, 4, 8, 2)]
    mixed = [frame[["y", "x"]] if at else frame for at, frame in enumerate(frames)]
    assert_array_equal(call(mixed, mixed[1:]), call(frames, frames[1:]))
    assert dtw(frames[1], mixed[1]) == 0
    with pytest.raises(ValueError, match=r"channels \['x', 'z'\]"):
        call(frames, [frames[0].rename(columns={"y": "z"})])


def test_narrow_integers_do_not_wrap():
    assert dtw(np.int16([2000]), np.int16([-2000])) == 4000
    assert pairwise_dtw(np.uint8([[0], [255]]))[0, 1] == 255
    assert DTWNeighbors(1).fit(np.uint8([[255]])).kneighbors(np.uint8([[0]]))[0] == 255


def test_a_narrower_table_says_how_to_pass_other_lengths():
    search = DTWNeighbors(1).fit(np.eye(4))
    with pytest.raises(ValueError, match="use a list of arrays"):
        search.kneighbors(np.eye(3))
    assert search.kneighbors(list(np.eye(3)))[1].ravel().tolist() == [0, 1, 3]


def peak_bytes(function):
    function()
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_one_giant_series_costs_only_its_own_steps():
    X = naive.walks(1000, 20, 20) + naive.walks(1, 20_000, 20_000)
    padded_bytes = 1001 * 20_000 * 8
    assert peak_bytes(lambda: DTWNeighbors().fit(X).kneighbors(X[-9:-1])) < padded_bytes / 10
    assert_allclose(pairwise_dtw(X[:1], X)[0, -1], naive.dtw(X[0], X[-1]))


def test_memory_is_linear_in_the_collection():
    X = np.random.default_rng(0).normal(size=(250_000, 4))
    assert peak_bytes(lambda: DTWNeighbors(random_state=0).fit(X).kneighbors(X[:300])) < 300e6


@pytest.mark.parametrize("label", ["Unnamed: 0", "id"])
def test_a_column_of_row_labels_is_not_taken_for_a_step(label):
    table = pd.DataFrame({label: [0, 1, 2], "0": [1.0, 2, 3], "1": [4.0, 2, 0]})
    with pytest.raises(ValueError, match=f"'{label}' of X looks like labels"):
        pairwise_dtw(table)
    assert_allclose(pairwise_dtw(table.set_index(label)), pairwise_dtw(table.to_numpy()[:, 1:]))


def test_a_column_of_times_is_not_taken_for_a_channel():
    tables = [pd.DataFrame({"time": [at, at + 1], "value": [1.0, 2]}) for at in (0, 100)]
    with pytest.raises(ValueError, match="'time' of Series 0 of X looks like times"):
        pairwise_dtw(tables)
    assert not pairwise_dtw([table.set_index("time") for table in tables]).any()

import io

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.pipeline import make_pipeline
from tslearn.utils import to_time_series_dataset

from skdtwnys import DTWNeighborsClassifier
from skdtwnys.preprocessing import SeriesScaler, series_from_frame


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_each_series_is_z_normalised(scale, offset):
    X = naive.walks(9, 2, 12, channels=2)
    scaled = SeriesScaler().fit_transform([series * scale + offset for series in X])
    for ours, series in zip(scaled, X, strict=True):
        assert_allclose(ours, zscore(series), atol=1e-5 if offset else 1e-12)


def test_channels_are_scaled_by_the_training_data_alone():
    X, (unseen,) = naive.walks(9, 2, 12, channels=3), naive.walks(1, 5, 5, channels=3, seed=1)
    steps = np.concatenate(X)
    (scaled,) = SeriesScaler("channel").fit(X).transform([unseen])
    assert_allclose(scaled, (unseen - steps.mean(axis=0)) / steps.std(axis=0))


@pytest.mark.parametrize("per", ["series", "channel"])
def test_padding_stays_and_constants_become_zero(per):
    X = naive.walks(9, 2, 12, channels=2)
    expected = to_time_series_dataset(SeriesScaler(per).fit_transform(X))
    assert_array_equal(SeriesScaler(per).fit_transform(to_time_series_dataset(X)), expected)
    assert not SeriesScaler(per).fit_transform(np.full((2, 7), 0.1)).any()


def test_a_pipeline_takes_a_list_of_another_length():
    model = make_pipeline(SeriesScaler(), DTWNeighborsClassifier(1))
    assert model.fit(np.array([[1, 2, 3], [3, 2, 1]]), [0, 1]).predict([[9, 7]]) == 1


CLEAN = """id,time,x,y
a,2024-01-09,1,10
a,2024-01-10,2,20
b,2024-02-01,3.5,30
"""
readers = pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])


@readers
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "time,id,x,y\n2024-02-01,b,3.5,30\n2024-01-10,a,2,20\n2024-01-09,a,1,10\n",
        CLEAN + "a,2024-01-10,2,20\n",
        CLEAN.replace("a,2024-01-09", " a ,2024-01-09"),
        CLEAN + ",,,\n",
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
        (CLEAN.replace(",", ";"), "no column 'id'"),
        (",id,time,x\n0,a,1,5\n", "saved row index"),
        ("id,time,x\n", "no rows"),
    ],
)
def test_ambiguous_tables_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        series_from_frame(read(io.BytesIO(text.encode())))


def test_values_picks_and_orders_channels():
    table = pd.read_csv(io.StringIO(CLEAN)).rename(columns={"id": "unit"})
    assert series_from_frame(table, "unit", values=["y", "x"])[0][1].tolist() == [[30, 3.5]]
    assert series_from_frame(table, "unit", values="y")[0][1].tolist() == [[30]]

"""Ids and channel names travel with the series."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from skdtwnys import (
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    NystromDTWEmbedding,
)
from skdtwnys.distances import dtw, pairwise_dtw
from skdtwnys.plotting import EmbeddingDisplay
from skdtwnys.preprocessing import SeriesScaler, series_from_frame

BLOCK = np.random.default_rng(0).normal(size=(12, 5, 2)) + np.array([0, 9])
BLOCK[::2] += 5
LABELS = np.arange(12) % 2


def long_table(ids=range(1, 13)):
    index = pd.MultiIndex.from_product([ids, range(5)], names=["id", "time"])
    return pd.DataFrame(BLOCK.reshape(-1, 2), index, ["temp", "flow"]).reset_index()


def nested(table, cell=pd.Series):
    columns = table.columns.drop(["id", "time"])
    return pd.DataFrame(
        {c: [cell(s.to_numpy()) for _, s in table.groupby("id")[c]] for c in columns}
    )


def in_polars(table, dtype):
    cells = nested(table, list).to_dict("list")
    return pl.DataFrame(cells, dict.fromkeys(cells, dtype))


FORMS = {
    "long": lambda table: series_from_frame(table)[0],
    "pickled": lambda table: pickle.loads(pickle.dumps(series_from_frame(table)[0])),
    "panel": lambda table: table.set_index(["id", "time"]).sample(frac=1, random_state=0),
    "unnamed panel": lambda table: table.set_index(["id", "time"]).rename_axis([None, None]),
    "nested": nested,
    "polars arrays": lambda table: in_polars(table, pl.Array(pl.Float64, 5)),
    "polars lists": lambda table: in_polars(table, pl.List(pl.Float64)),
    "newest first": lambda table: [
        rows.set_index(pd.to_datetime(rows["time"])).iloc[::-1, 2:]
        for _, rows in table.groupby("id")
    ],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_channels_are_matched_by_name(form):
    table = long_table()
    X, swapped = form(table), form(table[["id", "time", "flow", "temp"]])
    assert_array_equal(pairwise_dtw(X, swapped), pairwise_dtw(BLOCK))
    for per in ("series", "channel"):
        model = make_pipeline(SeriesScaler(per), DTWNeighborsRegressor(1)).fit(X, range(12))
        assert_array_equal(model.predict(swapped), range(12))
        scaled_apart = SeriesScaler(per).fit_transform(swapped)
        assert_array_equal(model[-1].predict(scaled_apart), range(12))
    with pytest.raises(ValueError, match=r"\['temp', 'rpm'\], but \['temp', 'flow'\]"):
        model.predict(form(table.rename(columns={"flow": "rpm"})))


def test_names_follow_what_is_done_to_an_array():
    series = series_from_frame(long_table())[0]
    one, block = series[3], SeriesScaler().fit_transform(series)
    kept = (
        one[1:],
        one * 2,
        one.copy(),
        copy.deepcopy(one),
        one.astype("f4"),
        block[3],
        block[2:][1],
    )
    assert {(each.id, each.channel_names) for each in kept} == {(4, ("temp", "flow"))}
    assert block[[5, 1], ...].id.tolist() == [6, 2]
    assert dtw(one, one[:, [1, 0]]) == dtw(one, np.flip(one, 1)) == 0
    for moved in (one.T, one @ np.eye(2), np.roll(one, 1, 1), one.take([1, 0], 1)):
        assert getattr(moved, "channel_names", None) is None
    assert type(one.mean()) is np.float64


MODELS = [
    DTWNeighborsClassifier(1),
    make_pipeline(SeriesScaler("channel"), DTWNeighborsRegressor(1)),
    make_pipeline(NystromDTWEmbedding(2), LogisticRegression()),
]


@pytest.mark.parametrize("model", MODELS, ids=["classifier", "scaled", "embedded"])
@pytest.mark.parametrize("name", ["id", None])
@pytest.mark.parametrize("ids", [range(12), range(1, 13), [*"abcdefghijkl"]], ids=str)
def test_labels_are_never_paired_with_another_series(model, name, ids):
    X, ids = series_from_frame(long_table(ids))
    by_id = pd.Series(LABELS, pd.Index(ids, name=name))
    shuffled, folds = by_id.sample(frac=1, random_state=1), KFold(2, shuffle=True, random_state=0)
    for y in (by_id, shuffled.loc[ids], pd.Series(LABELS)):
        assert cross_val_score(model, X, y, cv=folds, error_score="raise").min() == 1
    with pytest.raises(ValueError, match=r"y\.loc\[ids\]"):
        model.fit(X, shuffled)
    with pytest.raises(ValueError, match=r"y\.loc\[ids\]"):
        cross_val_score(model, X, shuffled, cv=folds, error_score="raise")


@pytest.mark.parametrize(
    "X",
    [
        series_from_frame(long_table())[0],
        long_table().set_index(["id", "time"]),
        long_table().pivot(index="id", columns="time", values="temp"),
    ],
    ids=["long", "panel", "wide"],
)
def test_every_call_with_labels_checks_them(X):
    y = pd.Series(LABELS, pd.RangeIndex(1, 13, name="id"))
    model = make_pipeline(SeriesScaler(), DTWNeighborsClassifier(1)).fit(X, y)
    for call in (
        lambda: model.score(X, y[::-1]),
        lambda: model[-1].score(X, y, sample_weight=y[::-1]),
        lambda: model[-1].partial_fit(X, y[::-1]),
        lambda: EmbeddingDisplay.from_estimator(NystromDTWEmbedding().fit(X), X, y[::-1]),
    ):
        with pytest.raises(ValueError, match=r"series 0 has the id 1, and row 0 of .* has 12"):
            call()
    assert model.score(X, y) == 1


@pytest.mark.parametrize("form", ["long", "panel"])
def test_an_embedding_is_indexed_by_id(form):
    embedding = NystromDTWEmbedding(2, random_state=0).set_output(transform="pandas")
    result = embedding.fit_transform(FORMS[form](long_table()))
    assert result.index.tolist() == list(range(1, 13))
    assert_allclose(result, embedding.fit_transform(BLOCK))


def test_rows_of_a_pivot_stay_series_under_a_multiindex():
    table = long_table().assign(site="north")
    wide = table.pivot(index=["site", "id"], columns="time", values="temp")
    for X in (wide, wide.rename_axis(columns=None), wide.astype(str)):
        assert_array_equal(pairwise_dtw(X), pairwise_dtw(BLOCK[:, :, 0]))
    with pytest.raises(ValueError, match="may or may not be"):
        pairwise_dtw(wide.add_prefix("v").rename_axis(columns=None))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (BLOCK[0], "Wrap it in a list"),
        (pd.DataFrame(BLOCK[0], columns=["temp", "flow"]), "Wrap it in a list"),
        (series_from_frame(long_table())[0][0], "Wrap it in a list"),
        (long_table().set_index(["time", "id"]), "may or may not be"),
        (long_table(), "rows are steps.*series_from_frame"),
        (nested(long_table()).assign(site=1), "'site' of X holds no series"),
        (nested(long_table()).assign(more=[[1, 2]] * 12), "'more' of X has 2 steps in row 0"),
        (long_table().set_index(["id", "time"]).shift(), "'temp' is empty .* id 1 at time 0"),
    ],
)
def test_what_is_no_collection_gets_the_right_advice(X, message):
    with pytest.raises(ValueError, match=message):
        DTWNeighbors().fit(BLOCK).kneighbors(X)


def test_a_panel_keeps_the_order_of_its_series():
    panel = long_table([f"s{k}" for k in range(12)]).set_index(["id", "time"])
    model = DTWNeighborsRegressor(1).fit(panel, pd.Series(range(12)))
    assert_array_equal(model.predict(BLOCK), range(12))
    assert dtw(pd.DataFrame(BLOCK[3, :, ::-1], columns=["flow", "temp"]), model.get_series(3)) == 0


def test_unnamed_numbers_in_two_orders_are_ids():
    X = nested(long_table()).set_axis(range(101, 113))
    DTWNeighborsClassifier().fit(X, pd.Series(LABELS))
    with pytest.raises(ValueError, match="has the id 101"):
        DTWNeighborsClassifier().fit(X, pd.Series(LABELS, X.index[::-1]))

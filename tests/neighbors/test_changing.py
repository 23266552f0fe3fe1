"""Removing series, searching among some, and scaling."""

import pickle

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skdtwnys import (
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
)
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_distances
from skdtwnys.metrics import neighbor_recall
from skdtwnys.preprocessing import SeriesScaler

pytestmark = pytest.mark.usefixtures("approximate")

SMALL = np.array(naive.walks(60, 7, 7, channels=2))


def assert_nearest(found, distances, allowed):
    expected, places = naive.nearest(distances[:, allowed], found[1].shape[1])
    assert_array_equal(found[1], allowed[places])
    assert_allclose(found[0], expected)


@pytest.fixture(scope="module")
def large():
    X, y = make_cbf(5060, 64, random_state=0)
    search = DTWNeighbors(10, random_state=0).fit(X[60:])
    assert search._index.calibration
    return pickle.dumps(search), X[60:], y[60:], X[:60], pairwise_distances(X[:60], X[60:])


@given(naive.seeds, st.sampled_from(["dtw", "ddtw"]), st.sampled_from([None, 900]))
def test_any_history_of_changes_equals_a_search_of_what_remains(seed, metric, n_candidates):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(900, 24)).astype(float), rng.normal(size=900)
    X[::3] = X[0]  # a crowd of ties
    queries = X[[0, 1, 899]]
    distances = pairwise_distances(queries, X, metric=metric)
    options = {"metric": metric, "n_candidates": n_candidates, "n_landmarks": 6}
    model = DTWNeighborsRegressor(3, random_state=0, **options).fit(X[:400], y[:400])
    remains = np.arange(900) < 400
    for _ in range(4):
        n, added = model.n_samples_fit_, rng.choice([1, 120])
        gone = rng.integers(n, size=rng.choice([1, 30, 200]))
        model.remove(gone).partial_fit(X[n : n + added], y[n : n + added])
        remains[gone], remains[n : n + added] = False, True
        model = pickle.loads(pickle.dumps(model)) if rng.random() < 0.5 else model

        assert_array_equal(model.indices_, remains.nonzero()[0])
        assert_nearest(model.kneighbors(queries), distances, remains.nonzero()[0])
        among = rng.random(n + added) < rng.choice([0.1, 0.9])
        found = model.kneighbors(queries, among=among)
        assert_nearest(found, distances, (among & remains[: len(among)]).nonzero()[0])
        assert_allclose(model.predict(queries, among=among), y[found[1]].mean(axis=1))


@pytest.mark.parametrize("share", [0.004, 0.2, 0.5, 0.99, "other classes"])
def test_a_subset_has_the_promised_recall_for_less_than_a_scan(large, share, pairs):
    saved, X, y, queries, distances = large
    among = y > 0 if isinstance(share, str) else np.random.default_rng(0).random(len(X)) < share
    search = pickle.loads(saved)
    found, ids = search.kneighbors(queries, among=among)
    assert among[ids].all()
    assert neighbor_recall(np.sort(distances[:, among])[:, :10], found) >= 0.99
    assert sum(pairs) <= len(queries) * (among.sum() + 30)
    exact = search.set_params(recall=1.0).kneighbors(queries, among=among)
    assert_nearest(exact, distances, among.nonzero()[0])
    within = search.radius_neighbors(queries[:1], exact[0][0, -1], among=among)[1]
    assert_array_equal(within[0], exact[1][0])


def test_recall_holds_without_the_landmarks_and_the_nearest_series(large):
    saved, X, _, queries, distances = large
    search = pickle.loads(saved)
    gone = np.union1d(search._index.sketch.landmarks[:40], distances.argsort()[:, :10])
    found, ids = search.remove(gone).kneighbors(queries)
    assert len(search._index.collection) == len(X)  # it has not been built again
    assert not np.isin(ids, gone).any()
    assert neighbor_recall(np.sort(np.delete(distances, gone, 1))[:, :10], found) >= 0.99
    assert_array_equal(pickle.loads(pickle.dumps(search)).kneighbors(queries)[1], ids)


def test_a_copy_is_found_after_earlier_copies_are_removed(large):
    saved, X, *_ = large
    search = pickle.loads(saved).fit(np.r_[[X[-1]] * 30, X])
    assert search.remove(range(30)).kneighbors(X[-1:], 1)[1] == len(X) + 29


@pytest.mark.parametrize("metric", ["dtw", "ddtw"])
@pytest.mark.parametrize("gone", [[7], range(0, 60, 2)], ids=["one", "half"])
def test_removed_values_are_not_saved(metric, gone):
    y = np.random.default_rng(1).random(60)
    model = DTWNeighborsRegressor(metric=metric, n_candidates=9, n_landmarks=60).fit(SMALL, y)
    collection = model._index.collection
    forms = [SMALL, y, *(each.array for each in (collection.values, collection.stand_ins))]
    traces = [form.reshape(60, -1)[at, -2:].tobytes() for form in forms for at in gone]
    assert all(trace in pickle.dumps(model) for trace in traces)
    saved = pickle.dumps(model.remove(gone))
    assert not any(trace in saved for trace in traces)


def test_a_sliding_window_keeps_its_size():
    model = DTWNeighborsClassifier(1).fit(SMALL, np.arange(60) % 7)
    for first in range(0, 600, 6):
        model.partial_fit(SMALL[first % 60 :][:6], np.arange(60)[first % 60 :][:6] % 7)
        model.remove(range(first, first + 6))
        assert len(model._targets.array) == len(model._index.collection) <= 75
    assert_array_equal(model.predict(SMALL), np.arange(60) % 7)
    assert_array_equal(model.get_series(659), SMALL[59])


def test_stored_series_are_not_their_own_neighbours():
    search = DTWNeighbors(3).fit(np.r_[SMALL, SMALL[:1]]).remove([5, 6])
    everyone = search.kneighbors()
    assert everyone[1][[0, -1], 0].tolist() == [60, 0]
    for ours, theirs in zip(search.neighbors_of([60, 7]), everyone, strict=True):
        assert_array_equal(ours, theirs[search.indices_.searchsorted([60, 7])])
    assert set(search.neighbors_of(7, among=[7, 1, 2, 3])[1][0]) == {1, 2, 3}
    assert set(search.neighbors_of(7, among=[1, 2, 3])[1][0]) == {1, 2, 3}


def test_every_query_method_takes_a_subset_in_any_form():
    mask, labels = np.arange(60) % 4 == 1, np.arange(60) % 4
    ids = mask.nonzero()[0]
    search, model = DTWNeighbors(radius=99).fit(SMALL), DTWNeighborsClassifier().fit(SMALL, labels)
    graphs = search.kneighbors_graph, search.radius_neighbors_graph
    for among in (
        mask,
        mask.astype(object),
        pd.Series(mask),
        pl.Series(mask),
        ids[::-1],
        [*ids, 1],
        set(ids),
    ):
        for method in (*graphs, DTWNeighborsTransformer().fit(SMALL).transform):
            assert set(method(SMALL, among=among).indices) == set(ids)
        assert (model.predict(SMALL, among=among) == 1).all()
        assert (model.predict_proba(SMALL, among=among)[:, 1] == 1).all()
    assert search.radius_neighbors_graph(SMALL, among=[]).nnz == 0


def test_a_pandas_mask_must_be_in_the_order_of_the_stored_rows():
    table, labels = pd.DataFrame(SMALL[:, :, 0]), pd.Series(np.arange(60) % 3)
    shuffled = table.sample(frac=1, random_state=0)
    own = labels[shuffled.index]
    for model in (
        DTWNeighbors().fit(shuffled[:20]).partial_fit(shuffled[20:]),
        DTWNeighborsClassifier().fit(shuffled.to_numpy(), own),
    ):
        with pytest.raises(ValueError, match="another order"):
            model.remove(labels == 2)
        assert (own.iloc[model.remove(own == 2).indices_] != 2).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda search: search.remove([1, 60]), "from 0 to 59"),
        (lambda search: search.remove(-1), "from 0 to 59"),
        (lambda search: search.remove([1.0]), "integers or booleans"),
        (lambda search: search.remove(np.arange(59) % 2), "dtype bool"),
        (lambda search: search.remove(np.arange(60) % 5), "looks like labels"),
        (lambda search: search.remove(pd.Series(np.arange(60) < 9)[::-1]), "another order"),
        (lambda search: search.remove(range(60)), "every series"),
        (lambda search: search.remove(np.ones(59, bool)), "each of the 60"),
        (lambda search: search.kneighbors(SMALL, among=np.arange(60) % 2), "dtype bool"),
        (lambda search: search.kneighbors(SMALL, among=range(5)), "only 4 series"),
        (lambda search: search.neighbors_of(5, among=range(6)), "only 4 series"),
        (lambda search: search.neighbors_of(3), "3 has been removed"),
        (lambda search: search.get_series([2, 3]), "3 has been removed"),
        (lambda search: search.align(SMALL[0], 3), "3 has been removed"),
        (lambda search: search.set_params(scale=True).fit(SMALL), "scale must be"),
    ],
)
def test_bad_choices_are_named_and_change_nothing(call, message):
    search = DTWNeighbors().fit(SMALL).remove(3)
    with pytest.raises(ValueError, match=message):
        call(search)
    assert len(search.indices_) == 59


@pytest.mark.parametrize("per", ["series", "channel"])
def test_scale_reaches_every_series_as_a_scaler_would(per):
    X = SMALL * [1000, 0.1] + [5, -70]
    search = DTWNeighbors(scale=per).fit(X[:40]).partial_fit(X[40:55])
    search = pickle.loads(pickle.dumps(search))
    pipeline = make_pipeline(SeriesScaler(per), DTWNeighbors()).fit(X[:40])
    scaled = pipeline[0].transform(X)
    distances, ids = search.kneighbors(X[55:])
    assert_array_equal(
        [distances, ids], pipeline[1].partial_fit(scaled[40:55]).kneighbors(scaled[55:])
    )
    assert_allclose(search.align(X[55], ids[0])[1], distances[0])
    assert_allclose(search.get_series(3), X[3] if per == "channel" else scaled[3])


def test_row_labels_may_be_file_names_that_are_not_text():
    X = pd.DataFrame(np.eye(3), pd.Index(["a", "b\udcff", "c"], object))
    mask = pd.Series([False, True, False], X.index)
    assert DTWNeighbors(1).fit(X).kneighbors(X, among=mask)[1].ravel().tolist() == [1, 1, 1]

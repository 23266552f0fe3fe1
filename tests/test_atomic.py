"""A call from another thread sees the model before a fit or after it, and never a mixture."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import skdtwnys as sk
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.preprocessing import SeriesScaler

rng = np.random.default_rng(0)
SERIES = [(rng.normal(size=(40, 6)) + shift, rng.integers(0, 3, 40) + shift) for shift in (0, 1)]
EVENTS = [(make_binary_dynamics(300, 3, random_state=seed)[0], None) for seed in (0, 1)]
CASES = [
    (sk.DTWKMeans(3, random_state=0), "transform", SERIES),
    (sk.DTWNeighbors(), "kneighbors", SERIES),
    (sk.DTWNeighborsClassifier(), "predict", SERIES),
    (sk.DTWNeighborsRegressor(), "predict", SERIES),
    (sk.DTWNeighborsTransformer(), "kneighbors", SERIES),
    (sk.NystromDTWEmbedding(3, random_state=0), "transform", SERIES),
    (SeriesScaler("channel"), "transform", SERIES),
    (sk.BinaryLinearDynamics(), "one_step_proba", EVENTS),
]
every_estimator = pytest.mark.parametrize(
    ("estimator", "method", "data"), CASES, ids=[type(case[0]).__name__ for case in CASES]
)


def interleave(work, interruption, when):
    """Run `work`, and hand over to another thread at those of its lines that `when` picks.

    Only the estimators' own methods are traced. Return work's result, and how many lines it ran.
    """
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        if not isinstance(frame.f_locals.get("self"), sk._base.Estimator):
            return None
        if event == "line":
            lines += 1
            if when(lines):
                pool.submit(interruption).result()
        return trace

    with ThreadPoolExecutor(1) as pool:
        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            return work(), lines
        finally:
            sys.settrace(previous)


def is_one_of(answer, allowed):
    return any(np.array_equal(answer, each) for each in allowed)


@every_estimator
def test_a_query_at_any_line_of_a_fit(estimator, method, data):
    queries = data[0][0][:9]
    for fitting in {"fit", "partial_fit"} & set(dir(estimator)):
        model, seen = clone(estimator).fit(*data[0]), []

        def query(model=model, seen=seen):
            seen.append(getattr(model, method)(queries))

        query()
        interleave(partial(getattr(model, fitting), *data[1]), query, lambda _: True)
        query()
        assert len(seen) > 8
        assert not np.array_equal(seen[0], seen[-1])
        assert all(is_one_of(answer, (seen[0], seen[-1])) for answer in seen)


@every_estimator
def test_a_fit_in_the_middle_of_a_query(estimator, method, data):
    model, queries = clone(estimator), data[0][0][:9]
    allowed = [getattr(model.fit(*each), method)(queries) for each in data]

    def query():
        return getattr(model, method)(queries)

    n_lines = interleave(query, None, lambda _: False)[1]
    for line in np.linspace(1, n_lines, 12).astype(int).tolist():
        model.fit(*data[0])
        answer, _ = interleave(query, lambda: model.fit(*data[1]), line.__eq__)
        assert is_one_of(answer, allowed)


def test_series_added_by_many_threads_are_all_kept():
    model = sk.DTWNeighborsRegressor(1).fit([[-1.0]], [-1])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: model.partial_fit([[value]], [value]), range(200)))
    assert_array_equal(model.predict(np.arange(200.0)[:, None]), np.arange(200))


def test_a_warning_points_at_the_caller():
    with pytest.warns(UserWarning, match="never change") as caught:
        sk.BinaryLinearDynamics().fit(np.c_[EVENTS[0][0], np.zeros(300)])
    assert caught[0].filename == __file__

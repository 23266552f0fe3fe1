"""Save examples of every estimator in the installed format. Files that exist are left alone."""

import gzip
import pickle
from pathlib import Path
from unittest.mock import patch

import numpy as np

import skdtwnys as sk
from skdtwnys.datasets import make_binary_dynamics, make_cbf
from skdtwnys.preprocessing import SeriesScaler


def examples():
    """Each as (fitted estimator, method, queries, result)."""
    rng = np.random.default_rng(0)
    ragged = [rng.normal(size=(length, 2)).cumsum(axis=0) for length in rng.integers(4, 9, 34)]
    many = rng.normal(size=(2404, 1)) + rng.normal(size=(2404, 1)) * np.linspace(0, 1, 80)
    many, labels = many.round(1).astype(np.float32), rng.choice(["a", "b"], 30)
    small = {"n_landmarks": 8, "n_components": 4, "random_state": 0}
    events = make_binary_dynamics(3000, 6, random_state=0)[0]
    alarms = rng.random((3000, 4)) < np.repeat(rng.uniform(0, 0.2, (30, 4)), 100, axis=0)
    alarms[1:, 0] |= alarms[:-1, 1] & (rng.random(2999) < 0.8)
    hours = np.arange(3000)
    home = np.c_[
        rng.random((3000, 2)) < 0.2 + 0.15 * np.sin(hours[:, None] / 4 + [0, 1]), hours % 7
    ]
    home[:, 0] *= rng.random(3000) > home[:, 2] / 8
    cases = [
        (sk.NystromDTWEmbedding(**small), "transform", ragged, None),
        (sk.NystromDTWEmbedding(method="le", window=0.2, **small), "transform", ragged, None),
        (sk.DTWNeighbors(**small), "kneighbors", many, None),
        (sk.DTWNeighbors(n_candidates=12, method="le", **small), "kneighbors", ragged, None),
        (sk.DTWNeighborsClassifier(weights="distance"), "predict_proba", ragged, labels),
        (sk.DTWNeighborsRegressor(window=1), "predict", ragged, rng.normal(size=(30, 2))),
        (sk.DTWNeighborsTransformer(), "kneighbors", ragged, None),
        (SeriesScaler("channel"), "transform", ragged, None),
        (sk.BinaryLinearDynamics(), "one_step_proba", events, None),
        (sk.BinaryLinearDynamics(), "one_step_proba", alarms, None),
        (sk.BinaryLinearDynamics(inputs=[2], periods=[24]), "one_step_proba", home, None),
        (sk.DTWNeighbors(metric="ddtw", n_candidates=12, **small), "kneighbors", ragged, None),
        (
            sk.NystromDTWEmbedding(metric="msm", metric_params={"c": 2}, **small),
            "transform",
            ragged,
            None,
        ),
    ]
    scaled = sk.DTWNeighborsRegressor(2, scale="channel", n_candidates=12, **small)
    scaled.fit(ragged[4:], np.arange(30)).remove(range(0, 30, 4)).remove([1, 2])
    return [*fitted(cases), (scaled, "predict", ragged[:4], scaled.predict(ragged[:4]))]


def large_examples():
    """A vector index, the filter for many sensors, and an embedding with weak axes."""
    rng = np.random.default_rng(0)
    many = rng.normal(size=(6004, 1)) + rng.normal(size=(6004, 1)) * np.linspace(0, 1, 160)
    many = many.round(1).astype(np.float32)
    small = {"n_landmarks": 16, "n_components": 6, "window": 0.5, "random_state": 0}
    events = make_binary_dynamics(6000, 36, random_state=0)[0]
    few = make_cbf(44, random_state=1)[0]
    cases = [
        (sk.DTWNeighbors(**small), "kneighbors", many, None),
        (sk.BinaryLinearDynamics(), "one_step_proba", events, None),
        (sk.NystromDTWEmbedding(random_state=0), "transform", few, None),
    ]
    with patch("skdtwnys._search.building.SMALLEST_INDEXED", 6000):  # keeps the file small
        return fitted(cases)


def cluster_examples():
    rng = np.random.default_rng(0)
    ragged = [rng.normal(size=(length, 2)).cumsum(axis=0) for length in rng.integers(4, 9, 34)]
    regular = rng.normal(size=(34, 6)).astype(np.float32)
    medoids = sk.DTWKMeans(3, metric="msm", metric_params={"c": 2}, random_state=0)
    averages = sk.DTWKMeans(3, window=1, random_state=0)
    return fitted([(averages, "transform", ragged, None), (medoids, "transform", regular, None)])


def fitted(cases):
    with patch("skdtwnys._search.work.Work.favours_walk", return_value=True):  # at any size
        return [
            (estimator.fit(X[4:], y), method, X[:4], getattr(estimator, method)(X[:4]))
            for estimator, method, X, y in cases
        ]


if __name__ == "__main__":
    version = sk.DTWNeighbors().__getstate__()["_format_version"]
    kinds = {"": examples, "_large": large_examples, "_clusters": cluster_examples}
    for suffix, make in kinds.items():
        path = Path(__file__).with_name(f"format_{version}{suffix}.pickle.gz")
        if not path.exists():
            path.write_bytes(gzip.compress(pickle.dumps(make(), protocol=4), mtime=0))

import naive
import numpy as np
import pytest
from sklearn.metrics import silhouette_score as reference

from skdtwnys.distances import pairwise_distances
from skdtwnys.metrics import silhouette_score

X = naive.walks(70, 5, 12, 2)
LABELS = np.array([*np.random.default_rng(0).choice(list("abc"), 69), "alone"])


@pytest.mark.parametrize("block", [16, 1024])
@pytest.mark.parametrize("how", [{}, {"window": 1, "n_jobs": 2}, {"metric": "msm"}])
def test_it_equals_scikit_learns(block, how, monkeypatch):
    monkeypatch.setattr("skdtwnys.metrics._silhouette._BLOCK", block)
    expected = reference(pairwise_distances(X, **how), LABELS, metric="precomputed")
    assert silhouette_score(X, LABELS, **how) == pytest.approx(expected, rel=1e-12)


def test_a_sample_estimates_it_in_any_order_from_fewer_pairs(pairs):
    labels = np.arange(600) % 3
    series = np.array(naive.walks(600, 6, 6)) + 5 * labels[:, None, None]
    estimate = silhouette_score(series, labels, sample_size=100, random_state=0)
    assert sum(pairs) == 100 * 600
    assert estimate == pytest.approx(silhouette_score(series, labels), abs=0.08)
    backwards = silhouette_score(series[::-1], labels[::-1], sample_size=100, random_state=0)
    assert backwards == pytest.approx(estimate)


def test_identical_series_score_zero():
    assert silhouette_score(np.ones((4, 3)), [0, 0, 1, 1]) == 0


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "4 series, but labels has 2"),
        ([0, 0, 0, 0], "2 or more clusters"),
        ([0, 1, 2, 3], "more series than clusters"),
        ([0, 1, np.nan, 1], "series 2 is missing"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(np.eye(4), labels)

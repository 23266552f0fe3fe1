"""The approximate search keeps its promise, and does less work than a scan."""

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys import DTWNeighbors
from skdtwnys._engine.packed import take
from skdtwnys._kernels.ranking.feedback import refit
from skdtwnys._search.approximate.calibration import needed_margins
from skdtwnys._search.collection import Screen
from skdtwnys._search.matches import Goal
from skdtwnys._search.scan import settle
from skdtwnys._search.strategies import search_adaptively
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import neighbor_recall

pytestmark = pytest.mark.usefixtures("approximate")


@pytest.fixture(scope="module")
def cbf():
    X, Q = make_cbf(8000, 64, random_state=0)[0], make_cbf(200, 64, random_state=1)[0]
    return X, Q, pairwise_dtw(Q, X)


@pytest.fixture(scope="module")
def search(cbf):
    return DTWNeighbors(10, random_state=0).fit(cbf[0])


@pytest.mark.parametrize("method", ["mds", "le"])
@pytest.mark.parametrize(("recall", "least"), [(0.9, 0.88), (0.99, 0.985), (0.999, 0.994)])
def test_recall_for_any_k(cbf, method, recall, least):
    X, Q, truth = cbf
    search = DTWNeighbors(recall=recall, method=method, random_state=0).fit(X)
    assert search.recall_ >= least
    for k in (1, 10, 100):
        distances, ids = search.kneighbors(Q, k)
        assert_array_equal(distances, np.take_along_axis(truth, ids, axis=1))
        assert neighbor_recall(naive.nearest(truth, k)[0], distances) >= least


def test_most_of_the_collection_is_never_touched(cbf, search, pairs):
    search.kneighbors(cbf[1])
    assert sum(pairs) < cbf[2].size / 5


@pytest.mark.parametrize(
    "disturb",
    [
        lambda Q: Q + 2 * np.random.default_rng(0).normal(size=Q.shape),
        lambda Q: Q + 3,
        lambda Q: Q * 0.3,
        lambda Q: -Q,
        lambda Q: list(Q[:, ::3]),
    ],
    ids=["noise", "offset", "shrunk", "inverted", "shorter"],
)
def test_recall_for_queries_unlike_the_collection(cbf, search, disturb):
    assert search.score(disturb(cbf[1])) >= 0.985


def test_white_noise_gets_slower_not_less_right():
    X = np.random.default_rng(0).normal(size=(3100, 12, 8))
    assert DTWNeighbors(10, random_state=0).fit(X[100:]).score(X[:100]) >= 0.985


def test_batch_threads_and_seed_fix_the_answer(cbf, search):
    X, Q, _ = cbf
    ids = search.kneighbors(Q)[1]
    assert_array_equal([search.kneighbors(query[None])[1][0] for query in Q[:30]], ids[:30])
    assert_array_equal(DTWNeighbors(10, n_jobs=2, random_state=0).fit(X).kneighbors(Q)[1], ids)


def test_a_lone_query_of_short_series_is_answered_as_in_a_batch():
    Q, X = np.split(np.random.default_rng(0).normal(size=(30_100, 4)), [100])
    search = DTWNeighbors(10, recall=0.5, random_state=0).fit(X)
    assert search.score(Q) < 1
    alone = [search.kneighbors(query[None])[1][0] for query in Q]
    assert_array_equal(alone, search.kneighbors(Q)[1])


def test_recall_can_be_raised_without_refitting(cbf):
    search = DTWNeighbors(10, recall=0.5, random_state=0).fit(cbf[0])
    assert search.score(cbf[1]) < 0.98
    assert search.set_params(recall=0.99).score(cbf[1]) >= 0.985
    assert search.set_params(recall=1.0).score(cbf[1]) == 1


def test_approximate_radius(cbf, search):
    _, Q, truth = cbf
    radius = np.quantile(truth, 0.003)
    distances, _ = search.radius_neighbors(Q, radius)
    found = np.concatenate(distances)
    assert found.max() <= radius
    assert len(found) >= 0.985 * (truth <= radius).sum()


def test_a_fixed_shortlist_is_just_that(cbf, pairs):
    X, Q, truth = cbf
    search = DTWNeighbors(10, n_candidates=50, n_landmarks=64, random_state=0).fit(X)
    pairs.clear()
    recall = neighbor_recall(naive.nearest(truth, 10)[0], search.kneighbors(Q)[0])
    assert sum(pairs) / len(Q) == pytest.approx(64 + 50 + 10, abs=1)
    assert 0.3 < recall < 0.95
    assert search.recall_ == pytest.approx(recall, abs=0.1)


def test_growth_and_drift():
    rng = np.random.default_rng(0)
    batches = [
        make_cbf(110, 64, random_state=at)[0] * (1 + at / 50) + at / 10 * rng.normal(size=64)
        if at < 85
        else rng.normal(size=(110, 64)).cumsum(axis=1) / 10 + 40
        for at in range(100)
    ]
    search = DTWNeighbors(10, random_state=0)
    for batch in batches:
        search.partial_fit(batch[10:])
    assert search.n_samples_fit_ == 10_000
    for part in (batches[:30], batches[55:85], batches[85:]):
        assert search.score(np.concatenate([batch[:10] for batch in part])) >= 0.985
    stored = np.concatenate([batch[10:] for batch in batches])
    assert_array_equal(search.kneighbors(stored[::7], 1)[1].ravel(), np.arange(0, 10_000, 7))


def test_a_batch_of_another_kind_is_found_before_any_rebuild(cbf):
    rng = np.random.default_rng(0)
    spikes = (rng.random((2100, 64)) < 0.05) * rng.exponential(10, (2100, 64))
    search = DTWNeighbors(10, random_state=0).fit(cbf[0]).partial_fit(spikes[100:])
    assert search.score(spikes[:100]) >= 0.985


@pytest.mark.parametrize("rank", [10, 100, 200])
def test_a_radius_that_spans_clusters(rank):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(200, 64)).cumsum(axis=1)
    Q, X = np.split(centres[rng.integers(0, 200, 6200)] + rng.normal(0, 0.05, (6200, 64)), [200])
    truth = pairwise_dtw(Q, X)
    radius = np.median(np.sort(truth, axis=1)[:, rank])
    found, _ = DTWNeighbors(random_state=0).fit(X).radius_neighbors(Q, radius)
    assert sum(map(len, found)) >= 0.985 * (truth <= radius).sum()


def test_a_callable_metric():
    X = np.array(naive.walks(330, 8, 8))

    def manhattan(a, b):
        return np.abs(a - b).sum()

    truth = naive.nearest(np.abs(X[:30, None] - X[30:]).sum(axis=(2, 3)), 5)
    exact = DTWNeighbors(metric=manhattan).fit(X[30:]).kneighbors(X[:30])
    assert_array_equal(exact[1], truth[1])
    assert_allclose(exact[0], truth[0])
    short = DTWNeighbors(metric=manhattan, n_candidates=30, n_landmarks=20, random_state=0)
    assert neighbor_recall(truth[1], short.fit(X[30:]).kneighbors(X[:30])[1]) > 0.9
    with pytest.raises(ValueError, match="finite distances >= 0"):
        DTWNeighbors(metric=lambda a, b: -1.0).fit(X).kneighbors(X[:1])


def test_the_feedback_kernel_is_ridge_regression():
    rng = np.random.default_rng(0)
    features, guess = (rng.normal(size=(n, 16)).astype(np.float32) for n in (150, 1))
    features.flags.writeable = False
    targets = (features @ (guess[0] + rng.normal(size=16) / 3) + rng.normal(size=150) + 50)[None]
    weights, offsets, spreads = guess.copy(), np.zeros(1), np.zeros(1)
    work = np.array([0]), np.arange(150)[None], targets.astype(np.float32)
    refit(features, *work, guess, 20.0, weights, offsets, spreads)

    F, y = (np.delete(table, targets.argmin(), axis=0) for table in (features, targets[0]))
    design = np.column_stack([F, F @ guess[0]])
    centred = design - design.mean(axis=0)
    penalty = np.append(np.full(16, 20 * F.var(axis=0).mean()), (centred[:, -1] ** 2).sum())
    step = np.linalg.solve(centred.T @ centred + np.diag(penalty), centred.T @ (y - design[:, -1]))
    expected = guess[0] * (1 + step[-1]) + step[:-1]
    assert_allclose(weights[0], expected, atol=5e-3)
    assert offsets[0] == pytest.approx((y - F @ expected).mean(), abs=0.05)
    assert spreads[0] == pytest.approx((y - F @ expected).std(), rel=0.2)


def test_calibration_predicts_what_a_search_finds_at_each_margin(cbf, search):
    index, sources = search._index, np.arange(40)
    screen = Screen(
        index.collection, search._settings().measure, take(index.collection.series, sources)
    )
    rule = index.calibration.endless_rule
    needs = needed_margins(screen, index.sketch, sources, rule)[:, 0, :10]
    truth = search.kneighbors(cbf[0][sources], 102)[0][:, 10]  # so many are searched exactly
    for margin in (-1.0, 0.0, 1.0):
        at_margin = rule._replace(margin=margin)
        contenders, *_ = search_adaptively(screen, Goal(10), index.sketch, at_margin, sources)
        distances = settle(screen, contenders, Goal(10)).distances.reshape(-1, 10)
        found, promised = (distances <= truth[:, None]).mean(), (needs <= margin).mean()
        assert promised - 0.01 <= found <= promised + 0.08  # a last round fills up its tile
    assert (needs <= -1).mean() < 0.9

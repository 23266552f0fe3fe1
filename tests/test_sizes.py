"""A result that cannot fit in memory is refused, with its size, before the work is done."""

import numpy as np
import pytest

import skdtwnys as sk
from skdtwnys.datasets import make_binary_dynamics, make_cbf
from skdtwnys.distances import pairwise_dtw

X = np.random.default_rng(0).normal(size=(10_000, 4))
SIZE = r"would need about [\d,.]+ GB of memory, and this machine has 0\.1 GB"


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr("skdtwnys._memory.installed_bytes", lambda: 1e8)


@pytest.fixture(scope="module")
def search():
    return sk.DTWNeighbors(recall=1.0).fit(X)


@pytest.mark.parametrize(
    "call",
    [
        lambda search: search.kneighbors(X, 5000),
        lambda search: search.kneighbors_graph(n_neighbors=5000),
        lambda search: search.radius_neighbors(X, 100),
        lambda search: search.radius_neighbors_graph(radius=100),
        lambda _: pairwise_dtw(X),
        lambda _: pairwise_dtw(X, X[:5000]),
        lambda _: sk.NystromDTWEmbedding(5000).fit(X[:20]).transform(X),
        lambda _: sk.DTWNeighbors(n_components=5000, n_landmarks=5000).fit(X),
        lambda _: make_cbf(10**12),
        lambda _: make_cbf((1, 1, 10**12)),
        lambda _: make_binary_dynamics(10**12),
        lambda _: make_binary_dynamics(10, 10**6),
    ],
)
def test_it_is_refused_early(search, pairs, call):
    with pytest.raises(ValueError, match=SIZE):
        call(search)
    assert sum(pairs) < len(X) ** 2 / 100


def test_a_small_radius_is_not_refused(search):
    assert search.radius_neighbors_graph(radius=0.2).nnz > 0


def test_a_radius_result_that_the_sample_underrates_stops_as_it_grows(search, monkeypatch):
    monkeypatch.setattr("skdtwnys.neighbors._queries._SAMPLE", 10**6)
    with pytest.raises(ValueError, match=r"about [34],\d+,\d+ neighbours"):
        search.radius_neighbors(X, 100)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_many_classes_can_be_predicted_though_their_shares_do_not_fit():
    labels = np.arange(5000)
    model = sk.DTWNeighborsClassifier(1, recall=1.0).fit(X[:5000], labels)
    assert model.score(X[:5000], labels) == 1
    with pytest.raises(ValueError, match=SIZE):
        model.predict_proba(X[:5000])


def test_endless_forecasts_and_samples_are_refused():
    events = make_binary_dynamics(500, 3, random_state=0)[0]
    model = sk.BinaryLinearDynamics().fit(events)
    for call in (lambda: model.forecast(events, 10**12), lambda: model.sample(10**12)):
        with pytest.raises(ValueError, match=SIZE):
            call()


def test_a_huge_width_is_refused():
    with pytest.raises(ValueError, match=r"8,000\.0 MB for each series.*limited to 20,000"):
        sk.NystromDTWEmbedding(10**9).fit(X)

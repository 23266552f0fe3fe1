"""Edges that can be believed: under shared causes, delays and faults in the log."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sensor_logs import (
    cascades,
    delayed_pair,
    edge_mask,
    shared_causes,
    slow_network,
    spiking,
    with_faults,
)
from sklearn.metrics import average_precision_score, f1_score

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics

pytestmark = pytest.mark.filterwarnings("error")

SHARED = shared_causes(0, 10_000, 20)
NETWORK, TRUE_A = make_binary_dynamics(20_000, 20, random_state=1)


def off_diagonal(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)]


def f1(truth, model):
    n = len(truth)
    return f1_score(off_diagonal(truth != 0), off_diagonal(edge_mask(model)[:n, :n]))


@pytest.mark.parametrize("kind", SHARED)
def test_a_shared_cause_makes_no_edges(kind):
    assert off_diagonal(edge_mask(BinaryLinearDynamics().fit(SHARED[kind]))).mean() < 0.005


@pytest.mark.parametrize("delay", [1, 2, 3, 6, 10, 25, 32])
def test_a_delayed_effect_is_read_the_right_way_round(delay):
    model = BinaryLinearDynamics().fit(delayed_pair(delay, delay))
    edges = model.edges()
    assert (edges["source"].tolist(), edges["target"].tolist()) == ([0], [1])
    assert_allclose([edges["effect"], edges["delay"] / delay], [[0.8], [1]], atol=0.08)
    assert model.A_[1, 0] > 0 == model.A_[0, 1]


def test_the_longest_delay_is_found_among_many_sensors():
    bystanders = np.random.default_rng(0).random((4000, 100)) < 0.02
    edges = BinaryLinearDynamics().fit(np.c_[delayed_pair(0, 32, 4000), bystanders]).edges()
    assert [edges[name][0] for name in ("source", "target", "delay")] == [0, 1, pytest.approx(32)]


def test_siblings_with_different_delays_are_not_linked():
    rng = np.random.default_rng(0)
    cause = rng.random(30_000) < 0.03
    effects = [np.roll(cause, d) & (rng.random(30_000) < 0.7) for d in (5, 7)]
    Q = np.transpose([cause, *effects]) | (rng.random((30_000, 3)) < [0, 0.005, 0.005])
    assert np.argwhere(edge_mask(BinaryLinearDynamics().fit(Q))).tolist() == [[1, 0], [2, 0]]


@pytest.mark.parametrize("drift", [0.0, 1.5])
@pytest.mark.parametrize("delay", [0.5, 3.0])
def test_cascades_of_alarms(delay, drift):
    Q, truth = cascades(0, delay=delay, drift=drift)
    model = BinaryLinearDynamics().fit(Q)
    assert average_precision_score(off_diagonal(truth), off_diagonal(model.evidence_)) > 0.8
    assert truth[edge_mask(model)].mean() > 0.9
    assert set(model.mechanism_) == {"events"}
    assert min(model.bic_, key=model.bic_.get) == "events"
    assert_array_equal(off_diagonal(model.A_ != 0), off_diagonal(edge_mask(model)))
    assert np.abs(model.eigenvalues_).max() < 1


def test_spiking_cells():
    Q, truth = spiking(0, 40_000, 12)
    assert f1(truth, BinaryLinearDynamics().fit(Q)) > 0.85


def test_cascades_with_outages_runs_and_idle_sensors():
    Q, truth = cascades(1)
    Q = np.where(np.random.default_rng(0).random(Q.shape) < 0.1, np.nan, Q)
    Q = np.c_[Q, np.ones(len(Q)), np.full(len(Q), np.nan)]
    with pytest.warns(UserWarning, match="never change"):
        model = BinaryLinearDynamics().fit(Q, sequence_ids=np.arange(len(Q)) // 200)
    assert f1(truth, model) > 0.7
    assert_array_equal(model.drift_variance_[-2:], 0)


def test_a_larger_alpha_keeps_only_sure_edges():
    Q, truth = cascades(2)
    loose, strict = (edge_mask(BinaryLinearDynamics(alpha).fit(Q)) for alpha in (0.6, 1.5))
    assert not (strict & ~loose).any()
    assert truth[strict].mean() == 1 > truth[loose].mean()


def test_a_sensor_that_silences_another():
    Q = cascades(3, rates=(0.03, 0.1))[0]
    Q[1:, 0] &= 1 - Q[:-1, 1]
    edges = pd.DataFrame(BinaryLinearDynamics().fit(Q).edges()).sort_values("effect")
    assert edges.iloc[0].tolist()[:3] == pytest.approx([1, 0, -Q[:, 0].mean()], abs=0.04)


def test_one_episode_counts_for_less_than_the_same_events_spread_out():
    rng, found = np.random.default_rng(0), []
    for steps in (9000 + rng.permutation(200)[:60], rng.permutation(19_000)[:60]):
        Q = rng.random((20_000, 6)) < [0.0002, 0.005, 0.005, 0.005, 0.005, 0.005]
        Q[steps, 0] = Q[steps[:30] + 1, 1] = True
        found.append(edge_mask(BinaryLinearDynamics().fit(Q))[1, 0])
    assert found == [False, True]


@pytest.mark.slow
def test_a_log_with_both_mechanisms():
    alarms, truth = cascades(0, 20_000, 10, rates=(0.01, 0.03))
    model = BinaryLinearDynamics().fit(np.c_[NETWORK, alarms])
    assert model.mechanism_.tolist() == ["states"] * 20 + ["events"] * 10
    assert f1(TRUE_A, model) > 0.8
    alone = f1(truth, BinaryLinearDynamics().fit(alarms))
    assert f1_score(off_diagonal(truth), off_diagonal(edge_mask(model)[20:, 20:])) > alone - 0.1


@pytest.mark.parametrize("seed", [302, 311])  # a mode that turns, and one that does not
def test_a_slow_mode_is_kept_and_makes_few_false_edges(seed):
    Q, A = slow_network(seed, 20_000, 10)
    model = BinaryLinearDynamics().fit(Q)
    listed = edge_mask(model)
    assert np.count_nonzero(A[listed] == 0) <= 2
    assert abs(model.eigenvalues_[0]) == pytest.approx(0.99, abs=0.01)
    assert model.evidence_[listed].min(initial=np.inf) > model.evidence_[~listed].max()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [403, 405, 406])
def test_a_slow_mode_is_not_taken_for_cascades(seed):
    Q, A = slow_network(seed, 20_000, 20)
    model = BinaryLinearDynamics().fit(Q)
    assert np.mean(model.mechanism_ == "states") > 0.8
    assert np.count_nonzero(A[edge_mask(model)] == 0) <= 5


def test_a_mode_that_passes_for_a_rhythm_leaves_the_system_stable():
    model = BinaryLinearDynamics().fit(slow_network(400, 20_000, 10, radius=0.997)[0])
    assert 0.98 < abs(model.eigenvalues_[0]) < 1.001


@pytest.fixture(scope="module")
def sound():
    return BinaryLinearDynamics().fit(NETWORK)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("a storm", [(None, 5000, 5019, "storm")]),
        ("an outage", [(None, 8000, 9999, "outage")]),
        ("a sensor installed late", [(3, 0, 9999, "silent")]),
        ("a stuck sensor", [(3, 18_000, 19_999, "stuck")]),
        ("a duplicate", [(20, 0, 19_999, "duplicate")]),
        ("a clock", []),
        ("a sensor with one event", [(20, 0, 19_999, "too few events")]),
    ],
)
@pytest.mark.slow
def test_a_fault_is_named_and_costs_little(sound, fault, named):
    model = BinaryLinearDynamics().fit(with_faults(NETWORK)[fault])
    assert f1(TRUE_A, model) > f1(TRUE_A, sound) - 0.1
    spans = list(zip(*model.set_aside_.values(), strict=True))
    assert [(span[0], span[3]) for span in spans] == [(span[0], span[3]) for span in named]
    assert_allclose([span[1:3] for span in spans], [span[1:3] for span in named], atol=60)


def test_faults_are_named_as_the_table_has_them():
    table = pd.DataFrame(delayed_pair(0, 1), columns=["door", "lamp"]).eval("closed = 1 - door")
    model = BinaryLinearDynamics().fit(table)
    assert pd.DataFrame(model.set_aside_).to_numpy().tolist() == [
        ["closed", 0, 19_999, "duplicate"]
    ]
    assert model.edges()["source"].tolist() == ["door"]


@pytest.mark.slow
def test_an_unrelated_sensor_changes_few_edges(sound):
    unrelated = (np.random.default_rng(0).random(len(NETWORK)) < 0.01).cumsum() % 2
    model = BinaryLinearDynamics().fit(np.c_[NETWORK, unrelated])
    assert edge_mask(model)[:20, :20][edge_mask(sound)].mean() > 0.85


def test_hidden_edges_have_signs_and_come_first_in_the_evidence(sound):
    edges, listed = sound.edges(), edge_mask(sound)
    assert set(sound.mechanism_) == {"states"}
    assert_array_equal(sound.A_, sound.state_transition_)
    assert_array_equal(
        np.sign(edges["effect"]), np.sign(sound.A_[edges["target"], edges["source"]])
    )
    assert_array_equal(edges["evidence"], np.sort(sound.evidence_[listed])[::-1])
    assert sound.evidence_[listed].min() >= sound.evidence_[~listed].max()
    assert sound.evidence_.min() == 0


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(("alpha", "sources"), [(1, ["door"]), (100, [])])
def test_edges_follow_set_output(library, alpha, sources):
    table = library.DataFrame(dict(zip(["door", "lamp"], delayed_pair(0, 2).T, strict=True)))
    edges = BinaryLinearDynamics(alpha).set_output(transform=library.__name__).fit(table).edges()
    assert isinstance(edges, library.DataFrame)
    assert list(edges.columns) == ["source", "target", "effect", "delay", "evidence"]
    assert list(edges["source"]) == sources

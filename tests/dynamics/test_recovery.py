"""The estimator finds the dynamics that are there, and no others."""

import numpy as np
import pytest
from scipy.special import expit
from sensor_logs import edge_mask, independent_sensors
from sklearn.metrics import f1_score

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.metrics import eigenvalue_error

pytestmark = pytest.mark.filterwarnings("error")

INDEPENDENT = independent_sensors(0)


def edges(A):
    return A[~np.eye(len(A), dtype=bool)] != 0


def relative_error(estimate, A):
    return np.linalg.norm(estimate - A) / np.linalg.norm(A)


@pytest.mark.parametrize(
    ("n_sensors", "shared"), [(30, 0.0), (30, 0.3), pytest.param(110, 0.0, marks=pytest.mark.slow)]
)
def test_sparse_system(n_sensors, shared):
    Q, A = make_binary_dynamics(60_000, n_sensors, shared_noise=shared, random_state=0)
    model = BinaryLinearDynamics().fit(Q)
    assert relative_error(model.A_, A) < 0.13
    assert f1_score(edges(A), edges(model.A_)) > 0.94
    assert model.noise_loadings_.shape[1] == (shared > 0)


@pytest.mark.slow
def test_outages_and_short_interleaved_runs():
    Q, A = make_binary_dynamics(120_000, 20, random_state=1)
    Q = np.where(np.random.default_rng(0).random(Q.shape) < 0.1, np.nan, Q)
    Q[:30_000, :5] = np.nan
    interleaved = Q.reshape(-1, 20, 20).swapaxes(0, 1).reshape(Q.shape)
    model = BinaryLinearDynamics().fit(interleaved, sequence_ids=np.tile(np.arange(6000), 20))
    assert relative_error(model.A_, A) < 0.2


@pytest.mark.slow
def test_probabilities_say_more_than_events():
    Q, A, hidden = make_binary_dynamics(10_000, 20, return_states=True, random_state=2)
    soft, hard = (BinaryLinearDynamics().fit(X).A_ for X in (expit(hidden - 1), Q))
    assert relative_error(soft, A) < min(0.1, relative_error(hard, A))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("solver", "limit"), [("auto", 0.001), ("alternating", 0.3)])
def test_the_papers_oscillation(solver, limit, fit_intercept):
    eigenvalues = [0.598 + 0.802j, 0.598 - 0.802j, 0.823, 0.413]
    Q, A = make_binary_dynamics(eigenvalues=eigenvalues, random_state=0)
    model = BinaryLinearDynamics(solver=solver, fit_intercept=fit_intercept).fit(Q)
    assert eigenvalue_error(A, model.A_).complex < limit
    assert model.intercept_.any() == fit_intercept


@pytest.mark.parametrize("rate", [0.0005, 0.05, 0.5])
def test_no_edges_in_noise_even_if_sensors_fire_together(rate):
    rng, found = np.random.default_rng(0), 0
    for _ in range(20):
        Q = (rng.random((20_000, 15)) < rate / 2) | (rng.random((20_000, 1)) < rate / 2)
        found += BinaryLinearDynamics().fit(Q).A_.any()
    assert found <= 1


@pytest.mark.slow
def test_dynamics_among_a_few_of_many_sensors():
    Q, A = make_binary_dynamics(40_000, 10, random_state=0)
    idle = np.random.default_rng(0).random((len(Q), 40)) < 0.05
    estimate = BinaryLinearDynamics().fit(np.hstack([Q, idle])).A_
    assert f1_score(edges(A), edges(estimate[:10, :10])) > 0.85
    assert edges(estimate).sum() - edges(estimate[:10, :10]).sum() < 15


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_sensors_stay_unlinked(kind):
    model = BinaryLinearDynamics().fit(INDEPENDENT[kind])
    assert edges(edge_mask(model)).mean() < 0.01
    if "waits" not in kind and "noisy" not in kind:  # those two swing instead of persisting
        assert np.median(np.diag(model.A_)) > 0.6


@pytest.mark.slow
def test_odd_sensors_beside_a_network_stay_unlinked():
    Q, A = make_binary_dynamics(20_000, 30, random_state=0)
    estimate = BinaryLinearDynamics().fit(np.c_[Q, INDEPENDENT["noisy rhythms"]]).A_
    assert f1_score(edges(A), edges(estimate[:30, :30])) > 0.85
    assert edges(estimate[30:, 30:]).mean() < 0.01


def test_an_oscillation_too_faint_for_any_one_lag():
    rng = np.random.default_rng(0)
    Q = rng.random((4000, 3)) < expit(0.3 * np.sin(1.1 * np.arange(4000)[:, None] + [0, 1, 2]))
    assert abs(BinaryLinearDynamics().fit(Q).eigenvalues_[0] - np.exp(1.1j)) < 0.002


def test_a_direct_echo_is_predicted():
    rng = np.random.default_rng(0)
    Q = rng.random((10_000, 18)) < 0.05
    Q[1:, 1] |= Q[:-1, 0]
    model = BinaryLinearDynamics().fit(Q)
    assert model.one_step_proba(Q)[1:, 1][Q[:-1, 0]].mean() > 0.9


@pytest.mark.filterwarnings("ignore:Sensors")
@pytest.mark.parametrize(
    ("name", "logistic_loss"),
    [
        ("KasterenA", 0.0083),
        ("TelecomAlarms", 0.0312),
        ("RetinaWavesMouse", 0.0115),
        ("LosLoop", 0.1182),
    ],
)
@pytest.mark.slow
def test_real_logs(real_data, name, logistic_loss):
    Q = np.load(real_data / f"{name}.npz")["Q"][:120_000]
    split = int(0.8 * len(Q))
    Q = Q[:, Q[:split].std(axis=0) > 0]
    P = BinaryLinearDynamics().fit(Q[:split]).one_step_proba(Q)
    assert -np.log(np.where(Q, P, 1 - P))[split:].mean() <= logistic_loss
    assert not BinaryLinearDynamics().fit(np.random.default_rng(0).permutation(Q)).A_.any()


@pytest.mark.slow
def test_most_edges_of_real_alarms_are_known_causes(real_data):
    data = np.load(real_data / "TelecomAlarms.npz")
    found = edge_mask(BinaryLinearDynamics().fit(data["Q"]))
    assert found.sum() > 15
    assert data["dag"].T[found].mean() > 0.55

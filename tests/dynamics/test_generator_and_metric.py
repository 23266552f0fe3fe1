import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.metrics import eigenvalue_error


def test_a_system_from_eigenvalues_is_free_of_noise():
    eigenvalues = [0.6 + 0.8j, 0.5, 0.6 - 0.8j]
    Q, A, states = make_binary_dynamics(eigenvalues=eigenvalues, return_states=True, random_state=0)
    assert eigenvalue_error(eigenvalues, A).overall < 1e-12
    assert_allclose(states[1:], states[:-1] @ A.T, atol=1e-12)
    assert np.mean(states[:20] ** 2) == pytest.approx(9)
    assert Q[states > 2].mean() > 0.85


def test_a_sparse_system_is_as_documented():
    Q, A, states = make_binary_dynamics(
        40_000, 12, shared_noise=0.3, return_states=True, random_state=0
    )
    assert (np.count_nonzero(A, axis=1) == 4).all()
    assert np.abs(np.linalg.eigvals(A)).max() == pytest.approx(0.95)
    assert states.var(axis=0).mean() == pytest.approx(4, rel=0.1)
    assert_allclose(Q.mean(axis=0), 0.06, atol=0.05)
    noise = states[1:] - states[:-1] @ A.T
    assert_allclose(np.corrcoef(noise.T), 0.3 + 0.7 * np.eye(12), atol=0.03)
    assert_array_equal(make_binary_dynamics(40_000, 12, shared_noise=0.3, random_state=0)[0], Q)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"eigenvalues": [1j, 0.5]}, "conjugate pairs"),
        ({"eigenvalues": [0.5], "n_sensors": 2}, "1 eigenvalues"),
        ({"eigenvalues": [0.5], "shared_noise": 0.1}, "no noise"),
        ({"shared_noise": 1}, "below 1"),
    ],
)
def test_impossible_systems_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_binary_dynamics(**arguments)


def test_eigenvalue_error_matches_optimally_and_splits_by_kind():
    error = eigenvalue_error([1j, -1j, 0.5], [0.2, 0.1 - 0.9j, 0.1 + 0.9j])
    assert_allclose(error, [0.7 / 3, 0.3, 0.2])
    # Taking the closest pair first would give (0.1 + 1.9) / 2.
    assert_allclose(eigenvalue_error(np.diag([0, 1]), [0.9, 1.9]), [0.9, 0.9, np.nan])


@pytest.mark.parametrize("estimated", [np.eye(3), np.ones((2, 3)), [np.nan, 1]])
def test_eigenvalue_error_refuses_what_it_cannot_match(estimated):
    with pytest.raises(ValueError, match="estimated"):
        eigenvalue_error(np.eye(2), estimated)

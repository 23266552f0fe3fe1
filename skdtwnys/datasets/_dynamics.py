"""On/off sensor data with a known transition matrix."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from skdtwnys._memory import check_memory
from skdtwnys._parameters import as_generator, check_count, is_number
from skdtwnys.datasets._simulation import draw_first_state, simulate
from skdtwnys.dynamics._filters.link import match_rates
from skdtwnys.dynamics._states import States, memoryless, spectral_radius, stationary_covariance

_N_DRIVERS = 3


def make_binary_dynamics(
    n_steps: int = 1000,
    n_sensors: int | None = None,
    *,
    eigenvalues: ArrayLike | None = None,
    shared_noise: float = 0.0,
    return_states: bool = False,
    random_state: Any = None,
) -> tuple[np.ndarray, ...]:
    """Simulate on/off sensors whose hidden states follow ``x_t = A x_{t-1} + noise``.

    By default, the system is sparse and driven by noise. Each state has its own memory and three
    other drivers, A has spectral radius 0.95, the states' mean variance is 4, and sensors fire in
    2% to 10% of the steps.

    Parameters
    ----------
    n_steps : int, default=1000
    n_sensors : int, optional
        Defaults to the number of `eigenvalues`, or else to 10.
    eigenvalues : array-like of shape (n_sensors,), optional
        Simulate as in section 4.1 of [1]_ instead: A has these eigenvalues in a random
        basis, and there is neither noise nor intercept. Complex values come in conjugate pairs.
        The first 20 states have a root mean square of 3.
    shared_noise : float in [0, 1), default=0.0
        The share of the noise variance that all sensors have in common.
    return_states : bool, default=False
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    Q : int32 ndarray of shape (n_steps, n_sensors)
    A : ndarray of shape (n_sensors, n_sensors)
    states : ndarray of shape (n_steps, n_sensors)
        Only if `return_states` is True.

    References
    ----------
    .. [1] V. P. Nguyen and T. Washio, "A study on high dimensional modeling" (in Japanese).

    Examples
    --------
    >>> from skdtwnys.datasets import make_binary_dynamics
    >>> Q, A = make_binary_dynamics(500, eigenvalues=[0.6 + 0.8j, 0.6 - 0.8j, 0.5], random_state=0)
    >>> Q.shape, A.shape
    ((500, 3), (3, 3))
    """
    check_count("n_steps", n_steps)
    check_count("n_sensors", n_sensors, also=[None])
    if not (is_number(shared_noise) and 0 <= shared_noise < 1):
        raise ValueError(f"shared_noise must be at least 0 and below 1; got {shared_noise!r}.")
    width = int(n_sensors or (10 if eigenvalues is None else np.size(eigenvalues)))
    n_bytes = width * (int(n_steps) * (9 if return_states else 1) + 64 * width)
    check_memory(n_bytes, f"{n_steps:,} steps of {width:,} sensors", "Ask for fewer.")
    rng = as_generator(random_state)
    if eigenvalues is None:
        model = _sparse_system(width, shared_noise, rng)
        first_state = draw_first_state(model, rng)
    else:
        blocks = _real_block_form(np.asarray(eigenvalues, dtype=complex))
        if n_sensors not in (None, len(blocks)):
            raise ValueError(f"n_sensors is {n_sensors}, but there are {len(blocks)} eigenvalues.")
        if shared_noise:
            raise ValueError("A system given by eigenvalues has no noise; leave out shared_noise.")
        model, first_state = _noise_free_system(blocks, rng)
    states = np.empty((n_steps, len(model.A))) if return_states else None
    Q = simulate(model, first_state, n_steps, rng, states)
    return (Q, model.A) if states is None else (Q, model.A, states)


def _sparse_system(n: int, shared: float, rng: np.random.Generator) -> States:
    A, n_drivers = np.diag(rng.uniform(0.5, 0.9, n)), min(_N_DRIVERS, n - 1)
    for i in range(n):
        drivers = (i + 1 + rng.choice(n - 1, n_drivers, replace=False)) % n
        A[i, drivers] = rng.uniform(0.2, 0.4, n_drivers) * rng.choice([-1, 1], n_drivers)
    A *= 0.95 / spectral_radius(A)
    noise = rng.uniform(0.5, 1.5, n)
    model = States(A, (1 - shared) * noise, np.sqrt(shared * noise)[:, None], np.zeros(n), A)
    covariance = stationary_covariance(A, model.W)
    assert covariance is not None
    scale = np.full(n, 2 / np.sqrt(np.diag(covariance).mean()))
    model = model._replace(initial_covariance=covariance).rescaled(scale)
    variances = np.diag(model.initial_covariance).copy()
    return model._replace(intercept=match_rates(rng.uniform(0.02, 0.1, n), variances)[0])


def _real_block_form(eigenvalues: np.ndarray) -> np.ndarray:
    if eigenvalues.ndim != 1 or not eigenvalues.size or not np.isfinite(eigenvalues).all():
        raise ValueError(f"eigenvalues must be a list of finite numbers; got {eigenvalues}.")
    if not np.allclose(np.sort(eigenvalues), np.sort(eigenvalues.conj())):
        raise ValueError(f"Complex eigenvalues must come in conjugate pairs; got {eigenvalues}.")
    rotations = [
        [[z.real, z.imag], [-z.imag, z.real]] for z in eigenvalues[eigenvalues.imag > 1e-8]
    ]
    return linalg.block_diag(*rotations, *eigenvalues[np.abs(eigenvalues.imag) <= 1e-8].real)


def _noise_free_system(blocks: np.ndarray, rng: np.random.Generator) -> tuple[States, np.ndarray]:
    n = len(blocks)
    # A nearly singular basis would hide some modes, so its condition number is capped at 10.
    left, singular_values, right = np.linalg.svd(rng.standard_normal((n, n)))
    basis = left * singular_values.clip(singular_values[0] / 10) @ right
    A = basis @ blocks @ np.linalg.inv(basis)
    early = [basis @ rng.standard_normal(n)]
    while len(early) < 20:
        early.append(A @ early[-1])
    return memoryless(np.zeros(n))._replace(A=A), early[0] * 3 / np.sqrt(np.mean(np.square(early)))

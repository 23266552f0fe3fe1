"""Draw states and events from a model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from skdtwnys._jit import jit
from skdtwnys.dynamics._full_filter import LARGEST_MEAN
from skdtwnys.dynamics._model import Drift, Model, memoryless

_BLOCK_ENTRIES = 2**19


def as_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    return np.random.default_rng(random_state)


def draw_first_state(model: Model, rng: np.random.Generator) -> np.ndarray:
    variances, directions = np.linalg.eigh(model.initial_covariance)
    return directions @ (np.sqrt(variances.clip(0)) * rng.standard_normal(len(variances)))


def simulate(
    model: Model,
    first_state: np.ndarray,
    n_steps: int,
    rng: np.random.Generator,
    states: np.ndarray | None = None,
) -> np.ndarray:
    """Return (steps, sensors) events as uint8, and write the hidden states to `states` if given."""
    events = np.empty((n_steps, len(model.A)), np.uint8)
    drifts = _drift_blocks(model.drift, n_steps, rng) if model.drift else None
    for steps, block in _state_blocks(model, first_state, n_steps, rng):
        if drifts:
            block += next(drifts)[1]
        events[steps] = rng.random(block.shape) < expit(block + model.intercept)
        if states is not None:
            states[steps] = block
    return events


def _state_blocks(
    model: Model, first_state: np.ndarray, n_steps: int, rng: np.random.Generator
) -> Iterator[tuple[slice, np.ndarray]]:
    n, n_factors = model.loadings.shape
    A, state = sparse.csr_array(model.A), first_state.copy()
    stride = max(_BLOCK_ENTRIES // n, 1)
    for start in range(0, n_steps, stride):
        count = min(stride, n_steps - start)
        block = rng.standard_normal((count, n)) * np.sqrt(model.own_noise)
        block += rng.standard_normal((count, n_factors)) @ model.loadings.T
        _replace_noise_by_states(A.data, A.indices, A.indptr, state, block)
        yield slice(start, start + count), block


def _drift_blocks(
    drift: Drift, n_steps: int, rng: np.random.Generator
) -> Iterator[tuple[slice, np.ndarray]]:
    """Drifts are the states of a model without edges."""
    memory, variance = drift
    unlinked = memoryless(np.zeros(len(memory)))._replace(
        A=np.diag(memory), own_noise=variance * (1 - memory**2)
    )
    first_state = rng.standard_normal(len(memory)) * np.sqrt(variance)
    yield from _state_blocks(unlinked, first_state, n_steps, rng)


@jit
def _replace_noise_by_states(
    entries: np.ndarray,
    drivers: np.ndarray,
    offsets: np.ndarray,
    state: np.ndarray,
    block: np.ndarray,
) -> None:
    for row in block:
        for i in range(len(state)):
            row[i], state[i] = state[i], row[i]
        for i in range(len(state)):
            for p in range(offsets[i], offsets[i + 1]):
                state[i] += entries[p] * row[drivers[p]]
            state[i] = min(max(state[i], -LARGEST_MEAN), LARGEST_MEAN)

"""Draw hidden states, and the events that they cause."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from skdtwnys._jit import jit
from skdtwnys.dynamics._states import LARGEST_MEAN, States

_BLOCK_ENTRIES = 2**19


def draw_first_state(model: States, rng: np.random.Generator) -> np.ndarray:
    variances, directions = np.linalg.eigh(model.initial_covariance)
    return directions @ (np.sqrt(variances.clip(0)) * rng.standard_normal(len(variances)))


def simulate(
    model: States,
    first_state: np.ndarray,
    n_steps: int,
    rng: np.random.Generator,
    states: np.ndarray | None = None,
) -> np.ndarray:
    """Return (steps, sensors) events as int32, and write the hidden states to `states` if given."""
    events = np.empty((n_steps, len(model.A)), np.int32)
    A, state = sparse.csr_array(model.A), first_state.copy()
    (n, n_factors), stride = model.loadings.shape, max(_BLOCK_ENTRIES // len(state), 1)
    for start in range(0, n_steps, stride):
        count = min(stride, n_steps - start)
        block = rng.standard_normal((count, n)) * np.sqrt(model.own_noise)
        block += rng.standard_normal((count, n_factors)) @ model.loadings.T
        _replace_noise_by_states(A.data, A.indices, A.indptr, state, block)
        events[start : start + count] = rng.random(block.shape) < expit(block + model.intercept)
        if states is not None:
            states[start : start + count] = block
    return events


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

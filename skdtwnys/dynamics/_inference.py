"""Run a filter over a recording block by block, forwards or backwards."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdtwnys._progress import Advance, silent
from skdtwnys.dynamics._drift_filter import DriftFilter
from skdtwnys.dynamics._full_filter import LARGEST_MEAN, LARGEST_VARIANCE, FullFilter
from skdtwnys.dynamics._link import log_odds
from skdtwnys.dynamics._model import Model
from skdtwnys.dynamics._recording import Recording
from skdtwnys.dynamics._steady_filter import SteadyFilter, steady_state

_FULL_COVARIANCE_UP_TO = 32  # sensors

Filter = FullFilter | SteadyFilter | DriftFilter
State = tuple[np.ndarray, np.ndarray]


class Block(NamedTuple):
    steps: slice
    values: np.ndarray
    starts: np.ndarray
    tape: Any


def steady_state_if_needed(model: Model) -> np.ndarray | None:
    is_needed = model.drift is None and len(model.A) > _FULL_COVARIANCE_UP_TO
    return steady_state(model) if is_needed else None


def make_filter(model: Model) -> Filter:
    """Return the filter that suits a model during its fit."""
    return filter_with(model, steady_state_if_needed(model))


def filter_with(model: Model, steady: np.ndarray | None) -> Filter:
    """Return the filter that was chosen for a model: the steady one if it has a steady state."""
    if model.drift is not None:
        return DriftFilter(model, model.drift)
    return FullFilter(model) if steady is None else SteadyFilter(model, np.array(steady))


def _run_block(engine: Filter, recording: Recording, steps: slice, state: State) -> Block:
    values, starts = recording.read(steps), recording.starts(steps)
    return Block(steps, values, starts, engine.forward(values, starts, state))


def forwards(
    engine: Filter, recording: Recording, advance: Advance = silent, state: State | None = None
) -> Iterator[Block]:
    """Filter each block. A `state` that is passed in ends as the prediction for the next step."""
    state = state or engine.new_state()
    for steps in recording.blocks(engine.block_steps):
        yield _run_block(engine, recording, steps, state)
        advance(steps.stop - steps.start)


def backwards(engine: Filter, recording: Recording, advance: Advance = silent) -> Iterator[Block]:
    """Yield the filtered blocks last to first, redoing each so that only one is ever held."""
    *earlier, last = recording.blocks(engine.block_steps)
    state, checkpoints = engine.new_state(), []
    for steps in earlier:
        checkpoints.append((state[0].copy(), state[1].copy()))
        _run_block(engine, recording, steps, state)
        advance(steps.stop - steps.start)
    advance(last.stop - last.start)
    for steps, checkpoint in reversed([*zip(earlier, checkpoints, strict=True), (last, state)]):
        yield _run_block(engine, recording, steps, checkpoint)
        advance(steps.stop - steps.start)


def states(engine: Filter, recording: Recording, smooth: bool, advance: Advance) -> np.ndarray:
    """Return posterior means, in the user's order of rows and columns."""
    means = np.empty(recording.matrix.shape)
    adjoint = np.zeros_like(engine.new_state()[0])
    for steps, _, starts, tape in (backwards if smooth else forwards)(engine, recording, advance):
        block = engine.smooth(tape, starts, adjoint) if smooth else tape.filtered_mean
        recording.write(means, steps, block)
    return means


def predicted_odds(engine: Filter, tape: Any) -> np.ndarray:
    """Return the log-odds of firing, given earlier rows."""
    return log_odds(tape.predicted_mean + engine.model.intercept, tape.predicted_variance)


def future_odds(engine: Filter, state: State, n_steps: int) -> np.ndarray:
    """Return the log-odds of firing at the step that `state` predicts, and at those after it."""
    model = engine.model
    if isinstance(engine, DriftFilter):
        unseen = np.full((n_steps, len(model.A)), np.nan, np.float32)
        return predicted_odds(engine, engine.forward(unseen, np.zeros(n_steps, bool), state))
    A, W = sparse.csr_array(model.A), model.W
    mean, covariance = state[0], engine.covariance(state)
    means, variances = np.empty((2, n_steps, len(mean)))
    for t in range(n_steps):
        means[t], variances[t] = mean, covariance.diagonal()
        if variances[t].max() < LARGEST_VARIANCE and np.abs(mean).max() < LARGEST_MEAN:
            mean, covariance = A @ mean, A @ (A @ covariance).T + W
    return log_odds(means + model.intercept, variances.clip(0))

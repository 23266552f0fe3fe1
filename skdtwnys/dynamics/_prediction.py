"""Run the model forwards: predict each row from those before it, and read the row or draw it."""

import copy
from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.utils import gen_batches

from skdtwnys.dynamics._constants import FORECAST_PATHS
from skdtwnys.dynamics._data.recording import BLOCK_ENTRIES, Recording
from skdtwnys.dynamics._filters.full import full_filter
from skdtwnys.dynamics._filters.passes import Filter, make_filter
from skdtwnys.dynamics._filters.steady import SteadyFilter
from skdtwnys.dynamics._model import Model
from skdtwnys.dynamics._stepping import Past, Prediction, Timing, going_on, run_steps


class Predictor:
    """A model, and its place in a run."""

    def __init__(self, model: Model, steady_state: np.ndarray | None, n_inputs: int) -> None:
        self.model, self.filter = model, make_filter(model.states, steady_state)
        self.n_inputs = n_inputs
        self.past = Past(
            self.filter.first_state.copy(),
            np.zeros((model.history.delay.max(initial=1) + 1, len(model.offset) + n_inputs + 1)),
            np.zeros(len(model.history.weight)),
            np.zeros(2),
            np.zeros(len(model.rhythms.period), complex),
            np.zeros(len(model.offset)),
            np.zeros(1, np.intp),
            np.zeros(2),
        )

    def read(
        self, recording: Recording, with_terms: bool = False
    ) -> Iterator[tuple[slice, np.ndarray, Prediction]]:
        """Yield each block's steps, values and prediction."""
        for steps in recording.blocks():
            values, inputs = recording.read(steps), recording.inputs[steps]
            timing = Timing(
                recording.starts(steps), recording.clocks(steps), recording.skipped(steps)
            )
            prediction = self.run(values, inputs, timing, with_terms=with_terms)
            yield steps, values, prediction

    def sample(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the next rows, one for each row of `inputs`."""
        events = np.empty((len(inputs), len(self.model.offset)), np.int32)
        for steps in gen_batches(len(events), max(BLOCK_ENTRIES // events.shape[1], 1)):
            values = rng.random(events[steps].shape, np.float32)
            self.run(values, inputs[steps], draw=True)
            events[steps] = values
        return events

    def forecast(self, inputs: np.ndarray) -> np.ndarray:
        """Return the probabilities of firing in the next rows.

        Where events feed back through more than the hidden states, they are means over paths.
        """
        shape, engine, past = (len(inputs), len(self.model.offset)), self.filter, self.past
        if self.model.is_states_alone and past.stuck.max() < 1 / FORECAST_PATHS:
            if isinstance(engine, SteadyFilter):  # its correlations hold only while rows arrive
                state, deviations = past.filter_state, np.sqrt(past.filter_state[1])
                covariance = engine.predicted_correlation * np.outer(deviations, deviations)
                engine = full_filter(self.model.states)
                past = past._replace(filter_state=np.vstack([state, covariance]))
            unseen = np.full(shape, np.nan, np.float32)
            return expit(self._at(engine, past).run(unseen, inputs).odds)
        total, n_paths = np.zeros(shape), FORECAST_PATHS if len(inputs) > 1 else 1
        for uniforms in _lattice(shape, n_paths):
            total += expit(self._at(engine, past).run(uniforms, inputs, draw=True).odds)
        return total / n_paths

    def run(
        self,
        values: np.ndarray,
        inputs: np.ndarray,
        timing: Timing | None = None,
        *,
        draw: bool = False,
        with_terms: bool = False,
    ) -> Prediction:
        """Move on by these rows."""
        T, past = len(values), self.past
        waves = np.empty((T, len(past.phase_evidence)), complex)
        terms = np.empty((T * with_terms, len(past.counts)))
        tables = np.empty(values.shape), np.empty(values.shape), np.zeros(values.shape)
        result = Prediction(*tables, np.empty(T), waves, terms)
        timing = timing or going_on(T)
        run_steps(self.filter, *self.model[1:], past, values, inputs, *timing, draw, result)
        return result

    def _at(self, engine: Filter, past: Past) -> Predictor:
        twin = copy.copy(self)
        twin.filter, twin.past = engine, past.copy()
        return twin


def _lattice(shape: tuple[int, int], n_paths: int) -> Iterator[np.ndarray]:
    """Yield each path's uniform numbers. Over the paths, each entry covers (0, 1) evenly."""
    rng = np.random.default_rng(0)
    shifts, strides = rng.random(shape), 2 * rng.integers(n_paths, size=shape) + 1
    for path in range(n_paths):
        yield ((shifts + strides * path / n_paths) % 1).astype(np.float32)

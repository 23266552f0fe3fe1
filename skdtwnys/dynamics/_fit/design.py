"""The columns that a sensor's log-odds are regressed on, over a whole recording."""

from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys.dynamics._constants import ACTIVITY, OWN_SHAPES, SLOW_SHAPES, STICKING
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._filters.passes import steady_state_if_needed
from skdtwnys.dynamics._fit.logistic import Regression, sigmoid
from skdtwnys.dynamics._model import ALL_SENSORS, Activity, Model, Rhythms, Shape, make_history
from skdtwnys.dynamics._prediction import Predictor
from skdtwnys.dynamics._states import States
from skdtwnys.dynamics._stepping import LEAST_COUNT, faded, faded_by

_CACHED_ENTRIES = 2**26


class Term(NamedTuple):
    source: int
    shape: Shape


def states_alone(states: States, rhythms: Rhythms) -> Model:
    n = len(states.A)
    activity = Activity(np.zeros(n), *ACTIVITY)
    return Model(states, np.zeros(n), np.ones(n), make_history([]), activity, rhythms, STICKING)


class Design:
    """Holds what the hidden states predict, and makes each term as `Predictor` would.

    In a thinned recording the states are not followed, so they predict constant rates.
    """

    def __init__(self, states: States, rhythms: Rhythms, recording: Recording) -> None:
        self.model, n, T = states_alone(states, rhythms), recording.n_sensors, recording.n_steps
        self.n_sensors, self.n_inputs = n, recording.inputs.shape[1]
        self.values = np.empty((n + self.n_inputs + 1, T), np.float32)
        self.values[n:-1], self.seen = recording.inputs.T, np.empty((n, T), bool)
        self.state_odds, self.activity = np.empty((n, T), np.float32), np.empty(T, np.float32)
        self._waves = np.empty((len(rhythms.period), T), np.complex64)
        self.recording, starts = recording, recording.starts()
        self.own_shapes = OWN_SHAPES + SLOW_SHAPES * recording.is_thinned
        self.model.state_weight[:] = not recording.is_thinned
        self._bounds = np.flatnonzero(np.r_[starts, True])
        self._cache: dict[Term, np.ndarray] = {}
        self._windows: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        predictor = Predictor(self.model, steady_state_if_needed(states), self.n_inputs)
        for steps, values, prediction in predictor.read(recording):
            seen, odds = ~np.isnan(values), prediction.state_odds.astype(np.float32)
            self.values[:n, steps] = np.where(seen, values, sigmoid(odds)).T
            self.seen[:, steps], self.state_odds[:, steps] = seen.T, odds.T
            self.activity[steps], self._waves[:, steps] = prediction.activity, prediction.waves.T
        self.values[ALL_SENSORS] = self.values[:n].sum(axis=0)
        self._before = np.zeros((len(self.values), starts.sum()))  # each run
        self._before[:n] = sigmoid(self.state_odds[:, starts])
        self._before[ALL_SENSORS] = self._before.sum(axis=0)

    def regression(self, target: int) -> Regression:
        return Regression(self.values[target], self.weights(target), self.state_odds[target])

    def weights(self, target: int) -> np.ndarray:
        """Return for how many observed steps each step stands."""
        return self.seen[target] * self.recording.weights.astype(np.float32)

    def window_means(self, values: np.ndarray, size: int) -> np.ndarray:
        """Average over the `size` steps around each, as far as they lie in its run."""
        times = self.recording.times
        if size not in self._windows:
            firsts = np.repeat(self._bounds[:-1], np.diff(self._bounds))
            run = times[firsts], times[firsts + self.recording.remaining[firsts] + 1]
            ends = (times[:-1] + np.c_[-(size // 2), size // 2 + 1].T).clip(*run)
            self._windows[size] = ends, times[:-1].searchsorted(ends, side="right") - 1
        return _window_means(values, times, *self._windows[size])

    def rhythms_of(self, target: int) -> np.ndarray:
        return np.flatnonzero(self.model.rhythms.phase_weight[target])

    def baseline(self, target: int) -> list[np.ndarray]:
        """Return the columns of the offset, the state's weight, and each rhythm's two parts."""
        waves = self._waves[self.rhythms_of(target)]
        return [np.ones_like(self.activity), self.state_odds[target], *waves.real, *-waves.imag]

    def same_step_columns(self, target: int, terms: list[Term]) -> np.ndarray:
        """Return the innovations of the other sensors among the terms' sources, in the step itself.

        The plain value of a sensor that stays on would take the place of its lagged terms.
        """
        sources = sorted({term.source for term in terms} - {target})
        values = self.values[[j for j in sources if j < self.n_sensors]]
        weights, last = self.recording.weights, np.roll(values, 1, axis=1)
        last -= (last @ weights / weights.sum())[:, None]
        slopes = (values * last) @ weights / (last**2 @ weights).clip(1e-12)
        return values - slopes.astype(np.float32)[:, None] * last

    def column(self, term: Term) -> np.ndarray:
        if term in self._cache:
            return self._cache[term]
        source, (delay, fading, saturates) = term
        series = self.values[source], self._before[source], self._bounds, delay, fading
        is_thinned, times = self.recording.is_thinned, self.recording.times
        counts = _thinned_counts(*series, times) if is_thinned else _counts(*series)
        if saturates:
            np.log1p(counts, out=counts)
        if len(self._cache) * len(counts) < _CACHED_ENTRIES:
            self._cache[term] = counts
        return counts


@jit(fastmath={"contract"})
def _counts(
    values: np.ndarray, before: np.ndarray, bounds: np.ndarray, delay: int, fading: float
) -> np.ndarray:
    counts = np.empty_like(values)
    for run in range(len(before)):
        first, stop, count = bounds[run], bounds[run + 1], before[run] / (1 - fading)
        for t in range(first, min(first + delay, stop)):
            count = counts[t] = faded(count, fading, before[run])
        for start in range(first + delay, stop, 8):
            for t in range(start, min(start + 8, stop)):
                count = fading * count + values[np.uintp(t - delay)]
                counts[np.uintp(t)] = count
            if abs(count) < LEAST_COUNT:  # as in `faded`, but off the critical path
                count = 0.0
    return counts


@jit(fastmath={"contract"})
def _thinned_counts(
    values: np.ndarray,
    before: np.ndarray,
    bounds: np.ndarray,
    delay: int,
    fading: float,
    times: np.ndarray,
) -> np.ndarray:
    counts = np.empty_like(values)
    for run in range(len(before)):
        source, count = bounds[run], before[run] / (1 - fading)
        reached = times[source]  # the count holds all values before this time
        for t in range(bounds[run], bounds[run + 1]):
            while reached <= times[t] - delay:
                stop = min(times[source + 1], times[t] - delay + 1)
                count = faded_by(count, fading, values[source], stop - reached)
                source, reached = source + (stop == times[source + 1]), stop
            counts[t] = count
    return counts


@jit
def _window_means(
    values: np.ndarray, times: np.ndarray, ends: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """`steps` are the listed ones at or before the windows' two `ends`."""
    totals, means = np.zeros(len(times)), np.empty_like(values)
    for t in range(len(values)):
        totals[t + 1] = totals[t] + np.float64(values[t]) * (times[t + 1] - times[t])
    for t in range(len(values)):
        first, last = steps[0, t], steps[1, t]
        total = totals[last] + np.float64(values[last]) * (ends[1, t] - times[last])
        total -= totals[first] + np.float64(values[first]) * (ends[0, t] - times[first])
        means[t] = max(total, 0.0) / (ends[1, t] - ends[0, t])
    return means

"""The compiled loop that takes the model from one row to the next, and what it keeps."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys.dynamics._constants import DATED_LOG_ODDS
from skdtwnys.dynamics._filters.link import chance_of, log_odds
from skdtwnys.dynamics._filters.passes import Filter, absorb, restart
from skdtwnys.dynamics._model import ALL_SENSORS, Activity, History, Rhythms, Sticking

LEAST_COUNT = 1e-7  # smaller ones become 0, since subnormal numbers are slow


class Past(NamedTuple):
    """All that the model needs to know of a run so far."""

    filter_state: np.ndarray
    rows: np.ndarray  # (longest delay + 1, sources), a ring of the latest rows
    counts: np.ndarray  # (terms of the history,)
    switching: np.ndarray  # the recent and the usual average
    phase_evidence: np.ndarray  # (rhythms,), complex
    stuck: np.ndarray  # (sensors,), the chance of it
    n_steps: np.ndarray  # (1,)
    clock: np.ndarray  # at the run's start, and the log-odds that it keeps the fit's phases

    def copy(self) -> Past:
        return Past(*(part.copy() for part in self))


class Timing(NamedTuple):
    """For a block of steps, as the methods of `Recording` give them."""

    starts: np.ndarray
    clocks: np.ndarray
    skipped: np.ndarray


def going_on(n_steps: int) -> Timing:
    return Timing(np.zeros(n_steps, bool), np.zeros(n_steps), np.zeros(n_steps, np.int64))


class Prediction(NamedTuple):
    """For a block of steps."""

    odds: np.ndarray  # (steps, sensors), the log-odds of firing
    state_odds: np.ndarray  # (steps, sensors), those that the hidden states alone give
    driven: np.ndarray  # (steps, sensors), the part of the log-odds from other sensors and inputs
    activity: np.ndarray  # (steps,)
    waves: np.ndarray  # (steps, rhythms), complex
    terms: np.ndarray  # (steps, terms of the history): what each adds. Empty unless asked for.


@jit
def run_steps(
    engine: Filter,
    offset: np.ndarray,
    state_weight: np.ndarray,
    history: History,
    activity: Activity,
    rhythms: Rhythms,
    sticking: Sticking,
    past: Past,
    values: np.ndarray,
    inputs: np.ndarray,
    starts: np.ndarray,
    clocks: np.ndarray,
    skipped: np.ndarray,
    draw: bool,
    result: Prediction,
) -> None:
    """With `draw`, `values` holds uniform numbers, which are replaced by events."""
    n, state = len(offset), past.filter_state
    record, follows_states = np.empty((engine.record_size, n)), state_weight.any()
    for t in range(len(values)):
        odds, state_odds, row = result.odds[t], result.state_odds[t], values[t]
        if starts[t]:
            restart(engine, state)
            past.n_steps[0], is_dated = 0, clocks[t] == clocks[t]
            past.clock[0], past.clock[1] = clocks[t] if is_dated else 0, DATED_LOG_ODDS * is_dated
        for i in range(n):
            if follows_states or t == 0:
                state_odds[i] = log_odds(state[0, i] + engine.intercept[i], state[1, i])
            else:
                state_odds[i] = result.state_odds[0, i]
        if past.n_steps[0] == 0:
            _begin_run(history, past, state_odds)
        now = past.rows[past.n_steps[0] % len(past.rows)]
        for k in range(inputs.shape[1]):
            now[n + k] = inputs[t, k]
        result.activity[t] = math.log(past.switching[0] / past.switching[1])
        for i in range(n):
            odds[i] = offset[i] + state_weight[i] * state_odds[i]
            odds[i] += activity.weight[i] * result.activity[t]
        _add_history(history, past, odds, result.driven[t], result.terms[t : t + 1])
        _add_rhythms(rhythms, past, result.waves[t], odds)
        last = past.rows[past.n_steps[0] % len(past.rows) - 1]
        for i in range(n):
            stuck = past.stuck[i]
            on, off = _chances(odds[i], stuck, last[i])
            odds[i] = math.log(on / off)
            if draw:
                row[i] = row[i] < on
            if row[i] == row[i]:
                repeats = row[i] * last[i] + (1 - row[i]) * (1 - last[i])
                stuck *= repeats / (row[i] * on + (1 - row[i]) * off)
            past.stuck[i] = stuck * (1 - sticking.release) + (1 - stuck) * sticking.onset
            now[i] = row[i] if row[i] == row[i] else chance_of(state_odds[i])
        now[ALL_SENSORS] = now[:n].sum()
        if follows_states:
            absorb(engine, state, row, record)
        _track_switching(activity, past, n)
        _track_phases(rhythms, past, row, 1 + skipped[t])
        past.n_steps[0] += 1
        if skipped[t]:
            _repeat_last_row(history, activity, sticking, past, skipped[t])


@jit(inner=True)
def _chances(odds: float, stuck: float, last: float) -> tuple[float, float]:
    """Return the chances of firing and of not firing, each exact even where it is tiny."""
    ratio = math.exp(min(max(odds, -300.0), 300.0))
    off = (1 - stuck) / (1 + ratio)
    return ratio * off + stuck * last, off + stuck * (1 - last)


@jit(inner=True)
def _begin_run(history: History, past: Past, state_odds: np.ndarray) -> None:
    """Before a run, sensors count as firing at their expected rates, and inputs as average."""
    past.rows[:] = 0.0
    for i in range(len(state_odds)):
        past.rows[:, i] = chance_of(state_odds[i])
    past.rows[:, ALL_SENSORS] = past.rows[0].sum()
    for k in range(len(past.counts)):
        past.counts[k] = past.rows[0, history.source[k]] / (1 - history.fading[k])
    past.switching[:] = 1.0
    past.phase_evidence[:] = 0
    past.stuck[:] = 0.0


@jit(inner=True)
def _add_history(
    history: History, past: Past, odds: np.ndarray, driven: np.ndarray, terms: np.ndarray
) -> None:
    place = past.n_steps[0] % len(past.rows)
    for k in range(len(past.counts)):
        value = past.rows[place - history.delay[k], history.source[k]]
        count = past.counts[k] = faded(past.counts[k], history.fading[k], value)
        count = math.log1p(count) if history.saturates[k] and count else count
        target, term = history.target[k], history.weight[k] * count
        odds[target] += term
        if history.source[k] != target and history.source[k] != ALL_SENSORS:
            driven[target] += term
        if len(terms):
            terms[0, k] = term


@jit(inner=True)
def faded(count: float, fading: float, value: float) -> float:
    count = fading * count + value
    return count if abs(count) > LEAST_COUNT else 0.0


@jit(inner=True)
def faded_by(count: float, fading: float, value: float, n_steps: int) -> float:
    """Apply `faded` to the same value `n_steps` times."""
    left = fading**n_steps
    return faded(count, left, value * (1 - left) / (1 - fading) if value else 0.0)


@jit(inner=True)
def _repeat_last_row(
    history: History, activity: Activity, sticking: Sticking, past: Past, n_steps: int
) -> None:
    """Cross a stretch in one jump. All is exact but the chance of being stuck, which stays tiny."""
    rows, step = past.rows, past.n_steps[0]
    place = step % len(rows)
    for k in range(len(past.counts)):
        count, fading, source = past.counts[k], history.fading[k], history.source[k]
        under_way = min(history.delay[k], n_steps)
        for later in range(under_way):
            count = faded(count, fading, rows[place + later - history.delay[k], source])
        past.counts[k] = faded_by(count, fading, rows[place - 1, source], n_steps - under_way)
    for later in range(min(n_steps, len(rows) - 1)):
        for j in range(rows.shape[1]):
            rows[(place + later) % len(rows), j] = rows[place - 1, j]
    for k, fading in enumerate((activity.recent_fading, activity.usual_fading)):
        plain = min(max(int(1 / (1 - fading)) + 1 - step, 0), n_steps)  # steps of a running mean
        left = fading ** (n_steps - plain) * ((step - 1) / (step - 1 + plain) if plain else 1)
        past.switching[k] = activity.floor + (past.switching[k] - activity.floor) * left
    for i in range(len(past.stuck)):
        lasting = 1 - sticking.release - sticking.onset
        past.stuck[i] = faded_by(past.stuck[i], lasting, sticking.onset, n_steps)
    past.n_steps[0] += n_steps


@jit(inner=True)
def _track_switching(activity: Activity, past: Past, n: int) -> None:
    step, rows, switching = past.n_steps[0], past.rows, past.switching
    if step:
        switches, place = activity.floor, step % len(rows)
        for i in range(n):
            switches += abs(rows[place, i] - rows[place - 1, i])
        switching[0] += (switches - switching[0]) * max(1 / step, 1 - activity.recent_fading)
        switching[1] += (switches - switching[1]) * max(1 / step, 1 - activity.usual_fading)


@jit(inner=True)
def _clock(rhythms: Rhythms, past: Past, k: int) -> complex:
    angle = 2 * math.pi * (past.clock[0] + past.n_steps[0]) / rhythms.period[k]
    return complex(math.cos(angle), math.sin(angle))


@jit(inner=True)
def _add_rhythms(rhythms: Rhythms, past: Past, waves: np.ndarray, odds: np.ndarray) -> None:
    """Average each wave over its phase's von Mises posterior, by Amos's form of I₁ / I₀.

    The run either keeps the phases of the recording that was fitted, or has any others.
    """
    same_phases = past.clock[1]
    for k, evidence in enumerate(past.phase_evidence):
        root = math.hypot(abs(evidence), 1.5)
        same_phases += evidence.real - (root - 1.5 - 0.5 * math.log((root + 0.5) / 2))
        waves[k] = evidence.conjugate() / (root + 0.5)
    for k in range(len(waves)):
        waves[k] = (waves[k] + (1 - waves[k]) * chance_of(same_phases)) * _clock(rhythms, past, k)
        for i in range(len(odds)):
            odds[i] += (rhythms.weight[i, k] * waves[k]).real


@jit(inner=True)
def _track_phases(rhythms: Rhythms, past: Past, row: np.ndarray, n_steps: int) -> None:
    for k in range(len(rhythms.period)):
        news = 0j
        for i in range(len(row)):
            if row[i] == row[i]:
                news += rhythms.phase_weight[i, k] * (row[i] - rhythms.rate[i])
        left = rhythms.fading**n_steps
        if n_steps > 1:  # a geometric series
            turn = 2j * math.pi / rhythms.period[k]
            news *= (cmath.exp(turn * n_steps) - left) / (cmath.exp(turn) - rhythms.fading)
        past.phase_evidence[k] *= left
        past.phase_evidence[k] += news * _clock(rhythms, past, k)

"""From a recording to a model: screen it, find rhythms, find the edges, and fit the weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skdtwnys._memory import check_memory
from skdtwnys._progress import Advance
from skdtwnys.dynamics._constants import LONGEST_DELAY
from skdtwnys.dynamics._data.moments import Moments, Tally, lagged_moments, tally
from skdtwnys.dynamics._data.recording import Recording, Span
from skdtwnys.dynamics._data.screening import are_duplicates, faulty_spans, without_habits
from skdtwnys.dynamics._fit import alternating
from skdtwnys.dynamics._fit.design import Design, Term, states_alone
from skdtwnys.dynamics._fit.rhythms import find_rhythms, no_rhythms, without_rhythms
from skdtwnys.dynamics._fit.rotation import Rotation, shared_rotation
from skdtwnys.dynamics._fit.significance import shows_dynamics
from skdtwnys.dynamics._fit.structure import Structure, find_structure
from skdtwnys.dynamics._fit.unlinked import fit_unlinked
from skdtwnys.dynamics._fit.weights import fit_weights
from skdtwnys.dynamics._model import Model
from skdtwnys.dynamics._states import memoryless

_BYTES_PER_PAIR = 2000  # of sensors, at the peak of the spectral fit
_BYTES_PER_ENTRY, _BYTES_PER_STEP = 10, 1600  # of all sensors' design, and of one sensor's columns


class Learnt(NamedTuple):
    model: Model
    evidence: np.ndarray  # (sensors, sensors + inputs)
    effects: np.ndarray  # the same shape; of the edges in the history alone
    is_unsure: np.ndarray  # the same shape, as in `Fit`
    neutral_drive: np.ndarray  # (sensors,), as in `Weighted`
    in_network: np.ndarray  # (sensors,)
    bic: dict[str, float]
    set_aside: tuple[Span, ...] = ()
    rotation: Rotation | None = None
    n_iterations: int = 1
    converged: bool = True


def check_size(n_steps: int, n_sensors: int, solver: str) -> None:
    if solver == "alternating" and n_sensors > alternating.MAX_SENSORS:
        raise ValueError(
            f"solver='alternating' takes at most {alternating.MAX_SENSORS} sensors; got "
            f"{n_sensors}. Use solver='auto'."
        )
    check_memory(
        _BYTES_PER_PAIR * n_sensors**2 + n_steps * (_BYTES_PER_ENTRY * n_sensors + _BYTES_PER_STEP),
        f"Fitting {n_steps:,} steps of {n_sensors:,} sensors",
        "Rows must be time steps and columns sensors; if they are, fit fewer of either at a time.",
    )


def canonical_order(sums: Tally) -> np.ndarray:
    """Order sensors by their values, so that the order of the columns changes no result."""
    return np.lexsort((sums.checksum, -sums.variance))


def _rates(sums: Tally, fit_intercept: bool) -> np.ndarray:
    # Half an event either way keeps a constant sensor's first change from being impossible.
    least = 0.5 / (sums.observed + 1)
    return sums.mean.clip(least, 1 - least) if fit_intercept else np.full(len(least), 0.5)


def _at_constant_rates(recording: Recording, rates: np.ndarray) -> Learnt:
    model = states_alone(memoryless(logit(rates)), no_rhythms(rates))
    if recording.is_thinned:
        model = model._replace(offset=logit(rates), state_weight=np.zeros(len(rates)))
    evidence, effects = np.zeros((2, len(rates), len(rates) + recording.inputs.shape[1]))
    is_unsure, in_network = np.zeros(evidence.shape, bool), np.zeros(len(rates), bool)
    return Learnt(model, evidence, effects, is_unsure, np.zeros(len(rates)), in_network, {})


def learn_by_alternating(
    recording: Recording, sums: Tally, alpha: float, fit_intercept: bool, advance: Advance
) -> Learnt:
    learnt = _at_constant_rates(recording, _rates(sums, fit_intercept))
    static, varying = learnt.model.states, np.flatnonzero(~sums.is_constant)
    if not len(varying):
        return learnt
    recording = recording.of_sensors(varying)
    fit = alternating.fit_alternating(recording, static.intercept[varying], alpha, advance)
    model = learnt.model._replace(states=fit.states.placed_in(static, varying))
    learnt.in_network[varying] = True
    return learnt._replace(model=model, n_iterations=fit.n_iterations, converged=fit.converged)


def learn(
    recording: Recording,
    sums: Tally,
    periods: Sequence[float],
    alpha: float,
    fit_intercept: bool,
    advance: Advance,
) -> Learnt:
    """Edges come from the sound rows and sensors, and the weights from all of them."""
    n, rates = recording.n_sensors, _rates(sums, fit_intercept)
    learnt, varying = _at_constant_rates(recording, rates), np.flatnonzero(~sums.is_constant)
    if not len(varying):
        return learnt
    screened = replace(recording, set_aside=faulty_spans(recording.of_sensors(varying)))
    sound_sums = tally(screened) if screened.set_aside else sums
    sound_rates = _rates(sound_sums, fit_intercept)
    rhythms = find_rhythms(screened, sound_sums.mean, periods)
    moments = _moments(recording, rates, varying)
    if not (recording.inputs.size or rhythms.phase_weight.any() or shows_dynamics(moments)):
        return learnt

    sound = np.flatnonzero(~sound_sums.is_constant)
    states, weighted = learnt.model.states, None
    edges: list[list[Term]] = [[] for _ in range(n)]
    if len(sound):
        moments = _moments(screened, sound_rates, sound) if screened.set_aside else moments
        is_copy = are_duplicates(recording.columns[sound], moments)
        screened = screened.without(sound[is_copy], "duplicate")
        sound, moments = sound[~is_copy], moments.of_sensors(~is_copy)
        own_rhythms = rhythms.of_sensors(sound)
        moments = without_rhythms(moments, own_rhythms)
        is_soft = sound_sums.of_sensors(sound).is_soft
        found, bic = find_structure(
            screened.of_sensors(sound), moments, own_rhythms, is_soft, alpha, fit_intercept, advance
        )
        learnt, edges = _with_structure(learnt._replace(bic=bic), found, sound)
        states = found.fit.states.placed_in(states, sound)
        weighted = found.weighted if len(sound) == n and not screened.set_aside else None
    if weighted is None:
        # A bed is silent each day. That says nothing of edges, but it is no fault in its rhythm.
        if (faults := without_habits(screened.set_aside)) != screened.set_aside:
            habitual = replace(recording, set_aside=faults)
            rhythms = find_rhythms(habitual, tally(habitual).mean, periods)
        if not learnt.in_network.any():
            unlinked = fit_unlinked(recording.of_sensors(varying), rates[varying])
            states = unlinked.placed_in(learnt.model.states, varying)
        weighted = fit_weights(Design(states, rhythms, recording), edges, fit_intercept, advance)
    return learnt._replace(
        model=weighted.model,
        effects=weighted.effects,
        neutral_drive=weighted.neutral_drive,
        set_aside=screened.set_aside,
        rotation=shared_rotation(screened, weighted.model.rhythms, fit_intercept),
    )


def _with_structure(
    learnt: Learnt, found: Structure, sensors: np.ndarray
) -> tuple[Learnt, list[list[Term]]]:
    """Number what was found among some `sensors` as among all. Also return its edges."""
    n, n_sources = learnt.evidence.shape
    sources = np.r_[sensors, n:n_sources]
    learnt.evidence[np.ix_(sensors, sources)] = found.fit.evidence
    learnt.is_unsure[np.ix_(sensors, sources)] = found.fit.is_unsure
    learnt.in_network[sensors] = found.in_network
    edges: list[list[Term]] = [[] for _ in range(n)]
    for target, terms in zip(sensors, found.edges, strict=True):
        edges[target] = [Term(int(sources[source]), shape) for source, shape in terms]
    fit = found.fit
    return learnt._replace(n_iterations=fit.n_iterations, converged=fit.converged), edges


def _moments(recording: Recording, rates: np.ndarray, sensors: np.ndarray) -> Moments:
    n_lags = max(2, min(LONGEST_DELAY, recording.duration // 4))
    return lagged_moments(recording.of_sensors(sensors), rates[sensors], n_lags)

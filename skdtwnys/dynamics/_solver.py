"""The default solver: fit a network of states, and reconsider it if its errors can be predicted."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skdtwnys._progress import Advance
from skdtwnys.dynamics import _echo, _polish
from skdtwnys.dynamics._dependence import may_be_linked
from skdtwnys.dynamics._inference import make_filter
from skdtwnys.dynamics._model import Fit, memoryless, off_diagonal
from skdtwnys.dynamics._moments import Moments, lagged_moments
from skdtwnys.dynamics._oscillation import opening_steps, oscillator
from skdtwnys.dynamics._recording import Recording
from skdtwnys.dynamics._significance import shows_dynamics
from skdtwnys.dynamics._triggers import fit_triggers
from skdtwnys.dynamics._whittle import choose_n_lags, fit_whittle

_HANDICAP = 3  # on simulated cascades, a network leads by up to twice what it misses


class _Candidate(NamedTuple):
    fit: Fit
    assessment: _echo.Assessment

    @property
    def edges(self) -> np.ndarray:
        return off_diagonal(self.fit.model.A) != 0

    @property
    def misses_something(self) -> bool:
        return self.assessment.gain > 0


def fit_default(
    recording: Recording,
    rates: np.ndarray,
    alpha: float,
    fit_intercept: bool,
    is_binary: bool,
    advance: Advance,
) -> tuple[Fit, _echo.Echo]:
    n, n_steps = recording.n_sensors, recording.n_steps
    moments = lagged_moments(recording, rates, choose_n_lags(n_steps, n))
    opening, is_small = opening_steps(recording), n <= _polish.MAX_SENSORS
    rotation = oscillator(opening, rates, fit_intercept) if is_binary and is_small else None
    if rotation is None and not shows_dynamics(moments):
        return Fit(memoryless(logit(rates)), 1, True), _echo.no_echo(n)

    def assessed(fit: Fit) -> _Candidate:
        return _Candidate(fit, _echo.fit_echo(make_filter(fit.model), recording))

    def needs_polish(fit: Fit) -> bool:
        return is_binary and _polish.is_worthwhile(fit.model, n_steps)

    def finished(fit: Fit) -> _Candidate:
        if needs_polish(fit):
            start = _polish.better_start(recording, fit.model, rates)
            polished = _polish.polish(recording, start, fit_intercept, advance)
            fit = polished._replace(n_iterations=fit.n_iterations + polished.n_iterations)
        return assessed(fit)

    @cache
    def triggers() -> _Candidate:
        return assessed(fit_triggers(recording, rates, alpha, advance))

    def loses(network: _Candidate) -> bool:
        is_in_doubt = is_binary and fit_intercept and network.misses_something
        return is_in_doubt and _loses_to(network, triggers(), moments)

    rough = fit_whittle(moments, alpha, np.ones((n, n), bool), advance)
    if rotation is not None:
        start = max(rough.model, rotation, key=lambda model: _polish.merit(opening, model))
        rough = rough._replace(model=start)
    # A long polish is wasted on a network that loses to clear triggers, unless it oscillates.
    polish_is_long = needs_polish(rough) and not _polish.is_cheap(n, n_steps)
    may_skip = polish_is_long and not _polish.keeps_oscillating(rough.model.A)
    if may_skip and loses(assessed(rough)) and triggers().edges.any():
        return triggers().fit, triggers().assessment.echo
    best = finished(rough)
    if best.misses_something and not loses(best):
        # A state that lacks a time scale or a rhythm borrows one from an unrelated sensor.
        allowed = may_be_linked(moments) | (rotation is not None and rotation.A != 0)
        if (best.edges & ~allowed).any():
            best = finished(fit_whittle(moments, alpha, allowed, advance))
    if loses(best):
        best = triggers()
    return best.fit, best.assessment.echo


def _loses_to(network: _Candidate, triggers: _Candidate, moments: Moments) -> bool:
    lead = network.assessment.log_likelihood - triggers.assessment.log_likelihood
    if not triggers.edges.any():
        return lead + network.assessment.gain < triggers.assessment.gain
    # With wrong edges a network mimics direct effects well, so what it misses counts against it.
    handicap = _HANDICAP * network.assessment.gain * _are_direct(triggers.edges, moments)
    return lead < handicap or not network.edges.any()


def _are_direct(edges: np.ndarray, moments: Moments) -> bool:
    """Tell whether linked sensors follow each other more closely than they follow themselves.

    States with a memory do not, while events that set each other off do so many times over.
    """
    brief = moments.correlations[1] - moments.correlations[-1]
    own = np.abs(np.diag(brief))
    return (brief[edges] ** 2).sum() > np.outer(own, own)[edges].sum()

"""The default solver: fit a network of states, and reconsider it if its errors can be predicted."""

import numpy as np
from scipy.special import logit

from skdtwnys._progress import Advance
from skdtwnys.dynamics import _echo
from skdtwnys.dynamics._echo import Echo
from skdtwnys.dynamics._inference import make_filter
from skdtwnys.dynamics._model import Fit, memoryless, off_diagonal
from skdtwnys.dynamics._moments import lagged_moments
from skdtwnys.dynamics._polish import better_start, is_worth_polishing, polish
from skdtwnys.dynamics._recording import Recording
from skdtwnys.dynamics._significance import may_be_linked, shows_dynamics
from skdtwnys.dynamics._triggers import fit_triggers
from skdtwnys.dynamics._whittle import choose_n_lags, fit_whittle


def fit_default(
    recording: Recording,
    rates: np.ndarray,
    alpha: float,
    fit_intercept: bool,
    is_binary: bool,
    advance: Advance,
) -> tuple[Fit, Echo]:
    n = recording.n_sensors
    moments = lagged_moments(recording, rates, choose_n_lags(recording.n_steps, n))
    if not shows_dynamics(moments):
        return Fit(memoryless(logit(rates)), 1, True), _echo.no_echo(n)

    def fit_network(allowed: np.ndarray) -> Fit:
        fit = fit_whittle(moments, alpha, allowed, advance)
        if not (is_binary and is_worth_polishing(fit.model, recording.n_steps)):
            return fit
        start = better_start(recording, fit.model, rates)
        polished = polish(recording, start, fit_intercept, advance)
        return polished._replace(n_iterations=fit.n_iterations + polished.n_iterations)

    def assess(fit: Fit) -> _echo.Assessment:
        return _echo.fit_echo(make_filter(fit.model), recording)

    network = fit_network(np.ones((n, n), bool))
    first = assess(network)
    if not first.gain:
        return network, first.echo
    if is_binary and fit_intercept:
        triggers = fit_triggers(recording, rates, alpha, advance)
        second = assess(triggers)
        # A network can mimic triggers with wrong edges, so it must win by more than it misses.
        handicap = first.gain if off_diagonal(triggers.model.A).any() else 0
        if second.log_likelihood > first.log_likelihood - handicap:
            return triggers, second.echo
    # A state that lacks a time scale or a rhythm borrows one from an unrelated sensor.
    allowed = may_be_linked(moments)
    if off_diagonal(network.model.A * ~allowed).any():
        network = fit_network(allowed)
        return network, assess(network).echo
    return network, first.echo

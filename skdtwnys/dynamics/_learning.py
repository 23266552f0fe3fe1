"""From a recording to a model: which sensors take part, and which solver runs."""

import numpy as np
from scipy.special import logit

from skdtwnys._memory import check_memory
from skdtwnys._progress import Advance
from skdtwnys.dynamics import _alternating
from skdtwnys.dynamics._echo import Echo, no_echo
from skdtwnys.dynamics._model import Drift, Fit, Model, memoryless
from skdtwnys.dynamics._moments import Tally
from skdtwnys.dynamics._recording import Recording
from skdtwnys.dynamics._solver import fit_default

_BYTES_PER_PAIR = 1800  # of sensors, at the peak of the spectral fit


def check_size(n_sensors: int, solver: str) -> None:
    if solver == "alternating" and n_sensors > _alternating.MAX_SENSORS:
        raise ValueError(
            f"solver='alternating' takes at most {_alternating.MAX_SENSORS} sensors; got "
            f"{n_sensors}. Use solver='auto'."
        )
    check_memory(
        _BYTES_PER_PAIR * n_sensors**2,
        f"Fitting {n_sensors:,} sensors",
        "Rows must be time steps and columns sensors; if they are, fit fewer sensors at a time.",
    )


def canonical_order(sums: Tally) -> np.ndarray:
    """Order sensors by their values, so that the order of the columns changes no result."""
    return np.lexsort((sums.checksum, -sums.variance))


def learn(
    recording: Recording,
    sums: Tally,
    solver: str,
    alpha: float,
    fit_intercept: bool,
    advance: Advance,
) -> tuple[Fit, Echo]:
    """Model the sensors that vary; the others keep a constant rate."""
    if fit_intercept:
        # Half an event either way keeps a constant sensor's first change from being impossible.
        least = 0.5 / (sums.observed + 1)
        rates, varies = sums.mean.clip(least, 1 - least), ~sums.is_constant
    else:
        rates = np.full(recording.n_sensors, 0.5)
        varies = ~sums.is_constant | ((sums.observed > 0) & (sums.mean != 0.5))
    static, active = memoryless(logit(rates)), np.flatnonzero(varies)
    if not len(active):
        return Fit(static, 1, True), no_echo(len(rates))
    recording = recording.of_sensors(active)
    if solver == "alternating":
        fit = _alternating.fit_alternating(recording, static.intercept[active], alpha, advance)
        echo = no_echo(len(active))
    else:
        # A probability is less noisy than the filter's likelihood assumes, which would bias it.
        is_binary = (sums.total - sums.squares).sum() < 0.01 * (sums.observed @ sums.variance)
        fit, echo = fit_default(recording, rates[active], alpha, fit_intercept, is_binary, advance)
    model = _embedded(fit.model, active, static.intercept)
    return fit._replace(model=model), echo.embedded(active, len(rates))


def _embedded(part: Model, sensors: np.ndarray, intercept: np.ndarray) -> Model:
    whole, block = memoryless(intercept.copy(), part.loadings.shape[1]), np.ix_(sensors, sensors)
    whole.A[block], whole.initial_covariance[block] = part.A, part.initial_covariance
    whole.own_noise[sensors], whole.loadings[sensors] = part.own_noise, part.loadings
    whole.intercept[sensors] = part.intercept
    if part.drift is None:
        return whole
    drift = np.zeros((2, len(intercept)))
    drift[:, sensors] = part.drift
    return whole._replace(drift=Drift(*drift))

"""Decide what drives each sensor: other sensors' events, or a network of hidden states.

The tests of events come first, since they withstand shared causes. Sensors that they link are then
fitted as a network too, and the lower BIC of the one-step predictions wins.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from skdtwnys._progress import Advance
from skdtwnys.dynamics._data.moments import Moments
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._fit.design import Design, Term
from skdtwnys.dynamics._fit.drifts import Drifts, find_drifts
from skdtwnys.dynamics._fit.network.whittle import affordable_lags, fit_whittle
from skdtwnys.dynamics._fit.significance import clear_threshold, edge_threshold
from skdtwnys.dynamics._fit.triggers import find_triggers
from skdtwnys.dynamics._fit.unlinked import fit_unlinked
from skdtwnys.dynamics._fit.weights import Weighted, fit_weights
from skdtwnys.dynamics._model import Rhythms
from skdtwnys.dynamics._states import Fit


class Structure(NamedTuple):
    fit: Fit  # its evidence has a column for each input too
    edges: list[list[Term]]  # those in the history
    weighted: Weighted
    in_network: np.ndarray  # (sensors,)

    @property
    def bic(self) -> float:
        return float(self.weighted.bic.sum())


def find_structure(
    recording: Recording,
    moments: Moments,
    rhythms: Rhythms,
    is_soft: bool,
    alpha: float,
    fit_intercept: bool,
    advance: Advance,
) -> tuple[Structure, dict[str, float]]:
    """Return the best explanation, and the BIC of each that was tried."""
    n, unlinked = recording.n_sensors, fit_unlinked(recording, moments.rates)
    design = Design(unlinked, rhythms, recording)
    triggers = find_triggers(design, moments, alpha, advance)
    weighted = fit_weights(design, triggers.terms, fit_intercept, advance)
    del design  # the network needs the memory
    fit = Fit(unlinked, triggers.evidence, 1, True)
    events = Structure(fit, triggers.terms, weighted, np.zeros(n, bool))
    if recording.is_thinned:
        return events, {"events": events.bic}

    def with_network(members: np.ndarray, fit: Fit, drifts: Drifts | None = None) -> Structure:
        """Replace the edges among the `members` by a network."""
        sensors, evidence = np.flatnonzero(members), triggers.evidence.copy()
        states = drifts.of_sensors(members).added_to(fit.states) if drifts else fit.states
        states = states.placed_in(unlinked if drifts else unlinked.without_drift(), sensors)
        evidence[np.ix_(sensors, sensors)] = fit.evidence
        inside = set(sensors.tolist())
        edges = [
            [term for term in terms if term.source == i or not {i, term.source} <= inside]
            for i, terms in enumerate(triggers.terms)
        ]
        weighted = fit_weights(Design(states, rhythms, recording), edges, fit_intercept, advance)
        links = np.count_nonzero(np.c_[fit.states.A, fit.states.loadings], axis=1)
        weighted.bic[sensors] += np.log(recording.n_steps) * (links + 1)  # one more for the noise
        return Structure(fit._replace(states=states, evidence=evidence), edges, weighted, members)

    groups, is_clear = _linked_groups(triggers.z_scores[:, :n])
    in_clear_group, linked = np.isin(groups, groups[is_clear]), groups >= 0
    rivals = {} if linked.any() and is_soft else {"events": events}  # probabilities are states
    fits: dict[str, Fit] = {}

    def networks(kind: str, drifts: Drifts | None = None) -> dict[str, Structure]:
        tried, members, near = {}, linked, moments.up_to(affordable_lags(n))
        own = np.einsum("kii->ki", near.correlations)
        near = drifts.removed_from(near) if drifts else near
        removed = own - np.einsum("kii->ki", near.correlations)
        for name in (kind, f"fewer {kind}"):
            if not members.any():
                break
            for fit in fit_whittle(near.of_sensors(members), removed[:, members], alpha, advance):
                fits[name], tried[name] = fit, with_network(members, fit, drifts)
                leads = events.weighted.bic - tried[name].weighted.bic
                group_lead = np.bincount(groups + 1, leads)[groups + 1]
                if rivals and (group_lead[members] <= 0).all():
                    break
            # Try again without the groups that lose, and whatever may be linked only by chance.
            winners = members & (group_lead > 0) & in_clear_group & (is_clear | (leads > 0))
            members = winners & (winners != members).any()
        return tried

    tried = rivals | networks("states")
    # What looks like a drift may be a slow mode of the network, so both are tried.
    if linked.any() and (drifts := find_drifts(recording, moments.rates, rhythms)):
        drifting = networks("drifting states", drifts)
        old, new = _best(tried), _best(drifting)
        if old != "events" and _best(rivals | drifting) == new:
            # The filter for drifts is the cruder one, so the networks are compared in it alone.
            still = drifts._replace(log_ratios=0 * drifts.log_ratios)
            if drifting[new].bic < with_network(tried[old].in_network, fits[old], still).bic:
                # A faint drift can mislead the search for edges, and yet not pay for that filter.
                plain = with_network(drifting[new].in_network, fits[new])
                tried, drifting[new] = rivals, min(plain, drifting[new], key=lambda each: each.bic)
        tried = tried | drifting
    return tried[_best(tried)], {name: each.bic for name, each in tried.items()}


def _best(tried: dict[str, Structure]) -> str:
    return min(tried, key=lambda name: tried[name].bic)


def _linked_groups(z_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Label the groups that clear edges join, and tell which sensors have such an edge.

    Each sensor also joins its surest partner. The label is -1 if it has none, and for all sensors
    if no edge is clear.
    """
    n, ties = len(z_scores), np.maximum(z_scores, z_scores.T)
    is_clear = ties > clear_threshold(n)
    is_surest = (ties == ties.max(axis=1, keepdims=True)) & (ties > edge_threshold(n, 1))
    labels = connected_components(is_clear | is_surest, directed=False)[1]
    return np.where(is_surest.any(axis=1) & is_clear.any(), labels, -1), is_clear.any(axis=1)

"""Decide what drives each sensor: other sensors' events, or a network of hidden states.

The tests of events come first, since they withstand shared causes. Sensors that they link are then
fitted as a network too, and the lower BIC of the one-step predictions wins.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from skdtwnys._progress import Advance
from skdtwnys.dynamics._data.moments import Moments, lagged_moments
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._fit.design import Design, Term
from skdtwnys.dynamics._fit.drifts import Drifts, find_drifts
from skdtwnys.dynamics._fit.network.voting import fit_network
from skdtwnys.dynamics._fit.network.whittle import has_slow_mode, needed_lags
from skdtwnys.dynamics._fit.rhythms import without_rhythms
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
    network: Fit | None = None  # of those sensors alone, and without drifts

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
    groups, is_clear = _linked_groups(triggers.z_scores[:, :n])
    if recording.is_thinned or (groups < 0).all():
        return events, {"events": events.bic}

    n_lags = needed_lags(n, has_slow_mode(moments))
    if len(moments.correlations) <= n_lags <= recording.duration // 4:
        moments = without_rhythms(lagged_moments(recording, moments.rates, n_lags), rhythms)
    rivals = {} if is_soft else {"events": events}  # probabilities are states
    networks = _Networks(
        recording,
        moments,
        rhythms,
        events,
        groups,
        is_clear,
        is_soft,
        alpha,
        fit_intercept,
        advance,
    )
    tried = rivals | networks.fitted("states")
    # What looks like a drift may be a slow mode of the network, so both are tried.
    if drifts := find_drifts(recording, moments.rates, rhythms):
        drifting = networks.fitted("drifting states", drifts)
        name = _best(rivals | drifting)
        if networks.gains_by_drifts((rivals | drifting)[name], tried[_best(tried)], drifts):
            tried, drifting[name] = rivals, networks.in_better_filter(drifting[name])
        tried = tried | drifting
    return tried[_best(tried)], {name: each.bic for name, each in tried.items()}


@dataclass(frozen=True)
class _Networks:
    """Fits hidden networks in place of the edges that the tests of events found."""

    recording: Recording
    moments: Moments
    rhythms: Rhythms
    events: Structure
    groups: np.ndarray  # these two are from `_linked_groups`
    is_clear: np.ndarray
    is_soft: bool
    alpha: float
    fit_intercept: bool
    advance: Advance

    def fitted(self, name: str, drifts: Drifts | None = None) -> dict[str, Structure]:
        """Fit all linked sensors, and again without those that lose or may be linked by chance."""
        linked = self.groups >= 0
        tried = {name: self._among(linked, drifts)}
        leads, group_leads = self._leads(tried[name])
        in_clear_group = np.isin(self.groups, self.groups[self.is_clear])
        winners = linked & in_clear_group & (group_leads > 0) & (self.is_clear | (leads > 0))
        if 0 < winners.sum() < linked.sum():
            tried[f"fewer {name}"] = self._among(winners, drifts)
        return tried

    def gains_by_drifts(self, drifting: Structure, plain: Structure, drifts: Drifts) -> bool:
        """The filter for drifts is the cruder one, so two networks are compared in it alone."""
        if drifting.network is None or plain.network is None:
            return False
        still = drifts._replace(log_ratios=0 * drifts.log_ratios)
        return drifting.bic < self._weighted(plain.in_network, plain.network, still).bic

    def in_better_filter(self, drifting: Structure) -> Structure:
        """A faint drift can mislead the search for edges, and yet not pay for its filter."""
        assert drifting.network is not None
        plain = self._weighted(drifting.in_network, drifting.network, None)
        return min(plain, drifting, key=lambda each: each.bic)

    def _among(self, members: np.ndarray, drifts: Drifts | None) -> Structure:
        rest = drifts.removed_from(self.moments) if drifts else self.moments
        is_slow = has_slow_mode(rest)
        n_lags = needed_lags(len(members), is_slow)
        whole, rest = self.moments.up_to(n_lags), rest.up_to(n_lags)
        before, after = (np.einsum("kii->ki", each.correlations) for each in (whole, rest))
        removed, rest = (before - after)[:, members], rest.of_sensors(members)
        for network in fit_network(rest, removed, is_slow, self.alpha, self.advance):
            found = self._weighted(members, network, drifts)
            if not self.is_soft and (self._leads(found)[1][members] <= 0).all():
                break
        return found

    def _leads(self, found: Structure) -> tuple[np.ndarray, np.ndarray]:
        """Return by how much each sensor, and its whole group, has a lower BIC than by events."""
        leads = self.events.weighted.bic - found.weighted.bic
        return leads, np.bincount(self.groups + 1, leads)[self.groups + 1]

    def _weighted(self, members: np.ndarray, network: Fit, drifts: Drifts | None) -> Structure:
        """Replace the edges among the `members` by the network, and fit the weights."""
        sensors, unlinked = np.flatnonzero(members), self.events.fit.states
        states = drifts.of_sensors(members).added_to(network.states) if drifts else network.states
        states = states.placed_in(unlinked if drifts else unlinked.without_drift(), sensors)
        evidence, block = self.events.fit.evidence.copy(), np.ix_(sensors, sensors)
        is_unsure = np.zeros(evidence.shape, bool)
        evidence[block], is_unsure[block] = network.evidence, network.is_unsure
        inside = set(sensors.tolist())
        edges = [
            [term for term in terms if term.source == i or not {i, term.source} <= inside]
            for i, terms in enumerate(self.events.edges)
        ]
        design = Design(states, self.rhythms, self.recording)
        weighted = fit_weights(design, edges, self.fit_intercept, self.advance)
        links = np.count_nonzero(np.c_[network.states.A, network.states.loadings], axis=1)
        weighted.bic[sensors] += np.log(self.recording.n_steps) * (links + 1)  # 1 for the noise
        fit = network._replace(states=states, evidence=evidence, is_unsure=is_unsure)
        return Structure(fit, edges, weighted, members, network)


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

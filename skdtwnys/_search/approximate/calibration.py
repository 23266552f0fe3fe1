"""Choose the stopping rule's margin against exact answers for a sample of the collection.

A *probe* is a query made from a stored series, its *source*, which it is not allowed to find.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from skdtwnys._engine.packed import count, lengths, with_values
from skdtwnys._kernels.layout import Packed
from skdtwnys._search.approximate.sketch import Sketch
from skdtwnys._search.approximate.stopping import LEAST_K, MOST_K, StoppingRule
from skdtwnys._search.approximate.walk import Walk
from skdtwnys._search.collection import Screen
from skdtwnys._search.matches import Goal
from skdtwnys._search.strategies import search_exactly

KS = (LEAST_K, 30, MOST_K)
_RECALLS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995)
_STANDARD_ERRORS = 2.0
_ORDINARY = (0.2, 0.8)  # quantiles of the probes' isolation
_CAUTION = {"mds": 0.8, "le": 2.0}  # an eigenmap cannot place a distant query
_PATIENCE, _MOST_CROWDING = 1.0, 4.0
_LEAST_HEAD_START = 0.25  # spreads


@dataclass(frozen=True)
class Calibration:
    recalls: np.ndarray
    ks: tuple[int, ...]
    margins: np.ndarray  # (recalls, ks); infinite where the sample is too small to vouch
    endless_rule: StoppingRule

    @classmethod
    def from_needs(
        cls, groups: list[np.ndarray], recall: float, rule: StoppingRule, head_starts: np.ndarray
    ) -> Self:
        """The margins that reach each recall in every group of probes.

        A probe's *head start* is how many spreads its bar lies above its k-th best score.
        """
        recalls = np.union1d(_RECALLS, recall)
        margins = np.max([_margins(needs, recalls) for needs in groups], axis=0)
        # A lucky sample cannot talk the margin down below what Gaussian errors would call for.
        # The head start that nine probes in ten have counts toward that.
        least = ndtri(recalls) - max(np.quantile(head_starts, 0.1), _LEAST_HEAD_START)
        return cls(recalls, KS, np.maximum(margins, least[:, None]), rule)

    def rule(self, recall: float, k: int) -> StoppingRule | None:
        level = bisect_left(self.recalls.tolist(), recall)
        # The one to spare is a stored series' own place among its neighbours.
        if level == len(self.recalls) or self.margins[level, 0] == np.inf or k > self.ks[-1] + 1:
            return None
        margin = max(self.margins[level].tolist()[: 1 + bisect_left(self.ks, k - 1)])
        return StoppingRule(margin, *self.endless_rule[1:])

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {"endless_rule": self.endless_rule._asdict()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        built: dict[str, Any] = {"endless_rule": StoppingRule(**state["endless_rule"])}
        return cls(**state | built)


def _margins(needs: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    margins = np.empty((len(recalls), len(KS)))
    for column, k in enumerate(KS):
        own = needs[:, column, :k]
        ranks = np.unique(np.geomspace(1, own.size, 100).astype(int))
        options = np.sort(own, axis=None)[-ranks]  # descending
        missed = (own[:, :, None] > options).mean(axis=1)
        # Misses come in clusters, so the standard error is taken between probes.
        worst = missed.mean(axis=0) + _STANDARD_ERRORS * missed.std(axis=0) / len(own) ** 0.5
        passing = np.maximum.accumulate(worst).searchsorted(1 - recalls, side="right")
        margins[:, column] = options[passing - 1]
    # Seeing no miss in n trials shows only that the rate is under 3 / n.
    margins[(1 - recalls) * len(needs) * LEAST_K < 3] = np.inf
    return margins


def with_noise(probes: Packed, random: np.random.RandomState) -> Packed:
    """Probes unlike the collection: noise of 0.05 to 0.5 times each channel's deviation."""
    steps = probes.values.reshape(-1, probes.channels).astype(np.float64)
    size, limit = np.abs(steps).max() or 1.0, np.finfo(np.float64).max
    levels = np.repeat(np.geomspace(0.05, 0.5, count(probes)), lengths(probes))[:, None]
    noise = levels * (steps / size).std(axis=0) * random.normal(size=steps.shape)
    with np.errstate(over="ignore"):
        return with_values(probes, (steps + noise * size).clip(-limit, limit).ravel())


def after_one_round(screen: Screen, sketch: Sketch, sources: np.ndarray) -> np.ndarray:
    """For each probe: its spread, its isolation, and the worst prediction for a neighbour."""
    walk, rows = Walk(screen, sketch, sources), np.arange(len(sources))
    walk.examine_shortlist(walk.next_round)
    walk.learn(rows)
    near = walk.kth_cost(rows, LEAST_K)
    isolation, worst = sketch.projection.scores(near), walk.review(rows, walk.examined, near)[0]
    return np.nan_to_num(np.column_stack([walk.spreads, isolation, worst]))


def endless_rule(spreads: np.ndarray, isolation: np.ndarray, method: str) -> StoppingRule:
    """The rule that suits plain probes, with no margin chosen yet."""
    usual_spread = max(float(np.median(spreads)), 1e-6)
    least, most = np.quantile(isolation, _ORDINARY).tolist()
    widening = _CAUTION[method], _PATIENCE, _MOST_CROWDING
    return StoppingRule(np.inf, LEAST_K, usual_spread, least, most, *widening)


def true_distances_without(
    screen: Screen, sketch: Sketch | None, sources: np.ndarray, k: int
) -> np.ndarray:
    """Distances to each probe's k nearest, its source aside."""
    return search_exactly(screen, Goal(k + 1), sketch).without(sources, k).distances.reshape(-1, k)


def needed_margins(
    screen: Screen, sketch: Sketch, sources: np.ndarray, rule: StoppingRule
) -> np.ndarray:
    """Entry (probe, i, j): the least margin at which a search for KS[i] finds j + 1 of them.

    A margin only says where the walk stops, so one walk without a stop answers for all margins.
    """
    everyone = np.arange(len(sources))
    truth = true_distances_without(screen, sketch, sources, KS[-1])
    bounds = [screen.cutoffs(everyone, screen.cost_of(truth[:, k - 1])) for k in KS]
    needs = np.full((len(sources), len(KS), KS[-1]), np.inf)
    reached = np.full((len(sources), len(KS)), -np.inf)  # the margin that gets a walk this far
    walk, done = Walk(screen, sketch, sources), 0

    for rows, predicted in rule.rounds(walk, Goal(KS[-1])):
        fresh = walk.costs[rows, done:]
        for i, k in enumerate(KS):
            margins = np.full(predicted.shape, -np.inf)  # every walk takes the first round
            if done:
                bars, spreads, _ = rule.outlook(walk, rows, done, Goal(k))
                gaps = predicted + (walk.offsets[rows] - bars)[:, None]
                margins = np.fmax(reached[rows, i, None], gaps / spreads[:, None])
            met = np.where(fresh <= bounds[i][rows, None], margins, np.inf)
            needs[rows, i] = np.sort(np.hstack([needs[rows, i], met]), axis=1)[:, : KS[-1]]
            reached[rows, i] = margins.max(axis=1)
        has_all = needs[rows][:, range(len(KS)), np.subtract(KS, 1)] < np.inf
        walk.has_stopped[rows], done = has_all.all(axis=1), walk.examined
    return np.minimum(needs, reached[:, :, None])  # a walk that gives up ends in an exact scan

"""Choose the stopping rule's margin against exact answers for a sample of the collection.

A *probe* is a query made from a stored series, its *source*, which it is not allowed to find.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from .._engine.packed import count, lengths, with_values
from .._kernels.layout import Packed
from ._collection import Screen
from ._matches import Goal
from ._scan import kth_smallest
from ._search import search_exactly
from ._sketch import Sketch
from ._stopping import LEAST_K, MOST_K, StoppingRule
from ._walk import Walk

KS = (LEAST_K, 30, MOST_K)
_RECALLS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995)
_STANDARD_ERRORS = 1.0


@dataclass(frozen=True)
class Calibration:
    recalls: np.ndarray
    margins: np.ndarray  # (recalls, KS); infinite where the sample is too small to vouch
    usual_spread: float
    familiar_score: float

    @classmethod
    def from_needs(cls, groups: list[np.ndarray], recall: float, rule: StoppingRule) -> Self:
        """The margins that reach each recall in every group of probes."""
        recalls = np.union1d(_RECALLS, recall)
        margins = np.max([_margins(needs, recalls) for needs in groups], axis=0)
        # A lucky sample cannot talk the margin down to what mere Gaussian errors would call for.
        return cls(recalls, np.maximum(margins, ndtri(recalls)[:, None] + 0.25), *rule[1:])

    def rule(self, recall: float, k: int) -> StoppingRule | None:
        level = self.recalls.searchsorted(recall)
        # The one to spare is a stored series' own place among its neighbours.
        if level == len(self.recalls) or self.margins[level, 0] == np.inf or k > MOST_K + 1:
            return None
        margin = float(self.margins[level, : 1 + bisect_left(KS, k - 1)].max())
        return StoppingRule(margin, self.usual_spread, self.familiar_score)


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


def first_impressions(screen: Screen, sketch: Sketch, sources: np.ndarray) -> np.ndarray:
    """Each probe's spread and score of its LEAST_K-th best, after one round."""
    walk, rows = Walk(screen, sketch, sources), np.arange(len(sources))
    walk.examine_shortlist(walk.next_round)
    walk.learn(rows)
    nearby = sketch.projection.scores(kth_smallest(walk.costs, LEAST_K))
    return np.nan_to_num(np.column_stack([walk.spreads, nearby]))


def endless_rule(impressions: np.ndarray) -> StoppingRule:
    """The rule that plain probes' first impressions call for, with no margin chosen yet."""
    spreads, nearby = impressions.T
    return StoppingRule(np.inf, max(np.median(spreads), 1e-6), np.quantile(nearby, 0.8))


def true_distances_without(
    screen: Screen, sketch: Sketch, sources: np.ndarray, k: int
) -> np.ndarray:
    """Distances to each probe's k nearest, its source aside."""
    return search_exactly(screen, Goal(k + 1), sketch).without(sources, k).distances.reshape(-1, k)


def needed_margins(
    screen: Screen, sketch: Sketch, sources: np.ndarray, rule: StoppingRule
) -> np.ndarray:
    """Entry (probe, i, j): the least margin at which a search for KS[i] finds j + 1 of them.

    A margin only says where the walk stops, so one walk without a stop answers for all margins.
    """
    rows = everyone = np.arange(len(sources))
    truth = true_distances_without(screen, sketch, sources, KS[-1])
    bounds = [screen.cutoffs(everyone, screen.cost_of(truth[:, k - 1])) for k in KS]
    needs = np.full((len(rows), len(KS), KS[-1]), np.inf)
    reached = np.full((len(rows), len(KS)), -np.inf)  # the margin that gets a walk this far
    bars, spreads = np.full(reached.shape, np.inf), np.ones(len(rows))
    walk = Walk(screen, sketch, sources)

    while len(rows):
        done = walk.examined
        rows = rows[walk.prepare(rows, np.full(len(rows), np.inf))]
        if not len(rows):
            break
        predicted = walk.examine(rows, np.full(len(rows), np.inf), KS[-1])[1]
        for i in range(len(KS)):
            gaps = predicted + (walk.offsets[rows] - bars[rows, i])[:, None]
            margins = np.fmax(reached[rows, i, None], gaps / spreads[rows, None])
            met = np.where(walk.costs[rows, done:] <= bounds[i][rows, None], margins, np.inf)
            needs[rows, i] = np.sort(np.hstack([needs[rows, i], met]), axis=1)[:, : KS[-1]]
            reached[rows, i] = margins.max(axis=1)
        if walk.is_futile:
            break
        rows = rows[(needs[rows][:, range(len(KS)), np.subtract(KS, 1)] == np.inf).any(axis=1)]
        walk.learn(rows)
        for i, k in enumerate(KS):
            bars[rows, i], spreads[rows] = rule.bars_and_spreads(walk, rows, Goal(k))
        rows = rows[~np.isnan(bars[rows, -1] + spreads[rows])]
    return np.minimum(needs, reached[:, :, None])  # a walk that gives up ends in an exact scan

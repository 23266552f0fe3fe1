"""The rounds of a walk, and when it may stop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._search.approximate.walk import Walk
from skdtwnys._search.matches import Goal

LEAST_K = 10  # fewer neighbours are too few to calibrate on, so a walk always seeks this many
MOST_K = 100  # calibration vouches for no more, so larger searches are exact


class Outlook(NamedTuple):
    """What its rounds so far tell each query."""

    bars: np.ndarray  # a series predicted under this may be a neighbour; NaN calls for a scan
    spreads: np.ndarray  # the unit of the margin
    is_isolated: np.ndarray


class StoppingRule(NamedTuple):
    """Stop once every unexamined series is predicted `margin` spreads beyond the bar.

    Calibration sees mostly ordinary queries, so the rule asks more of any that lies outside
    their range. A query's *isolation* is the score of its `least_k`-th nearest series.
    """

    margin: float
    least_k: int
    usual_spread: float  # added to a query's own, which may be small by luck
    least_isolation: float  # of ordinary queries
    most_isolation: float
    caution: float  # how far the bar rises for each unit of isolation beyond the most
    patience: float  # how far the spread widens if every neighbour came in the latest round
    most_crowding: float  # how far it widens, at most, for an isolation under the least

    def rounds(self, walk: Walk, goal: Goal) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Lead a walk to its end. After each round, yield its rows and their predicted scores.

        Queries and calibration both run this loop. A caller may set ``walk.has_stopped``.
        """
        rows = np.arange(len(walk.ids))
        ceilings, is_isolated = np.full(len(rows), np.inf), np.zeros(len(rows), bool)
        while len(rows):
            ready = walk.prepare(rows, ceilings, is_isolated)
            if np.count_nonzero(ready) < len(rows):
                rows, ceilings = rows[ready], ceilings[ready]
                if not len(rows):
                    return
            yield rows, walk.examine(rows, ceilings, goal.k and max(goal.k, self.least_k))
            rows = rows[~walk.has_stopped[rows]]
            if not len(rows) or walk.is_futile:
                return
            walk.learn(rows)
            bars, spreads, is_isolated = self.outlook(walk, rows, walk.examined, goal)
            ceilings = bars + self.margin * spreads
            if np.count_nonzero(lost := np.isnan(ceilings)):
                rows, ceilings, is_isolated = rows[~lost], ceilings[~lost], is_isolated[~lost]

    def outlook(self, walk: Walk, rows: np.ndarray, examined: int, goal: Goal) -> Outlook:
        """Judge `rows` by their first `examined` series, the ones last learnt from."""
        scores = walk.sketch.projection.scores
        near = wanted = walk.kth_cost(rows, self.least_k, examined)
        if goal.k is None:
            wanted = np.maximum(near, walk.screen.cost_of(goal.radius))
        elif goal.k > self.least_k:
            wanted = walk.kth_cost(rows, goal.k, examined)
        isolation = scores(near)
        bars = isolation.copy() if wanted is near else scores(wanted)
        bars[walk.screen.cutoffs(rows, wanted) > 1.5 * wanted] = np.nan  # screening is too coarse
        spreads = np.hypot(walk.spreads, self.usual_spread) * walk.length_penalty
        outlook = Outlook(bars, spreads[rows], isolation > self.most_isolation)
        limits = self.least_isolation, self.most_isolation
        widening = self.caution, self.patience, self.most_crowding
        _ask_more(*outlook[:2], isolation, *walk.review(rows, examined, near), limits, widening)
        return outlook


@jit(_nrt=False)
def _ask_more(
    bars: np.ndarray,
    spreads: np.ndarray,
    isolation: np.ndarray,
    worst_predictions: np.ndarray,
    newcomers: np.ndarray,
    limits: tuple[float, float],
    widening: tuple[float, float, float],
) -> None:
    """Raise the bars and widen the spreads of queries whose predictions deserve less trust."""
    (least_isolation, most_isolation), (caution, patience, most_crowding) = limits, widening
    for a in range(len(bars)):
        # The further a query lies from the collection, the more its errors are shared by whole
        # regions, and the less its spread within one region says about the others.
        bars[a] += caution * max(isolation[a] - most_isolation, 0)
        # An unseen neighbour may be predicted as badly as any that is known.
        bars[a] = np.maximum(bars[a], worst_predictions[a])
        # In a crowd, neighbours differ by less than the landmarks can tell.
        spreads[a] *= min(max(least_isolation / max(isolation[a], 1e-30), 1), most_crowding)
        # A ranking that still turns up neighbours late has not put them first.
        spreads[a] *= 1 + patience * newcomers[a]

"""When a walk may stop."""

from typing import NamedTuple

import numpy as np

from ._matches import Goal
from ._scan import kth_smallest
from ._walk import Walk

LEAST_K = 10  # fewer neighbours are too few to calibrate on, so a walk always seeks this many
MOST_K = 100  # calibration vouches for no more, so larger searches are exact


class StoppingRule(NamedTuple):
    """Stop once every unexamined series is predicted `margin` spreads beyond the bar."""

    margin: float
    usual_spread: float  # added to a query's own, which may be small by luck
    familiar_score: float  # most stored series have LEAST_K others within this score

    def bars_and_spreads(
        self, walk: Walk, rows: np.ndarray, goal: Goal
    ) -> tuple[np.ndarray, np.ndarray]:
        """The score that a series must beat to matter, and the unit of the margin.

        A bar is NaN where screening is too coarse to tell the contenders apart.
        """
        projection = walk.sketch.projection
        costs, scores = walk.costs[rows], projection.scores
        near = bars = kth_smallest(costs, LEAST_K).astype(np.float64)
        if goal.k is None:
            bars = np.maximum(near, walk.screen.cost_of(goal.radius))
        elif goal.k > LEAST_K:
            bars = kth_smallest(costs, goal.k).astype(np.float64)
        # The further a query lies from the collection, the more its errors are shared by whole
        # regions, and the less its spread within one region says about the others.
        raised = scores(bars)
        nearby = raised if bars is near else scores(near)
        raised = raised + projection.caution * np.maximum(nearby - self.familiar_score, 0)
        raised[walk.screen.cutoffs(rows, bars) > 1.5 * bars] = np.nan
        return raised, np.hypot(walk.spreads[rows], self.usual_spread) * walk.length_penalty[rows]

"""The approximate search: examine series in order of predicted score, in doubling rounds.

After each round a query refits its prediction to the distances it has measured. That improves
the order, and tells it how wrong its predictions tend to be: its *spread*.
"""

import math

import numpy as np

from .._engine.packed import count, lengths
from .._kernels.feedback import refit
from .._kernels.layout import Lists
from ._collection import Screen
from ._ranking import Ranking
from ._scan import kth_smallest
from ._sketch import Sketch

FIRST_ROUND = 64
_LAST_REFIT = 2048  # more measurements than this barely improve the weights


class Walk:
    """A block of queries on their way through the collection.

    Row r has examined ``counts[r]`` series: ``ids[r]``, at ``costs[r]``, padded with infinity.
    """

    def __init__(self, screen: Screen, sketch: Sketch, skip: np.ndarray | None = None) -> None:
        self.screen, self.sketch = screen, sketch
        size, self._n = count(screen.queries), len(sketch.features)
        self._guesses = sketch.weights(screen.measure, screen.queries, screen.series)
        self._ranking = Ranking(sketch, self._guesses.copy(), skip)
        # Larger collections need longer shortlists, so they skip the smallest rounds.
        self._first_round = FIRST_ROUND << min(3, int(math.log2(max(1, self._n / 2000)) / 2))
        # A round that is learnt from cannot abandon any series, so only the early ones are.
        self._last_refit = min(_LAST_REFIT, max(256, self._n // 32))
        self._is_scored = self._has_final_pool = False
        self.offsets, self.spreads = np.zeros(size), np.zeros(size)
        # No stored series, and so no calibration, vouches for a query of a quite different length.
        steps, collection = lengths(screen.queries), screen.collection
        beyond = np.maximum(steps / collection.longest, collection.shortest / steps)
        self.length_penalty = np.maximum(beyond, 1) ** (1 / 3)
        self.counts = np.zeros(size, np.int64)
        self.ids, self.costs = np.empty((size, 0), np.int64), np.empty((size, 0), np.float32)

    @property
    def examined(self) -> int:
        return self.ids.shape[1]

    @property
    def next_round(self) -> int:
        return self.examined or self._first_round

    @property
    def is_futile(self) -> bool:
        """Whether another round would cost more than the exact scan can be expected to."""
        return 3 * self.examined >= self._n

    def prepare(self, rows: np.ndarray, ceilings: np.ndarray) -> np.ndarray:
        """Rank series for the next round. Return which of `rows` can take part."""
        ranking, needed = self._ranking, self.examined + self.next_round
        # Refitting promotes series from further down, so until it ends a pool runs well ahead.
        if needed * (1.5 if self._has_final_pool else 4) <= ranking.depth:
            if not self._is_scored:
                ranking.rescore(rows)
        elif needed <= self._last_refit:
            ranking.refill(rows, (8 if self.examined else 16) * needed)
        else:
            depth = max(3 * needed, min(12 * needed, self._n // 4))
            ranking.refill(rows, depth, ceilings - self.offsets[rows])
            self._has_final_pool = True
        self._is_scored = True
        return ranking.can_give(rows, self.next_round)

    def examine(
        self, rows: np.ndarray, ceilings: np.ndarray, k: int | None, quota: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Measure a round of each row's best series, or fewer if few score under its ceiling.

        Return which rows took a whole round, and the predicted scores, less their offsets. Given
        `k`, a row that will not learn from the round abandons what cannot be among its k nearest.
        """
        screen, done, quota = self.screen, self.examined, quota or self.next_round
        ids, predicted, counts = self._ranking.take(rows, quota, ceilings - self.offsets[rows])
        whole = counts == quota
        if not np.count_nonzero(counts):
            return whole, predicted
        self.counts[rows] += counts
        cutoffs = None
        learning = done + quota <= self._last_refit
        if k is not None and done and not (learning and whole.all()):
            cutoffs = screen.cutoffs(rows, kth_smallest(self.costs[rows], k))
            cutoffs[whole & learning] = np.inf
        starts = np.arange(0, ids.size, quota)
        lists = Lists(rows, ids.ravel(), starts, starts + counts)
        costs = screen.measure.costs(screen.queries, screen.series, lists, cutoffs)

        if not done and costs.shape == (len(self.ids), quota):
            self.ids, self.costs = ids, costs
            return whole, predicted
        shape = len(self.ids), done + quota
        all_ids, all_costs = np.zeros(shape, np.int64), np.full(shape, np.inf, costs.dtype)
        all_ids[:, :done], all_costs[:, :done] = self.ids, self.costs
        all_ids[rows, done:], all_costs[rows, done : done + costs.shape[1]] = ids, costs
        self.ids, self.costs = all_ids, all_costs
        return whole, predicted

    def examine_shortlist(self, size: int) -> None:
        """One round of exactly `size` for every query, however many scores tie."""
        rows = np.arange(len(self.ids))
        self._ranking.refill(rows, max(2 * size, 512, self._n // 256))
        if not self._ranking.can_give(rows, size).all():
            self._ranking.refill(rows, self._n)
        self.examine(rows, np.full(len(rows), np.inf), None, size)

    def learn(self, rows: np.ndarray) -> None:
        if self.examined <= self._last_refit:
            targets = self.sketch.projection.scores(self.costs[rows]).astype(np.float32)
            fitted = self._ranking.weights, self.offsets, self.spreads
            refit(self.sketch.features, rows, self.ids, targets, self._guesses, *fitted)
            self._is_scored = False

"""The approximate search: examine series in order of predicted score, in doubling rounds.

After each round a query refits its prediction to the distances it has measured. That improves
the order, and tells it how wrong its predictions tend to be: its *spread*.
"""

import numpy as np

from skdtwnys._engine.measures import infinities
from skdtwnys._engine.packed import count, lengths
from skdtwnys._engine.sifting import sifted_costs
from skdtwnys._kernels.layout import Lists
from skdtwnys._kernels.ranking.feedback import refit
from skdtwnys._kernels.ranking.nearest import kth_smallest, review
from skdtwnys._search.approximate.ranking import Ranking
from skdtwnys._search.approximate.sketch import Sketch
from skdtwnys._search.collection import Screen


class Walk:
    """A block of queries on their way through the collection.

    Row r has examined ``counts[r]`` series: ``ids[r]``, at ``costs[r]``, padded with infinity.
    """

    def __init__(self, screen: Screen, sketch: Sketch, skip: np.ndarray | None = None) -> None:
        self.screen, self.sketch = screen, sketch
        size, self._n = count(screen.queries), len(sketch.features)
        own_features = sketch.place(screen.measure, screen.queries, screen.series)
        self._guesses = sketch.projection.weights(own_features)
        self._ranking = Ranking(sketch, own_features, self._guesses.copy(), skip, screen.subset)
        self._is_scored = self._has_final_pool = False
        self.offsets, self.spreads = np.zeros(size), np.zeros(size)
        # No stored series, and so no calibration, vouches for a query of a quite different length.
        steps, collection = lengths(screen.queries), screen.collection
        beyond = np.maximum(steps / collection.longest, collection.shortest / steps)
        self.length_penalty = np.maximum(beyond, 1) ** (1 / 3)
        self.counts, self.has_stopped = np.zeros(size, np.int64), np.zeros(size, bool)
        self.ids, self.costs = np.empty((size, 0), np.int64), np.empty((size, 0), np.float32)

    @property
    def examined(self) -> int:
        return self.ids.shape[1]

    @property
    def next_round(self) -> int:
        return self.examined or self.sketch.first_round

    @property
    def is_futile(self) -> bool:
        """Whether another round would cost more than the exact scan can be expected to."""
        return 3 * self.examined >= self._n

    def prepare(
        self, rows: np.ndarray, ceilings: np.ndarray, is_isolated: np.ndarray
    ) -> np.ndarray:
        """Rank series for the next round. Return which of `rows` can take part."""
        ranking, needed = self._ranking, self.examined + self.next_round
        # Refitting promotes series from further down, so until it ends a pool runs well ahead.
        if needed * (1.5 if self._has_final_pool else 4) <= ranking.depth:
            if not self._is_scored:
                ranking.rescore(rows, is_isolated)
        elif needed <= self.sketch.last_refit:
            ranking.refill(rows, (8 if self.examined else 16) * needed)
        else:
            depth = max(3 * needed, min(12 * needed, self._n // 4))
            ranking.refill(rows, depth, ceilings - self.offsets[rows])
            self._has_final_pool = True
        self._is_scored = True
        return ranking.can_give(rows, self.next_round)

    def examine(
        self, rows: np.ndarray, ceilings: np.ndarray, k: int | None, quota: int | None = None
    ) -> np.ndarray:
        """Measure a round of each row's best series, or fewer if few score under its ceiling.

        A row that takes fewer has stopped. Return the predicted scores, less their offsets. Given
        `k`, a row that will not learn from the round abandons what cannot be among its k nearest.
        """
        screen, done, quota = self.screen, self.examined, quota or self.next_round
        ids, predicted, counts = self._ranking.take(rows, quota, ceilings - self.offsets[rows])
        self.has_stopped[rows] = is_last = counts < quota
        if not np.count_nonzero(counts):
            return predicted
        self.counts[rows] += counts
        cutoffs = None
        learning = done + quota <= self.sketch.last_refit
        if k is not None and done and (not learning or np.count_nonzero(is_last)):
            cutoffs = screen.cutoffs(rows, self.kth_cost(rows, k))
            if learning:
                cutoffs[~is_last] = np.inf
        starts = np.arange(0, ids.size, quota)
        lists = Lists(rows, ids.ravel(), starts, starts + counts)
        costs = sifted_costs(screen.measure, screen.queries, screen.series, lists, cutoffs)

        if costs.shape == (len(self.ids), quota):
            self.ids = np.concatenate([self.ids, ids], axis=1)
            self.costs = np.concatenate([self.costs, costs], axis=1)
            return predicted
        shape = len(self.ids), done + quota
        all_ids, all_costs = np.zeros(shape, np.int64), infinities(shape, costs.dtype)
        all_ids[:, :done], all_costs[:, :done] = self.ids, self.costs
        all_ids[rows, done:], all_costs[rows, done : done + costs.shape[1]] = ids, costs
        self.ids, self.costs = all_ids, all_costs
        return predicted

    def examine_shortlist(self, size: int) -> None:
        """One round of exactly `size` for every query, however many scores tie."""
        rows = np.arange(len(self.ids))
        self._ranking.refill(rows, max(2 * size, 512, self._n // 256))
        if not self._ranking.can_give(rows, size).all():
            self._ranking.refill(rows, self._n)
        self.examine(rows, np.full(len(rows), np.inf), None, size)

    def learn(self, rows: np.ndarray) -> None:
        if self.examined <= self.sketch.last_refit:
            targets = self.sketch.projection.scores(self.costs[rows]).astype(np.float32)
            prior = self._guesses, self.sketch.ridge
            fitted = self._ranking.weights, self.offsets, self.spreads
            refit(self.sketch.features, rows, self.ids, targets, *prior, *fitted)
            self._is_scored = False

    def kth_cost(self, rows: np.ndarray, k: int, examined: int | None = None) -> np.ndarray:
        """Each row's k-th smallest cost: now, or when the walk had examined that many."""
        return kth_smallest(self.costs, rows, examined or self.examined, k)

    def review(
        self, rows: np.ndarray, examined: int, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Look at the series, among the first `examined`, whose cost is within each row's limit.

        Return the highest score now predicted for them or for the query itself, and the share of
        them that displaced others in the latest round.
        """
        ranking, latest = self._ranking, max(self.sketch.first_round, examined // 2)
        scoring = self.sketch.features, ranking.own_features, ranking.weights, self.offsets
        return review(*scoring, self.ids, self.costs, rows, latest, examined, limits)

"""The approximate search: examine series in order of predicted score, in doubling rounds.

After each round a query refits its prediction to the distances it has measured. That improves
the order, and tells it how wrong its predictions tend to be: its *spread*.
"""

import numpy as np

from .._engine.packed import count
from .._kernels.feedback import refit
from .._kernels.layout import Lists, Pools
from .._kernels.ranking import fill_pools, take_best
from ._collection import Screen, spread_ids
from ._sketch import Sketch

FIRST_ROUND = 128
_LAST_REFIT = 2048  # more measurements than this barely improve the weights
_SAMPLE_RANK = 48  # a pool's ceiling is this rank in a sample, which fixes its size to about 15%
_HIGHEST_SCORE = 1e29


def first_round(n: int) -> int:
    """Larger collections need longer shortlists, so they skip the smallest rounds."""
    return FIRST_ROUND * 2 ** int(np.log2(max(1, n / 16_000)) / 2)


class Walk:
    """A block of queries on their way through the collection.

    Row r has examined ``ids[r]`` at ``costs[r]``, which is infinite in unused places.
    """

    def __init__(self, screen: Screen, sketch: Sketch, skip: np.ndarray | None = None) -> None:
        self._screen, self._sketch = screen, sketch
        self._features = sketch.features.array
        size, n = count(screen.queries), len(self._features)
        self._guesses = sketch.weights(screen.measure, screen.queries, screen.series)
        self._weights = self._guesses.copy()
        self._taken = np.zeros((size, n // 64 + 1), np.int64)
        if skip is not None:
            self._taken[np.arange(size), skip >> 6] = 1 << (skip & 63)
        self._pool_size = 0
        self._scores_are_current = False
        self.offsets, self.spreads = np.zeros(size), np.zeros(size)
        self.ids, self.costs = np.empty((size, 0), np.int64), np.empty((size, 0), np.float32)

    @property
    def examined(self) -> int:
        return self.ids.shape[1]

    @property
    def next_round(self) -> int:
        return self.examined or first_round(len(self._features))

    @property
    def is_futile(self) -> bool:
        """Whether another round would cost more than the exact scan can be expected to."""
        return 8 * self.examined >= len(self._features)

    def prepare(self, rows: np.ndarray, quota: int) -> np.ndarray:
        """Rank series for a round of `quota`. Return which of `rows` could be given that many."""
        needed = self.examined + quota
        if 4 * needed > self._pool_size:
            self._refill(rows, max(4 * needed, 8 * needed if self.examined else 16 * FIRST_ROUND))
        elif not self._scores_are_current:
            self._fill(self._pools.ids, rows, np.full(len(rows), _HIGHEST_SCORE), self._pools)
        self._scores_are_current = True
        sizes = self._pools.sizes[rows]
        return (sizes >= quota) & (sizes < self._pools.ids.shape[1])

    def examine(
        self, rows: np.ndarray, quota: int, ceilings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Measure each row's best `quota` series, or fewer if few score under its ceiling.

        Return how many each measured, and their predicted scores.
        """
        ids = np.zeros((len(rows), quota), np.int64)
        predicted, counts = np.empty(ids.shape, np.float32), np.empty(len(rows), np.int64)
        offsets = self.offsets[rows]
        take_best(self._pools, rows, ceilings - offsets, ids, predicted, counts)
        starts = np.arange(len(rows)) * quota
        screen = self._screen
        lists = Lists(rows, ids.ravel(), starts, starts + counts)
        costs = screen.measure.costs(screen.queries, screen.series, lists)

        done, shape = self.examined, (len(self.ids), self.examined + quota)
        all_ids, all_costs = np.zeros(shape, np.int64), np.full(shape, np.inf, costs.dtype)
        all_ids[:, :done], all_costs[:, :done] = self.ids, self.costs
        all_ids[rows, done:], all_costs[rows, done : done + costs.shape[1]] = ids, costs
        self.ids, self.costs = all_ids, all_costs
        return counts, predicted

    def examine_shortlist(self, size: int) -> None:
        """One round of exactly `size` for every query, however many scores tie."""
        rows = np.arange(len(self.ids))
        self._refill(rows, max(2 * size, 1024))
        sizes = self._pools.sizes
        if not ((sizes >= size) & (sizes < self._pools.ids.shape[1])).all():
            self._refill(rows, len(self._features))
        self.examine(rows, size, np.full(len(rows), np.inf))

    def learn(self, rows: np.ndarray) -> None:
        if self.examined <= _LAST_REFIT:
            targets = self._sketch.projection.scores(self.costs[rows]).astype(np.float32)
            fitted = self._weights, self.offsets, self.spreads
            refit(self._features, rows, self.ids, targets, self._guesses, *fitted)
            self._scores_are_current = False

    def _refill(self, rows: np.ndarray, size: int) -> None:
        """Give each row a pool of about its `size` best series."""
        n = len(self._features)
        self._pool_size, self._pools = size, self._new_pools(min(n, 2 * size) + 1, self._taken)
        if size >= n // 2:
            self._pool_size = 8 * n
            ceilings = np.full(len(rows), _HIGHEST_SCORE)
            self._pools = self._new_pools(n + 1, self._taken)
        else:
            sample = spread_ids(n, _SAMPLE_RANK * n // size)
            scored = self._new_pools(len(sample) + 1, self._taken)
            scored.scores[:] = _HIGHEST_SCORE
            self._fill(sample[None], rows, np.full(len(rows), _HIGHEST_SCORE), scored)
            edges = np.partition(scored.scores[rows], _SAMPLE_RANK, axis=1)[:, _SAMPLE_RANK]
            # Just under the edge, so that a crowd of duplicates on it cannot flood the pool.
            ceilings = np.nextafter(edges, np.float32(-np.inf)).astype(np.float64)
        self._fill(np.arange(n)[None], rows, ceilings, self._pools)

    def _new_pools(self, capacity: int, taken: np.ndarray) -> Pools:
        shape = len(taken), capacity
        sizes = np.zeros(len(taken), np.int64)
        return Pools(np.empty(shape, np.int64), np.empty(shape, np.float32), sizes, taken)

    def _fill(self, ids: np.ndarray, rows: np.ndarray, ceilings: np.ndarray, pools: Pools) -> None:
        fill_pools(self._features, ids, rows, self._weights, ceilings, pools)

"""For each query of a block, a pool of the unexamined series with the lowest predicted scores."""

import numpy as np

from skdtwnys._kernels.layout import Pools
from skdtwnys._kernels.ranking.pools import fill_pools, take_best
from skdtwnys._search.approximate.sketch import Sketch
from skdtwnys._search.collection import spread_ids
from skdtwnys._search.roster import Subset

_SAMPLE_RANK = 48  # a pool ends at this rank of a sample, which fixes its size to about 15%
_HIGHEST_SCORE = 1e29
_EVERY_SERIES = np.empty((1, 0), np.int64)


class Ranking:
    def __init__(
        self,
        sketch: Sketch,
        own_features: np.ndarray,
        weights: np.ndarray,
        skip: np.ndarray | None,
        subset: Subset | None,
    ) -> None:
        self.weights, self.own_features = weights, own_features
        self._features, self._tiles = sketch.features, sketch.tiles
        self._vector_index = sketch.vector_index
        self._taken = np.zeros((len(weights), len(self._features) // 64 + 1), np.int64)
        if subset is not None:
            self._taken[:] = subset.barred[: self._taken.shape[1]]
        if skip is not None:
            self._taken[np.arange(len(weights)), skip >> 6] |= 1 << (skip & 63)
        self._no_ceilings = np.full(len(weights), _HIGHEST_SCORE)
        self._sample: np.ndarray | None = None
        self.depth = 0.0  # how many of the best series the pools were drawn from
        self._is_cut = np.zeros(len(weights), bool)  # the pool holds all that is under a ceiling
        self._is_selective = np.ones(len(weights), bool)
        self._would_miss_itself = np.zeros(len(weights), bool)

    def refill(self, rows: np.ndarray, depth: int, ceilings: np.ndarray | None = None) -> None:
        """Pool about the `depth` best series of each row, but none above its ceiling."""
        n = len(self._features)
        if depth >= n // 2:
            self.depth, self._pools = np.inf, self._new_pools(n + 1)
            self._is_cut[:] = ceilings is not None
            self._fill(_EVERY_SERIES, rows, self._pools, ceilings)
            if ceilings is not None:
                self._give_up(rows, ceilings, self._pools.sizes[rows] / n)
            return
        self.depth, self._pools = depth, self._new_pools(2 * depth)
        self._draw(rows, ceilings)

    def rescore(self, rows: np.ndarray, is_isolated: np.ndarray) -> None:
        """Bring the pools up to date with new weights.

        Where the old weights were far off, the neighbours may never have entered the pool, so
        it is drawn again from the whole collection.
        """
        stale = is_isolated | self._would_miss_itself[rows]
        if self.depth < np.inf and np.count_nonzero(stale):
            self._draw(rows[stale])
            rows = rows[~stale]
        if len(rows):
            self._fill(self._pools.ids, rows, self._pools)

    def _draw(self, rows: np.ndarray, ceilings: np.ndarray | None = None) -> None:
        n, depth = len(self._features), int(self.depth)
        if self._sample is None:
            self._sample = spread_ids(n, _SAMPLE_RANK * n // depth)
        scored = self._new_pools(len(self._sample) + 1)
        scored.scores.fill(_HIGHEST_SCORE)
        self._fill(self._sample[None], rows, scored)
        rank = max(_SAMPLE_RANK, len(self._sample) * depth // n)
        scores = scored.scores[rows]
        scores.partition(rank, axis=1)
        # Just under the edge, so that a crowd of duplicates on it cannot flood the pool.
        edges = np.nextafter(scores[:, rank], np.float32(-np.inf)).astype(np.float64)
        self._would_miss_itself[rows] = np.vecdot(self.weights, self.own_features)[rows] > edges
        if ceilings is not None:
            self._is_cut[rows] = ceilings < edges
            edges = np.minimum(edges, ceilings)
            self._give_up(
                rows, ceilings, (scores <= ceilings[:, None]).sum(axis=1) / scores.shape[1]
            )
        if self._vector_index is not None:
            unserved = self._fill_from_index(rows, edges, scored, max(_SAMPLE_RANK, rank // 3))
            rows, edges = rows[unserved], edges[unserved]
        if len(rows):
            self._fill(_EVERY_SERIES, rows, self._pools, edges)

    def can_give(self, rows: np.ndarray, quota: int) -> np.ndarray:
        sizes = self._pools.sizes
        enough = (sizes >= quota) | self._is_cut
        return (enough & (sizes < self._pools.ids.shape[1]) & self._is_selective)[rows]

    def take(
        self, rows: np.ndarray, quota: int, ceilings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's best `quota`, or fewer if few are under its ceiling: ids, scores, counts."""
        ids = np.zeros((len(rows), quota), np.int64)
        scores, counts = np.empty(ids.shape, np.float32), np.empty(len(rows), np.int64)
        take_best(self._pools, rows, ceilings, ids, scores, counts)
        return ids, scores, counts

    def _give_up(self, rows: np.ndarray, ceilings: np.ndarray, shares: np.ndarray) -> None:
        """A ceiling that admits most of the collection is better served by a scan."""
        self._is_selective[rows] = (shares < 0.5) | (ceilings == np.inf)

    def _fill_from_index(
        self, rows: np.ndarray, edges: np.ndarray, sample: Pools, n_examples: int
    ) -> np.ndarray:
        """Fill pools through the vector index. Return which rows it did not serve well."""
        assert self._vector_index is not None
        pools, index = self._pools, self._vector_index
        pools.sizes[rows] = 0
        for row, edge in zip(rows, edges, strict=True):
            best = np.argpartition(sample.scores[row], n_examples)[:n_examples]
            examples = sample.ids[row, best[best < sample.sizes[row]]]
            ids = index.below(self.weights[row], edge, examples)
            if len(ids):
                self._fill(ids[None], np.array([row]), pools, np.array([edge]))
        expected = (sample.scores[rows] <= edges[:, None]).mean(axis=1) * len(self._features)
        return pools.sizes[rows] < expected / 3

    def _new_pools(self, capacity: int) -> Pools:
        shape = len(self.weights), capacity
        sizes = np.zeros(len(self.weights), np.int64)
        return Pools(np.empty(shape, np.int64), np.empty(shape, np.float32), sizes, self._taken)

    def _fill(
        self, ids: np.ndarray, rows: np.ndarray, pools: Pools, ceilings: np.ndarray | None = None
    ) -> None:
        ceilings = self._no_ceilings if ceilings is None else ceilings
        fill_pools(self._features, self._tiles, ids, rows, self.weights, ceilings, pools)

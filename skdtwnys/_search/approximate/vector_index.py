"""An inverted file, which spares large collections a scan of all their features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skdtwnys._engine.packed import frozen, offsets_of
from skdtwnys._engine.schedule import spans
from skdtwnys._kernels.ranking.codes import TILE, codes_below
from skdtwnys._search.collection import spread_ids

SMALLEST_INDEXED = 60_000
_TRAINING_PER_CELL, _ITERATIONS = 40, 8
_CHUNK = 2**10  # series; their distances to the centroids stay in cache


@dataclass(frozen=True)
class VectorIndex:
    """Features in k-means cells. A cell's mean score is its centroid's score.

    Each cell fills whole tiles. A series is about ``centroid + step * code * units``.
    """

    centroids: np.ndarray
    cells: np.ndarray  # of each series
    first_tiles: np.ndarray  # of each cell, and the end of the last
    units: np.ndarray  # of each feature
    members: np.ndarray  # the series at each place in the tiles
    steps: np.ndarray  # at each place; NaN if it is empty
    codes: np.ndarray  # int8, (tiles, features, TILE)

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        n_cells = min(1024, int(len(features) ** 0.5))
        training = features[spread_ids(len(features), _TRAINING_PER_CELL * n_cells)]
        centroids = training[:n_cells].copy()
        for _ in range(_ITERATIONS):  # not scikit-learn's: its threads ignore n_jobs, and forks
            cells = _nearest(centroids, training)
            sizes = np.bincount(cells, minlength=n_cells)[:, None]
            sums = np.transpose([np.bincount(cells, column, n_cells) for column in training.T])
            np.divide(sums, sizes, out=centroids, where=sizes > 0)
        return cls.in_cells(features, centroids, _nearest(centroids, features))

    @classmethod
    def in_cells(cls, features: np.ndarray, centroids: np.ndarray, cells: np.ndarray) -> Self:
        sizes, order = np.bincount(cells, minlength=len(centroids)), cells.argsort(kind="stable")
        first_tiles = offsets_of(-(-sizes // TILE))
        places = np.arange(len(cells)) + (first_tiles * TILE - offsets_of(sizes))[cells[order]]
        sample = spread_ids(len(cells), _CHUNK)
        units = np.median(np.abs(features[sample] - centroids[cells[sample]]), axis=0)
        units = np.maximum(units, units.max() / 100 or 1)

        members = np.zeros(first_tiles[-1] * TILE, np.int32)
        members[places] = order
        steps = np.full(len(members), np.nan, np.float32)
        codes = np.zeros((first_tiles[-1], features.shape[1], TILE), np.int8)
        for start, stop in spans(len(order), _CHUNK):
            ids, at = order[start:stop], places[start:stop]
            residuals = (features[ids] - centroids[cells[ids]]) / units
            steps[at] = np.abs(residuals).max(axis=1, initial=1e-20) / 127
            codes[at // TILE, :, at % TILE] = np.rint(residuals / steps[at, None])
        return cls(centroids, cells, first_tiles, units, members, steps, codes)

    def below(self, weights: np.ndarray, ceiling: float, examples: np.ndarray) -> np.ndarray:
        """Most series that score under `ceiling`, from a few more cells than hold `examples`."""
        scores = self.centroids @ weights
        deepest = scores[self.cells[examples]].max(initial=-np.inf)
        visited = scores.argsort()[: int(1.25 * (scores <= deepest).sum()) + 8]
        places = np.empty(np.diff(self.first_tiles)[visited].sum() * TILE, np.int32)
        stored = map(frozen, (self.codes, self.steps, self.first_tiles))
        count = codes_below(*stored, visited, ceiling - scores, weights * self.units, places)
        return self.members[places[:count]].astype(np.int64)

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any], features: np.ndarray) -> Self:
        """The codes follow from the cells, and are made if they were not saved."""
        return cls(**state) if "codes" in state else cls.in_cells(features, **state)


def _nearest(centroids: np.ndarray, points: np.ndarray) -> np.ndarray:
    halves = np.vecdot(centroids, centroids) / 2
    blocks = (points[start:stop] for start, stop in spans(len(points), _CHUNK))
    return np.concatenate(
        [(halves - block @ centroids.T).argmin(axis=1).astype(np.int16) for block in blocks]
    )

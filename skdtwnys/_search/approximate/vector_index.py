"""An optional faiss index that spares large collections a scan of all their features."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any, Self

import numpy as np

from skdtwnys._engine.schedule import spans
from skdtwnys._search.collection import spread_ids

SMALLEST_INDEXED = 60_000
_TRAINING_PER_CELL = 40
_CHUNK = 2**14


@cache
def has_faiss() -> bool:
    return find_spec("faiss") is not None


@contextmanager
def _faiss() -> Iterator[Any]:
    """The library, on this thread alone: OpenMP's own threads ignore n_jobs and hang on fork."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(threads)


@dataclass(frozen=True)
class VectorIndex:
    """Features in k-means cells, at a byte each. A cell's mean score is its centroid's score."""

    serialised: np.ndarray
    centroids: np.ndarray
    cells: np.ndarray  # of each series

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        n, width = features.shape
        n_cells = min(1024, int(n**0.5))
        training = features[spread_ids(n, _TRAINING_PER_CELL * n_cells)]
        cells = np.empty(n, np.int16)
        with _faiss() as faiss:
            kmeans = faiss.Kmeans(width, n_cells, niter=8, seed=0, min_points_per_centroid=1)
            kmeans.train(training)
            quantiser = faiss.IndexFlatIP(width)
            quantiser.add(kmeans.centroids)
            index = faiss.IndexIVFScalarQuantizer(
                quantiser, width, n_cells, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
            )
            # Cells go by distance though scores are inner products, so both steps are done here.
            index.sq.rangestat, index.sq.rangestat_arg = faiss.ScalarQuantizer.RS_meanstd, 4.5
            index.sq.train(training - kmeans.centroids[kmeans.assign(training)[1]])
            index.is_trained = True
            for start, stop in spans(n, _CHUNK):
                chunk = features[start:stop].copy()
                cells[start:stop] = nearest = kmeans.assign(chunk)[1]
                index.add_core(len(chunk), faiss.swig_ptr(chunk), None, faiss.swig_ptr(nearest))
            return cls(faiss.serialize_index(index), kmeans.centroids, cells)

    @cached_property
    def _index(self) -> Any:
        with _faiss() as faiss:  # read in place, so that processes share a memory-mapped file
            data = np.asarray(self.serialised)
            return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))

    def below(self, weights: np.ndarray, ceiling: float, examples: np.ndarray) -> np.ndarray:
        """Most series that score under `ceiling`, from a few more cells than hold `examples`."""
        scores = self.centroids @ weights
        deepest = scores[self.cells[examples]].max(initial=-np.inf)
        depth = min(len(scores), int(1.25 * (scores <= deepest).sum()) + 8)
        with _faiss() as faiss:
            parameters = faiss.SearchParametersIVF(nprobe=depth)
            return self._index.range_search(-weights[None], -ceiling, params=parameters)[2]

    def to_state(self) -> dict[str, Any]:
        return {"serialised": self.serialised, "centroids": self.centroids, "cells": self.cells}

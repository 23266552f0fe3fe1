"""A metric, under a window, on a back end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from skdtwnys._engine.backends import Backend
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.packed import mean_length
from skdtwnys._kernels.layout import Lists, Packed, Window

UNCONSTRAINED = Window(0, 1.0)


def infinities(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """In a third of np.full's time, which a lone query pays a dozen times."""
    array = np.empty(shape, dtype)
    array.fill(np.inf)
    return array


def against_all(rows: np.ndarray, candidates: np.ndarray) -> Lists:
    """Every one of `rows` against every one of `candidates`."""
    starts = np.zeros(len(rows), np.int64)
    return Lists(rows, candidates, starts, starts + len(candidates))


@dataclass(frozen=True)
class Measure:
    """Its methods take series that the metric has prepared."""

    metric: Metric
    window: Window
    backend: Backend

    def totals(
        self, queries: Packed, collection: Packed, lists: Lists, limits: np.ndarray | None = None
    ) -> np.ndarray:
        """A row for each list, padded with infinity.

        A total above its row's limit may be replaced by any value that is above it too.
        """
        if limits is None:
            limits = infinities(len(lists.rows), np.float64)
        width = np.maximum.reduce(lists.stops - lists.starts, initial=0)
        dtype: Any = collection.values.dtype if self.backend.is_compiled else np.float64
        out = infinities((len(lists.rows), width), dtype)
        if out.size:
            self.backend.fill(self.metric, self.window, queries, collection, lists, limits, out)
        return out

    def costs(
        self, queries: Packed, collection: Packed, lists: Lists, cutoffs: np.ndarray | None = None
    ) -> np.ndarray:
        """Squared distances, with cutoffs on those. Nothing guards their range."""
        if self.metric.power == 2:
            return self.totals(queries, collection, lists, cutoffs)
        limits = None if cutoffs is None else np.sqrt(cutoffs)
        with np.errstate(over="ignore"):
            return np.square(self.totals(queries, collection, lists, limits))

    @property
    def can_sift(self) -> bool:
        """Whether `costs` are totals that the 16-bit sieve bounds from below."""
        return self.metric.has_envelope_bound and self.backend.prunes

    def pair_cells(self, n: float, m: float, channels: int) -> float:
        """Roughly the work in one pair of these lengths, in univariate cells of DTW."""
        if not self.backend.is_compiled:
            return 200 * n * m * channels + 1e6  # scalar code, behind a Python call
        radius = self.window.steps + self.window.share * max(n, m)
        width = min(min(n, m), 2 * radius + 4 + abs(n - m))
        planes = channels if self.metric.warps_channels_alone else (channels + 1) / 2
        return max(n, m) * (width + 2) * planes * self.metric.work + 100

    def typical_cells(self, X: Packed, Y: Packed) -> float:
        """The work in a pair of series of the two sets' mean lengths."""
        return self.pair_cells(mean_length(X), mean_length(Y), X.channels)

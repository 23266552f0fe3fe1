"""Back ends: the only place where it matters how and where a block of costs is computed.

A *cost* is a squared distance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from skdtwnys._engine.packed import mean_length, unpack
from skdtwnys._kernels.elastic.block import block_costs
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
    """DTW under one window, on the CPU."""

    window: Window

    is_dtw: ClassVar[bool] = True
    block_cells: ClassVar[float] = 1e9  # tens of milliseconds: Ctrl-C and threads stay responsive
    block_pairs: ClassVar[int] = 2**17  # a block's costs stay in cache while they are used

    def check_available(self) -> None:
        """Raise if this machine cannot run the back end."""

    def costs(
        self, queries: Packed, collection: Packed, lists: Lists, cutoffs: np.ndarray | None = None
    ) -> np.ndarray:
        """A row for each list, padded with infinity.

        A cost above its row's cutoff may be replaced by any value that is above it too.
        """
        if cutoffs is None:
            cutoffs = infinities(len(lists.rows), np.float64)
        width = np.maximum.reduce(lists.stops - lists.starts, initial=0)
        dtype = collection.values.dtype if self.is_dtw else np.float64
        out = infinities((len(lists.rows), width), dtype)
        if out.size:
            self._fill(queries, collection, lists, cutoffs, out)
        return out

    def _fill(
        self,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        cutoffs: np.ndarray,
        out: np.ndarray,
    ) -> None:
        block_costs(queries, collection, lists, self.window, cutoffs, out)

    def pair_cells(self, n: float, m: float, channels: int) -> float:
        """Roughly the work in one pair of these lengths, in univariate cells."""
        radius = self.window.steps + self.window.share * max(n, m)
        width = min(min(n, m), 2 * radius + 4 + abs(n - m))
        return max(n, m) * (width + 2) * (channels + 1) / 2 + 100

    def typical_cells(self, X: Packed, Y: Packed) -> float:
        """The work in a pair of series of the two sets' mean lengths."""
        return self.pair_cells(mean_length(X), mean_length(Y), X.channels)


@dataclass(frozen=True)
class CallableMeasure(Measure):
    """A user's distance, called on pairs of (length, channels) arrays."""

    metric: Callable[[np.ndarray, np.ndarray], float]

    is_dtw: ClassVar[bool] = False

    def _fill(
        self,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        cutoffs: np.ndarray,
        out: np.ndarray,
    ) -> None:
        for a, query in enumerate(unpack(queries, lists.rows)):
            others = unpack(collection, lists.candidates[lists.starts[a] : lists.stops[a]])
            distances = np.array([self.metric(query.copy(), other.copy()) for other in others])
            wrong = distances[~(np.isfinite(distances) & (distances >= 0))]
            if wrong.size:
                raise ValueError(f"metric must return finite distances >= 0; got {wrong[0]}.")
            out[a, : len(others)] = distances**2

    def pair_cells(self, n: float, m: float, channels: int) -> float:
        return 200 * n * m * channels + 1e6  # scalar code, behind a Python call

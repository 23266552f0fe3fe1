"""Where a block of totals is computed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.metrics.custom import Custom
from skdtwnys._engine.packed import lengths, unpack
from skdtwnys._engine.rules import rule_for
from skdtwnys._kernels.elastic.block import block_totals
from skdtwnys._kernels.layout import Lists, Packed, Window


@dataclass(frozen=True)
class Backend:
    """The CPU's vector kernels."""

    block_cells: ClassVar[float] = 1e9  # tens of milliseconds: Ctrl-C and threads stay responsive
    block_pairs: ClassVar[int] = 2**17  # a block's totals stay in cache while they are used
    cached_values: ClassVar[float] = 2**19
    is_compiled: ClassVar[bool] = True
    prunes: ClassVar[bool] = True  # whether a cutoff saves it any work

    def check_metric(self, metric: Metric) -> None:
        """Raise if the back end cannot run this metric."""

    def check_available(self) -> None:
        """Raise if this machine cannot run the back end."""

    def fill(
        self,
        metric: Metric,
        window: Window,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        limits: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Write the totals of `lists`. One above its row's limit may be any value above that."""
        longest = 0
        if metric.length_share is not None:
            sides = (queries, lists.rows), (collection, lists.candidates)
            longest = max(lengths(*side).max() for side in sides)
        rule = rule_for(metric, out.dtype, queries.channels, longest, "totals")
        block_totals(queries, collection, lists, window, rule, limits, out)


@dataclass(frozen=True)
class Interpreter(Backend):
    """Python, for a user's own distance."""

    is_compiled: ClassVar[bool] = False
    prunes: ClassVar[bool] = False

    def fill(
        self,
        metric: Metric,
        window: Window,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        limits: np.ndarray,
        out: np.ndarray,
    ) -> None:
        assert isinstance(metric, Custom)
        for a, query in enumerate(unpack(queries, lists.rows)):
            others = unpack(collection, lists.candidates[lists.starts[a] : lists.stops[a]])
            distances = np.array(
                [metric.function(query.copy(), other.copy(), **metric.keywords) for other in others]
            )
            wrong = distances[~(np.isfinite(distances) & (distances >= 0))]
            if wrong.size:
                raise ValueError(f"metric must return finite distances >= 0; got {wrong[0]}.")
            out[a, : len(others)] = distances

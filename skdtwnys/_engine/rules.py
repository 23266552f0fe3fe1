"""A metric in the form that the CPU's kernels take. Only what is asked for is compiled."""

from functools import cache, lru_cache
from typing import Any, Literal

import numba
import numpy as np

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.packed import frozen
from skdtwnys._kernels.elastic.cells import Kind, Recurrence
from skdtwnys._kernels.elastic.diagonals import diagonals_address, pair_total
from skdtwnys._kernels.elastic.lanes import sweep_address
from skdtwnys._kernels.elastic.paths import pair_path
from skdtwnys._kernels.elastic.rule import Rule
from skdtwnys._kernels.layout import Window

Job = Literal["pairs", "totals", "paths", "bounds"]  # the first needs no tiles, the last only tiles


def rule_for(metric: Metric, dtype: np.dtype, channels: int, longest: int, job: Job) -> Rule:
    return _rule(metric, dtype, channels, lag_room(metric, longest), job)


def lag_room(metric: Metric, longest: int) -> int:
    """The length that a table of lag terms is made for: a power of two, so it is used again."""
    return 0 if metric.length_share is None else 1 << int(longest).bit_length()


@lru_cache(maxsize=32)
def _rule(metric: Metric, dtype: np.dtype, channels: int, room: int, job: Job) -> Rule:
    together = 1 if metric.warps_channels_alone else channels
    with np.errstate(over="ignore", under="ignore"):
        constants = np.array([*metric.constants(channels), 1.0])
        lag_terms = metric.lag_terms(np.arange(-room, 2 * room)) if room else np.empty(0)
        return Rule(
            *_addresses(metric.recurrence, together == 1, dtype, job),
            # The sieve writes its own for each grid.
            np.zeros_like(constants, dtype) if job == "bounds" else constants.astype(dtype),
            lag_terms.astype(dtype),
            metric.length_share or 0,
            together,
            metric.has_envelope_bound,
            metric.lists_only_matches,
        )


@cache
def _addresses(
    recurrence: Recurrence, is_univariate: bool, dtype: np.dtype, job: Job
) -> tuple[int, int]:
    kind, real = Kind(recurrence, is_univariate), numba.from_dtype(dtype)
    sweep = 0 if job == "pairs" else sweep_address(kind, real, job == "paths")
    return sweep, 0 if job == "bounds" else diagonals_address(kind, real)


@lru_cache(maxsize=32)
def pair_kernel(
    metric: Metric, dtype: np.dtype, channels: int, room: int, result: Literal["total", "path"]
) -> tuple[Any, Rule]:
    """`pair_total` or `pair_path`, less numba's look at the types, which outlasts a short pair."""
    rule, values = _rule(metric, dtype, channels, room, "pairs"), frozen(np.empty(0, dtype))
    kernel, extra = (
        (pair_path, (0, np.empty(0, np.int64))) if result == "path" else (pair_total, ())
    )
    arguments = values, values, channels, Window(0, 1.0), rule, *extra
    return kernel.compile(tuple(map(numba.typeof, arguments))), rule

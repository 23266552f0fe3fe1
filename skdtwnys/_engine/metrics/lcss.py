"""Longest common subsequence: the share of the shorter series' steps that find no match.

Its total counts the unmatched steps of both series, which only grows along a path.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.packed import with_values
from skdtwnys._kernels.elastic.arithmetic import cheapest, norm, where_at_most
from skdtwnys._kernels.elastic.cells import Recurrence
from skdtwnys._kernels.layout import Packed


def _one(step: Any, constants: Any) -> Any:
    return constants[0].constant(1)


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    across = where_at_most(norm(*cell.gap), constants[0], diagonal, diagonal + up.constant(2))
    return cheapest(across, left, up, up.constant(1))


@dataclass(frozen=True)
class LCSS(Metric):
    epsilon: float = 1.0

    name = "lcss"
    recurrence = Recurrence(step, _one, skips_starts=True)
    power = 1
    work = 2.0
    needs_lengths = lists_only_matches = True
    needs_float64 = True  # rounding would decide the gaps near epsilon
    is_scalable = False

    @property
    def _exponent(self) -> int:
        """Gaps near an extreme epsilon are brought to where they can be squared."""
        exponent = math.frexp(self.epsilon)[1]
        return -exponent if abs(exponent) > 400 else 0

    def constants(self, channels: int) -> tuple[float, ...]:
        return (math.ldexp(self.epsilon, self._exponent),)

    @property
    def prepares(self) -> bool:
        return self._exponent != 0

    def prepared(self, series: Packed) -> Packed:
        if not self.prepares:
            return series
        with np.errstate(over="ignore", under="ignore"):
            values = np.ldexp(series.values, self._exponent, dtype=np.float64)
        return with_values(series, values)

    def distances(self, totals: Any, n: Any, m: Any) -> Any:
        return 1 - (n + m - totals) / 2 / np.minimum(n, m)

    def totals(self, distances: np.ndarray, n: Any, m: Any) -> np.ndarray:
        return 2 * np.minimum(n, m) * distances + np.abs(n - m) + 0.5

    def finished_path(self, path: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        gaps = np.subtract(x[path[:, 0]], y[path[:, 1]], dtype=np.float64)
        with np.errstate(over="ignore"):
            return path[np.sqrt(np.vecdot(gaps, gaps)) <= self.constants(1)[0]]

"""Weighted DTW: a step costs more, the further it is from the diagonal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.elastic.arithmetic import cheapest, multiply_add, squared
from skdtwnys._kernels.elastic.cells import Recurrence

_LEAST_WEIGHT = 1e-250  # any less, and every distance between very long series would be zero
_LEAST_SCREENED_WEIGHT = 1e-4


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    return multiply_add(cell.lag_term, squared(*cell.gap), cheapest(diagonal, left, up))


@dataclass(frozen=True)
class WDTW(Metric):
    g: float = 0.05

    name = "wdtw"
    recurrence = Recurrence(step)
    work = 1.3
    length_share = 1
    has_average = True
    needs_float64 = True  # usual weights are beyond the range of float32

    def can_screen(self, longest: int) -> bool:
        return bool(expit(-self.g * longest / 2) >= _LEAST_SCREENED_WEIGHT)

    def lag_terms(self, places: np.ndarray) -> np.ndarray:
        return np.maximum(expit(self.g * places / 2), _LEAST_WEIGHT)

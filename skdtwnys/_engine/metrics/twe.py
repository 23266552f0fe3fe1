"""Time warp edit distance: match two steps and the two before them, or delete a step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.elastic.arithmetic import cheapest, norm
from skdtwnys._kernels.elastic.cells import Recurrence


def _deletion(step: Any, constants: Any) -> Any:
    return norm(*step.change) + constants[0]


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    match = constants.add(norm(*cell.earlier_gap(1, 1)), cell.lag_term)
    match = constants.add(norm(*cell.gap), match)
    return cheapest(diagonal + match, left + cell.y_term, up + cell.x_term)


@dataclass(frozen=True)
class TWE(Metric):
    nu: float = 0.001
    lmbda: float = 1.0

    name = "twe"
    recurrence = Recurrence(step, _deletion)
    power = 1
    work = 3.0
    in_total_units = ("nu", "lmbda")
    length_share = 0

    def constants(self, channels: int) -> tuple[float, ...]:
        return (self.nu + self.lmbda,)

    def lag_terms(self, places: np.ndarray) -> np.ndarray:
        return self.nu * places

"""Amerced DTW: each step off the diagonal pays a fixed penalty."""

from dataclasses import dataclass
from typing import Any

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.elastic.arithmetic import cheapest, plus_squared
from skdtwnys._kernels.elastic.cells import Recurrence


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    return plus_squared(cheapest(diagonal, left, up, constants[0]), *cell.gap)


@dataclass(frozen=True)
class ADTW(Metric):
    warp_penalty: float = 1.0

    name = "adtw"
    recurrence = Recurrence(step)
    work = 1.3
    in_total_units = ("warp_penalty",)
    has_envelope_bound = has_average = True

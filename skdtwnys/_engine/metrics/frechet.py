"""The discrete Fréchet distance: the largest gap on the best path."""

from dataclasses import dataclass
from typing import Any

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.elastic.arithmetic import cheapest, maximum, squared
from skdtwnys._kernels.elastic.cells import Recurrence


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    return maximum(cheapest(diagonal, left, up), squared(*cell.gap))


@dataclass(frozen=True)
class Frechet(Metric):
    name = "frechet"
    recurrence = Recurrence(step)
    work = 1.3

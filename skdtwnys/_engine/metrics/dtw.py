"""Dynamic time warping."""

from dataclasses import dataclass
from typing import Any

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.elastic.arithmetic import cheapest, plus_squared
from skdtwnys._kernels.elastic.cells import Recurrence


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    return plus_squared(cheapest(diagonal, left, up), *cell.gap)


@dataclass(frozen=True)
class DTW(Metric):
    independent: bool = False

    name = "dtw"
    recurrence = Recurrence(step)
    has_envelope_bound = has_average = True

    @property
    def warps_channels_alone(self) -> bool:
        return self.independent

"""Move-split-merge: change a value, or split or merge a step at a price."""

from dataclasses import dataclass
from typing import Any

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.elastic.arithmetic import (
    cheapest,
    maximum,
    minimum,
    multiply_add,
    squared,
    where_at_most,
)
from skdtwnys._kernels.elastic.cells import Recurrence


def _change(step: Any, constants: Any) -> Any:
    return step.change[0]


def _plus_outside(total: Any, change: Any, gap: Any) -> Any:
    """Add how far a step lies outside the range between the one before and the other series'."""
    zero = gap.constant(0)
    sign = where_at_most(zero, change, gap.constant(1), gap.constant(-1))
    outside = minimum(maximum(gap, minimum(change, zero)), maximum(change, zero))
    return multiply_add(outside, sign, total)


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    gap, _ = cell.gap
    left, up = _plus_outside(left, -cell.y_term, gap), _plus_outside(up, cell.x_term, gap)
    return cheapest(constants.add(abs(gap), diagonal), left, up, constants[0])


def _squared_change(step: Any, constants: Any) -> Any:
    return squared(*step.change)


def _outside_sphere(change: Any, gap: Any, diameter: Any) -> Any:
    """With all channels together, the range is the sphere that those two span. All is squared."""
    return where_at_most(change + gap, diameter, gap.constant(0), minimum(change, gap))


def dependent_step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    gap = squared(*cell.gap)
    left += _outside_sphere(cell.y_term, gap, squared(*cell.earlier_gap(0, 1)))
    up += _outside_sphere(cell.x_term, gap, squared(*cell.earlier_gap(1, 0)))
    return cheapest(diagonal + gap, left, up, constants[0])


@dataclass(frozen=True)
class MSM(Metric):
    c: float = 1.0
    independent: bool = True

    name = "msm"
    power = 1
    work = 4.0
    in_total_units = ("c",)

    @property
    def recurrence(self) -> Recurrence:
        if self.independent:
            return Recurrence(step, _change)
        return Recurrence(dependent_step, _squared_change)

    @property
    def warps_channels_alone(self) -> bool:
        return self.independent

    @property
    def is_scalable(self) -> bool:
        return self.independent

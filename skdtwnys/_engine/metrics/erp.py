"""Edit distance with real penalty: match two steps, or compare one with a fixed point."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skdtwnys._engine.metrics.base import Metric, shifted
from skdtwnys._kernels.elastic.arithmetic import cheapest, norm
from skdtwnys._kernels.elastic.cells import Recurrence
from skdtwnys._parameters import is_number


def _skip(step: Any, constants: Any) -> Any:
    return norm(*step.gap_to_constants)


def step(diagonal: Any, left: Any, up: Any, cell: Any, constants: Any) -> Any:
    across = constants.add(norm(*cell.gap), diagonal)
    return cheapest(across, constants.add(cell.y_term, left), up + cell.x_term)


def _is_finite(value: Any) -> bool:
    return is_number(value) and math.isfinite(value)


@dataclass(frozen=True)
class ERP(Metric):
    g: Any = 0.0
    g_arr: Any = None  # g for each channel

    name = "erp"
    recurrence = Recurrence(step, _skip, skips_starts=True)
    power = 1
    work = 2.0

    def __post_init__(self) -> None:
        if not _is_finite(self.g):
            raise self.invalid("g", "a finite number")
        if self.g_arr is not None:
            if not (
                np.iterable(self.g_arr) and list(self.g_arr) and all(map(_is_finite, self.g_arr))
            ):
                raise self.invalid("g_arr", "a finite number for each channel")
            object.__setattr__(self, "g_arr", tuple(map(float, self.g_arr)))

    def constants(self, channels: int) -> tuple[float, ...]:
        if self.g_arr is not None and len(self.g_arr) != channels:
            raise self.invalid("g_arr", f"a number for each of the {channels} channel(s)")
        return self.g_arr or (float(self.g),) * channels

    def rescaled(self, exponent: int, centre: np.ndarray | None = None) -> Self:
        point = self.g_arr if centre is None else self.constants(len(centre)) - centre
        g_arr = None if point is None else [shifted(value, exponent) for value in point]
        return replace(self, g=shifted(self.g, exponent), g_arr=g_arr)

    @property
    def reach(self) -> float:
        return max(map(abs, self.g_arr or (self.g,)))

"""What a metric tells the engine.

A metric's kernels give a *total* for each pair, which the metric turns into a distance. A search
works on *costs*, which are squared distances.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from skdtwnys._kernels.elastic.cells import Recurrence
from skdtwnys._kernels.layout import Packed
from skdtwnys._parameters import is_number


@dataclass(frozen=True)
class Metric:
    """The fields are the user's `metric_params`. A float among them is finite, and 0 or more."""

    name: ClassVar[str]
    power: ClassVar[int] = 2  # a total is the distance to this power
    work: ClassVar[float] = 1.0  # in a cell, where DTW's is 1
    in_total_units: ClassVar[tuple[str, ...]] = ()  # the parameters that are added to totals
    has_envelope_bound: ClassVar[bool] = False  # whether LB_Keogh is a lower bound of the total
    has_average: ClassVar[bool] = False  # whether, along fixed paths, a mean costs the least
    is_symmetric: ClassVar[bool] = True
    needs_lengths: ClassVar[bool] = False  # to turn a total into a distance
    lists_only_matches: ClassVar[bool] = False  # in an alignment
    length_share: ClassVar[int | None] = None  # see `lag_terms`; None if it has none

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is bool and not isinstance(value, bool | np.bool_):
                raise self.invalid(field.name, "True or False")
            if field.type is float and not (is_number(value) and 0 <= value < math.inf):
                raise self.invalid(field.name, "a finite number, 0 or more")
            if field.type in (bool, float):
                object.__setattr__(self, field.name, field.type(value))  # type: ignore[operator]

    def invalid(self, parameter: str, wanted: str) -> ValueError:
        return ValueError(
            f"metric_params[{parameter!r}] of {self.name!r} must be {wanted}; got "
            f"{getattr(self, parameter)!r}."
        )

    @property
    def recurrence(self) -> Recurrence:
        raise NotImplementedError

    @property
    def warps_channels_alone(self) -> bool:
        """Then the total is the sum of the channels' totals."""
        return False

    @property
    def is_scalable(self) -> bool:
        """Whether a distance grows with the values in proportion, and moves little if they do."""
        return True

    @property
    def needs_float64(self) -> bool:
        return False

    def can_screen(self, longest: int) -> bool:
        """Whether float32 stand-ins for series this long give nearly the true distances."""
        return self.is_scalable

    def constants(self, channels: int) -> tuple[float, ...]:
        """The numbers that the step is given."""
        return tuple(getattr(self, name) for name in self.in_total_units)

    def lag_terms(self, places: np.ndarray) -> np.ndarray:
        """The cells' `lag_term`, as a function of ``2 * abs(i - j) - length_share * max(n, m)``."""
        raise NotImplementedError

    @property
    def prepares(self) -> bool:
        """Whether `prepared` changes the series."""
        return False

    def prepared(self, series: Packed) -> Packed:
        """The series that the recurrence runs on."""
        return series

    def rescaled(self, exponent: int, centre: np.ndarray | None = None) -> Self:
        """The same metric, for values that have become ``(value - centre) * 2**exponent``."""
        names, shift = self.in_total_units, self.power * exponent
        changes: dict[str, Any] = {name: shifted(getattr(self, name), shift) for name in names}
        return replace(self, **changes) if changes else self

    @property
    def reach(self) -> float:
        """How far from zero the values lie that the metric itself compares steps with."""
        return 0.0

    def distances(self, totals: Any, n: Any, m: Any) -> Any:
        if self.power == 1:
            return totals
        return math.sqrt(totals) if isinstance(totals, float) else np.sqrt(totals)

    def totals(self, distances: np.ndarray, n: Any, m: Any) -> np.ndarray:
        return distances**self.power

    @property
    def finishes_paths(self) -> bool:
        """Whether `finished_path` may change a path."""
        return self.prepares or self.lists_only_matches

    def finished_path(self, path: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """From the path of the prepared series x and y, to that of the user's."""
        return path


def shifted(number: float, exponent: int) -> float:
    """``number * 2**exponent``, but always finite."""
    return math.ldexp(number, min(exponent, 1000 - math.frexp(number)[1]))

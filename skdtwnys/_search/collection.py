"""The stored series, and their float32 stand-ins for screening.

Searches compare stand-ins, twice as fast, then measure the few close calls on the real values.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.packed import count, lengths, with_values
from skdtwnys._engine.precision import Unscreened
from skdtwnys._kernels.layout import Packed
from skdtwnys._kernels.screening import TRUSTED, cutoffs_above, fill_error_bounds, fill_stand_ins
from skdtwnys._search.growing import Growing
from skdtwnys._search.roster import Roster, Subset


@dataclass(frozen=True)
class Collection:
    values: Growing
    offsets: Growing
    stand_ins: Growing | None  # None where the values can stand in for themselves
    centre: np.ndarray  # (channels,); a stand-in is (value - centre) * 2**exponent
    exponent: int
    shortest: int
    longest: int

    @classmethod
    def of(cls, series: Packed) -> Self:
        steps = series.values.reshape(-1, series.channels)
        sample = steps[spread_ids(len(steps), max(64, 1024 // series.channels))].astype(np.float64)
        centre = np.sort(sample, axis=0)[len(sample) // 2].copy()
        deviations = np.abs(sample / 2 - centre / 2)
        deviations = np.sort(deviations[deviations > 0])
        spread = deviations[len(deviations) // 2] if len(deviations) else 0.5
        as_they_are = 1e-5 < spread < 1e5 and np.abs(centre).max() < 200 * spread
        if series.values.dtype == np.float32 and as_they_are:
            centre, exponent, stand_ins = np.zeros_like(centre), 0, None
        else:
            exponent = -int(np.frexp(spread)[1])
            stand_ins = Growing(_stand_ins(series.values, centre, exponent))
        values, offsets, steps = Growing(series.values), Growing(series.offsets), lengths(series)
        return cls(values, offsets, stand_ins, centre, exponent, int(steps.min()), int(steps.max()))

    def extended(self, series: Packed) -> Self:
        values = self.values.extended(series.values)
        stand_ins = self.stand_ins
        if stand_ins is None and values.array.dtype != np.float32:
            stand_ins = Growing(_stand_ins(self.values.array, self.centre, self.exponent))
        if stand_ins is not None:
            stand_ins = stand_ins.extended(_stand_ins(series.values, self.centre, self.exponent))
        offsets = self.offsets.extended(series.offsets[1:] + len(self.values.array))
        steps = lengths(series)
        extremes = min(self.shortest, int(steps.min())), max(self.longest, int(steps.max()))
        return type(self)(values, offsets, stand_ins, self.centre, self.exponent, *extremes)

    def __len__(self) -> int:
        return count(self.series)

    @cached_property
    def series(self) -> Packed:
        return Packed(self.values.array, self.offsets.array, len(self.centre))

    def screened(self, measure: Measure) -> tuple[Measure, Packed]:
        """The measure and the series with which a search compares."""
        if not measure.metric.can_screen(self.longest):
            exponent = self.exponent if measure.metric.is_scalable else 0
            return Unscreened(
                measure.metric, measure.window, measure.backend, exponent
            ), self.series
        metric = measure.metric.rescaled(self.exponent, self.centre)
        measure = measure if metric is measure.metric else replace(measure, metric=metric)
        if self.stand_ins is None:
            return measure, self.series
        return measure, Packed(self.stand_ins.array, self.offsets.array, len(self.centre))

    def to_state(self, roster: Roster) -> dict[str, Any]:
        offsets = self.offsets.array
        return {
            "values": roster.blanked(self.values.array, offsets),
            "offsets": offsets,
            "stand_ins": self.stand_ins and roster.blanked(self.stand_ins.array, offsets),
            "centre": self.centre,
            "exponent": self.exponent,
            "shortest": self.shortest,
            "longest": self.longest,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        arrays = ("values", "offsets", "stand_ins")
        grown: dict[str, Any] = {
            name: Growing(state[name]) for name in arrays if state[name] is not None
        }
        return cls(**state | grown)


class Screen:
    """A block of queries as a search compares them, and how far that can be from the truth."""

    def __init__(
        self,
        collection: Collection,
        measure: Measure,
        queries: Packed,
        subset: Subset | None = None,
    ) -> None:
        self.subset = subset
        self.collection, self.exact_measure, self.exact_queries = collection, measure, queries
        self.measure, self.series = collection.screened(measure)
        if isinstance(self.measure, Unscreened):
            self.queries, self._exponent, self._trusted = queries, self.measure.exponent, np.inf
            self._bounds = np.tile([0, 1 + 1e-9], (count(queries), 1))
            return
        self._exponent, self._trusted = collection.exponent, TRUSTED
        values = _stand_ins(queries.values, collection.centre, collection.exponent)
        self.queries = with_values(queries, values)
        self._bounds, metric = np.empty((count(queries), 2)), self.measure.metric
        fill_error_bounds(
            *self.queries, collection.longest, metric.power, metric.reach, self._bounds
        )

    def cost_of(self, distances: Any) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            return np.ldexp(np.float64(distances), self._exponent) ** 2

    def cutoffs(self, rows: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Screened costs above which a series is surely further than one screened at `costs`."""
        return cutoffs_above(costs, rows, self._bounds, self._trusted)


@lru_cache(maxsize=16)
def spread_ids(total: int, wanted: int) -> np.ndarray:
    """Positions spread evenly, but with no period that could echo one in the data."""
    if wanted >= total:
        return np.arange(total)
    return (np.arange(wanted) * 0.6180339887498949 % 1 * total).astype(np.int64)


def _stand_ins(values: np.ndarray, centre: np.ndarray, exponent: int) -> np.ndarray:
    stand_ins = np.empty(len(values), np.float32)
    fill_stand_ins(values, np.array(centre), exponent, stand_ins)  # a saved centre may be read-only
    return stand_ins

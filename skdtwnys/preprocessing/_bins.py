"""A grid of equally long bins: reading its width, and going between times and bin numbers."""

import re
from datetime import timedelta
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skdtwnys._parameters import is_integer, is_number
from skdtwnys._tables.times import Times
from skdtwnys.preprocessing._rounding import onto_edges

_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9}
_NANOSECONDS |= {"h": 3600 * 10**9, "d": 86400 * 10**9, "D": 86400 * 10**9}


class Bins(NamedTuple):
    """Bin k starts k widths after the origin."""

    width: Any  # a number or a timedelta64
    origin: Any  # of the times' own kind
    name: Any  # of the column of times
    zone: Any = None
    is_calendar: bool = False  # whole days of the zone's wall clock, on which the origin is too

    @property
    def seconds(self) -> float | None:
        is_known = isinstance(self.width, np.timedelta64)
        return float(self.width / np.timedelta64(1, "s")) if is_known else None

    def snapped(self, times: np.ndarray) -> np.ndarray:
        """Put the times that only rounding keeps from an edge onto that edge."""
        if self._is_exact(times):
            return times
        return onto_edges(times, self.starts(self._nearest(times)), self.width, self.origin)

    def numbers(self, times: np.ndarray) -> np.ndarray:
        if self.is_calendar:
            times = wall_clock(times, self.zone)
        if self._is_exact(times):
            return (times - self.origin) // self.width
        nearest = self._nearest(times)
        return nearest - (times < self.starts(nearest))

    def numbers_from(self, times: np.ndarray) -> np.ndarray:
        """The first bins that start no earlier than the times."""
        numbers = self.numbers(times)
        return numbers + (self.starts(numbers) < times)

    def starts(self, numbers: np.ndarray) -> np.ndarray:
        if isinstance(self.width, float):  # 3 * 0.1 is not 0.3, but 3 / 10 is
            ratio = Fraction(self.width).limit_denominator(10**9)
            top, bottom = (
                ratio.as_integer_ratio() if float(ratio) == self.width else (self.width, 1)
            )
            return self.origin + numbers * float(top) / bottom
        edges = self.origin + numbers * self.width
        if not self.is_calendar:
            return edges
        local = pd.DatetimeIndex(edges).tz_localize(
            self.zone, np.ones(len(edges), bool), "shift_forward"
        )
        return local.tz_convert(None).to_numpy()

    def pandas_index(self, numbers: np.ndarray) -> Any:
        index = pd.Index(self.starts(numbers), name=self.name)
        return index if self.zone is None else index.tz_localize("UTC").tz_convert(self.zone)

    def _is_exact(self, times: np.ndarray) -> bool:
        return times.dtype.kind != "f" and not isinstance(self.origin + self.width, float)

    def _nearest(self, times: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # so many bins are refused for their number
            return np.rint((times.astype(np.float64, copy=False) - self.origin) / self.width)


def make_bins(width: Any, times: Times, name: Any, origin: Times | None = None) -> Bins:
    """Without an origin, bins are counted from zero, or from 1970 in UTC."""
    values = times.values
    if origin is None:
        zero = 0 if times.kind == "numbers" else np.zeros((), values.dtype)[()]
        return Bins(width, zero, name, times.zone)
    if times.kind == "numbers":
        return Bins(width, plain_number(origin.values[0], values), name)
    zone = origin.local_zone
    if zone is None or width % np.timedelta64(1, "D"):
        return Bins(width, origin.values[0], name, times.zone)
    return Bins(width, wall_clock(origin.values, zone)[0], name, zone, is_calendar=True)


def wall_clock(times: np.ndarray, zone: Any) -> np.ndarray:
    return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()


def plain_number(number: Any, times: np.ndarray) -> int | float:
    """An int where that keeps integer times exact. float32(0.01) becomes 0.01."""
    if is_integer(number) or (times.dtype.kind == "i" and number % 1 == 0 and abs(number) < 2**63):
        return int(number)
    return float(str(number) if isinstance(number, np.floating) else number)


def read_width(bin_width: Any, parameter: str, name: Any, times: np.ndarray) -> Any:
    if times.dtype.kind not in "mM":
        if (
            not isinstance(bin_width, np.timedelta64)
            and is_number(bin_width)
            and 0 < bin_width < np.inf
        ):
            return plain_number(bin_width, times)
        raise ValueError(
            f"Column {name!r} holds numbers, so {parameter} must be a positive number in the same "
            f"unit; got {bin_width!r}."
        )
    length = nanoseconds(bin_width)
    if not 0 < length < 2**63:
        raise ValueError(
            f"Column {name!r} holds times, so {parameter} must be a positive duration, such as "
            f"'20ms', '30s', '5min', '1h', '1d' or a timedelta; got {bin_width!r}."
        )
    # Nanoseconds overflow outside the years 1678 to 2262, so use them only where needed.
    width = np.timedelta64(length, "ns")
    return width if length % 1000 else width.astype("m8[us]")


def nanoseconds(duration: Any) -> int:
    """Return 0 for what is no duration."""
    if isinstance(duration, pd.Timedelta):
        duration = duration.to_timedelta64()
    elif isinstance(duration, timedelta):
        duration = np.timedelta64(duration)
    if isinstance(duration, np.timedelta64) and np.datetime_data(duration.dtype)[0] not in (
        "Y",
        "M",
        "generic",
    ):
        return int(duration.astype("m8[ns]").astype(np.int64))
    parts = isinstance(duration, str) and re.fullmatch(r"(\d+(?:\.\d+)?)? ?(\w+)", duration)
    return round(Fraction(parts[1] or 1) * _NANOSECONDS.get(parts[2], 0)) if parts else 0

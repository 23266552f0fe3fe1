"""Zero mean and unit variance for packed series, as the scaler and the searches apply them."""

from typing import Any, NamedTuple, Self

import numpy as np

from skdtwnys._engine.packed import with_values
from skdtwnys._kernels.layout import Packed
from skdtwnys._kernels.moments import moments, rounding_of, standardise


def channel_moments(series: Packed) -> tuple[np.ndarray, np.ndarray]:
    values, offsets, channels = series
    (mean,), (scale,) = moments(values, offsets[[0, -1]], channels, rounding_of(values.dtype))
    return mean, scale


def z_scores(series: Packed, rounding: float) -> np.ndarray:
    """The values, each series by its own means and deviations."""
    values, offsets, channels = series
    offsets = offsets.copy()  # writable, as for `channel_moments`, so one compilation serves both
    return standardise(values, offsets, *moments(values, offsets, channels, rounding), rounding)


class Standardizer(NamedTuple):
    per: str | None  # "series", "channel", or None to leave the values alone
    mean: Any = None  # of each channel, for "channel"
    scale: Any = None

    @classmethod
    def of(cls, per: str | None, series: Packed) -> Self:
        return cls(per, *channel_moments(series)) if per == "channel" else cls(per)

    def values_of(self, series: Packed) -> np.ndarray:
        rounding = rounding_of(series.values.dtype)
        if self.per == "series":
            return z_scores(series, rounding)
        means, scales = np.array([self.mean]), np.array([self.scale])
        return standardise(series.values, series.offsets[[0, -1]], means, scales, rounding)

    def applied(self, series: Packed) -> Packed:
        return with_values(series, self.values_of(series)) if self.per else series

    def restored(self, steps: np.ndarray) -> np.ndarray:
        """A copy of (steps, channels) in its own units, unless each series had its own."""
        if self.per != "channel":
            return steps.copy()
        return (steps * self.scale + self.mean).astype(steps.dtype, copy=False)

    def to_state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

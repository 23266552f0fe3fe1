"""A block's stand-ins: its values in float32, moved and scaled so that little is lost."""

import numpy as np

from skdtwnys._engine.packed import frozen
from skdtwnys._kernels.screening import CLIP
from skdtwnys._kernels.subsequence.keogh import Source
from skdtwnys._kernels.subsequence.windows import Windows, fill_extremes, fill_stand_ins

LARGEST_GROUP = 128  # of windows that share a bound
_PROBES = 64
_LEAST_DEVIATION = 1e-15  # in the units of the stand-ins; its square must not underflow


def typical_frame(values: np.ndarray, centres: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """For each channel, a centre, and a power of two that brings gaps from it to about 1."""
    frames = []
    for channel, probes in enumerate(values[:: max(1, len(values) // _PROBES)].T):
        centre = _middle(probes[probes == probes], 0.0) if centres is None else centres[channel]
        gaps = np.abs(probes / 2 - centre / 2)
        frames.append((centre, _middle(gaps[gaps > 0], abs(centre))))
    centres, sizes = np.array(frames).T
    return centres, np.ldexp(1.0, -np.frexp(sizes)[1].clip(-1000, 1000))


def _middle(values: np.ndarray, otherwise: float) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else otherwise


class Signal:
    """Arrays have a row for each channel, and are padded so that whole vectors can be read."""

    def __init__(
        self, values: np.ndarray, origin: np.ndarray | None, rounding: float, dtype: type
    ) -> None:
        """With an `origin`, windows are not normalised, and all channels share one unit."""
        self.is_raw, self.dtype = origin is not None, np.dtype(dtype)
        self.centres, self.units = typical_frame(values, origin)
        if self.is_raw:
            self.units[:] = self.units.min()
        columns, (steps, channels) = frozen(np.ascontiguousarray(values.T)), values.shape
        # One allocation, which the next block reuses; several would each be paged in anew.
        width = (steps // LARGEST_GROUP + 4) * LARGEST_GROUP
        memory: np.ndarray = np.empty((5 * channels + 1, width), dtype)
        stand_ins, means, scales = memory[: 3 * channels].reshape(3, channels, width)
        self.windows, self._spare = (
            Windows(means, scales, memory[-1]),
            memory[3 * channels : -1].ravel(),
        )
        for column, centre, unit, out in zip(
            columns, self.centres, self.units, stand_ins, strict=True
        ):
            fill_stand_ins(column, centre, unit, out)
        stand_ins[:, steps:] = stand_ins[:, steps - 1, None]
        with np.errstate(over="ignore"):
            least = (2 * rounding * np.abs(self.centres) * self.units).clip(_LEAST_DEVIATION, CLIP)
        self.source = Source(columns, stand_ins, least, self.is_raw)
        self._extremes = {1: (stand_ins, stand_ins)}

    def like_stand_ins(self, query: np.ndarray) -> np.ndarray:
        if not self.is_raw:
            return query
        with np.errstate(over="ignore"):
            return ((query - self.centres) * self.units).clip(-CLIP, CLIP)

    def extremes(self, segment: int) -> tuple[np.ndarray, np.ndarray]:
        """The highest and lowest of every so many steps: a power of two, up to a group."""
        if segment not in self._extremes:
            highs, lows = self.extremes(segment // 2)
            out, self._spare = self._spare[: highs.size], self._spare[highs.size :]
            out = out.reshape(2, len(highs), -1)
            fill_extremes(highs, lows, out)
            self._extremes[segment] = out[0], out[1]
        return self._extremes[segment]

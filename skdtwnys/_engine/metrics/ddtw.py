"""Derivative DTW: DTW of the series' slopes."""

from dataclasses import dataclass

import numpy as np

from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.metrics.dtw import DTW
from skdtwnys._engine.packed import lengths, offsets_of, pack
from skdtwnys._kernels.layout import Packed


@dataclass(frozen=True)
class DDTW(Metric):
    name = "ddtw"
    recurrence = DTW.recurrence
    has_envelope_bound = prepares = True

    def prepared(self, series: Packed) -> Packed:
        """Each step but the first and the last has a slope."""
        sizes, channels = lengths(series), series.channels
        if sizes.min() < 3:
            raise ValueError(
                f"metric='ddtw' needs 3 or more steps; series {sizes.argmin()} has {sizes.min()}."
            )
        steps = series.values.reshape(-1, channels)
        slopes = (steps[1:-1] - steps[:-2]) / 2 + (steps[2:] - steps[:-2]) / 4
        is_within, joins = np.ones(len(slopes), bool), series.offsets[1:-1] // channels
        is_within[joins - 1] = is_within[joins - 2] = False
        values = slopes.compress(is_within, axis=0).ravel()
        return pack(values, offsets_of((sizes - 2) * channels), channels)

    def finished_path(self, path: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.concatenate([path[:1], path + 1, path[-1:] + 2])

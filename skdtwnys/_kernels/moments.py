"""Means and deviations of runs of steps, and scaling by them."""

import numpy as np

from .._jit import jit


@jit
def moments(
    values: np.ndarray, offsets: np.ndarray, channels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation of each run and channel; the deviation of a constant is 1."""
    means, scales = np.empty((len(offsets) - 1, channels)), np.empty((len(offsets) - 1, channels))
    for run in range(len(means)):
        for channel in range(channels):
            steps = values[offsets[run] + channel : offsets[run + 1] : channels]
            # Measured from the first step, a constant is exactly zero and an offset costs no
            # digits. Measured in the largest such difference, squares stay in range.
            first, reach, mean, variance = np.float64(steps[0]), 1e-300, 0.0, 0.0
            for value in steps:
                reach = max(reach, abs(value - first))
            shrink = 1 / reach
            for value in steps:
                mean += (value - first) * shrink
            mean /= len(steps)
            for value in steps:
                variance += ((value - first) * shrink - mean) ** 2
            means[run, channel] = first + mean * reach
            scales[run, channel] = np.sqrt(variance / len(steps)) * reach if variance else 1
    return means, scales


@jit
def standardise(
    values: np.ndarray, offsets: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    scaled = np.empty(len(values), values.dtype)
    channels = means.shape[1]
    for run in range(len(means)):
        for step in range(offsets[run], offsets[run + 1], channels):
            for channel in range(channels):
                at = np.uintp(step + channel)
                scaled[at] = (values[at] - means[run, channel]) / scales[run, channel]
    return scaled

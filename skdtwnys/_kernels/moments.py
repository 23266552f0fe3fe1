"""Means and deviations of runs of steps, and scaling by them."""

from functools import cache

import numpy as np

from skdtwnys._jit import jit


@cache
def rounding_of(dtype: np.dtype) -> float:
    """The share of their size by which values may differ, and still be one value."""
    return max(float(np.finfo(dtype).eps), 16 * float(np.finfo(float).eps))


@jit
def moments(
    values: np.ndarray, offsets: np.ndarray, channels: int, rounding: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation of each run and channel; the deviation of a constant is 1.

    A channel is constant if it varies by no more than the share `rounding` of its size.
    """
    means, scales = np.empty((len(offsets) - 1, channels)), np.empty((len(offsets) - 1, channels))
    for run in range(len(means)):
        for channel in range(channels):
            steps = values[offsets[run] + channel : offsets[run + 1] : channels]
            # Measured from the first step, a constant is exactly zero and an offset costs no
            # digits. Measured in the largest such difference, squares stay in range.
            first, reach, mean, variance = np.float64(steps[0]), 1e-300, 0.0, 0.0
            for value in steps:
                reach = max(reach, abs(value - first))
            if reach <= rounding * abs(first):
                means[run, channel], scales[run, channel] = first, 1
                continue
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
    values: np.ndarray, offsets: np.ndarray, means: np.ndarray, scales: np.ndarray, rounding: float
) -> np.ndarray:
    scaled = np.empty(len(values), values.dtype)
    channels = means.shape[1]
    for run in range(len(means)):
        for step in range(offsets[run], offsets[run + 1], channels):
            for channel in range(channels):
                at = np.uintp(step + channel)
                mean, scale = means[run, channel], scales[run, channel]
                is_constant = scale == 1 and abs(values[at] - mean) <= rounding * abs(mean)
                scaled[at] = 0 if is_constant else (values[at] - mean) / scale
    return scaled

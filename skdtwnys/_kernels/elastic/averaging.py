"""The sums from which DTW barycentre averaging moves a centre."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.elastic.rule import Rule, lag_term
from skdtwnys._kernels.layout import Packed, Paths


@jit(_nrt=False)
def add_along_paths(
    centre: np.ndarray,
    collection: Packed,
    ids: np.ndarray,
    weights: np.ndarray,
    paths: Paths,
    rule: Rule,
    gaps: np.ndarray,
    valences: np.ndarray,
) -> None:
    """For each value of the centre, add up its gaps to the values that it meets, and their weight.

    Gaps, unlike the values themselves, keep their precision at any offset.
    """
    values, offsets, channels = collection
    cells, starts, stops, _ = paths
    for member in range(len(ids)):
        series = values[offsets[ids[member]] : offsets[ids[member] + 1]]
        longer = max(len(series), len(centre)) // channels
        for at in range(starts[member], stops[member]):
            i, j, weight = cells[np.uintp(at), 0], cells[np.uintp(at), 1], weights[member]
            if len(rule.lag_terms):
                weight *= lag_term(rule, i - j, longer)
            if channels == 1:
                gaps[np.uintp(i)] += weight * (
                    np.float64(series[np.uintp(j)]) - centre[np.uintp(i)]
                )
                valences[np.uintp(i)] += weight
                continue
            for channel in range(channels):
                own, other = np.uintp(i * channels + channel), np.uintp(j * channels + channel)
                gaps[own] += weight * (np.float64(series[other]) - centre[own])
                valences[own] += weight


@jit(_nrt=False)
def add_stretched(
    collection: Packed, ids: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add up the weighted series, each interpolated to the length of `sums`."""
    values, offsets, channels = collection
    length = len(sums) // channels
    for member in range(len(ids)):
        series, weight = values[offsets[ids[member]] : offsets[ids[member] + 1]], weights[member]
        if len(series) == len(sums):
            for at in range(len(sums)):
                sums[at] += weight * series[at]
            continue
        last = len(series) // channels - 1
        for step in range(length):
            time = step * last / max(length - 1, 1)
            before, after, share = int(time), min(int(time) + 1, last), time - int(time)
            for channel in range(channels):
                early, late = (
                    series[before * channels + channel],
                    series[after * channels + channel],
                )
                sums[step * channels + channel] += weight * ((1 - share) * early + share * late)

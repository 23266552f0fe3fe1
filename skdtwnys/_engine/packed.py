"""Operations on packed series."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from skdtwnys._kernels.hashing import hash_series
from skdtwnys._kernels.layout import Packed

PROBES = 16  # the values of a series that its place in an order depends on, beside its mean


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. Memory maps are read-only, and numba compiles anew for each flag."""
    view = np.asarray(array).view()
    view.setflags(write=False)
    return view


def pack(values: np.ndarray, offsets: np.ndarray, channels: int) -> Packed:
    return Packed(frozen(values), frozen(offsets), channels)


def alone(values: np.ndarray, channels: int) -> Packed:
    """A collection of one flat series."""
    return pack(values, np.array([0, len(values)]), channels)


def joined(series: Sequence[np.ndarray], channels: int) -> Packed:
    """A collection of flat series."""
    return pack(np.concatenate(series), offsets_of(np.array(list(map(len, series)))), channels)


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def count(series: Packed) -> int:
    return len(series.offsets) - 1


def lengths(series: Packed, ids: Any = slice(None)) -> np.ndarray:
    return (series.offsets[1:][ids] - series.offsets[:-1][ids]) // series.channels


def with_values(series: Packed, values: np.ndarray) -> Packed:
    return Packed(frozen(values), series.offsets, series.channels)


def astype(series: Packed, dtype: Any) -> Packed:
    if series.values.dtype == dtype:
        return series
    return with_values(series, series.values.astype(dtype))


def section(series: Packed, start: int, stop: int) -> Packed:
    """Consecutive series, without copying their values."""
    offsets = series.offsets[start : stop + 1]
    return pack(series.values[offsets[0] : offsets[-1]], offsets - offsets[0], series.channels)


def one_channel(series: Packed, at: int) -> Packed:
    return pack(series.values[at :: series.channels].copy(), series.offsets // series.channels, 1)


def hashes(series: Packed, n: int) -> np.ndarray:
    """Of the first n series."""
    found = np.empty(n, np.uint64)
    hash_series(series.values, series.offsets, found)
    return found


def content_keys(series: Packed, mixture: np.ndarray) -> np.ndarray:
    """A number to sort by that rounding barely moves: the mean, plus a mixture of a few values."""
    starts, sizes = series.offsets[:-1], np.diff(series.offsets)
    with np.errstate(over="ignore", invalid="ignore"):  # the key only has to be repeatable
        keys = np.add.reduceat(series.values, starts) / sizes
        for probe, weight in enumerate(mixture):
            keys += weight * series.values[starts + sizes * probe // len(mixture)]
    return keys


def shuffled_ids(series: Packed, random: np.random.RandomState) -> np.ndarray:
    """A random order of the series that follows their content, not their position."""
    keys = content_keys(series, random.normal(size=PROBES))
    return random.permutation(np.lexsort((keys, lengths(series))))


def take(series: Packed, ids: np.ndarray) -> Packed:
    sizes = lengths(series, ids) * series.channels
    offsets = offsets_of(sizes)
    if offsets[-1] > 100 * len(ids):  # an index for each value would outweigh long series
        return pack(np.concatenate(unpack(series, ids)).ravel(), offsets, series.channels)
    sources = np.repeat(series.offsets[ids] - offsets[:-1], sizes) + np.arange(offsets[-1])
    return pack(series.values[sources], offsets, series.channels)


def unpack(series: Packed, ids: Iterable[int] | None = None) -> list[np.ndarray]:
    """Views of shape (length, channels)."""
    values, offsets, channels = series
    chosen = range(count(series)) if ids is None else ids
    return [values[offsets[i] : offsets[i + 1]].reshape(-1, channels) for i in chosen]


def mean_length(series: Packed) -> float:
    return len(series.values) / series.channels / count(series)

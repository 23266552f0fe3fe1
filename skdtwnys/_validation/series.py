"""Series in any accepted form to packed series."""

from collections.abc import Iterable, Mapping, Set
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skdtwnys._engine.packed import frozen, offsets_of, pack
from skdtwnys._kernels.finite import all_finite
from skdtwnys._kernels.layout import Packed
from skdtwnys._tables.named import NamedSeries, Origin, origin_of
from skdtwnys._tables.spelling import places_of
from skdtwnys._validation.frames import (
    SUSPICIOUSLY_MANY_CHANNELS,
    origin_of_rows,
    refuse_times_as_a_channel,
    series_in,
)
from skdtwnys._validation.numbers import (
    FLOATS,
    column_names,
    in_time_order,
    is_table,
    to_array,
    to_floats,
)

_LAYOUT = (
    "The layout is (n_series, length, channels), and (length, channels) for one series; for "
    "aeon's (n_series, channels, length), swap the last two axes."
)


class Reading(NamedTuple):
    """Packed series, and what else their container said of them."""

    series: Packed
    shape: tuple[int, ...] | None  # None for a sequence of series that differ in shape
    channel_names: list[str] | None = None
    origin: Origin | None = None
    step_names: list[str] | None = None  # the columns of a data frame whose rows are series

    @property
    def table_width(self) -> int | None:
        """The width, if the series came as a 2-D rectangle without padding."""
        shape = self.shape or ()
        is_rectangle = len(shape) == 2 and shape[0] * shape[1] == len(self.series.values)
        return shape[1] if is_rectangle else None


def read_series(series: Any, name: str) -> tuple[np.ndarray, int]:
    """One series as its flat values, without padding, and its number of channels."""
    array = to_floats(in_time_order(series, name), name)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have shape (length,) or (length, channels); got {array.shape}."
        )
    channels = 1 if array.ndim == 1 else array.shape[1]
    values = frozen(array.ravel())
    if not (len(values) and all_finite(values)):
        values = _strip_padding(values, np.array([0, len(values)]), channels, name).values
    return values, channels


def read_collection(
    X: Any, name: str = "X", *, copy: bool = False, channel_names: list[str] | None = None
) -> Reading:
    """Read many series. Those that name their channels are put in `channel_names`' order."""
    if isinstance(X, NamedSeries):
        return _read_named_block(X, name, copy, channel_names)
    origin = None
    if hasattr(X, "shape") or hasattr(X, "__array__"):
        names = None
        if type(X) is not np.ndarray:
            if isinstance(X, pd.Series) and X.index.nlevels > 1 and X.dtype.kind in "fiub":
                X = X.to_frame(X.name or "value")
            if is_table(X) and (series := series_in(X, name)):
                return _read_sequence(series, name, channel_names)._replace(shape=None)
            origin, names = origin_of_rows(X), column_names(X)
        X = to_array(X, name)
        if X.dtype != object or X.ndim != 1:
            return Reading(
                _read_block(to_floats(X, name), name, copy), X.shape, None, origin, names
            )
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(f"{name} must be an array or a sequence of series; got {type(X).__name__}.")
    reading = _read_sequence(list(X), name, channel_names)
    return reading._replace(origin=origin) if origin and not reading.origin else reading


def refuse_bare_series(reading: Reading, channels: int, name: str) -> None:
    """Refuse what reads as many series of one channel, but is more likely one of `channels`."""
    if channels > 1 and reading.series.channels == 1 and (reading.shape or ())[1:] == (channels,):
        raise _bare_series(name, reading.shape)


def _bare_series(name: str, shape: Any) -> ValueError:
    return ValueError(
        f"{name} looks like one series of shape (length, channels) = {shape}, but must hold a "
        "collection. Wrap it in a list: [series]."
    )


def check_channels(expected: int, given: int, expected_name: str, name: str) -> None:
    if given != expected:
        raise ValueError(
            f"{name} has {given} channel(s), but {expected_name} has {expected}. {_LAYOUT}"
        )


def refuse_single_steps(longest: int, channels: int, name: str) -> None:
    """One step of many channels has nothing to warp: it is a univariate series on its side."""
    if longest == 1 and channels >= SUSPICIOUSLY_MANY_CHANNELS:
        raise ValueError(f"{name}: every series is one step of {channels} channels. {_LAYOUT}")


def _not_a_collection(name: str, shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{name} must hold series: shape (n_series, length) or (n_series, length, channels), or a "
        f"list of arrays; got shape {shape}. Reshape your data: for one series, pass [series]."
    )


def _read_block(array: np.ndarray, name: str, copy: bool) -> Packed:
    if array.ndim not in (2, 3):
        raise _not_a_collection(name, array.shape)
    if not array.size:
        nothing = "0 feature(s)" if len(array) else "0 sample(s)"
        raise ValueError(
            f"{name} is empty: {nothing} (shape={array.shape}) while a minimum of 1 is required."
        )
    channels = 1 if array.ndim == 2 else array.shape[2]
    refuse_single_steps(array.shape[1], channels, name)
    values = array.flatten() if copy else array.ravel()
    offsets = np.arange(0, array.size + 1, array.shape[1] * channels)
    return _checked(values, offsets, channels, name)


def _read_named_block(
    X: NamedSeries, name: str, copy: bool, channel_names: list[str] | None
) -> Reading:
    array, names, origin = to_floats(X, name), column_names(X), origin_of(X)
    if array.ndim == 2 and not origin and (names or X.id is not None):
        raise _bare_series(name, array.shape)
    if names:
        channel_names = channel_names or names
        array = in_channel_order(array, names, channel_names, name)
    return Reading(_read_block(array, name, copy), array.shape, channel_names, origin)


def _read_sequence(items: list[Any], name: str, channel_names: list[str] | None) -> Reading:
    if not items:
        raise ValueError(f"{name} is empty: 0 sample(s) while a minimum of 1 is required.")
    arrays, names = items, column_names(items[0])
    shapes = _shapes_if_alike(items)
    if shapes and (not names or channel_names in (None, names)):
        channel_names, steps = channel_names or names, np.concatenate(items)
    else:
        arrays, channel_names = _as_arrays(items, name, channel_names)
        steps, shapes = np.concatenate(arrays, axis=None), {array.shape for array in arrays}
    lengths = np.fromiter(map(len, arrays), np.int64, len(arrays))
    channels = arrays[0].size // len(arrays[0])
    if len(arrays) > 1:
        refuse_single_steps(lengths.max(), channels, name)
    shape = (len(arrays), *shapes.pop()) if len(shapes) == 1 else None
    series = _checked(steps.ravel(), offsets_of(lengths * channels), channels, name)
    return Reading(series, shape, channel_names, origin_of(items))


def _shapes_if_alike(items: list[Any]) -> set[tuple[int, ...]]:
    """Empty unless they are sound arrays that differ only in length, and so can just be joined."""
    kinds = set(map(type, items))
    if kinds == {NamedSeries}:
        if len(set(map(attrgetter("channel_names"), items))) > 1:
            return set()
    elif kinds != {np.ndarray}:
        return set()
    shapes = set(map(attrgetter("shape"), items))
    are_alike = (
        set(map(attrgetter("dtype"), items)) <= FLOATS
        and all(len(shape) in (1, 2) and all(shape) for shape in shapes)
        and len({shape[1:] for shape in shapes}) == 1
    )
    return shapes if are_alike else set()


def _as_arrays(
    items: list[Any], name: str, channel_names: list[str] | None
) -> tuple[list[np.ndarray], list[str] | None]:
    """Each series as floats, and the names of the channels in the order that all now have."""
    arrays, channels = [], 0
    for position, item in enumerate(items):
        label = f"Series {position} of {name}"
        array = to_floats(in_time_order(item, label), label)
        if array.ndim == 0:
            raise _not_a_collection(name, (len(items),))
        if array.ndim > 2:
            raise ValueError(f"{label} has shape {array.shape}. {_LAYOUT}")
        if not array.size:
            raise ValueError(f"{label} is empty.")
        if names := column_names(item):
            if not (channel_names or isinstance(item, NamedSeries)):
                refuse_times_as_a_channel(names, label)
            channel_names = channel_names or names
            array = in_channel_order(array, names, channel_names, label)
        own_channels = array.size // len(array)
        channels = channels or own_channels
        check_channels(channels, own_channels, "series 0", label)
        arrays.append(array)
    return arrays, channel_names


def in_channel_order(
    array: np.ndarray, names: list[str], expected: list[str], label: str
) -> np.ndarray:
    if names == expected or len(names) == len(expected) == 1:
        return array
    places = [places_of(channel, names) for channel in expected]
    if sorted(places) != [[place] for place in range(len(names))]:
        raise ValueError(
            f"{label} has the channels {names}, but {expected} are expected. Make them match."
        )
    return array[..., [place for (place,) in places]]


def _checked(values: np.ndarray, offsets: np.ndarray, channels: int, name: str) -> Packed:
    series = pack(values, offsets, channels)
    if all_finite(series.values):
        return series
    return _strip_padding(values, offsets, channels, f"Series {{}} of {name}")


def _strip_padding(values: np.ndarray, offsets: np.ndarray, channels: int, label: str) -> Packed:
    """Drop trailing all-NaN steps, and refuse whatever else is not finite."""
    if not len(values):
        raise ValueError(f"{label} is empty.")
    steps, starts = values.reshape(-1, channels), offsets[:-1] // channels
    real = ~np.isnan(steps).all(axis=1)
    resumes = np.append(~real[:-1] & real[1:], False)
    resumes[starts[1:] - 1] = False  # padding may end where the next series begins
    wrong = resumes | (real & ~np.isfinite(steps).all(axis=1))
    if wrong.any():
        at = int(wrong.argmax())
        series = int(starts.searchsorted(at, side="right")) - 1
        step = int(np.isfinite(steps[starts[series] : at + 1]).all(axis=1).argmin())
        cause = "infinity" if np.isinf(steps[starts[series] + step]).any() else "a gap (NaN)"
        raise ValueError(
            f"{label.format(series)} has {cause} at step {step}. Values must be finite; NaN is "
            "allowed only as padding, in all channels, after a series' last step."
        )
    lengths = np.add.reduceat(real, starts, dtype=np.int64)
    if not lengths.all():
        raise ValueError(f"{label.format(lengths.argmin())} is empty: it holds only NaN.")
    return pack(steps[real].ravel(), offsets_of(lengths * channels), channels)

"""Arrays that remember what their channels and series are called."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from skdtwnys._saving.names import rebuild


class Origin(NamedTuple):
    """Which series of their table some series are. For one series, both are scalars."""

    ids: Any
    positions: Any  # in the table's sorted ids; None if unknown


class NamedSeries(np.ndarray):
    """A NumPy array of one series, or of several, that knows its id and its channels' names.

    :func:`series_from_frame` and :class:`SeriesScaler` make them, and estimators match channels by
    these names. Indexing, copying and arithmetic keep the names. Whatever else might move the
    channels drops them, and so does ``numpy.asarray``.

    Attributes
    ----------
    channel_names : tuple of str, or None
        In the order of the last axis.
    id : object
        The series' id, or None if that is unknown. For several series, an array of those.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.preprocessing import series_from_frame
    >>> table = pd.DataFrame({"id": "a", "time": [0, 1], "bar": [1, 2], "rpm": [70, 90]})
    >>> (series,), _ = series_from_frame(table)
    >>> series.id, series[:, ::-1].channel_names
    ('a', ('rpm', 'bar'))
    """

    channel_names: tuple[str, ...] | None = None
    id: Any = None
    _position: Any = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if not isinstance(part, NamedSeries):
            return part
        keys = _one_for_each_axis(key, self.ndim)
        if keys is None:
            return np.asarray(part)
        names, own_id, position = self.channel_names, self.id, self._position
        if isinstance(own_id, np.ndarray):
            first = keys.pop(0)
            own_id, position = own_id[first], None if position is None else position[first]
        if _is_one(keys[0]):  # a step is no series
            return np.asarray(part)
        if names and len(keys) > 1:
            names = tuple(np.atleast_1d(np.array(names, object)[keys[1]]))
        return named(part, names, own_id, position)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        if context and context[0].signature is None and plain.shape == self.shape:
            return self._naming(plain)
        return plain[()] if return_scalar else plain

    def copy(self, order: Any = "C") -> Self:
        """Return a copy, with the same names."""
        return self._naming(super().copy(order))

    def astype(self, *arguments: Any, **keywords: Any) -> Any:
        """Return the series in another dtype, with the same names."""
        return self._naming(super().astype(*arguments, **keywords))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return rebuild, ("skdtwnys.preprocessing", "NamedSeries", np.asarray(self)), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def _naming(self, array: np.ndarray) -> Any:
        return named(array, self.channel_names, self.id, self._position)


def named(
    array: np.ndarray, channel_names: Sequence[str] | None, ids: Any, positions: Any
) -> NamedSeries:
    series = array.view(NamedSeries)
    series.channel_names = tuple(channel_names) if channel_names else None
    series.id, series._position = ids, positions
    return series


def named_pieces(
    steps: np.ndarray,
    bounds: np.ndarray,
    channel_names: Sequence[str] | None,
    origin: Origin | None,
) -> list[Any]:
    """Cut the steps into series, which are plain arrays if there is nothing to name."""
    edges = bounds.tolist()
    pieces = [steps[start:stop] for start, stop in pairwise(edges)]
    if not (channel_names or origin):
        return pieces
    names, unknown = tuple(channel_names or ()), [None] * len(pieces)
    ids, positions = (unknown if each is None else each.tolist() for each in origin or (None, None))
    return [named(piece, names, *own) for piece, *own in zip(pieces, ids, positions, strict=True)]


def origin_of(series: Any) -> Origin | None:
    """Of an array or a list of series, if each has an id."""
    if isinstance(series, NamedSeries):
        has_ids = isinstance(series.id, np.ndarray) and all(i is not None for i in series.id[:1])
        return Origin(series.id, series._position) if has_ids else None
    for each in series:
        if not isinstance(each, NamedSeries) or each.id is None:
            return None
    positions = [each._position for each in series]
    ids = np.fromiter((each.id for each in series), object)
    return Origin(ids, None if None in positions else np.array(positions))


def _is_one(key: Any) -> bool:
    return isinstance(key, int | np.integer)


def _one_for_each_axis(key: Any, ndim: int) -> list[Any] | None:
    """None for an index that adds, joins or moves axes."""
    keys = list(key) if isinstance(key, tuple) else [key]
    others = [each for each in keys if not (each is ... or isinstance(each, slice))]
    lists = [each for each in others if not _is_one(each)]
    if lists and (len(others) > 1 or np.ndim(lists[0]) != 1):
        return None
    at = next((at for at, each in enumerate(keys) if each is ...), len(keys))
    before, after = keys[:at], keys[at + 1 :]
    return before + [slice(None)] * (ndim - len(before) - len(after)) + after

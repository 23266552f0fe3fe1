"""Stored series, as users choose them: by index or by mask."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from skdtwnys._search.roster import Roster
from skdtwnys._tables.named import Origin
from skdtwnys._validation.numbers import to_labels


def label_digest(labels: Any, first: int = 0) -> int:
    """A hash of row labels and their places, from `first` on. Digests of batches add up.

    It is 0 if the labels are the places themselves, or if there are none.
    """
    if labels is None:
        return 0
    places = hash_array(np.arange(first, first + len(labels)))
    if labels.dtype != np.int64:
        labels = list(map(_encodable, labels))
    own = hash_pandas_object(pd.Index(labels), index=False).to_numpy()
    return int(((own - places) * (places | np.uint64(1))).sum())


def _encodable(label: Any) -> Any:
    """A file's name may hold bytes that are no text, which pandas cannot hash."""
    return label.encode(errors="backslashreplace").decode() if isinstance(label, str) else label


def row_labels(X: Any, y: Any, origin: Origin | None) -> Any:
    indexed = [each.index for each in (X, y) if isinstance(each, pd.Series | pd.DataFrame)]
    return origin.ids if origin else next(iter(indexed), None)


def read_indices(given: Any, name: str, n_indices: int, digest: int) -> np.ndarray:
    """Indices that were given out, in the caller's order. `digest` is of the stored labels."""
    indices = to_labels(sorted(given) if isinstance(given, set | frozenset) else given, name)
    if indices.ndim > 1:
        raise ValueError(f"{name} must be one index or a row of them; got shape {indices.shape}.")
    indices = np.array(indices.tolist()).ravel() if indices.dtype == object else indices.ravel()
    if not len(indices):
        return np.empty(0, np.int64)
    if indices.dtype == bool:
        _check_mask(given, len(indices), name, n_indices, digest)
        return indices.nonzero()[0]
    if indices.dtype.kind not in "iu":
        raise ValueError(f"{name} must hold integers or booleans; got the dtype {indices.dtype}.")
    if indices.min() < 0 or indices.max() >= n_indices:
        raise ValueError(
            f"Stored series have indices from 0 to {n_indices - 1}, but {name} is {indices!r}."
        )
    return indices.astype(np.int64, copy=False)


def _check_mask(given: Any, length: int, name: str, n_indices: int, digest: int) -> None:
    if length != n_indices:
        raise ValueError(
            f"As a mask, {name} needs an entry for each of the {n_indices} series ever stored, "
            f"removed ones included; got {length}."
        )
    if not isinstance(given, pd.Series) or (not digest and given.index.is_monotonic_increasing):
        return
    if label_digest(given.index) != digest % 2**64:
        raise ValueError(
            f"The index of {name} is not that of the stored series, so its rows may be in another "
            "order. Put them in the order in which the series were stored, and call to_numpy()."
        )


def read_set(given: Any, name: str, roster: Roster, digest: int) -> np.ndarray:
    """Those of the chosen series that remain: ascending, and each once."""
    indices = read_indices(given, name, roster.n_indices, digest)
    if not (indices[1:] > indices[:-1]).all():
        lowest = indices.max() + 1
        if len(indices) > lowest <= max(2, min(len(indices), roster.n_indices) / 4):
            raise ValueError(
                f"{name} only repeats the numbers up to {lowest - 1}, so it looks like labels or a "
                "mask. Give a mask the dtype bool, and list each index once."
            )
        indices = np.unique(indices)
    return indices[roster.find(indices)[1]]


def read_remaining(given: Any, roster: Roster, digest: int) -> np.ndarray:
    indices = read_indices(given, "indices", roster.n_indices, digest)
    for gone in indices[~roster.find(indices)[1]][:1]:
        raise ValueError(f"Series {gone} has been removed.")
    return indices

"""Stored series, as users choose them: by index or by mask."""

from typing import Any

import numpy as np

from skdtwnys._search.roster import Roster
from skdtwnys._validation.numbers import to_labels


def read_indices(given: Any, name: str, n_indices: int) -> np.ndarray:
    """Indices that were given out, in the caller's order."""
    given = sorted(given) if isinstance(given, set | frozenset) else given
    indices = to_labels(given, name)
    if indices.ndim > 1:
        raise ValueError(f"{name} must be one index or a row of them; got shape {indices.shape}.")
    indices = indices.ravel()
    if indices.dtype == bool:
        if len(indices) != n_indices:
            raise ValueError(
                f"As a mask, {name} needs an entry for each of the {n_indices} series ever stored, "
                f"removed ones included; got {len(indices)}."
            )
        return indices.nonzero()[0]
    if not len(indices):
        return np.empty(0, np.int64)
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= n_indices:
        raise ValueError(
            f"Stored series have indices from 0 to {n_indices - 1}, but {name} is {indices!r}."
        )
    if len(indices) == n_indices > 2 and indices.max() <= 1:
        raise ValueError(f"{name} holds only 0 and 1. If it is a mask, give it the dtype bool.")
    return indices.astype(np.int64, copy=False)


def read_remaining(given: Any, roster: Roster) -> np.ndarray:
    indices = read_indices(given, "indices", roster.n_indices)
    for gone in indices[~roster.find(indices)[1]][:1]:
        raise ValueError(f"Series {gone} has been removed.")
    return indices


def ascending(indices: np.ndarray) -> np.ndarray:
    """Each once."""
    return indices if (indices[1:] > indices[:-1]).all() else np.unique(indices)

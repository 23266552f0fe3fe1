"""Columns that name things: series, sensors, devices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.columns import refuse_missing
from skdtwnys._tables.spelling import as_seen, tidy


def read_labels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct labels of a column, and each row's index into them."""
    if column.dtype == np.int64:  # they have one spelling
        codes, distinct = pd.factorize(column.to_numpy(), sort=True)
        return distinct, codes
    codes, distinct = pd.factorize(column)
    refuse_missing(column, codes < 0)
    labels = _one_spelling(distinct.tolist(), column)
    labels_in_order = sorted(set(labels))
    places = {label: place for place, label in enumerate(labels_in_order)}
    codes = np.fromiter(map(places.__getitem__, labels), np.int64, len(labels))[codes]
    if "" in places:
        refuse_missing(column, codes == places[""])
    if labels and isinstance(labels[0], int | float):
        # NumPy alone would make floats of integers that lie on both sides of 2**63.
        return np.array(pd.Index(labels_in_order)), codes
    return np.fromiter(labels_in_order, object), codes


def read_ids(columns: Sequence[pd.Series], n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Like :func:`read_labels`. With several columns a label is a tuple, and with none it is 0."""
    parts = list(map(read_labels, columns))
    if len(parts) < 2:
        return parts[0] if parts else (np.zeros(1, int), np.zeros(n_rows, int))
    owners = np.zeros(n_rows, np.int64)
    for labels, codes in parts:
        owners, distinct = pd.factorize(owners * len(labels) + codes, sort=True)
    rows = np.empty(len(distinct), np.int64)
    rows[owners] = np.arange(n_rows)
    tuples = zip(*(labels[codes[rows]].tolist() for labels, codes in parts), strict=True)
    return np.fromiter(tuples, object), owners


def _one_spelling(labels: list[Any], column: pd.Series) -> list[Any]:
    if all(isinstance(label, float) for label in labels):
        if not all(label.is_integer() for label in labels):
            return labels
        if max(map(abs, labels), default=0) >= 2**53:
            raise ValueError(
                f"Column {column.name!r} holds labels as floats, too large to be told apart. "
                "Read it as text."
            )
        return list(map(int, labels))  # one empty cell makes pandas read integers as floats
    if not any(isinstance(label, str) for label in labels):
        return labels
    # read_csv can make numbers of one part of a long column, and text of the rest.
    texts = [tidy(str(label)) for label in labels]
    spellings: dict[str, str] = {}
    looks = [as_seen(text) for text in texts]
    for text, seen in zip(texts, looks, strict=True):
        spellings[seen] = text if spellings.get(seen, text) == text else seen
    return [spellings[seen] for seen in looks]

"""Which column of the result each event belongs to, however its sensor is spelt."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.labels import read_labels
from skdtwnys._tables.spelling import lookalikes, loosely


def read_sensors(column: pd.Series, wanted: Iterable[Any] | None) -> tuple[list[str], np.ndarray]:
    """Return the result's column names, and each event's column or -1."""
    labels, codes = read_labels(column)
    found = [str(label) for label in labels]
    if wanted is None:
        for group in lookalikes(found):
            raise _two_spellings(column, [found[place] for place in group])
        return found, codes
    names = [str(name) for name in wanted]
    if isinstance(wanted, str) or len(set(names)) < len(names):
        raise ValueError(f"sensors must be a list of distinct names; got {wanted!r}.")
    places = match_sensors(column, labels, names)
    if len(found) and places.max() < 0:
        raise ValueError(f"None of the sensors {names[:5]} is in the log, which has {found[:5]}.")
    return names, places[codes]


def match_sensors(column: pd.Series, labels: np.ndarray, names: list[str]) -> np.ndarray:
    """Return each label's place among the names, or -1."""
    key = _as_number if labels.dtype.kind == "f" else loosely
    exact = {name: place for place, name in enumerate(names)}
    similar: dict[Any, list[str]] = {}
    for name in names:
        similar.setdefault(key(name), []).append(name)
    spellings: dict[str, str] = {}
    places = []
    for label in map(str, labels):
        fitting = [label] if label in exact else similar.get(key(label), [])
        if len(fitting) > 1:
            raise ValueError(f"{label!r} in column {column.name!r} may be any of {fitting}.")
        if fitting and spellings.setdefault(fitting[0], label) != label:
            raise _two_spellings(column, [spellings[fitting[0]], label])
        places.append(exact[fitting[0]] if fitting else -1)
    return np.array(places, np.int64)


def _as_number(name: str) -> float | str:
    try:
        return float(name)
    except ValueError:
        return name


def _two_spellings(column: pd.Series, spellings: list[str]) -> ValueError:
    return ValueError(
        f"Column {column.name!r} holds {' and '.join(map(repr, spellings))}. If that is one "
        "sensor, use one spelling. If they are different sensors, list each in sensors=."
    )

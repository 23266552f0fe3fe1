"""The series to be clustered, in a form that forgets their order and their repeats."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from scipy.linalg.blas import dnrm2

from skdtwnys._engine.packed import PROBES, content_keys, count, hashes, lengths
from skdtwnys._kernels.layout import Packed

_MIXTURE = np.cos(np.arange(PROBES))  # any numbers without a pattern would do


class Members(NamedTuple):
    """Distinct series, shortest first."""

    ids: np.ndarray
    weights: np.ndarray  # above 0

    def at(self, places: Any) -> Members:
        return Members(self.ids[places], self.weights[places])

    def spread(self, distances: np.ndarray) -> float:
        """The root of the inertia, which stays in range where its squares would not."""
        return float(dnrm2(np.sqrt(self.weights) * distances))


def only(index: int) -> Members:
    return Members(np.array([index]), np.ones(1))


def distinct(series: Packed, weights: np.ndarray) -> Members:
    """The first of each set of equal series, with the share of the weight that the set has."""
    ids = weights.nonzero()[0]
    marks = hashes(series, count(series))[ids]
    _, firsts, kinds = np.unique(marks, return_index=True, return_inverse=True)
    totals, ids = np.bincount(kinds, weights[ids] / weights.max()), ids[firsts]
    order = np.lexsort((content_keys(series, _MIXTURE)[ids], lengths(series, ids)))
    members = Members(ids[order], totals[order] / totals.sum())
    return members.at(members.weights > 0)


def grouped(labels: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """The places that have each label, in order."""
    order, stops = labels.argsort(kind="stable"), np.bincount(labels, minlength=n_groups).cumsum()
    return [order[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def draw(members: Members, size: int, random: RandomState, chances: Any = None) -> Members:
    """At most `size` members, weighted so that they stand for all.

    The draws are spread along the sum of the `chances`, which are the weights unless given.
    """
    if len(members.ids) <= size:
        return members
    chances = members.weights if chances is None else chances
    bounds = chances.cumsum()
    spacing = bounds[-1] / size
    hits = bounds[:-1].searchsorted((np.arange(size) + random.random(size)) * spacing, "right")
    counts = hits.searchsorted(hits, "right") - np.arange(size)  # right for the first of each run
    is_first = hits.searchsorted(hits) == np.arange(size)
    places, counts = hits[is_first], counts[is_first]
    ids, weights = members.at(places)
    return Members(ids, counts * spacing * weights / chances[places])


def relative_squares(distances: np.ndarray) -> np.ndarray:
    """In units of the largest, so that none overflows."""
    return np.square(distances / (distances.max() or 1), dtype=np.float64)

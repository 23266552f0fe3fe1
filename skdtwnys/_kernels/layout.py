"""The shapes in which series and work reach a kernel."""

from typing import NamedTuple

import numpy as np


class Packed(NamedTuple):
    """Series end to end: series i is ``values[offsets[i]:offsets[i + 1]]``, step by step."""

    values: np.ndarray  # flat, float32 or float64
    offsets: np.ndarray  # int64, counted in values
    channels: int


class Lists(NamedTuple):
    """Work to do: query ``rows[a]`` against each of ``candidates[starts[a]:stops[a]]``."""

    rows: np.ndarray
    candidates: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


class Paths(NamedTuple):
    """One series' alignments with many: the k-th is ``cells[starts[k]:stops[k]]``."""

    cells: np.ndarray  # (places, 2): a step of the one series, and a step of the other
    starts: np.ndarray
    stops: np.ndarray
    distances: np.ndarray


class Window(NamedTuple):
    """A band whose radius is `steps` plus a `share` of the longer series, rounded up."""

    steps: int
    share: float


class Pools(NamedTuple):
    """For each query, the series it may examine next, with their predicted scores."""

    ids: np.ndarray  # (queries, capacity)
    scores: np.ndarray  # (queries, capacity), float32
    sizes: np.ndarray  # (queries,); above the capacity if a pool overflowed
    taken: np.ndarray  # (queries, words): a bit for each series, set once it is examined

"""A query, as each screen reads it."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d

from skdtwnys._kernels.layout import Window
from skdtwnys._kernels.subsequence.keogh import CHECK_EVERY, CORNER, Outline
from skdtwnys._kernels.subsequence.ranges import Coarse
from skdtwnys._kernels.subsequence.windows import Margins
from skdtwnys._subsequence.signal import LARGEST_GROUP

_OUTLINE_SEGMENTS = 128  # a power of two, so that `moving_moments` passes through their width
# The groups, and the segments, that fit in a window. Each stage costs about four times the one
# before, so those that rule out nothing waste little. None is a segment for each step.
_LADDER = (16, 256), (16, None), (64, None), (256, None)


class Shape(NamedTuple):
    outline: Outline
    ladder: list[Coarse]  # the last is for single windows
    margins: Margins


def shape_of(query: np.ndarray, radius: int, dtype: np.dtype) -> Shape:
    """`query` is (steps, channels), in the units of the stand-ins."""
    signed, length = np.stack([query, -query], axis=1).astype(dtype), len(query)

    def size(count: int | None) -> int:
        return min(1 << max((length // (count or length)).bit_length() - 1, 0), LARGEST_GROUP)

    stages = dict.fromkeys((size(groups), size(segments)) for groups, segments in _LADDER)
    ladder = [_coarse(signed, radius, *stage) for stage in stages if stage[0] > 2]
    terms = 2 * query.size  # on the longest path
    reach = terms**0.5 * (1 + float(np.abs(query).max()))
    margins = Margins(reach, 1 + 4 * (terms + 16) * float(np.finfo(dtype).eps))
    return Shape(_outline(signed, radius), [*ladder, _coarse(signed, radius, 1, 1)], margins)


def _least_in_reach(signed: np.ndarray, first: int, width: int, count: int) -> np.ndarray:
    """The minimum over `width` steps from each of `count` starts, which may lie outside."""
    padded = signed.take(np.arange(first, first + count + width), axis=0, mode="clip")
    return minimum_filter1d(padded, width, axis=0)[width // 2 :][:count]


def _outline(signed: np.ndarray, radius: int) -> Outline:
    query, length = signed[:, 0], len(signed)
    segment = max(length // _OUTLINE_SEGMENTS, 1)
    corner = CORNER if length >= 2 * CORNER else 0
    places = np.arange(corner, length - corner - segment + 1, segment)
    floors, ceilings = _least_in_reach(signed, -radius, 2 * radius + segment, length)[
        places
    ].swapaxes(0, 1)
    means = query[places[:, None] + np.arange(segment)].mean(axis=1, dtype=np.float64)
    # A narrow box far from 0 is the likeliest to be missed, and a mean far from 0 to lie outside.
    forward = (
        -np.square((floors + 2).clip(min=0)) - np.square((ceilings + 2).clip(min=0))
    ).argsort(0)
    reverse, channels = (-np.abs(means)).argsort(0), np.arange(query.shape[1])
    kept = slice(len(places) - len(places) % CHECK_EVERY)
    forward, reverse = forward[kept], reverse[kept]
    boxes = floors[forward, channels], -ceilings[forward, channels], means[reverse, channels]
    arrays = (
        np.array([query[:corner], query[::-1][:corner]]),
        places[np.array([forward, reverse])],
        np.array(boxes, signed.dtype),
    )
    corners, places, ordered = (each.transpose(2, 0, 1).copy() for each in arrays)
    return Outline(corners, places, ordered, length, segment, radius)


def _coarse(signed: np.ndarray, radius: int, group: int, segment: int) -> Coarse:
    m, n = len(signed) // segment, (len(signed) + group - 1) // segment
    ranges = signed if segment == 1 else np.minimum.reduceat(signed, np.arange(m) * segment)
    radius = max(-(-radius // segment), -((1 - group - radius) // segment) - (n - m))
    envelope = _least_in_reach(ranges, m - n - radius, 2 * radius + n - m + 1, n)
    if group == 1:  # the corners are on every path
        envelope[0], envelope[-1] = ranges[0], ranges[-1]
    constants = np.array([1 - (1 - group) // segment, n - m + 1, 1], signed.dtype)
    return Coarse(ranges.ravel(), envelope.ravel(), constants, segment, group, Window(radius, 0.0))

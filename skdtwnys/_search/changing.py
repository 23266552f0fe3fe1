"""Add series to an index, and remove them. Building afresh at fixed rates keeps both amortised."""

from dataclasses import replace

import numpy as np

from skdtwnys._engine.packed import take
from skdtwnys._kernels.layout import Packed
from skdtwnys._search.building import SMALLEST_EMBEDDED, build_index
from skdtwnys._search.collection import Screen
from skdtwnys._search.index import Index, Settings
from skdtwnys._search.matches import Goal
from skdtwnys._search.roster import places_in
from skdtwnys._search.strategies import search_exactly

_MOST_GROWTH = 1.5
_MOST_REMOVED = 0.2  # share of the rows, and so of the landmarks, which are a random sample


def grow_index(
    index: Index, settings: Settings, series: Packed, random: np.random.RandomState
) -> Index:
    """New series are scanned exactly: no calibration vouches for what may have drifted."""
    metric = settings.measure.metric
    grown = index.extended(series, metric)
    before, after = (metric.can_screen(each.collection.longest) for each in (index, grown))
    reaches_embedding = index.built_size < SMALLEST_EMBEDDED <= len(grown.collection)
    is_outgrown = len(grown.collection) >= _MOST_GROWTH * index.built_size
    if is_outgrown or reaches_embedding or before != after:
        return _rebuilt(grown, settings, random)
    return grown


def shrink_index(
    index: Index, settings: Settings, indices: np.ndarray, random: np.random.RandomState
) -> Index:
    """`indices` ascend, all of them remain, and they are not all that do."""
    index = replace(index, roster=index.roster.without(indices))
    roster, sketch = index.roster, index.sketch
    if len(roster.removed) > _MOST_REMOVED * roster.n_rows or not index.built_size:
        return _rebuilt(index, settings, random)
    if sketch is None or not (is_lost := places_in(roster.removed, sketch.landmarks)[1]).any():
        return index
    # The nearest series takes a removed landmark's place. A walk corrects for the difference.
    lost, landmarks = (
        take(index.collection.series, sketch.landmarks[is_lost]),
        sketch.landmarks.copy(),
    )
    screen = Screen(index.collection, settings.measure, lost, roster.remaining)
    landmarks[is_lost] = search_exactly(screen, Goal(1), None).ids
    return replace(index, sketch=replace(sketch, landmarks=landmarks))


def _rebuilt(index: Index, settings: Settings, random: np.random.RandomState) -> Index:
    return replace(build_index(settings, index.remaining, random), roster=index.roster.compacted())

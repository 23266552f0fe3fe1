"""k-means' two steps in turn: give each series to its nearest centre, and move the centres."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from skdtwnys._clustering.averages import OVERSHOOT, doubling, moved
from skdtwnys._clustering.medoids import medoid
from skdtwnys._clustering.members import Members, draw, grouped
from skdtwnys._clustering.space import Space
from skdtwnys._progress import Advance

_BATCH, _BATCH_PER_CLUSTER = 64, 24
_EPOCHS, _FEWEST_BATCHES, _MOST_BATCHES = 2, 20, 200
_CANDIDATES = 64  # of each kind, for a cluster's next medoid


class Centre(NamedTuple):
    values: np.ndarray
    source: int | None = None  # the series that it is, if it is one


class Clustering(NamedTuple):
    centres: list[Centre]
    labels: np.ndarray  # of the members
    distances: np.ndarray
    spread: float
    n_iter: int


def centre_at(space: Space, index: int) -> Centre:
    return Centre(space.member(index), index)


def after_batches(
    space: Space, members: Members, centres: list[Centre], random: RandomState, advance: Advance
) -> list[Centre]:
    """Averages that are near their final places, for the price of a few full iterations at most."""
    values = [centre.values for centre in centres]
    n, size = len(members.ids), max(_BATCH, _BATCH_PER_CLUSTER * len(centres))
    count = min(max(_EPOCHS * n // size, _FEWEST_BATCHES), _MOST_BATCHES)
    size = min(size, (n + 1) // 2)
    for each in [*[size] * count, *doubling(members, size)]:
        batch = draw(members, each, random)
        labels, _ = space.nearest(values, batch.ids)
        for cluster, places in enumerate(grouped(labels, len(values))):
            if len(places):
                pull = space.pull(values[cluster], batch.at(places))
                values[cluster] = moved(values[cluster], pull, OVERSHOOT)
        advance(1)
    return [Centre(each) for each in values]


def converged(
    space: Space,
    members: Members,
    centres: list[Centre],
    stopping: tuple[int, float],
    random: RandomState,
    advance: Advance,
) -> Clustering:
    """Iterate until the inertia settles with no cluster empty. `stopping` is (max_iter, tol)."""
    max_iter, tol = stopping
    now = _assigned(space, members, centres, 0)
    while now.n_iter < max_iter:
        before = now
        now = _assigned(space, members, _moved(space, members, now, random), now.n_iter + 1)
        advance(1)
        is_full = np.bincount(now.labels, minlength=len(centres)).all()
        if now.spread >= before.spread * (1 - tol) ** 0.5 and (is_full or not now.spread):
            break
    return now


def _assigned(space: Space, members: Members, centres: list[Centre], n_iter: int) -> Clustering:
    labels, distances = space.nearest([centre.values for centre in centres], members.ids)
    return Clustering(centres, labels, distances, members.spread(distances), n_iter)


def _moved(space: Space, members: Members, now: Clustering, random: RandomState) -> list[Centre]:
    groups, centres = grouped(now.labels, len(now.centres)), []
    has_empty = not all(map(len, groups))
    furthest = iter(members.ids[np.argsort(-now.distances, kind="stable")] if has_empty else ())
    for centre, places in zip(now.centres, groups, strict=True):
        own = members.at(places)
        if len(places) <= 1:
            index = own.ids[0] if len(places) else next(furthest, members.ids[0])
            centres.append(centre_at(space, int(index)))
        elif space.measure.metric.has_average:
            centres.append(Centre(moved(centre.values, space.pull(centre.values, own))))
        else:
            centres.append(_better_member(space, own, centre, now.distances[places], random))
    return centres


def _better_member(
    space: Space, own: Members, centre: Centre, distances: np.ndarray, random: RandomState
) -> Centre:
    near = own.ids[distances.argsort(kind="stable")[:_CANDIDATES]]
    candidates = near[~np.isin(near, (drawn := draw(own, _CANDIDATES, random).ids))]
    best = medoid(space, own, np.concatenate([candidates, drawn]), random)
    is_better = own.spread(space.between(np.array([best]), own.ids)[0]) < own.spread(distances)
    return centre_at(space, best) if is_better else centre

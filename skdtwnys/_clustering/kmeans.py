"""A whole k-means fit: the choice of precision, the starts, and the best of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from skdtwnys._clustering.lloyd import Centre, Clustering, after_batches, centre_at, converged
from skdtwnys._clustering.members import Members, grouped
from skdtwnys._clustering.seeding import seeds
from skdtwnys._clustering.space import Space, is_resolved
from skdtwnys._engine.packed import astype, unpack
from skdtwnys._kernels.layout import Packed
from skdtwnys._progress import Advance


@dataclass(frozen=True)
class KMeans:
    n_clusters: int
    init: Packed | None  # as the metric has prepared it
    n_init: int
    stopping: tuple[int, float]
    random: RandomState
    advance: Advance

    def run(self, space: Space, members: Members) -> Clustering:
        """Averages move in float32, at twice the speed, unless its rounding would show."""
        metric = space.measure.metric
        if metric.has_average and metric.needs_float64:
            space = space.astype(np.float64)
        elif metric.has_average and space.fits_float32:
            found = self._best(space.astype(np.float32), members)
            if all(_are_resolved(found, members)):
                return found
        return self._best(space, members)

    def _best(self, space: Space, members: Members) -> Clustering:
        runs = (
            converged(
                space,
                members,
                self._start(space, members),
                self.stopping,
                self.random,
                self.advance,
            )
            for _ in range(self.n_init if self.init is None else 1)
        )
        return min(runs, key=lambda run: run.spread)

    def _start(self, space: Space, members: Members) -> list[Centre]:
        has_average = space.measure.metric.has_average
        if self.init is not None:
            given = [each.ravel() for each in unpack(astype(self.init, space.series.values.dtype))]
            if has_average:
                return [Centre(values) for values in given]
            nearest = (np.hstack(list(space.distances([one], members.ids))) for one in given)
            return [centre_at(space, int(members.ids[row.argmin()])) for row in nearest]
        if len(members.ids) <= self.n_clusters:
            return [centre_at(space, index) for index in np.resize(members.ids, self.n_clusters)]
        ids = seeds(space, members, self.n_clusters, self.random)
        centres = [centre_at(space, index) for index in ids]
        if has_average:
            return after_batches(space, members, centres, self.random, self.advance)
        return centres


def _are_resolved(found: Clustering, members: Members) -> Iterator[bool]:
    groups = grouped(found.labels, len(found.centres))
    for centre, own in zip(found.centres, groups, strict=True):
        yield len(own) == 1 or (
            len(own) > 1 and is_resolved(centre.values, members.at(own), found.distances[own])
        )

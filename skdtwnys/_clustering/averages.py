"""DTW barycentre averaging (DBA) of one set of series."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState

from skdtwnys._clustering.medoids import medoid
from skdtwnys._clustering.members import Members, draw, only
from skdtwnys._clustering.space import Pull, Space
from skdtwnys._kernels.elastic.averaging import add_stretched
from skdtwnys._kernels.layout import Packed

# Along fixed paths the cost is a parabola, so any step of less than twice DBA's still lowers it.
OVERSHOOT = 1.5
_BATCH, _BATCHES = 32, 16  # for each start; a smaller batch would leave lanes of a tile idle
_CANDIDATES, _JUDGES = 8, 64
_LARGEST_BATCH = 4096


def moved(centre: np.ndarray, pull: Pull, stride: float = 1) -> np.ndarray:
    return (centre + stride * pull.steps).astype(centre.dtype)


def stretched(series: Packed, members: Members, length: int) -> np.ndarray:
    """The members' plain mean, once each has so many steps. Their weights add up to 1."""
    sums = np.zeros(length * series.channels)
    add_stretched(series, *members, sums)
    return sums.astype(series.values.dtype)


def doubling(members: Members, size: int, largest: float = np.inf) -> Iterator[int]:
    """Sizes for the last batches, which grow so that their noise dies down."""
    while (size := 2 * size) <= min((len(members.ids) + 1) // 2, largest):
        yield size


def warm_start(space: Space, members: Members, length: int, random: RandomState) -> np.ndarray:
    """A centre near a good minimum, from steps on random batches.

    Their noise shakes it out of the shallow minima in which full steps come to rest. A member is
    the better start for one shape at many times, and the mean for a mix of shapes, so both run.
    """
    size = min(_BATCH, (len(members.ids) + 1) // 2)
    judges = draw(members, _JUDGES, random)
    central = medoid(space, judges, draw(members, _CANDIDATES, random).ids, random)
    centres = [stretched(space.series, each, length) for each in (only(central), members)]
    for _ in range(_BATCHES):
        batch = draw(members, size, random)
        centres = [moved(centre, space.pull(centre, batch), OVERSHOOT) for centre in centres]
    judges = draw(members, 4 * _JUDGES, random)
    spreads = list(map(judges.spread, np.hstack(list(space.distances(centres, judges.ids)))))
    centre = centres[np.argmin(spreads)]
    for larger in doubling(members, size, _LARGEST_BATCH):
        centre = moved(centre, space.pull(centre, draw(members, larger, random)))
    return centre


def averaged(
    space: Space, members: Members, centre: np.ndarray, max_iter: int, tol: float
) -> np.ndarray:
    """Take DBA's steps until one saves less than a share `tol` of the cost along its paths."""
    before, spread = centre, np.inf
    for _ in range(max_iter):
        pull = space.pull(centre, members)
        if pull.spread > spread:  # only rounding can do that
            return before
        before, centre = centre, moved(centre, pull)
        if pull.spread == spread or pull.saving <= tol**0.5 * pull.spread:
            break
        spread = pull.spread
    return centre

"""The member with the least cost to all the others, without the distances of all pairs."""

import numpy as np
from numpy.random import RandomState

from skdtwnys._clustering.members import Members, draw, relative_squares
from skdtwnys._clustering.space import Space

_FIRST_JUDGES = 64
_CUT = 4  # each round keeps one in so many candidates, and has so many times the judges


def medoid(space: Space, members: Members, candidates: np.ndarray, random: RandomState) -> int:
    """The best of the candidates' ids, by a knockout in which each round costs the same."""
    size = _FIRST_JUDGES
    while len(candidates) > 1:
        judges = draw(members, size, random)
        costs = relative_squares(space.between(candidates, judges.ids)) @ judges.weights
        kept = 1 if judges is members else -(-len(candidates) // _CUT)
        candidates, size = candidates[costs.argsort(kind="stable")[:kept]], size * _CUT
    return int(candidates[0])

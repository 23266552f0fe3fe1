"""The three ways to answer a block of queries: exact, fixed shortlist, and adaptive."""

import numpy as np

from skdtwnys._engine.packed import count
from skdtwnys._search.approximate.sketch import FIRST_ROUND, Sketch
from skdtwnys._search.approximate.stopping import MOST_K, StoppingRule
from skdtwnys._search.approximate.walk import Walk
from skdtwnys._search.collection import Screen
from skdtwnys._search.matches import Goal, Matches
from skdtwnys._search.scan import scan, settle


def search_exactly(screen: Screen, goal: Goal, sketch: Sketch | None) -> Matches:
    """A sketch, if there is one, finds a tight cutoff before the scan starts."""
    rows = np.arange(count(screen.queries))
    walk = None
    if sketch and goal.k and sketch.suits(goal.k) and screen.measure.backend.prunes:
        walk = Walk(screen, sketch)
        walk.examine_shortlist(max(FIRST_ROUND, 2 * goal.k))
    return settle(screen, scan(screen, rows, _cutoffs(screen, rows, walk, goal), goal), goal)


def search_shortlist(screen: Screen, goal: Goal, sketch: Sketch, n_candidates: int) -> np.ndarray:
    """Return contenders, as :func:`scan` does."""
    walk = Walk(screen, sketch)
    walk.examine_shortlist(min(n_candidates, len(sketch.features)))
    rows = np.arange(count(screen.queries))
    cutoffs = _cutoffs(screen, rows, walk, goal)
    return _contenders(walk, rows, cutoffs, goal)


def search_adaptively(
    screen: Screen, goal: Goal, sketch: Sketch, rule: StoppingRule, skip: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return contenders, how many series each query examined, and which ended in a scan."""
    walk, everyone = Walk(screen, sketch, skip), np.arange(count(screen.queries))
    for _ in rule.rounds(walk, goal):
        pass
    stopped = walk.has_stopped
    cutoffs = _cutoffs(screen, everyone, walk, goal)
    if goal.k is None:
        stopped &= (walk.costs <= cutoffs[:, None]).sum(axis=1) <= MOST_K
    contenders = _contenders(walk, everyone[stopped], cutoffs[stopped], goal)
    if np.count_nonzero(stopped) < len(stopped):
        scanned = scan(screen, everyone[~stopped], cutoffs[~stopped], goal)
        contenders = np.concatenate([contenders, scanned])
    return contenders, walk.counts, ~stopped


def _cutoffs(screen: Screen, rows: np.ndarray, walk: Walk | None, goal: Goal) -> np.ndarray:
    if goal.k is not None:
        if walk is None:
            return np.full(len(rows), np.inf)
        return screen.cutoffs(rows, walk.kth_cost(rows, goal.k))
    return screen.cutoffs(rows, np.full(len(rows), screen.cost_of(goal.radius or 0)))


def _contenders(walk: Walk, rows: np.ndarray, cutoffs: np.ndarray, goal: Goal) -> np.ndarray:
    """Those that the walk met, and those among the series added since the sketch was built."""
    n, embedded = count(walk.screen.series), len(walk.sketch.features)
    hits = (walk.costs[rows] <= cutoffs[:, None]).ravel().nonzero()[0]  # far faster than in 2-D
    places, columns = np.divmod(hits, walk.examined or 1)
    met = rows[places] * n + walk.ids[rows[places], columns]
    if n == embedded or not len(rows):
        return met
    return np.concatenate([met, scan(walk.screen, rows, cutoffs, goal, embedded)])

"""The three ways to answer a block of queries: exact, fixed shortlist, and adaptive."""

import numpy as np

from .._engine.packed import count
from ._collection import Screen
from ._matches import Goal, Matches
from ._scan import kth_smallest, scan, settle
from ._sketch import Sketch
from ._stopping import LEAST_K, MOST_K, StoppingRule
from ._walk import FIRST_ROUND, Walk


def search_exactly(screen: Screen, goal: Goal, sketch: Sketch | None) -> Matches:
    """A sketch, if there is one, finds a tight cutoff before the scan starts."""
    rows = np.arange(count(screen.queries))
    costs = np.empty((len(rows), 0), np.float32)
    if sketch is not None and goal.k is not None and sketch.suits(goal.k):
        walk = Walk(screen, sketch)
        walk.examine_shortlist(max(FIRST_ROUND, 2 * goal.k))
        costs = walk.costs
    return settle(screen, scan(screen, rows, _cutoffs(screen, rows, costs, goal), goal), goal)


def search_shortlist(screen: Screen, goal: Goal, sketch: Sketch, n_candidates: int) -> Matches:
    walk = Walk(screen, sketch)
    walk.examine_shortlist(min(n_candidates, len(sketch.features)))
    rows = np.arange(count(screen.queries))
    cutoffs = _cutoffs(screen, rows, walk.costs, goal)
    return settle(screen, _contenders(walk, rows, cutoffs, goal), goal)


def search_adaptively(
    screen: Screen, goal: Goal, sketch: Sketch, rule: StoppingRule, skip: np.ndarray | None = None
) -> tuple[Matches, np.ndarray, np.ndarray]:
    """Return the matches, how many series each query examined, and which ended in a scan."""
    walk = Walk(screen, sketch, skip)
    rows = everyone = np.arange(count(screen.queries))
    stopped = np.zeros(len(rows), bool)
    ceilings = np.full(len(rows), np.inf)
    while len(rows):
        ready = walk.prepare(rows, ceilings)
        rows, ceilings = rows[ready], ceilings[ready]
        whole, _ = walk.examine(rows, ceilings, goal.k and max(goal.k, LEAST_K))
        stopped[rows] = ~whole
        rows = rows[whole]
        if not len(rows) or walk.is_futile:
            break
        walk.learn(rows)
        bars, spreads = rule.bars_and_spreads(walk, rows, goal)
        ceilings = bars + rule.margin * spreads
        usable = ~np.isnan(ceilings)
        rows, ceilings = rows[usable], ceilings[usable]

    cutoffs = _cutoffs(screen, everyone, walk.costs, goal)
    if goal.k is None:
        stopped &= (walk.costs <= cutoffs[:, None]).sum(axis=1) <= MOST_K
    contenders = _contenders(walk, everyone[stopped], cutoffs[stopped], goal)
    if not stopped.all():
        scanned = scan(screen, everyone[~stopped], cutoffs[~stopped], goal)
        contenders = np.concatenate([contenders, scanned])
    return settle(screen, contenders, goal), walk.counts, ~stopped


def _cutoffs(screen: Screen, rows: np.ndarray, costs: np.ndarray, goal: Goal) -> np.ndarray:
    if goal.k is not None:
        return screen.cutoffs(rows, kth_smallest(costs, goal.k))
    return screen.cutoffs(rows, np.full(len(rows), screen.cost_of(goal.radius or 0)))


def _contenders(walk: Walk, rows: np.ndarray, cutoffs: np.ndarray, goal: Goal) -> np.ndarray:
    """Those that the walk met, and those among the series added since the sketch was built."""
    n, embedded = count(walk.screen.series), len(walk.sketch.features)
    places, columns = np.nonzero(walk.costs[rows] <= cutoffs[:, None])
    met = rows[places] * n + walk.ids[rows[places], columns]
    if n == embedded or not len(rows):
        return met
    return np.concatenate([met, scan(walk.screen, rows, cutoffs, goal, embedded)])

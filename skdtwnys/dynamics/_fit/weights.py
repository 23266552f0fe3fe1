"""Fit each sensor's weights, given its edges, and measure how well it is then predicted."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import bisect
from scipy.special import expit

from skdtwnys._progress import Advance
from skdtwnys.dynamics._constants import (
    CORRECTION_SPREAD,
    EDGE_SPREAD,
    INPUT_SHAPES,
    SHAPES,
    SLOW_SHAPES,
)
from skdtwnys.dynamics._fit.design import Design, Term
from skdtwnys.dynamics._fit.logistic import Point, Regression, sigmoid
from skdtwnys.dynamics._model import ALL_SENSORS, Model, make_history
from skdtwnys.dynamics._responses import LONGEST_RESPONSE, history_responses, input_rise


class Weighted(NamedTuple):
    model: Model
    bic: np.ndarray  # (sensors,); lower is better. The states' parameters are not counted.
    effects: np.ndarray  # (sensors, sensors + inputs): extra events for each unit of the source
    neutral_drive: np.ndarray  # (sensors,): the constant that is worth as many events as the edges


def fit_weights(
    design: Design, edges: list[list[Term]], fit_intercept: bool, advance: Advance
) -> Weighted:
    """Keep the terms of the `edges`, and any others that lower the BIC."""
    model, n, history = design.model, design.n_sensors, []
    rhythms = model.rhythms._replace(weight=np.zeros_like(model.rhythms.phase_weight))
    bic, effects, neutral = np.empty(n), np.zeros((n, n + design.n_inputs)), np.zeros(n)
    is_thinned = design.recording.is_thinned
    correction_spread = EDGE_SPREAD if is_thinned else CORRECTION_SPREAD  # no states to correct
    for target in range(n):
        regression, baseline = design.regression(target), design.baseline(target)
        # An input's terms were chosen beside all rhythms, so they may need others without them.
        inputs = sorted({term.source for term in edges[target] if term.source >= n})
        spare = [t for j in inputs for s in INPUT_SHAPES if (t := Term(j, s)) not in edges[target]]
        terms = [Term(target, shape) for shape in design.own_shapes] + edges[target] + spare
        terms += [Term(ALL_SENSORS, shape) for shape in SHAPES + SLOW_SHAPES * is_thinned]
        columns = np.array([*baseline, design.activity, *map(design.column, terms)])
        is_edge = np.zeros(len(columns), bool)
        is_edge[-len(terms) :] = [term.source not in (target, ALL_SENSORS) for term in terms]
        spreads = np.where(is_edge, EDGE_SPREAD, correction_spread).astype(np.float32)
        spreads[[0, *range(2, len(baseline))]] = EDGE_SPREAD
        columns *= spreads[:, None]
        cost = np.log(design.weights(target).sum(dtype=float) + 2)
        costs, zeros = np.where(is_edge, 0, cost), np.zeros(len(columns))
        costs[-len(terms) :][[term in spare for term in terms]] = cost
        # The latest rows could stand in for a rhythm one step ahead, but not in a forecast.
        # An input that repeats may well be its cause.
        costs[2 : len(baseline)] = cost if inputs else 0
        costs[0] = 0 if fit_intercept else np.inf
        costs[1] = np.inf if is_thinned else cost
        point = regression.select(columns, costs, zeros)[0]
        # Every explanation has an offset and a state's weight, so they are not counted.
        n_parameters = np.count_nonzero(point.weights[2:])
        bic[target] = cost * n_parameters - 2 * point.log_posterior
        is_shared = np.r_[[False] * len(baseline), True, [t.source == ALL_SENSORS for t in terms]]
        same_step = design.same_step_columns(target, edges[target])
        point = _without_stand_ins(regression, columns, costs, point, is_shared, same_step)
        if not (is_edge.any() or len(design.rhythms_of(target))):
            point = min(regression.at(columns, zeros), point, key=lambda p: _bic(p, cost))
        sizes = np.cumsum([2, len(baseline) // 2 - 1, len(baseline) // 2 - 1, 1])
        (offset, gain), cosines, sines, (activity,), weights = np.split(
            point.weights * spreads, sizes
        )
        model.offset[target] = offset + is_thinned * design.state_odds[target, 0]
        model.state_weight[target] += gain
        model.activity.weight[target] = activity
        rhythms.weight[target, design.rhythms_of(target)] = cosines + 1j * sines
        kept = {term: weight for term, weight in zip(terms, weights, strict=True) if weight}
        history += [(target, source, *shape, weight) for (source, shape), weight in kept.items()]
        for source in {term.source for term in kept} - {target, ALL_SENSORS}:
            own = {term: weight for term, weight in kept.items() if term.source == source}
            effects[target, source] = _effect(design, target, point.odds, own)
        if is_edge.any():
            drive = (point.weights * is_edge).astype(np.float32) @ columns
            neutral[target] = _neutral_drive(design, target, drive)
        advance(1)
    model = model._replace(history=make_history(history), rhythms=rhythms)
    return Weighted(model, bic, effects, neutral)


def _without_stand_ins(
    regression: Regression,
    columns: np.ndarray,
    costs: np.ndarray,
    point: Point,
    is_shared: np.ndarray,
    same_step: np.ndarray,
) -> Point:
    """Drop the terms over all sensors if they only foretell what the drivers do in the same step.

    They count the drivers' own events too, and so would take the effect away from their edges.
    """
    if not (len(same_step) and point.weights[is_shared].any()):
        return point
    wider, extra = np.vstack([columns, EDGE_SPREAD * same_step]), (0, len(same_step))
    given = regression.select(wider, np.pad(costs, extra), np.pad(point.weights, extra))[0]
    if given.weights[: len(columns)][is_shared].any():
        return point
    return regression.select(columns, np.where(is_shared, np.inf, costs), np.zeros(len(columns)))[0]


def _neutral_drive(design: Design, target: int, drive: np.ndarray) -> float:
    """Return what to take off the `drive`, so that on top of the mean it keeps the rate."""
    seen, odds = design.weights(target), design.state_odds[target, 0]
    n_events = seen.sum(dtype=float) * expit(odds)

    def excess(neutral: float) -> float:
        return (seen * sigmoid(drive + np.float32(odds - neutral))).sum(dtype=float) - n_events

    return bisect(excess, drive.min() - 1, drive.max() + 1, xtol=0.02)


def _bic(point: Point, cost: float) -> float:
    return cost * np.count_nonzero(point.weights) - 2 * point.log_posterior


def _effect(design: Design, target: int, odds: np.ndarray, weights: dict[Term, float]) -> float:
    """Count the events that one source's terms add, for each of its events or units."""
    source, seen = next(iter(weights)).source, design.weights(target).astype(float)
    push = sum(np.float32(weight) * design.column(term) for term, weight in weights.items())
    values = design.values[source]
    if source < design.n_sensors:
        return seen @ (sigmoid(odds) - sigmoid(odds - push)) / max(seen @ values, 1.0)
    # An input has no zero, so it is set against its median: for a valve, that is "shut".
    usual = np.quantile(values, 0.5, method="inverted_cdf", weights=seen)
    gain = sum(weight / (1 - term.shape.fading) for term, weight in weights.items())
    moved = seen @ np.abs(sigmoid(odds) - sigmoid(odds - push + usual * gain))
    history = make_history([(target, source, *t.shape, weight) for t, weight in weights.items()])
    rise = input_rise(history_responses(history, LONGEST_RESPONSE)[target, source])
    return np.sign(rise[-1]) * moved / max(seen @ np.abs(values - usual), 1.0)

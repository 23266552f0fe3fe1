"""Which sensors' events, and which inputs, set off or hold back each sensor.

A source is tested twice, each time given the target's own past, its rhythms and its other drivers.
The second test is also given how active the other sensors are before and after each step, which a
shared cause would move, and what the target's drivers do in the step itself. Neither test is enough
alone, as the second is given the target's own effects too. So the weaker one counts.

If some sensors move against the target, a third test is given their activity apart from the rest.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import linalg

from skdtwnys._jit import jit
from skdtwnys._progress import Advance
from skdtwnys.dynamics._constants import (
    CLEAR_ORDER,
    EDGE_SPREAD,
    ENTRY_COST,
    FEWEST_EPISODES,
    INPUT_SHAPES,
    LONGEST_DELAY,
    N_STRETCHES,
    NULL_MEDIAN,
    SHAPES,
    SHARED_WINDOWS,
    SHORTLIST,
    THRESHOLD_SENSORS,
)
from skdtwnys.dynamics._data.moments import Moments
from skdtwnys.dynamics._fit.design import Design, Term
from skdtwnys.dynamics._fit.logistic import Point, Quadratic, Regression
from skdtwnys.dynamics._fit.significance import clear_threshold, edge_threshold
from skdtwnys.dynamics._model import ALL_SENSORS, Shape
from skdtwnys.dynamics._states import off_diagonal

_LAG_WINDOWS = ((1, 2), (2, 5), (5, 12), (12, 32))  # of the linear regression that shortlists


class Triggers(NamedTuple):
    z_scores: np.ndarray  # (sensors, sensors + inputs), of the weaker of the first two tests
    evidence: np.ndarray  # the same shape; above the threshold for edges alone
    terms: list[list[Term]]  # for each target, those of its edges and its own exact delays


def find_triggers(design: Design, moments: Moments, alpha: float, advance: Advance) -> Triggers:
    n, linear = design.n_sensors, _linear_z_scores(moments)
    threshold, peaks = edge_threshold(n, alpha), _peaks(moments, _LAG_WINDOWS[-1][0])[1]
    linear = np.maximum(linear, peaks * (peaks > threshold))
    first, weaker, weakest = tests = np.zeros((3, n, n + design.n_inputs))
    chosen, in_order, sharp_lags = [], _in_order(moments), _sharp_lags(moments, threshold)
    opposed = _opposed(moments, threshold)
    for target in range(n):
        ranked = np.argsort(-linear[target], kind="stable")
        size = np.clip(np.count_nonzero(linear[target] > threshold), *SHORTLIST)
        shortlist = ranked[ranked != target][:size].tolist()
        timing = in_order[target], opposed[target], sharp_lags[target]
        z_scores, terms = _test(design, target, shortlist, *timing, min(ENTRY_COST, threshold**2))
        tests[:, target, :n] = np.minimum(linear[target], NULL_MEDIAN)
        for source, scores in z_scores.items():
            tests[:, target, source] = scores
        tests[:, target, target] = 0
        chosen.append(terms)
        advance(1)
    # Efron's empirical null: where most pairs look linked, the model misses something common.
    bulk = np.median(np.r_[first[:, :n].ravel(), np.zeros(THRESHOLD_SENSORS)]) / NULL_MEDIAN
    is_edge = weakest > threshold * np.r_[[max(bulk, 1)] * n, [1] * design.n_inputs]
    is_edge[:, :n] &= weakest[:, :n].max() > alpha * clear_threshold(n)  # or all may be chance
    for target, terms in enumerate(chosen):
        terms[:] = [term for term in terms if term.source == target or is_edge[target, term.source]]
        is_edge[target] &= np.isin(np.arange(is_edge.shape[1]), [term.source for term in terms])
    # Much of a quick effect falls in the step of its cause, so coinciding is evidence too.
    same_step = first.copy()
    same_step[:, :n] = np.abs(off_diagonal(moments.correlations[0])) / _chance_correlations(moments)
    support = np.cbrt((1 + first) * (1 + weakest) * (1 + same_step)) - 1
    evidence = np.where(is_edge, threshold + support, threshold * support / (threshold + support))
    return Triggers(weaker, evidence, chosen)


def _chance_correlations(moments: Moments) -> np.ndarray:
    """Sensors with long memories coincide more by chance, as Bartlett's formula tells."""
    own = np.einsum("kii->ki", moments.correlations)[1:]
    return np.sqrt((1 + 2 * own.T @ own).clip(1) / moments.pairs[0].clip(1))


def _opposed(moments: Moments, threshold: float) -> np.ndarray:
    """Tell for each pair whether one is quiet both long before and long after the other fires."""
    late = moments.correlations[_LAG_WINDOWS[-1][0] :]
    z_scores = off_diagonal(late.sum(axis=0)) / _chance_correlations(moments)
    return np.maximum(z_scores, z_scores.T) < -threshold * np.sqrt(len(late))


def _coincidences(moments: Moments, lag: int) -> np.ndarray:
    """Count how often sensor i fires `lag` steps after sensor j."""
    rates, correlations, pairs = moments
    deviations = np.sqrt(rates * (1 - rates))
    chances = correlations[lag] * np.outer(deviations, deviations) + np.outer(rates, rates)
    return (chances * pairs[lag]).clip(0)


def _in_order(moments: Moments) -> np.ndarray:
    """Tell for each pair whether, when both fire close together, one nearly always comes first."""
    after = _coincidences(moments, 0) / 2  # a tie counts for both orders
    for lag in range(1, len(moments.correlations)):
        after += _coincidences(moments, lag)
    follows = after > CLEAR_ORDER * (after.T + 1)
    return follows | follows.T


def _peaks(moments: Moments, first_lag: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's best lag, and its z-score against the second best.

    A wide window would dilute such a peak.
    """
    best, second, lags = np.zeros((3, *moments.correlations[0].shape))
    for lag in range(first_lag, len(moments.correlations)):
        counts = _coincidences(moments, lag)
        lags[counts > best] = lag
        best, second = np.maximum(best, counts), np.maximum(second, np.minimum(best, counts))
    return lags.astype(np.intp), (best - second) / np.sqrt(best + second + 1)


def _sharp_lags(moments: Moments, threshold: float) -> np.ndarray:
    """Return the lag at which each pair's coincidences clearly peak, or 0."""
    lags, z_scores = _peaks(moments, 1)
    return lags * (z_scores > threshold)


def _linear_z_scores(moments: Moments) -> np.ndarray:
    """Regress each sensor on sums over windows of all pasts, and return each pair's best z."""
    R, n = moments.correlations, len(moments.rates)
    windows = [
        np.arange(first, min(stop, len(R))) for first, stop in _LAG_WINDOWS if first < len(R)
    ]

    def covariance(early: np.ndarray, late: np.ndarray) -> np.ndarray:
        lags, counts = np.unique(late - early[:, None], return_counts=True)
        return np.tensordot(counts, [R[k] if k >= 0 else R[-k].T for k in lags], 1)

    gram = np.block([[covariance(a, b) for b in windows] for a in windows])
    n_steps = moments.n_steps
    gram[np.diag_indices_from(gram)] *= 1 + len(gram) / n_steps  # a ridge, for short logs
    inverse = linalg.inv(gram, overwrite_a=True, check_finite=False)
    slopes = np.hstack([R[window].sum(axis=0) for window in windows]) @ inverse
    z_scores = np.abs(slopes) * np.sqrt(n_steps / np.abs(np.diag(inverse)))
    return z_scores.reshape(n, -1, n).max(axis=1)


def _test(
    design: Design,
    target: int,
    shortlist: list[int],
    in_order: np.ndarray,
    opposed: np.ndarray,
    sharp_lags: np.ndarray,
    entry_cost: float,
) -> tuple[dict[int, np.ndarray], list[Term]]:
    """Return each source's z-scores, after one, two and three tests, and the chosen terms."""
    regression, n = design.regression(target), design.n_sensors
    inputs = range(n, n + design.n_inputs)
    given = design.baseline(target) + [design.column(Term(target, s)) for s in design.own_shapes]
    terms = [Term(j, shape) for j in shortlist for shape in SHAPES]
    terms += [Term(j, shape) for j in inputs for shape in INPUT_SHAPES]
    # The shared activity comes first, and has an infinite cost until the second test.
    others = design.values[ALL_SENSORS] - design.values[target]
    floor = 0.1 * others.mean() + 1e-9
    # A sensor that keeps to one side of the target is no sign of a shared cause. Among rare events
    # it would give away the target's very step, and leave a true source nothing to explain.
    around = (others - design.values[:n][in_order].sum(axis=0)).clip(0)
    shared = _log_means(design, others, SHARED_WINDOWS[:1], floor)
    shared += _log_means(design, around, SHARED_WINDOWS[1:], floor)
    given = shared + given
    costs = np.r_[np.zeros(len(given)), np.full(len(terms), entry_cost)]
    costs[: len(shared)] = np.inf
    columns = np.array(given + [design.column(term) for term in terms])
    columns *= EDGE_SPREAD
    point, quadratic = regression.select(columns, costs, np.zeros(len(columns)))
    while delayed := _exact_delays(design, regression, point, [target, *shortlist, *inputs], terms):
        terms += delayed
        costs = np.r_[costs, [entry_cost + _delay_cost(term.shape.delay) for term in delayed]]
        columns = np.vstack([columns, *(EDGE_SPREAD * design.column(t) for t in delayed)])
        point, quadratic = regression.select(
            columns, costs, np.r_[point.weights, [0] * len(delayed)]
        )
    sources = np.array([-1] * len(given) + [term.source for term in terms])
    is_in = quadratic.is_in[len(given) :]
    chosen = dict(zip(compress(terms, is_in), costs[len(given) :][is_in], strict=True))
    first = _z_scores(regression, columns, sources, point, quadratic)
    sharp = [Term(j, Shape(int(sharp_lags[j]), 0.0, False)) for j in shortlist if sharp_lags[j] > 1]
    rivals = {term: entry_cost + float(_delay_cost(term.shape.delay)) for term in sharp}
    kept = _sharpened(design, regression, columns[len(shared) : len(given)], point, chosen, rivals)

    def retested(*controls: np.ndarray) -> np.ndarray:
        """Return the squared z-scores of the weaker test, with these further columns on offer."""
        wider = np.vstack([columns, *controls])
        extra = 0, len(wider) - len(columns)
        owners = np.pad(sources, extra, constant_values=-1)
        fit = regression.select(
            wider, np.pad(costs, extra, constant_values=entry_cost), np.pad(point.weights, extra)
        )
        second = _z_scores(regression, wider, owners, *fit, design.recording.is_thinned)
        second = np.where(sources >= n, first, second[: len(first)])  # an input is a shared cause
        return np.minimum(first**2, second**2) * (first * second > 0)

    costs[: len(shared)] = 0
    # A driver may act within the step, and whatever foretells that driver would get the credit.
    same_step = EDGE_SPREAD * design.same_step_columns(target, kept)
    weaker = weakest = retested(same_step)
    if opposed.any():  # in one sum, what a shared cause does to the two camps would cancel
        against = design.values[:n][opposed & ~in_order].sum(axis=0)
        camps = _log_means(design, against, SHARED_WINDOWS[1:], floor)
        camps += _log_means(design, (around - against).clip(0), SHARED_WINDOWS[1:], floor)
        weakest = np.minimum(weaker, retested(same_step, EDGE_SPREAD * np.array(camps)))
    tests = np.sqrt((np.array([first**2, weaker, weakest]) - (costs - entry_cost)).clip(0))
    return {j: tests[:, sources == j].max(axis=1) for j in [*shortlist, *inputs]}, kept


def _log_means(
    design: Design, counts: np.ndarray, sizes: tuple[int, ...], floor: float
) -> list[np.ndarray]:
    """Return the centred logs of the mean count in windows around each step."""
    logs = (np.log(design.window_means(counts, size) + floor) for size in sizes)
    return [column - column.mean() for column in logs]


def _sharpened(
    design: Design,
    regression: Regression,
    given: np.ndarray,
    point: Point,
    chosen: dict[Term, float],
    exact: dict[Term, float],
) -> list[Term]:
    """Replace a source's chosen terms by its `exact` one, if that is better after their costs.

    Fading counts of opposite signs can mimic one lag so well that a stepwise search never adds it.
    """
    best = 2 * point.log_posterior - sum(chosen.values())
    for term, cost in exact.items():
        rival = {each: chosen[each] for each in chosen if each.source != term.source}
        if len(rival) == len(chosen) or (rival := rival | {term: cost}).keys() == chosen.keys():
            continue
        columns = np.vstack([given, *(EDGE_SPREAD * design.column(each) for each in rival)])
        fit = regression.fit(columns, np.ones(len(columns), bool), np.zeros(len(columns)))
        if (value := 2 * fit.log_posterior - sum(rival.values())) > best:
            chosen, best = rival, value
    return list(chosen)


def _z_scores(
    regression: Regression,
    columns: np.ndarray,
    sources: np.ndarray,
    point: Point,
    quadratic: Quadratic,
    refit: bool = False,
) -> np.ndarray:
    """Return the z-score of each column, with the other columns of its source left out.

    A few coincidences of rare events mislead the quadratic model, so the likelihood checks it.
    One busy episode misleads both, so no stretch of time counts for more than the next best.
    Where events are very rare, leaving a source out moves the odds too far to model: then `refit`.
    """
    z_scores, is_in = quadratic.z_scores, quadratic.is_in.copy()
    whole, kept = quadratic.chi_squared, columns[is_in]
    variances = regression.errors_and_variances(point)[1]
    stretches = np.arange(0, len(variances), -(-len(variances) // N_STRETCHES))
    for source in np.unique(sources[is_in & (sources >= 0)]):
        own = np.flatnonzero(is_in & (sources == source))
        push = point.weights[own].astype(np.float32) @ columns[own]
        information = np.sort(np.add.reduceat(variances * push**2, stretches))
        spread = information.clip(max=information[-FEWEST_EPISODES:][0]).sum() / information.sum()
        quadratic.toggle(own)
        if refit:
            without = regression.fit(columns, quadratic.is_in, quadratic.weights, point.weights)
            errors, noise = regression.errors_and_variances(without)
            tested = columns[sources == source]
            scores = tested @ errors / np.sqrt(tested**2 @ noise + 1)
            modelled = np.max(scores**2)
        else:
            without = regression.at(kept, quadratic.weights[is_in])
            scores, modelled = quadratic.z_scores[sources == source], whole - quadratic.chi_squared
        share = min(2 * (point.log_posterior - without.log_posterior) / max(modelled, 1e-9), 1)
        z_scores[sources == source] = scores * np.sqrt(max(0, share * spread))
        quadratic.toggle(own)
    return z_scores


def _delay_cost(delay: np.ndarray | int) -> np.ndarray:
    """All exact delays together are as likely as one shape, and each in proportion to 1 / delay."""
    return 2 * np.log(delay * np.log(LONGEST_DELAY))


def _exact_delays(
    design: Design, regression: Regression, point: Point, sources: list[int], known: list[Term]
) -> list[Term]:
    """Return new terms for the lags at which a source's values predict the errors."""
    errors, variances = regression.errors_and_variances(point)
    delays, found = np.arange(2, LONGEST_DELAY + 1), []
    recording, is_thinned = design.recording, design.recording.is_thinned
    for source in sources:
        series = design.values[source], errors, variances, recording.remaining
        sums = _thinned_sums(*series, recording.times) if is_thinned else _lagged_sums(*series)
        scores, information = sums[:, 2:]
        # Adding the score allows for the long tail of rare coincidences, as Bernstein's bound does.
        gains = scores**2 / (information + np.abs(scores) / 3 + 1e-9) - _delay_cost(delays)
        term = Term(source, Shape(int(delays[gains.argmax()]), 0.0, False))
        if gains.max() > ENTRY_COST and term not in known:
            found.append(term)
    return found


@jit(fastmath={"contract"})
def _lagged_sums(
    values: np.ndarray, errors: np.ndarray, variances: np.ndarray, remaining: np.ndarray
) -> np.ndarray:
    """Return each lag's score and information, in time proportional to the events."""
    sums = np.zeros((2, LONGEST_DELAY + 1), np.float32)
    usual = np.float32(values.mean() > 0.5)
    for t in range(len(values)):
        value = values[t] - usual
        if value != 0:
            stop = t + 1 + min(LONGEST_DELAY, remaining[t])
            later_errors, later_variances = errors[t:stop], variances[t:stop]
            for lag in range(len(later_errors)):
                sums[0, lag] += value * later_errors[lag]
                sums[1, lag] += value * value * later_variances[lag]
    return sums


@jit(fastmath={"contract"})
def _thinned_sums(
    values: np.ndarray,
    errors: np.ndarray,
    variances: np.ndarray,
    remaining: np.ndarray,
    times: np.ndarray,
) -> np.ndarray:
    """Here a value lasts until the next listed step, so it lies at several lags before another."""
    sums, total = np.zeros((2, LONGEST_DELAY + 1)), 0.0
    for t in range(len(values)):
        total += values[t] * (times[t + 1] - times[t])
    usual = total > times[-1] / 2
    for t in range(len(values)):
        value = values[t] - usual
        for later in range(t, t + 1 + remaining[t] if value else t):
            shortest = max(times[later] - times[t + 1] + 1, 0)
            if shortest > LONGEST_DELAY:
                break
            for lag in range(shortest, min(times[later] - times[t], LONGEST_DELAY) + 1):
                sums[0, lag] += value * errors[later]
                sums[1, lag] += value * value * variances[later]
    return sums

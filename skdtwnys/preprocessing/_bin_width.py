"""Choose a bin width from the delays between a log's own events."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import stdtrit

from skdtwnys._jit import jit
from skdtwnys.preprocessing._bins import nanoseconds
from skdtwnys.preprocessing._log import read_log

_MOST_SENSORS = 100  # the busiest ones; the work grows with their square
_MOST_BETWEEN = 500  # events between a cause and its effect
_GRID = 2 ** (np.arange(161) / 4)  # delays, in units of the shortest gap between events
_N_BLOCKS, _LEVEL = 64, 0.002  # the level is for each of about ten distinct scales of delay
_SHORT_SHARE = 0.1  # of the clear pairs; the very shortest of many may be so by chance
_MOST_FINER = 4  # than the typical delay, which must stay well within a model's reach
_DURATIONS = [
    *(
        f"{k * 10**power}{unit}"
        for unit in ("ns", "us", "ms")
        for power in range(3)
        for k in (1, 2, 5)
    ),
    *(f"{k}{unit}" for unit in ("s", "min") for k in (1, 2, 5, 10, 20, 30)),
    *("1h", "2h", "3h", "6h", "12h", "1d", "2d", "7d"),
]


def suggest_bin_width(
    events: Any,
    *,
    time: str = "timestamp",
    sensor: str = "sensor",
    by: Any = None,
    time_format: str | None = None,
) -> float | str:
    """Return a round `bin_width` at which the quickest effects come one to three bins late.

    It looks for pairs of sensors in which one follows the other sooner than the other way round.
    A shared cause or rhythm does not do that. The width is never finer than the log's own clock.

    Parameters
    ----------
    events, time, sensor, by, time_format
        As in :func:`bin_events`.

    Returns
    -------
    number or str
        A number if the times are numbers, and otherwise a duration such as "20s".

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skdtwnys.preprocessing import suggest_bin_width
    >>> door = np.random.default_rng(0).integers(10**6, size=200)
    >>> times = pd.to_datetime(np.r_[door, door + 40], unit="s")
    >>> log = pd.DataFrame({"timestamp": times, "sensor": ["door"] * 200 + ["lamp"] * 200})
    >>> suggest_bin_width(log)
    '30s'
    """
    log = read_log(events, time, sensor, by, time_format)
    sensors, given, runs = log.columns, log.times.values, log.runs
    given = given.astype(np.float64) if given.dtype.kind == "f" else given
    if len(np.unique(given)) < 2:
        raise ValueError("The log needs events at two or more times.")
    is_clock = given.dtype.kind in "mM"
    times = (given - given.min()) / (np.timedelta64(1, "ns") if is_clock else 1)
    gaps = np.diff(np.unique(times))
    tick = gaps[gaps > 1e-12 * times.max()].min()
    wanted = _short_delay(times / tick, sensors, runs) * tick
    if is_clock:
        widths = {f"{round(tick)}ns": tick} | {name: nanoseconds(name) for name in _DURATIONS}
        return _roundest(widths, wanted, tick)
    powers = range(int(np.log10(tick)) - 1, int(np.log10(wanted)) + 1)
    numbers = [k * 10**p if p >= 0 else k / 10**-p for p in powers for k in (1, 2, 5)]
    return _roundest({width: width for width in (float(tick), *numbers)}, wanted, tick)


def _roundest(widths: dict[Any, float], wanted: float, tick: float) -> Any:
    """Return the last name whose width will do. Short bins must hold equal numbers of ticks."""
    sizes = np.array(list(widths.values())) / tick
    is_even = (sizes > 10) | np.isclose(sizes, sizes.round().clip(1), rtol=1e-3)
    return list(widths)[np.flatnonzero(is_even & (sizes <= max(wanted / tick, 1.001)))[-1]]


def _short_delay(times: np.ndarray, sensors: np.ndarray, runs: np.ndarray) -> float:
    """A pair's delay holds half of its excess. Return one of the shortest among clear pairs."""
    ranks = np.argsort(np.argsort(-np.bincount(sensors), kind="stable"))[sensors]
    events = np.unique(np.c_[runs, times, ranks][ranks < _MOST_SENSORS], axis=0)
    n = min(ranks.max() + 1, _MOST_SENSORS)
    pairs, excess, squares = np.zeros((3, n, n, len(_GRID)))
    bounds = np.arange(_N_BLOCKS + 1) * len(events) // _N_BLOCKS
    for first, stop in pairwise(bounds):
        within = _count_pairs(events, first, stop, n, _GRID).cumsum(axis=2)
        lead = within - within.transpose(1, 0, 2)
        pairs += within
        excess += lead
        squares += lead**2
    # Events in bursts are not independent, which the spread between blocks of the log shows.
    variances = np.maximum(squares - excess**2 / _N_BLOCKS, pairs + pairs.transpose(1, 0, 2))
    z_scores = excess / np.sqrt(variances + 1e-9)
    clear = z_scores.max(axis=2) > -stdtrit(_N_BLOCKS - 1, _LEVEL / n**2)
    if not clear.any():
        raise ValueError(
            "No sensor clearly follows another in this log, so it shows no delay to choose a bin "
            "width from. Take about half of the delay that you expect."
        )
    excess, z_scores = excess[clear], z_scores[clear]
    peaks = np.take_along_axis(excess, z_scores.argmax(axis=1)[:, None], axis=1)
    delays, weights = _GRID[(excess >= peaks / 2).argmax(axis=1)], z_scores.max(axis=1) ** 2
    # An effect within the bin of its cause is blamed on that cause's own cause.
    short = np.quantile(delays, _SHORT_SHARE, method="inverted_cdf")
    typical = np.quantile(delays, 0.5, weights=weights, method="inverted_cdf")
    return float(np.clip(short, typical / _MOST_FINER, typical))


@jit
def _count_pairs(events: np.ndarray, first: int, stop: int, n: int, grid: np.ndarray) -> np.ndarray:
    """Count pairs by earlier sensor, later sensor and delay. An event is (run, time, sensor)."""
    counts = np.zeros((n, n, len(grid)))
    for early in range(first, stop):
        place = 0
        for late in range(early + 1, min(early + _MOST_BETWEEN, len(events))):
            delay = 0.999 * (events[late, 1] - events[early, 1])
            if events[late, 0] != events[early, 0] or delay > grid[-1]:
                break
            while grid[place] < delay:
                place += 1
            counts[int(events[early, 2]), int(events[late, 2]), place] += delay > 0
    return counts

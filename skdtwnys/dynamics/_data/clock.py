"""How long a step lasts, and durations as numbers of steps."""

from typing import Any

import numpy as np

from skdtwnys._parameters import is_number
from skdtwnys._tables.columns import as_list
from skdtwnys.preprocessing._bins import nanoseconds

_SHORTEST_MONTH = 28 * 86400  # months and years have no one length
_MOST_SKIPS = 0.25  # share of the rows; weekends, and a fold of cross-validation, skip fewer
_FEWEST_STEPS = 20  # that can show such a share


def read_clock(index: Any) -> tuple[float | None, np.ndarray | None]:
    """Return the step and the values of a pandas index of dates or durations, in seconds.

    There is a step only if most are equally long.
    """
    if index.dtype.kind not in "mM":
        return None, None
    second, times = (
        np.timedelta64(1, "s"),
        np.asarray(index.tz_convert(None) if getattr(index, "tz", None) else index),
    )
    steps = np.abs(np.diff(times) / second)
    usual = np.median(steps) if len(steps) > 1 else 0
    is_even = 0 < usual < _SHORTEST_MONTH and np.mean(steps == usual) > 0.5
    return float(usual) if is_even else None, in_seconds(times)


def in_seconds(times: np.ndarray) -> np.ndarray:
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")


def check_times(dates: np.ndarray, rows: np.ndarray, remaining: np.ndarray) -> None:
    """`rows` lists each run's rows in turn, and `remaining` is 0 at the last of each."""
    steps = np.diff(dates[rows]) * (remaining[:-1] > 0)
    backwards = steps < 0
    if backwards.any():
        raise ValueError(
            f"X's index goes back in time at row {rows[backwards.argmax() + 1]}. If the rows are "
            "shuffled, use X.sort_index(). If a new run begins there, pass the runs as a list. If "
            "it is a clock change, use X.tz_localize(zone, ambiguous='infer')."
        )
    moves = steps[steps > 0]
    if len(moves) < _FEWEST_STEPS:
        return
    skips = steps > 1.5 * np.quantile(moves, 0.05)  # the shortest step, but for a few strays
    if skips.sum() > _MOST_SKIPS * len(moves):
        raise ValueError(
            f"X's index skips time in {skips.sum() / len(moves):.0%} of its rows, first at row "
            f"{rows[skips.argmax() + 1]}, but each row counts as one step. If nothing happened in "
            "the missing steps, use X.asfreq(width, fill_value=0), or make X with bin_events. If "
            "they were not observed, use X.asfreq(width). To take the rows as they are, drop the "
            "index."
        )


def widths_differ(first: float | None, second: float | None) -> bool:
    """An unknown width differs from none."""
    return bool(first and second and not np.isclose(first, second, rtol=1e-6, atol=0))


def bin_seconds(declared: Any, found: float | None) -> float | None:
    if declared is None:
        return found
    if isinstance(declared, np.timedelta64) or not (is_number(declared) and 0 < declared < np.inf):
        raise ValueError(f"bin_seconds must be a positive number or None; got {declared!r}.")
    if widths_differ(declared, found):
        raise ValueError(f"bin_seconds is {declared:g}, but X has bins of {found:g} s.")
    return float(declared)


def periods_in_steps(periods: Any, seconds: float | None) -> list[float]:
    result = []
    for period in as_list(periods):
        if length := nanoseconds(period):
            if not seconds:
                raise ValueError(
                    f"periods holds the duration {period!r}, but X does not say how long a step "
                    "lasts. Set bin_seconds, or give the period in steps."
                )
            period = length / 1e9 / seconds
        if not (is_number(period) and 2 <= period < np.inf):
            raise ValueError(
                "periods must be numbers of steps, 2 or more, or durations that long, such as "
                f"'1d'; got {periods!r}."
            )
        result.append(period)
    return result


def in_words(n_steps: float, seconds: float | None, digits: int = 4) -> str:
    """Say how long some steps last, in the largest unit that they fill."""
    size, unit = n_steps, "steps"
    if seconds is not None:
        units = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3}
        unit = next((name for name, length in units.items() if n_steps * seconds >= length), "s")
        size = n_steps * seconds / units[unit]
    number = np.format_float_positional(size, digits, fractional=False, trim="-")
    return "1 step" if (number, unit) == ("1", "steps") else f"{number} {unit}"

"""The search for a pattern inside long recordings."""

import sys
from typing import Any

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._parameters import check_choice, check_count, is_number
from skdtwnys._progress import progress
from skdtwnys._subsequence.ledger import Pattern, best_matches
from skdtwnys._subsequence.picks import Goal
from skdtwnys._subsequence.spans import SpanPattern
from skdtwnys._subsequence.windows import WindowPattern, z_normalised
from skdtwnys._validation import read_measure, read_series, resolve_threads
from skdtwnys.subsequence._bundles import bundled
from skdtwnys.subsequence._matches import Matches
from skdtwnys.subsequence._recordings import Recording, is_several, read_inputs

_STEPS_PER_DOUBLING = 8  # of the lengths that a normalised match may have


def find_matches(
    query: Any,
    recording: Any,
    *,
    n_matches: int | None = None,
    radius: float | None = None,
    window: int | float | None = 0.1,
    normalize: bool = True,
    length: str = "fixed",
    overlap: float = 0.25,
    time: Any = None,
    time_format: str | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Any:
    """Find the parts of a recording that are nearest to a query under DTW. The search is exact.

    Each occurrence counts once. The result is that of taking the nearest part, excluding all that
    overlap it by more than `overlap`, and repeating. Of equal distances, the shortest match comes
    first, and then the earliest.

    As in the UCR Suite [1]_, lower bounds such as LB_Keogh [2]_ rule out most parts unmeasured.

    Parameters
    ----------
    query : array-like of shape (length,) or (length, channels), or a list of such arrays
        What to look for.
    recording : array-like of shape (steps,) or (steps, channels), or a list of such arrays
        Where to look. No match includes a step that has NaN. A memory map or a Dask array is read
        in pieces. A pandas or polars table is taken in order of its times, if it has any.
    n_matches : int or None, default=None
        The most matches to return. None is 1, or with a `radius`, all within it.
    radius : float or None, default=None
        The greatest distance that a match may have.
    window : int, float or None, default=0.1
        Sakoe-Chiba radius, as in :func:`~skdtwnys.distances.dtw`. It does not apply if `length` is
        "free" and `normalize` is False.
    normalize : bool, default=True
        Compare shapes, whatever their level and size: the query, and each part that is compared
        with it, get a mean of 0 and a standard deviation of 1 in each channel. A constant is 0.
    length : {"fixed", "free"}, default="fixed"
        "fixed" matches are as long as the query.

        "free" matches, if normalised, have one of 17 lengths, 9% apart, from half the query's to
        twice it. The query is stretched to each, and the distance is multiplied by
        ``sqrt(query length / match length)``, so that no length is favoured.

        "free" matches, if not normalised, have any length up to 8 times the query's, or up to 2,048
        steps if that is more.
    overlap : float, default=0.25
        How far a match may reach into a nearer one from either end, as a share of that one's
        length. It is at least 0, and below 1.
    time : str or None, default=None
        The column of a table that holds its times. None looks for dates, for a name such as "time",
        and then for a pandas index.
    time_format : str or None, default=None
        How the times are spelt, in the codes of ``strptime``, if they can be read in two ways.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    matches : Matches, or a list with one for each query
        There are fewer than `n_matches` if no more fit.

    References
    ----------
    .. [1] T. Rakthanmanon et al., "Searching and mining trillions of time series subsequences under
       dynamic time warping", KDD, 2012.
    .. [2] E. Keogh, "Exact indexing of dynamic time warping", 2002.

    Examples
    --------
    >>> from skdtwnys.subsequence import find_matches
    >>> recording = [5, 5, 9, 5, 4, 3, 2, 1, 1, 2, 1, 3]
    >>> matches = find_matches([0, 0, 1, 0], recording, n_matches=2)
    >>> sorted(matches.starts.tolist())
    [0, 7]
    """
    goal, threads = _read_goal(n_matches, radius, overlap), resolve_threads(n_jobs)
    measure = read_measure(window, "cpu", "dtw", None)
    check_choice("length", length, ("fixed", "free"))
    if not isinstance(normalize, bool | np.bool_):
        raise ValueError(f"normalize must be True or False; got {normalize!r}.")
    queries, recordings = read_inputs(query, recording, time, time_format)

    rounding = max(each.rounding for each in recordings) if normalize else None
    patterns = [_pattern(each, measure, rounding, length == "free") for each in queries]
    longest = max(map(len, recordings))
    for each, pattern in zip(queries, patterns, strict=True):
        if pattern.shortest > longest:
            raise ValueError(
                f"{each.name} needs at least {pattern.shortest:,} steps to match, but the longest "
                f"recording has {longest:,}. The query comes first, and the recording second."
            )

    bundles = bundled(recordings)
    with progress(verbose, "Steps", sum(map(len, bundles))) as advance:
        found = best_matches(patterns, bundles, goal, threads, advance)
    found = [[bundles[pick.recording].located(pick) for pick in picks] for picks in found]
    for each, picks in zip(queries, found, strict=True):
        if not picks and goal.radius == np.inf:
            raise ValueError(
                f"Every stretch of the recording that is long enough to match {each.name} has NaN. "
                "Drop any empty channel, or fill the short gaps."
            )
    times = [each.times for each in recordings]
    matches = [Matches._of(picks, times, bool(normalize)) for picks in found]
    return matches if is_several(query) else matches[0]


def _read_goal(n_matches: Any, radius: Any, overlap: Any) -> Goal:
    check_count("n_matches", n_matches, also=[None])
    if not (radius is None or (is_number(radius) and radius >= 0)):
        raise ValueError(f"radius must be None or a number of at least 0; got {radius!r}.")
    if not (is_number(overlap) and 0 <= overlap < 1):
        raise ValueError(f"overlap must be at least 0, and below 1; got {overlap!r}.")
    count = int(n_matches or (1 if radius is None else sys.maxsize))
    return Goal(min(count, 2**60), np.inf if radius is None else float(radius), float(str(overlap)))


def _pattern(query: Recording, measure: Measure, rounding: float | None, is_free: bool) -> Pattern:
    """`rounding` is None if nothing is normalised."""
    values, channels = read_series(query.read(0, len(query)), query.name)
    steps = values.reshape(-1, channels)
    if rounding is None:
        return SpanPattern(steps) if is_free else WindowPattern({len(steps): steps}, measure, None)
    versions = {len(steps): z_normalised(steps[None], query.rounding)[0]}
    for power in sorted(range(-_STEPS_PER_DOUBLING, _STEPS_PER_DOUBLING + 1), key=abs) * is_free:
        length = max(round(len(steps) * 2 ** (power / _STEPS_PER_DOUBLING)), min(len(steps), 3))
        if length not in versions:
            times, own = np.linspace(0, len(steps) - 1, length), np.arange(len(steps))
            stretched = np.array([np.interp(times, own, each) for each in versions[len(steps)].T])
            versions[length] = z_normalised(stretched.T[None], query.rounding)[0]
    return WindowPattern(versions, measure, rounding)

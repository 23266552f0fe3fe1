"""Tell a time that rounding has moved off a bin's edge from one that is really beside it."""

import numpy as np

_TYPED_DIGITS = 12  # a number that arithmetic has touched seldom ends so soon
_LEAST_SHARE = 1e-8  # of a bin: what is left of a double after a day is subtracted, in 1 ms bins
_MOST_SHARE = 0.01  # beyond this, the grid on which all times lie is their clock's own
_CLEAR_GAP = 8


def onto_edges(times: np.ndarray, edges: np.ndarray, width: float, origin: float) -> np.ndarray:
    """Return float64 times, each replaced by its nearest edge if rounding may have parted them."""
    is_single = times.dtype == np.float32
    times = times.astype(np.float64, copy=False)
    distances = np.abs(times - edges)
    slack = 2 * np.spacing(np.maximum(np.abs(times), abs(origin)))
    is_near = (distances >= slack) & (distances < _MOST_SHARE * width)
    if is_single or (is_near.any() and not _are_typed(times)):
        slack = np.maximum(slack, max(_LEAST_SHARE * width, _lost_digits(times, distances, width)))
        if is_single or (times.astype(np.float32) == times).all():
            slack = np.maximum(slack, np.spacing(np.abs(times).astype(np.float32)))
    return np.where(distances < slack, edges, times)


def _are_typed(times: np.ndarray) -> bool:
    """Whether all are short decimals, which mean just what they say."""
    decimals = _TYPED_DIGITS - int(np.ceil(np.log10(np.abs(times).max() + 1e-200)))
    return bool((times.round(max(decimals, 0)) == times).all())


def _lost_digits(times: np.ndarray, distances: np.ndarray, width: float) -> float:
    """The precision of a large onset that was subtracted from the times, or 0.

    The differences are all multiples of the onset's last bit, and within one of their true values.
    A clock that counts in binary also gives multiples, but they do not crowd at the edges.
    """
    fractions, exponents = np.frexp(times[times != 0])
    digits = np.ldexp(fractions, 53).astype(np.int64)
    last_bit = np.ldexp((digits & -digits).astype(float), exponents - 53).min(initial=np.inf)
    is_crowded = not ((last_bit <= distances) & (distances < _CLEAR_GAP * last_bit)).any()
    return float(last_bit) if is_crowded and last_bit < _MOST_SHARE * width else 0.0

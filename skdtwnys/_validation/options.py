"""The parameters that every DTW entry point shares."""

from typing import Any

from joblib import cpu_count

from skdtwnys._engine.cuda.backend import CudaMeasure
from skdtwnys._engine.measures import UNCONSTRAINED, CallableMeasure, Measure
from skdtwnys._kernels.layout import Window
from skdtwnys._parameters import check_choice, is_integer, is_number

_WIDEST = 2**40  # wider than any series, and far from overflow


def check_window(window: Any) -> Window:
    if window is None:
        return UNCONSTRAINED
    if is_integer(window):
        if window >= 0:
            return Window(min(int(window), _WIDEST), 0.0)
    elif is_number(window) and 0 <= window <= 1:
        # Through its shortest spelling, so that float32(0.07) is 0.07 and not 0.0700000003.
        return Window(0, float(str(window)))
    raise ValueError(
        "window must be None (unconstrained), an int >= 0 (a radius in steps) or a float in "
        f"[0, 1] (a share of the longer series); got {window!r}."
    )


def resolve_measure(window: Any, device: Any, metric: Any = "dtw") -> Measure:
    measure = read_measure(window, device, metric)
    measure.check_available()
    return measure


def read_measure(window: Any, device: Any, metric: Any) -> Measure:
    """The measure, whether or not this machine can run it."""
    check_choice("device", device, ("cpu", "cuda"))
    band = check_window(window)
    if callable(metric):
        if window is not None or device != "cpu":
            raise ValueError(
                "window and device apply to metric='dtw' alone. Give a callable metric its own "
                "constraint, for example with functools.partial."
            )
        return CallableMeasure(band, metric)
    if not (isinstance(metric, str) and metric == "dtw"):
        raise ValueError(f"metric must be 'dtw' or a function of two series; got {metric!r}.")
    return CudaMeasure(band) if device == "cuda" else Measure(band)


def resolve_threads(n_jobs: Any) -> int:
    if n_jobs is None:
        return 1
    if not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero int (-1: all cores); got {n_jobs!r}.")
    # Not joblib's effective_n_jobs: it counts processes, which a daemon cannot start.
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + int(n_jobs))

"""The parameters that every entry point for distances shares."""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any

import joblib
from joblib import cpu_count

from skdtwnys._engine.backends import Backend, Interpreter
from skdtwnys._engine.cuda.backend import Cuda
from skdtwnys._engine.measures import UNCONSTRAINED, Measure
from skdtwnys._engine.metrics import METRICS
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.metrics.custom import Custom
from skdtwnys._kernels.layout import Window
from skdtwnys._parameters import check_choice, is_integer, is_number

_BACKENDS = {"cpu": Backend(), "cuda": Cuda()}
_PLAIN = (type(None), int, float)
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


def resolve_measure(window: Any, device: Any, metric: Any, metric_params: Any) -> Measure:
    measure = read_measure(window, device, metric, metric_params)
    measure.backend.check_available()
    return measure


def read_measure(window: Any, device: Any, metric: Any, metric_params: Any) -> Measure:
    """The measure, whether or not this machine can run it."""
    if metric_params is None and type(metric) is type(device) is str and type(window) in _PLAIN:
        return _usual_measure(window, device, metric)
    return _measure(window, device, metric, metric_params)


def read_alignable(metric: Any, metric_params: Any, window: Any) -> Measure:
    if callable(metric):
        raise ValueError("A callable metric gives no alignment. Name a metric, such as 'dtw'.")
    return read_measure(window, "cpu", metric, metric_params)


@lru_cache(maxsize=64, typed=True)
def _usual_measure(window: Any, device: str, metric: str) -> Measure:
    """Checking the parameters takes as long as the distance of a short pair."""
    return _measure(window, device, metric, None)


def _measure(window: Any, device: Any, metric: Any, metric_params: Any) -> Measure:
    check_choice("device", device, _BACKENDS)
    band, chosen = check_window(window), read_metric(metric, metric_params)
    if not isinstance(chosen, Custom):
        _BACKENDS[device].check_metric(chosen)
        return Measure(chosen, band, _BACKENDS[device])
    if window is not None or device != "cpu":
        raise ValueError(
            "window and device apply only to the metrics that have names. Give a callable metric "
            "its own constraint, for example in metric_params."
        )
    return Measure(chosen, band, Interpreter())


def read_metric(metric: Any, metric_params: Any) -> Metric:
    parameters = {} if metric_params is None else metric_params
    if not isinstance(parameters, Mapping):
        raise ValueError(f"metric_params must be a dict or None; got {metric_params!r}.")
    if callable(metric):
        return Custom(metric, dict(parameters))
    if not (isinstance(metric, str) and metric in METRICS):
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, METRICS))}, or a function of two series; "
            f"got {metric!r}."
        )
    known = METRICS[metric].__match_args__
    for name in parameters:
        if name not in known:
            hint = " Give the window as window=." if name in ("window", "r") else ""
            raise ValueError(
                f"metric={metric!r} has no parameter {name!r}. Its metric_params are: "
                f"{', '.join(known) or 'none'}.{hint}"
            )
    return METRICS[metric](**parameters)


def distance_of(estimator: Any) -> tuple[Any, Any, Any]:
    """What an estimator is fitted for. It is saved, so it is in the user's terms, which stay."""
    return estimator.metric, estimator.window, deepcopy(estimator.metric_params)


def has_distance(estimator: Any, distance: tuple[Any, Any, Any]) -> bool:
    """Whether the estimator's parameters still give that distance."""
    metric, window, parameters = distance
    is_same = window is estimator.window or check_window(window) == check_window(estimator.window)
    if not (is_same and metric == estimator.metric):
        return False
    if not (parameters or estimator.metric_params):
        return True
    then, now = read_metric(metric, parameters), read_metric(metric, estimator.metric_params)
    if isinstance(then, Custom) and isinstance(now, Custom):  # its keywords may be any objects
        return bool(joblib.hash(then.keywords) == joblib.hash(now.keywords))
    return then == now


def check_fitted_distance(estimator: Any, distance: tuple[Any, Any, Any]) -> None:
    if not has_distance(estimator, distance):
        raise ValueError("metric, metric_params or window has changed since fit; fit again.")


def resolve_threads(n_jobs: Any) -> int:
    if n_jobs is None:
        return 1
    if not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero int (-1: all cores); got {n_jobs!r}.")
    # Not joblib's effective_n_jobs: it counts processes, which a daemon cannot start.
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + int(n_jobs))

"""What an estimator remembers of its training input, and holds later input to."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from skdtwnys._validation.frames import series_in
from skdtwnys._validation.numbers import column_names
from skdtwnys._validation.pairing import check_pairing
from skdtwnys._validation.series import Reading, check_channels, read_collection, refuse_bare_series


def read_for_fit(estimator: Any, X: Any, y: Any = None, *, copy: bool = False) -> Reading:
    """Read X, and set ``n_channels_in_`` and, unless it is ragged, ``n_features_in_``."""
    reading = read_collection(X, copy=copy)
    check_pairing(X, reading.origin, y)
    for stale in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(stale, None)
    if reading.shape is not None:
        estimator.n_features_in_ = reading.shape[1]
    if names := reading.step_names:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator.n_channels_in_ = reading.series.channels
    estimator._channel_names = reading.channel_names
    estimator._table_width = reading.table_width
    return reading


def read_like_fit(estimator: Any, X: Any, y: Any = None) -> Reading:
    """Read X for a fitted estimator."""
    fitted_names = list(getattr(estimator, "feature_names_in_", ()))
    names = column_names(X) if fitted_names and not isinstance(X, np.ndarray) else None
    differ = names and any(a != b for a, b in zip(names, fitted_names, strict=False))
    if differ and not series_in(X, "X"):
        validate_data(estimator, X, reset=False, skip_check_array=True)  # raises, naming them
    reading = read_collection(X, channel_names=estimator._channel_names)
    check_pairing(X, reading.origin, y)
    refuse_bare_series(reading, estimator.n_channels_in_, "X")
    check_channels(estimator.n_channels_in_, reading.series.channels, "the fitted data", "X")

    # Between two plain tables, another width is more often a dropped column than a shorter series.
    width, expected = reading.table_width, estimator._table_width
    is_table = width is not None and len(getattr(X, "shape", ())) == 2
    if is_table and width == 1 and expected is None:
        raise ValueError(
            f"X has shape {reading.shape}, which reads as series of one step each. For one "
            "series, wrap it in a list: [series]. For series of one step, pass a list."
        )
    if is_table and expected not in (None, width):
        advice = "To pass series of another length, use a list of arrays or a 3-D array."
        if width == 1:
            advice = "If X is one series, wrap it in a list: [series]."
        if names:
            try:
                validate_data(estimator, X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise ValueError(f"{error}{advice}") from None
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input. {advice}"
        )
    return reading

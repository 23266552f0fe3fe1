"""What an estimator remembers of its training input, and holds later input to."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .numbers import column_names
from .series import Reading, check_channels, read_collection


def read_for_fit(estimator: Any, X: Any, *, copy: bool = False) -> Reading:
    """Read X, and set ``n_channels_in_`` and, unless it is ragged, ``n_features_in_``."""
    reading = read_collection(X, copy=copy)
    for stale in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(stale, None)
    if reading.shape is not None:
        estimator.n_features_in_ = reading.shape[1]
    if names := column_names(X):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator.n_channels_in_ = reading.series.channels
    estimator._channel_names = reading.channel_names
    estimator._table_width = reading.table_width
    return reading


def read_like_fit(estimator: Any, X: Any) -> Reading:
    """Read X for a fitted estimator."""
    names, fitted_names = column_names(X), list(getattr(estimator, "feature_names_in_", ()))
    if names and fitted_names and any(a != b for a, b in zip(names, fitted_names, strict=False)):
        validate_data(estimator, X, reset=False, skip_check_array=True)  # raises, naming them
    reading = read_collection(X, channel_names=estimator._channel_names)
    check_channels(estimator.n_channels_in_, reading.series.channels, "the fitted data", "X")

    # Between two plain tables, another width is more often a dropped column than a shorter series.
    width, expected = reading.table_width, estimator._table_width
    is_table = width is not None and len(getattr(X, "shape", ())) == 2
    if is_table and width == 1 and expected is None:
        raise ValueError(
            f"X has shape {reading.shape}, which reads as series of one step each. For one "
            "series, pass [series]; for series that really have one step, pass a list."
        )
    if is_table and expected not in (None, width):
        advice = "To pass series of another length, use a list of arrays or a 3-D array."
        if names and fitted_names:
            try:
                validate_data(estimator, X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise ValueError(f"{error}{advice}") from None
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input. {advice}"
        )
    return reading

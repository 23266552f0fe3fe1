"""User input to packed series and a measure, once, at the door."""

from skdtwnys._validation.fitted import read_for_fit, read_like_fit
from skdtwnys._validation.options import (
    check_fitted_distance,
    check_window,
    distance_of,
    has_distance,
    read_alignable,
    read_measure,
    resolve_measure,
    resolve_threads,
)
from skdtwnys._validation.pairing import check_pairing
from skdtwnys._validation.series import Reading, check_channels, read_collection, read_series

__all__ = [
    "Reading",
    "check_channels",
    "check_fitted_distance",
    "check_pairing",
    "check_window",
    "distance_of",
    "has_distance",
    "read_alignable",
    "read_collection",
    "read_for_fit",
    "read_like_fit",
    "read_measure",
    "read_series",
    "resolve_measure",
    "resolve_threads",
]

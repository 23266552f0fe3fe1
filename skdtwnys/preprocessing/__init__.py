"""Turn tables and logs into the arrays that the estimators take."""

from .._tables.named import NamedSeries
from ._bin_width import suggest_bin_width
from ._events import bin_events
from ._long_table import series_from_frame
from ._runs import Runs
from ._scaler import SeriesScaler

__all__ = [
    "NamedSeries",
    "Runs",
    "SeriesScaler",
    "bin_events",
    "series_from_frame",
    "suggest_bin_width",
]

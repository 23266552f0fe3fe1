"""Turn tables and logs into the arrays that the estimators take."""

from skdtwnys._tables.named import NamedSeries
from skdtwnys.preprocessing._bin_width import suggest_bin_width
from skdtwnys.preprocessing._events import bin_events
from skdtwnys.preprocessing._long_table import series_from_frame
from skdtwnys.preprocessing._runs import Runs
from skdtwnys.preprocessing._scaler import SeriesScaler

__all__ = [
    "NamedSeries",
    "Runs",
    "SeriesScaler",
    "bin_events",
    "series_from_frame",
    "suggest_bin_width",
]

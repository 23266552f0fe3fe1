"""What every estimator shares."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator

from skdtwnys._saving import Part, load, save


class Estimator(BaseEstimator):
    """Base class whose pickles hold plain values under a format version.

    A public subclass is ``@atomic``, and ``@public`` so that pickles name no private path.
    """

    _saved_parts: ClassVar[Mapping[str, type[Part]]] = {}  # the attributes that are not plain

    @property
    def _library(self) -> Any:
        """What `set_output` asks for: "default", "pandas" or "polars"."""
        own_choice = getattr(self, "_sklearn_output_config", {})
        return own_choice.get("transform", get_config()["transform_output"])

    def _indexed_by_id(self, rows: Any, origin: Any) -> Any:
        """Where pandas output is asked for, the series of a long table keep their ids."""
        if self._library == "pandas" and origin and origin.positions is not None:
            return pd.DataFrame(rows, pd.Index(origin.ids.tolist()), copy=False)
        return rows

    def __getstate__(self) -> dict[str, Any]:
        # scikit-learn's own version stamp is left out: the state holds none of its objects.
        return save(self.__dict__, self._saved_parts)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(load(state, self._saved_parts, type(self).__name__))

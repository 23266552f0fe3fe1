"""Classification and regression by the nearest series."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted

from skdtwnys._atomic import atomic
from skdtwnys._engine.schedule import spans
from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_choice
from skdtwnys._saving import Part
from skdtwnys._saving.names import public
from skdtwnys._search.growing import Growing
from skdtwnys._search.roster import Roster
from skdtwnys._validation import check_pairing, read_like_fit
from skdtwnys._validation.numbers import to_floats, to_labels
from skdtwnys.neighbors._base import NeighborsBase
from skdtwnys.neighbors._parameters import documented

_BLOCK_SHARES = 2**22


class _WithTargets(NeighborsBase):
    """Apart from the dataclass, which would take these for parameters."""

    _targets: Growing
    _saved_parts: ClassVar[Mapping[str, type[Part]]] = {
        **NeighborsBase._saved_parts,
        "_targets": Growing,
    }

    def _keep_targets(self, before: Roster, after: Roster) -> None:
        if after.n_rows < before.n_rows:
            rows = before.find(after.indices_of(np.arange(after.n_rows)))[0]
            self._targets = Growing(self._targets.array[rows])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_targets" in state:
            state["_targets"] = self._roster.blanked(state["_targets"])
        return state


@dataclass(eq=False, repr=False)
class Predictor(_WithTargets):
    _: KW_ONLY
    weights: str | Callable[[np.ndarray], np.ndarray] | None = "uniform"

    def _check_pairing(self, X: Any, y: Any, sample_weight: Any) -> None:
        check_is_fitted(self)
        if X is not None and (hasattr(y, "loc") or hasattr(sample_weight, "loc")):
            check_pairing(X, read_like_fit(self, X, y).origin, sample_weight, "sample_weight")

    def _check_own_parameters(self) -> None:
        if not (self.weights is None or callable(self.weights)):
            check_choice("weights", self.weights, ("uniform", "distance"))

    def _read_targets(self, y: Any, n_series: int, dtype: Any) -> np.ndarray:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if dtype is not None:
            y = to_floats(y, "y")
        elif hasattr(y, "shape") and not sparse.issparse(y):
            y = to_labels(y, "y")
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y", copy=True, order="C")
        if len(y) != n_series:
            raise ValueError(f"X holds {n_series} series, but y has {len(y)} rows.")
        return y

    def _check_outputs(self, y: np.ndarray) -> None:
        if y.shape[1:] != self._targets.array.shape[1:]:
            raise ValueError(
                f"y has shape {y.shape}, but the targets so far have {self._targets.array.shape}."
            )

    def _votes(self, X: Any, among: Any) -> tuple[np.ndarray, np.ndarray]:
        """The neighbours' targets, and weights that sum to one for each query."""
        self._check_own_parameters()
        distances, ids = self.kneighbors(X, among=among)
        if callable(self.weights):
            weights = np.asarray(self.weights(distances), dtype=np.float64)
            if weights.shape != ids.shape or not np.isfinite(weights).all() or weights.min() < 0:
                raise ValueError("weights must return a finite value >= 0 for each distance.")
            if not weights.any(axis=1).all():
                query = weights.any(axis=1).argmin()
                raise ValueError(f"weights gave zero to every neighbour of series {query}.")
        else:
            weights = np.ones(ids.shape)
            if self.weights == "distance":  # exact matches share all the weight
                np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        targets = self._targets.array[self._roster.find(ids)[0]]
        return targets, weights / weights.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _shares(codes: np.ndarray, weights: np.ndarray, classes: np.ndarray) -> np.ndarray:
    table = np.zeros((len(codes), len(classes)))
    np.add.at(table, (np.arange(len(codes))[:, None], codes), weights)
    return table


@public("skdtwnys")
@atomic
@documented
class DTWNeighborsClassifier(ClassifierMixin, Predictor):
    """Classify series by a vote of their DTW neighbours.

    Parameters
    ----------
    {search parameters}
    weights : {"uniform", "distance"} or callable, default="uniform"
        Equal votes (also for None), votes of 1 / distance, or a function from distances to weights.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them for several outputs
        The labels, sorted. A tied vote goes to the first.
    {search attributes}

    {search references}

    Examples
    --------
    >>> from skdtwnys import DTWNeighborsClassifier
    >>> model = DTWNeighborsClassifier(1).fit([[1, 2, 3], [3, 2, 2, 1]], ["up", "down"])
    >>> model.predict([[0, 1, 1, 4]]).tolist()
    ['up']
    """

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Add labelled series, in amortised time proportional to their number.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        y : array-like of shape (n_series,) or (n_series, n_outputs)
            Labels, which may be new.
        classes : array-like of shape (n_classes,), a list of them, or None, default=None
            Labels to put in `classes_` even before they occur.

        Returns
        -------
        self : DTWNeighborsClassifier
        """
        super().partial_fit(X, y)
        if classes is not None:
            self._admit(list(classes) if self._is_multi_output else [classes])
        return self

    def predict_proba(self, X: Any, *, among: Any = None) -> Any:
        """Each class's share of the vote.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None predicts each stored series from the others.
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        shares : ndarray of shape (n_queries, n_classes), or a list of them for several outputs
        """
        codes, weights = self._votes(X, among)
        n_classes = sum(map(len, self._class_lists))
        what = f"Shares of {n_classes:,} classes for each of {len(codes):,} series"
        check_memory(8 * n_classes * len(codes), what, "Ask in batches, or use predict.")
        outputs = enumerate(self._class_lists)
        shares = [_shares(codes[:, :, output], weights, classes) for output, classes in outputs]
        return shares if self._is_multi_output else shares[0]

    def predict(self, X: Any, *, among: Any = None) -> np.ndarray:
        """The class with the most votes.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None predicts each stored series from the others.
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        labels : ndarray of shape (n_queries,) or (n_queries, n_outputs)
        """
        codes, weights = self._votes(X, among)
        labels = []
        for output, classes in enumerate(self._class_lists):
            blocks = spans(len(codes), 1 + _BLOCK_SHARES // len(classes))
            tables = (_shares(codes[a:b, :, output], weights[a:b], classes) for a, b in blocks)
            labels.append(classes[np.concatenate([table.argmax(axis=1) for table in tables])])
        return np.column_stack(labels) if self._is_multi_output else labels[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of series that :meth:`predict` gets right, weighted by `sample_weight`."""
        self._check_pairing(X, y, sample_weight)
        return super().score(X, y, sample_weight)

    @property
    def _is_multi_output(self) -> bool:
        return isinstance(self.classes_, list)

    @property
    def _class_lists(self) -> list[np.ndarray]:
        return self.classes_ if self._is_multi_output else [self.classes_]

    def _store_targets(self, y: Any, n_series: int, append: bool) -> None:
        y = self._read_targets(y, n_series, dtype=None)
        if y.ndim == 1 or y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        y = y.reshape(n_series, -1)
        if append:
            self._check_outputs(y)
            self._admit(list(y.T))
        else:
            self._set_classes([np.unique(labels) for labels in y.T])
            self._targets = Growing(np.empty((0, y.shape[1]), np.intp))
        outputs = zip(self._class_lists, y.T, strict=True)
        codes = np.column_stack([classes.searchsorted(labels) for classes, labels in outputs])
        self._targets = self._targets.extended(codes)

    def _admit(self, labels: list[ArrayLike]) -> None:
        """Add any new labels to `classes_`, renumbering the stored codes to match."""
        before = self._class_lists
        after = [unique_labels(*pair) for pair in zip(before, labels, strict=True)]
        if list(map(len, after)) != list(map(len, before)):
            outputs = zip(after, before, self._targets.array.T, strict=True)
            codes = [new.searchsorted(old)[stored] for new, old, stored in outputs]
            self._targets = Growing(np.column_stack(codes))
            self._set_classes(after)

    def _set_classes(self, class_lists: list[np.ndarray]) -> None:
        self.classes_: Any = class_lists if len(class_lists) > 1 else class_lists[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@public("skdtwnys")
@atomic
@documented
class DTWNeighborsRegressor(RegressorMixin, Predictor):
    """Predict a series' target as the mean over its DTW neighbours.

    Parameters
    ----------
    {search parameters}
    weights : {"uniform", "distance"} or callable, default="uniform"
        Equal weights (also for None), 1 / distance, or a function from distances to weights.

    Attributes
    ----------
    {search attributes}

    {search references}

    Examples
    --------
    >>> from skdtwnys import DTWNeighborsRegressor
    >>> model = DTWNeighborsRegressor(2).fit([[1, 2], [1, 2, 3], [9, 9]], [1.0, 2.0, 7.0])
    >>> model.predict([[1, 1, 2]])
    array([1.5])
    """

    def predict(self, X: Any, *, among: Any = None) -> np.ndarray:
        """The weighted mean of the neighbours' targets.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None predicts each stored series from the others.
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        targets : ndarray of shape (n_queries,) or (n_queries, n_outputs)
        """
        return np.einsum("qk...,qk->q...", *self._votes(X, among))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of :meth:`predict`, weighted by `sample_weight`."""
        self._check_pairing(X, y, sample_weight)
        return super().score(X, y, sample_weight)

    def _store_targets(self, y: Any, n_series: int, append: bool) -> None:
        y = self._read_targets(y, n_series, dtype=np.float64)
        if append:
            self._check_outputs(y)
        self._targets = self._targets.extended(y) if append else Growing(y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks' columns are unrelated features, which warping rightly does not tell apart.
        tags.regressor_tags.poor_score = True
        return tags

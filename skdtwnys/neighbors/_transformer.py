"""Series to their neighbour graph."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from skdtwnys._atomic import atomic
from skdtwnys._saving.names import public
from skdtwnys.neighbors._base import NeighborsBase
from skdtwnys.neighbors._parameters import documented
from skdtwnys.neighbors._queries import check_mode


@public("skdtwnys")
@atomic
@documented
@dataclass(eq=False, repr=False)
class DTWNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsBase):
    """A sparse graph of DTW neighbours, for estimators that take precomputed distances.

    It feeds DBSCAN, TSNE, Isomap and SpectralClustering in a Pipeline.

    Parameters
    ----------
    {search parameters}
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds the distance or 1. With ``"distance"`` a row has one more entry than
        `n_neighbors`, since each training series is its own neighbour, as in scikit-learn.

    Attributes
    ----------
    {search attributes}

    {search references}

    Examples
    --------
    >>> from skdtwnys import DTWNeighborsTransformer
    >>> DTWNeighborsTransformer(1).fit_transform([[0, 0], [0, 1], [0, 0, 4]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 3., 0.]])
    """

    _: KW_ONLY
    mode: str = "distance"

    def transform(self, X: Any, *, among: Any = None) -> Any:
        """Link each series to its nearest stored series.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        graph : CSR matrix of shape (n_series, n_samples_fit_)
        """
        check_mode(self.mode)
        settings = self._settings()
        if self.mode == "distance":
            settings = settings.with_room_for_self()
        return self._graph(self._nearest(X, settings, among), self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    def _check_own_parameters(self) -> None:
        check_mode(self.mode)

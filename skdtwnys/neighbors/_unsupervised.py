"""The search itself, as an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from skdtwnys._atomic import atomic
from skdtwnys._saving.names import public
from skdtwnys.metrics._retrieval import neighbor_recall
from skdtwnys.neighbors._base import NeighborsBase
from skdtwnys.neighbors._parameters import documented
from skdtwnys.neighbors._queries import RadiusQueries, check_radius


@dataclass(eq=False, repr=False)
class Search(RadiusQueries):
    """What a search without targets offers, wherever its series are held."""

    _: KW_ONLY
    radius: float = 1.0

    def score(self, X: Any, y: Any = None, *, among: Any = None) -> float:
        """Recall on these queries, against an exact search.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), or a sequence of series
            The queries.
        y : ignored
        among : array-like of bool or int, or None, default=None
            As in :meth:`kneighbors`.

        Returns
        -------
        recall : float
        """
        settings = self._settings()
        exact = settings._replace(recall=1.0, n_candidates=None)
        truth, found = (
            self._nearest(X, how, among).distances.reshape(-1, settings.k)
            for how in (exact, settings)
        )
        return neighbor_recall(truth, found)

    def _check_own_parameters(self) -> None:
        check_radius(self.radius)


@public("skdtwnys")
@atomic
@documented
class DTWNeighbors(Search, NeighborsBase):
    """Nearest neighbours under DTW, for multivariate series of any lengths.

    An embedding ranks the stored series for each query, and exact DTW re-ranks the best of them.
    `fit` calibrates how far down that ranking a query must go. Where the embedding would not
    help, as for fewer than 2,000 series, the search is exact.

    Parameters
    ----------
    {search parameters}
    radius : float, default=1.0
        The distance that :meth:`radius_neighbors` uses unless given another.

    Attributes
    ----------
    {search attributes}

    {search references}

    Examples
    --------
    >>> from skdtwnys import DTWNeighbors
    >>> search = DTWNeighbors(n_neighbors=2).fit([[1, 2, 3], [3, 2, 1], [1, 2, 2, 4]])
    >>> search.kneighbors([[1, 1, 2, 3]])
    (array([[0., 1.]]), array([[0, 2]]))
    """

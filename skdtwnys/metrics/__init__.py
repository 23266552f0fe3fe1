"""Measures of search quality, of clusters and of recovered dynamics."""

from skdtwnys.metrics._eigenvalues import eigenvalue_error
from skdtwnys.metrics._retrieval import neighbor_recall, retrieval_curve
from skdtwnys.metrics._silhouette import silhouette_score

__all__ = ["eigenvalue_error", "neighbor_recall", "retrieval_curve", "silhouette_score"]

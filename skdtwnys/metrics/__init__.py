"""Measures of search quality and of recovered dynamics."""

from skdtwnys.metrics._eigenvalues import eigenvalue_error
from skdtwnys.metrics._retrieval import neighbor_recall, retrieval_curve

__all__ = ["eigenvalue_error", "neighbor_recall", "retrieval_curve"]

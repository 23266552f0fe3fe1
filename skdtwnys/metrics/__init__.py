"""Measures of search quality and of recovered dynamics."""

from ._retrieval import neighbor_recall, retrieval_curve

__all__ = ["neighbor_recall", "retrieval_curve"]

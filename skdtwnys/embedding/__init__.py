"""Nyström embeddings: coordinates for series from their distances to a few landmarks."""

from skdtwnys.embedding._estimator import NystromDTWEmbedding

__all__ = ["NystromDTWEmbedding"]

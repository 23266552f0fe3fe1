"""Pictures of searches and of dynamics. Drawing them needs matplotlib, from the ``plot`` extra."""

from ._embedding import EmbeddingDisplay
from ._neighbors import NeighborsDisplay
from ._retrieval import RetrievalCurveDisplay

__all__ = [
    "EmbeddingDisplay",
    "NeighborsDisplay",
    "RetrievalCurveDisplay",
]

"""Pictures of searches and of dynamics. Drawing them needs matplotlib, from the ``plot`` extra."""

from ._eigenvalues import EigenvalueDisplay
from ._embedding import EmbeddingDisplay
from ._events import EventsDisplay
from ._neighbors import NeighborsDisplay
from ._retrieval import RetrievalCurveDisplay
from ._transition import TransitionMatrixDisplay

__all__ = [
    "EigenvalueDisplay",
    "EmbeddingDisplay",
    "EventsDisplay",
    "NeighborsDisplay",
    "RetrievalCurveDisplay",
    "TransitionMatrixDisplay",
]

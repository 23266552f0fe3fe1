"""Pictures of searches and of dynamics. Drawing them needs the ``plot`` extra."""

from skdtwnys.plotting._clusters import ClusterDisplay
from skdtwnys.plotting._eigenvalues import EigenvalueDisplay
from skdtwnys.plotting._embedding import EmbeddingDisplay
from skdtwnys.plotting._events import EventsDisplay
from skdtwnys.plotting._graph import GraphDisplay
from skdtwnys.plotting._matches import MatchesDisplay
from skdtwnys.plotting._neighbors import NeighborsDisplay
from skdtwnys.plotting._response import ResponseDisplay
from skdtwnys.plotting._retrieval import RetrievalCurveDisplay
from skdtwnys.plotting._transition import TransitionMatrixDisplay

__all__ = [
    "ClusterDisplay",
    "EigenvalueDisplay",
    "EmbeddingDisplay",
    "EventsDisplay",
    "GraphDisplay",
    "MatchesDisplay",
    "NeighborsDisplay",
    "ResponseDisplay",
    "RetrievalCurveDisplay",
    "TransitionMatrixDisplay",
]

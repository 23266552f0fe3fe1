"""Fast DTW similarity search and on/off sensor dynamics for scikit-learn."""

from skdtwnys import distances as distances
from skdtwnys._saving.names import rebuild as rebuild  # saved files call it
from skdtwnys.cluster import DTWKMeans
from skdtwnys.dynamics import BinaryLinearDynamics
from skdtwnys.embedding import NystromDTWEmbedding
from skdtwnys.neighbors import (
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
)

__version__ = "0.8.1"

__all__ = [
    "BinaryLinearDynamics",
    "DTWKMeans",
    "DTWNeighbors",
    "DTWNeighborsClassifier",
    "DTWNeighborsRegressor",
    "DTWNeighborsTransformer",
    "NystromDTWEmbedding",
]

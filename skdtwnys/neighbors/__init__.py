"""Nearest neighbours under DTW: one search core, and four thin estimators on it."""

from skdtwnys.neighbors._predictors import DTWNeighborsClassifier, DTWNeighborsRegressor
from skdtwnys.neighbors._transformer import DTWNeighborsTransformer
from skdtwnys.neighbors._unsupervised import DTWNeighbors

__all__ = [
    "DTWNeighbors",
    "DTWNeighborsClassifier",
    "DTWNeighborsRegressor",
    "DTWNeighborsTransformer",
]

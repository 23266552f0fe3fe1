"""Nearest neighbours under DTW: one search core, and four thin estimators on it."""

from ._predictors import DTWNeighborsClassifier, DTWNeighborsRegressor
from ._transformer import DTWNeighborsTransformer
from ._unsupervised import DTWNeighbors

__all__ = [
    "DTWNeighbors",
    "DTWNeighborsClassifier",
    "DTWNeighborsRegressor",
    "DTWNeighborsTransformer",
]

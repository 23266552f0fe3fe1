"""Typical shapes: the average of many series, and k-means."""

from skdtwnys.cluster._barycenter import barycenter
from skdtwnys.cluster._kmeans import DTWKMeans

__all__ = ["DTWKMeans", "barycenter"]

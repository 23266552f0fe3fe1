"""Exact elastic distances and alignments."""

from skdtwnys.distances._alignments import alignment, alignments, dtw_path, warp
from skdtwnys.distances._distances import distance, dtw, pairwise_distances, pairwise_dtw

__all__ = [
    "alignment",
    "alignments",
    "distance",
    "dtw",
    "dtw_path",
    "pairwise_distances",
    "pairwise_dtw",
    "warp",
]

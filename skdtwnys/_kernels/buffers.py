"""Scratch memory for vector code."""

import numpy as np

from .._jit import jit
from .simd import lane_count


@jit
def vectors(like: np.ndarray, count: int) -> np.ndarray:
    """Uninitialised room for `count` vectors, aligned so that none straddles a cache line."""
    lanes = lane_count(like)
    memory = np.empty((count + 1) * lanes, like.dtype)
    skip = -(np.int64(memory.ctypes.data) // like.itemsize) % lanes
    return memory[skip : skip + count * lanes]

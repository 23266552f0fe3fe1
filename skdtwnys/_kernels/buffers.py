"""Scratch memory for vector code, and cache hints."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.simd import lane_count, prefetch


@jit
def vectors(like: np.ndarray, count: int) -> np.ndarray:
    """Uninitialised room for `count` vectors, aligned so that none straddles a cache line."""
    lanes = lane_count(like)
    memory = np.empty((count + 1) * lanes, like.dtype)
    skip = -(np.int64(memory.ctypes.data) // like.itemsize) % lanes
    return memory[skip : skip + count * lanes]


@jit(inner=True, _nrt=False, forceinline=True)
def fetch(array: np.ndarray, start: int, count: int) -> None:
    """Ask for elements that will be read soon, from a place that the CPU could not guess."""
    for at in range(start, start + count, 64 // array.itemsize):
        prefetch(array, at)
    prefetch(array, start + count - 1)

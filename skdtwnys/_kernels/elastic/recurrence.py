"""The DTW recurrence. Every arrangement of the work calls this, so all agree to the bit."""

from typing import Any

from skdtwnys._jit import jit
from skdtwnys._kernels.simd import minimum, multiply_add


@jit(forceinline=True)
def cell(gap: Any, diagonal: Any, left: Any, up: Any, extra: Any = None) -> Any:
    """Cheapest way into a cell, plus its cost: `gap` squared, and `extra` for other channels."""
    before = minimum(minimum(diagonal, left), up)  # `up` comes last: it is the last to be ready
    if extra is None:
        return multiply_add(gap, gap, before)
    return before + multiply_add(gap, gap, extra)

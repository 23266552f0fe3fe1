"""How the lanes of a warp exchange values, on a GPU and in numba's simulator.

Every block is one warp, and all of its lanes take part in every exchange.
"""

# numba's annotations describe its placeholders, not what a kernel sees in their place.
# mypy: disable-error-code="attr-defined, call-arg"

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, cuda

WARP = 32

if config.ENABLE_CUDASIM:
    SHARED_BYTES = 8 * WARP
    FEWEST_BLOCKS = 1

    def device_function(function: Callable[..., Any]) -> Any:
        return function  # the simulator's wrapper would cost more than a cell does

    @cuda.jit(device=True)
    def shuffle(value: Any, source: int) -> Any:
        """The simulator has no warp operations, so values pass through shared memory."""
        offered = cuda.shared.array(0, np.dtype(np.float64))
        offered[cuda.threadIdx.x] = value
        cuda.syncthreads()
        received = type(value)(offered[source])
        cuda.syncthreads()
        return received

else:
    SHARED_BYTES = 0
    FEWEST_BLOCKS = 128  # numba warns of a smaller grid, and a block without work returns at once

    def device_function(function: Callable[..., Any]) -> Any:
        return cuda.jit(function, device=True, forceinline=True)

    @device_function
    def shuffle(value: Any, source: int) -> Any:
        """The `value` that lane `source` holds."""
        return cuda.shfl_sync(0xFFFFFFFF, value, source)

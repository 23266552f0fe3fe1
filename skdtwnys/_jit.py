"""The package's one numba decorator."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile at the first call, release the GIL, and cache on disk where that is possible."""
    if function is None:
        return partial(jit, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable folder: compile once per process instead
        compiled.enable_caching()
    return compiled

"""The package's one numba decorator."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba


def jit(function: Callable[..., Any] | None = None, *, inner: bool = False, **options: Any) -> Any:
    """Compile at the first call, release the GIL, and cache on disk where that is possible.

    An `inner` function compiles faster, but only compiled code may call it.
    """
    if function is None:
        return partial(jit, inner=inner, **options)
    options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": inner}
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable folder: compile once per process instead
        compiled.enable_caching()
    return compiled

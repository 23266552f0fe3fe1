"""The package's one numba decorator."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any

import numba

from skdtwnys._kernel_cache import KernelCache


def jit(function: Callable[..., Any] | None = None, *, inner: bool = False, **options: Any) -> Any:
    """Compile at the first call, release the GIL, and cache on disk where that is possible.

    An `inner` function compiles faster, but only compiled code may call it.
    """
    if function is None:
        return partial(jit, inner=inner, **options)
    if numba.config.DISABLE_JIT:
        return _unavailable(function)
    options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": inner}
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable folder: compile once per process instead
        compiled._cache = KernelCache(function)
    return compiled


def address_of(function: Any, signature: tuple[Any, ...]) -> int:
    """Compile an `inner` function for these types, so that other kernels can call it by address."""
    if numba.config.DISABLE_JIT:
        function()
    function.compile(signature)
    compiled = function.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _unavailable(function: Callable[..., Any]) -> Callable[..., Any]:
    """The kernels rest on vector instructions and machine arithmetic, which Python lacks."""

    @wraps(function)
    def refuse(*arguments: Any, **keywords: Any) -> Any:
        raise RuntimeError(
            "This call needs numba's JIT compiler, which NUMBA_DISABLE_JIT has switched off. "
            "Unset that variable, and start Python again."
        )

    return refuse

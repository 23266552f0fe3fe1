"""Compiled kernels on disk, in one folder that is named after all of the package's sources.

numba's own cache checks only the file that defines a function. After an upgrade it would run the
old code of a callee in another file, or fail to unpickle a type whose module has moved.
"""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parent
_PREFIX = "kernels-"


def _sources() -> list[Path]:
    return sorted(_PACKAGE.rglob("[!.]*.py"))  # an editor's hidden lock files are no sources


@cache
def _folder() -> Path:
    """It lies where numba would cache this file, which no other installation shares."""
    digest = hashlib.sha256()
    for path in _sources():
        digest.update(path.relative_to(_PACKAGE).as_posix().encode() + b"\0" + path.read_bytes())
    return Path(FunctionCache(_sources).cache_path) / (_PREFIX + digest.hexdigest()[:16])


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_path = str(_folder())
        subpackage = function.__module__.split(".")[1:-1]
        checked = ["checked"] * bool(config.BOUNDSCHECK)  # numba's key leaves this setting out
        name = ".".join([*subpackage, self._impl.filename_base, *checked])
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = IndexDataCacheFile(self._cache_path, name, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk, or a newer release has just cleared the folder
            if not _folder().is_dir():
                _folder().mkdir(parents=True, exist_ok=True)
                _remove_other_kernels(self._impl.locator)
            super().save_overload(signature, compiled)


def _remove_other_kernels(locator: Any) -> None:
    """Delete what other sources compiled, be it in a folder like ours or in numba's own layout."""
    home = _folder().parent
    for other in set(home.glob(f"{_PREFIX}*")) - {_folder()}:
        shutil.rmtree(other, ignore_errors=True)
    elsewhere = {home.parent / locator.get_suitable_cache_subpath(path) for path in _sources()}
    for folder in elsewhere.union(_PACKAGE.rglob("__pycache__")):
        for path in folder.glob("*.nb[ic]"):
            with suppress(OSError):
                path.unlink()

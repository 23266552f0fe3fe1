"""Make each public method of an estimator one step, as other threads and Ctrl-C see it.

An estimator's ``__dict__`` is replaced whole and never edited. So a query keeps the one that it
began with, and a fit that fails has changed nothing.
"""

import inspect
import os
import threading
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any

_WRITERS = ("fit", "fit_predict", "fit_transform", "partial_fit", "remove", "set_params")
_locks: dict[tuple[int, int], threading.Lock] = {}


def atomic[Class: type](estimator: Class) -> Class:
    """Wrap the public methods of a class, those from scikit-learn's mixins included."""
    for name in dir(estimator):
        method = inspect.getattr_static(estimator, name)
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(estimator, name, _writer(method) if name in _WRITERS else _reader(method))
    return estimator


def _reader(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def on_snapshot(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return method(_twin(self, self.__dict__), *arguments, **keywords)

    return on_snapshot


def _writer(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def on_draft(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with _lock_of(self):  # of two drafts at once, one would be lost
            draft = _twin(self, dict(self.__dict__))
            result = method(draft, *arguments, **keywords)
            self.__dict__ = draft.__dict__
        return self if result is draft else result

    return on_draft


def _twin(estimator: Any, attributes: dict[str, Any]) -> Any:
    twin = object.__new__(type(estimator))
    twin.__dict__ = attributes
    return twin


def _lock_of(estimator: Any) -> threading.Lock:
    """Kept outside the estimator, which must pickle, and by process, as a fork copies locks."""
    key, unused = (os.getpid(), id(estimator)), threading.Lock()
    lock = _locks.setdefault(key, unused)
    if lock is unused:
        weakref.finalize(estimator, _locks.pop, key)
    return lock

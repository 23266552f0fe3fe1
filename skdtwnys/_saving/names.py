"""Pickles name a class by its public home, so that its source file is free to move.

Setting ``__module__`` would do that too, but `inspect` looks for a class's source in that module.
"""

import copyreg
from collections.abc import Callable
from importlib import import_module
from typing import Any


def public[Item: Callable[..., Any]](home: str) -> Callable[[Item], Item]:
    """Pickle this function, or this class's instances, under the module that users import."""

    def register(item: Item) -> Item:
        if isinstance(item, type):
            # By exact type, so a user's subclass keeps its own name.
            copyreg.pickle(item, lambda self: (rebuild, (home, item.__name__), self.__getstate__()))
        else:
            item.__module__ = home  # a function's code knows its own file
        return item

    return register


@public("skdtwnys")
def rebuild(home: str, name: str, array: Any = None) -> Any:
    """Make an instance for pickle to fill, or a view of `array` if the class is an array type.

    Saved files call this as ``skdtwnys.rebuild``, so its name and arguments must stay.
    """
    # An unpickler that allows only our names must not reach other packages through this one.
    if home.partition(".")[0] == "skdtwnys":
        module = import_module(home)
        if name in getattr(module, "__all__", ()):
            kind = getattr(module, name)
            return kind.__new__(kind) if array is None else array.view(kind)
    raise ValueError(f"The installed skdtwnys has no {home}.{name}. Upgrade skdtwnys to load it.")

"""When two names are the same name."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)(\.0*)?")
_INVISIBLE = "\ufeff\u200b\u200e\u200f\0"


def tidy(name: str) -> str:
    """Without what no reader can see: outer spaces, and the way that accents are encoded."""
    return unicodedata.normalize("NFC", name).strip().strip(_INVISIBLE).strip()


def as_seen(name: str) -> str:
    """Names for which this is equal are one name."""
    return name if name.isascii() and name.isalnum() else " ".join(tidy(name).split())


def loosely(name: Any) -> str:
    """Names for which this is equal are probably one name: "Door" and "door", "07" and 7.0."""
    return str(name) if type(name) is int else _loose_text(str(name))


@lru_cache(maxsize=4096)  # a wide table's names come again with every query
def _loose_text(name: str) -> str:
    text = unicodedata.normalize("NFKC", as_seen(name)).casefold()
    number = _WHOLE_NUMBER.fullmatch(text)
    return str(int(number[1])) if number else text.rstrip(".")


def places_of(name: Any, names: Iterable[Any]) -> list[int]:
    """Where the name stands: spelt exactly so or, failing that, loosely."""
    names, key = list(names), loosely(name)
    exact = [place for place, other in enumerate(names) if other == name]
    return exact or [place for place, other in enumerate(names) if loosely(other) == key]


def lookalikes(names: Iterable[Any]) -> list[list[int]]:
    """The places of each group of names that are probably one."""
    groups: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        groups.setdefault(loosely(name), []).append(place)
    return [group for group in groups.values() if len(group) > 1]

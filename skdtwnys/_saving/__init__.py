"""The saved format: plain values under a version."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol, Self

from skdtwnys._saving.migrations import GONE, MIGRATIONS, State

FORMAT_VERSION = 7


class Part(Protocol):
    """An object in a fitted attribute, which is saved as plain values."""

    def to_state(self) -> Any: ...

    @classmethod
    def from_state(cls, state: Any) -> Self: ...


def save(attributes: State, parts: Collection[str]) -> State:
    plain = {name: attributes[name].to_state() for name in parts if name in attributes}
    return attributes | plain | {"_format_version": FORMAT_VERSION}


def load(saved: State, parts: Mapping[str, type[Part]], estimator: str) -> State:
    """Migrate the plain values first, and only then build objects from them."""
    state = dict(saved)
    version = state.pop("_format_version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {estimator} was saved in format {version}, but the installed "
            f"skdtwnys reads formats up to {FORMAT_VERSION}. Upgrade skdtwnys to load it."
        )
    for old in range(version, FORMAT_VERSION):
        for attribute, migrate in MIGRATIONS[old].items():
            if attribute in state:
                state = {k: v for k, v in (state | migrate(state)).items() if v is not GONE}
    return state | {name: parts[name].from_state(state[name]) for name in parts if name in state}

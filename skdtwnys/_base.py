"""What every estimator shares: a versioned saved state, and all-or-nothing fitting."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator

FORMAT_VERSION = 2


class Estimator(BaseEstimator):
    """Base class whose pickles hold plain values under a format version.

    A public subclass sets ``__module__`` to its public home, so that pickles name no private path.
    """

    def __getstate__(self) -> dict[str, Any]:
        # scikit-learn's own version stamp is left out: the state holds none of its objects.
        return {**self.__dict__, "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, but the installed "
                f"skdtwnys reads formats up to {FORMAT_VERSION}. Upgrade skdtwnys to load it."
            )
        self.__dict__.update(state)
        self._migrate(version)

    def _migrate(self, version: int) -> None:
        """Bring the attributes of a saved estimator from that format up to the current one."""

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        """Undo attribute assignments if the block raises or is interrupted."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

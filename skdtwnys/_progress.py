"""Progress bars for long work."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], object]


def silent(steps: int) -> None:
    """Report progress to nobody."""


def progress(verbose: bool, description: str, total: int | None) -> AbstractContextManager[Advance]:
    """Enter to get a function that takes the number of steps just finished."""
    return _bar(description, total) if verbose else nullcontext(silent)


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    from tqdm.auto import tqdm  # probes for a notebook, so it stays out of the package's import

    with tqdm(total=total, desc=description) as bar:
        yield bar.update

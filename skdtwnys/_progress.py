"""Progress bars for long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], object]


def silent(steps: int) -> None:
    """Report progress to nobody."""


@contextmanager
def progress(verbose: bool, description: str, total: int | None) -> Iterator[Advance]:
    """Yield a function that takes the number of steps just finished."""
    if not verbose:
        yield silent
        return
    from tqdm.auto import tqdm  # probes for a notebook, so it stays out of the package's import

    with tqdm(total=total, desc=description) as bar:
        yield bar.update

"""Run blocks of work, in order, on threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from sklearn import get_config


def working_bytes() -> int:
    return int(get_config()["working_memory"] * 2**20)


def spans(total: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def run_blocks[Block, Result](
    work: Callable[[Block], Result], blocks: Iterable[Block], threads: int
) -> Iterator[Result]:
    """Yield each block's result. Python runs between blocks, which is where Ctrl-C lands."""
    if threads == 1:
        yield from map(work, blocks)
        return
    # Not joblib's pool: it polls for results, which costs 10 ms a call.
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for block in blocks:
            pending.append(pool.submit(work, block))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

"""Search recordings block by block, and get the matches that one pass over everything would.

Each block picks its own matches, given the *rivals* that its neighbours have picked so far. A block
is searched again if those change in a way that matters, or if it was cut off too early. The best
match never changes, so after that the second cannot, and so on: the picks settle on the right ones.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from threading import Event
from typing import NamedTuple, Protocol

import numpy as np

from skdtwnys._engine.schedule import run_blocks, spans
from skdtwnys._progress import Advance, silent
from skdtwnys._subsequence.picks import Cutoff, Goal, Pick, Task

_BLOCK = 2**19  # starts


class Pattern(Protocol):
    """A query, and what counts as a match of it."""

    shortest: int
    longest: int
    least_block: int  # below which the steps that blocks share would be a large part of the work

    def search(self, task: Task) -> list[Pick]: ...


class Readable(Protocol):
    def __len__(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray: ...


class Block(NamedTuple):
    recording: int
    start: int
    stop: int  # of the starts


class _Found(NamedTuple):
    picks: list[Pick]
    rivals: list[Pick]  # that the picks were made under
    radius: float  # up to which they are complete


class Ledger:
    """One query's matches in each block."""

    def __init__(self, pattern: Pattern, goal: Goal, blocks: list[Block], is_over: Event) -> None:
        self.pattern, self.goal, self.blocks = pattern, goal, blocks
        self._is_over, self._radius = is_over, goal.radius
        self._shared_cutoff = Cutoff(goal.n_matches, goal.radius, is_over)
        self._found: dict[int, _Found] = {}

    def job(self, at: int, values: np.ndarray) -> Callable[[], Callable[[], None]]:
        """A search of the block, for any thread. It returns a call that enters its result."""
        (recording, start, stop), rivals, cutoff = (
            self.blocks[at],
            self._rivals(at),
            self._shared_cutoff,
        )
        if at in self._found:  # the shared guess could be wrong in the same way again
            radius = max(self._radius, self._found[at].radius)
            cutoff = Cutoff(self.goal.n_matches, radius, self._is_over)
        own = [rival._replace(start=rival.start - start) for rival in rivals]
        task = Task(at, recording, values, stop - start, self.goal, cutoff, own)

        def search() -> Callable[[], None]:
            picks = self.pattern.search(task)
            picks = [pick._replace(start=pick.start + start) for pick in picks]
            is_last = len(values) == stop - start
            cutoff.offer(at, [pick.distance for pick in picks if pick.stop <= stop or is_last])
            found = _Found(picks, rivals, cutoff.radius)
            return lambda: self._found.update({at: found})

        return search

    def best(self) -> list[Pick]:
        picks = chain.from_iterable(found.picks for found in self._found.values())
        return heapq.nsmallest(self.goal.n_matches, picks)

    def stale(self) -> set[int]:
        """The blocks to search again."""
        best = self.best()
        radius = best[-1].distance if len(best) == self.goal.n_matches else self.goal.radius
        stale = {at for at in self._found if self._is_disputed(at, radius)}
        self._radius = radius
        return stale or {at for at, found in self._found.items() if found.radius < radius}

    def _is_disputed(self, at: int, radius: float) -> bool:
        picks, before, _ = self._found[at]
        now = self._rivals(at)
        if any(rival.distance <= radius for rival in set(before) - set(now)):
            return True
        return any(
            rival < pick and rival.excludes(pick.start, pick.stop, self.goal.overlap)
            for rival in set(now) - set(before)
            for pick in picks
            if pick.distance <= radius
        )

    def _rivals(self, at: int) -> list[Pick]:
        (recording, start, stop), longest = self.blocks[at], self.pattern.longest
        rivals = []
        for side in (range(at - 1, -1, -1), range(at + 1, len(self.blocks))):
            for other in side:
                block = self.blocks[other]
                if block.recording != recording or not (
                    start - longest < block.stop and block.start < stop + longest
                ):
                    break
                picks = self._found[other].picks if other in self._found else []
                rivals += [p for p in picks if p.stop > start and p.start < stop + longest]
        return sorted(rivals)


def best_matches(
    patterns: Sequence[Pattern],
    recordings: Sequence[Readable],
    goal: Goal,
    threads: int,
    advance: Advance,
) -> list[list[Pick]]:
    """Each pattern's matches."""
    lengths = list(map(len, recordings))
    longest = max(pattern.longest for pattern in patterns)
    size = max(_BLOCK, *(pattern.least_block for pattern in patterns))
    blocks = [
        Block(recording, *span)
        for recording, length in enumerate(lengths)
        for span in spans(length, _even_size(length, size, threads if len(lengths) == 1 else 1))
    ]
    is_over = Event()
    ledgers = [Ledger(pattern, goal, blocks, is_over) for pattern in patterns]

    def jobs(order: list[int], wanted: list[set[int]]) -> Iterator[tuple[int, list[Callable]]]:
        for at in order:
            recording, start, stop = blocks[at]
            values = recordings[recording].read(start, min(stop + longest - 1, lengths[recording]))
            own = (ledger for ledger, its in zip(ledgers, wanted, strict=True) if at in its)
            yield stop - start, [ledger.job(at, values) for ledger in own]

    def work(job: tuple[int, list[Callable]]) -> tuple[int, list[Callable]]:
        return job[0], [search() for search in job[1]]

    wanted, is_backward = [set(range(len(blocks)))] * len(ledgers), False
    try:
        while order := sorted(set().union(*wanted), reverse=is_backward):
            for steps, entries in run_blocks(work, jobs(order, wanted), min(threads, len(order))):
                for enter in entries:
                    enter()
                advance(steps)
            # A change can ripple along a recording either way.
            wanted, is_backward = [ledger.stale() for ledger in ledgers], not is_backward
            advance = silent
    finally:
        is_over.set()  # after Ctrl-C, this stops the other threads
    return [ledger.best() for ledger in ledgers]


def _even_size(length: int, size: int, threads: int) -> int:
    """Blocks of at most `size`, as many as keep all threads busy to the end."""
    count = -(-length // size)
    if length > size // 4:
        count += -count % threads
    return max(1, -(-length // max(count, 1)))

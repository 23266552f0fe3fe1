"""Refuse work that cannot fit in memory, before it starts."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def installed_bytes() -> float:
    """The machine's memory, or a container's share of it."""
    if not hasattr(os, "sysconf"):  # Windows
        return 32e9
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such container, or one without a limit
            limits.append(int(Path(path).read_text()))
    return min(limits)


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= installed_bytes()


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    if not fits_in_memory(n_bytes):
        digits = int(n_bytes < 1e11)
        raise ValueError(
            f"{what} would need about {n_bytes / 1e9:,.{digits}f} GB of memory, and this machine "
            f"has {installed_bytes() / 1e9:,.1f} GB. {advice}"
        )

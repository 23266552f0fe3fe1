"""An array that can be extended in amortised constant time."""

from typing import Self

import numpy as np

from skdtwnys._engine.packed import frozen


class Growing:
    """Extending returns a new object and writes only past this one's end, so this one is intact."""

    def __init__(self, buffer: np.ndarray, size: int | None = None) -> None:
        self._buffer = buffer
        self.array = frozen(buffer[:size])

    def extended(self, extra: np.ndarray) -> Self:
        buffer, size = self._buffer, len(self.array)
        total, dtype = size + len(extra), np.result_type(buffer, extra)
        if total > len(buffer) or dtype != buffer.dtype:
            buffer = np.empty((max(total, size * 3 // 2), *buffer.shape[1:]), dtype)
            buffer[:size] = self.array
        buffer[size:total] = extra
        return type(self)(buffer, total)

    def to_state(self) -> np.ndarray:
        return self.array

    @classmethod
    def from_state(cls, state: np.ndarray) -> Self:
        return cls(state)

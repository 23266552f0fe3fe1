"""The GPU as the engine uses it: what stays in its memory, and launches."""

import threading
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numba import cuda

from .._kernels.cuda import block_kernel
from .._kernels.cuda_warp import FEWEST_BLOCKS, SHARED_BYTES, WARP
from .._kernels.layout import Lists, Packed, Window
from .cuda_pieces import Piece, pieces
from .cuda_plan import plan

_RESIDENT_SHARE = 0.7  # of the memory that was free at first use
_WORKING_SHARE = 0.1  # for a piece, and as much again for its borders
_MOST_WORKING_BYTES = 2**29  # the host gathers each piece too


class Card:
    """Keeps a copy of each array of series that fits, for as long as that array object lives.

    Identity is a safe key: every public call wraps its input in new read-only views, and the views
    that outlive a call are those of an estimator's own copy. Nothing is evicted, because arrays
    that do not fit together would then displace each other at every query.
    """

    def __init__(self) -> None:
        self._copies: dict[int, Any] = {}
        self._lock = threading.Lock()  # one piece at a time, whatever n_jobs is

    @cached_property
    def capacity(self) -> float:
        return cuda.current_context().get_memory_info().free

    def fill(
        self, queries: Packed, collection: Packed, lists: Lists, window: Window, out: np.ndarray
    ) -> None:
        """Write the costs of `lists` to `out`, which starts infinite."""
        with self._lock, cuda.gpus[0]:
            collection_is_kept = self._keep(collection)  # first, as it is the one to be used again
            resident = self._keep(queries), collection_is_kept
            for piece in pieces(Piece(queries, collection, lists, out), resident, self._room):
                launch, costs = self.prepare(piece, window)
                launch()
                piece.out[:] = costs.copy_to_host()
                del launch, costs  # makes room for the next piece

    def prepare(self, piece: Piece, window: Window) -> tuple[Callable[[], None], Any]:
        """Move a piece to the card. Return a call that starts its kernel, and the costs to come."""
        dtype = piece.out.dtype
        lanes, border_shape = plan(piece, window, self._room)
        kernel = block_kernel(dtype, piece.collection.channels, window.share < 1)
        costs = cuda.device_array(piece.out.shape, dtype)
        launch = partial(
            kernel[max(border_shape[0], FEWEST_BLOCKS), WARP, 0, SHARED_BYTES],
            self._on_card(piece.queries),
            self._on_card(piece.collection),
            Lists(*(cuda.to_device(np.ascontiguousarray(part, np.int64)) for part in piece.lists)),
            window,
            lanes,
            cuda.device_array(border_shape, dtype),
            costs,
        )
        return launch, costs

    @property
    def _room(self) -> float:
        return min(_WORKING_SHARE * self.capacity, _MOST_WORKING_BYTES)

    def _keep(self, series: Packed) -> bool:
        """Make the series resident if they can be, and say whether they are."""
        missing = [array for array in series[:2] if id(array) not in self._copies]
        used = sum(copy.nbytes for copy in self._copies.copy().values())  # finalizers take no lock
        needed = sum(array.nbytes for array in missing)
        if used + needed > _RESIDENT_SHARE * self.capacity:
            return False
        if any(array.flags.writeable for array in missing):
            return False
        for array in missing:
            self._copies[id(array)] = cuda.to_device(array)
            weakref.finalize(array, self._forget, id(array)).atexit = False
        return True

    def _forget(self, key: int) -> None:
        copy = self._copies.pop(key)
        with cuda.gpus[0]:  # the thread that drops an array may never have used the card
            del copy

    def _on_card(self, series: Packed) -> Packed:
        values, offsets = (
            self._copies[id(array)] if id(array) in self._copies else cuda.to_device(array)
            for array in series[:2]
        )
        return Packed(values, offsets, series.channels)


CARD = Card()

"""The GPU as the engine uses it: what stays in its memory, and launches."""

import os
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.cudadrv.driver import CudaAPIError

from skdtwnys._engine.cuda.pieces import Piece, pieces
from skdtwnys._engine.cuda.plan import plan
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.cuda.warp import FEWEST_BLOCKS, SHARED_BYTES, WARP
from skdtwnys._kernels.cuda.wavefront import block_kernel
from skdtwnys._kernels.layout import Lists, Packed, Window

_RESIDENT_SHARE = 0.7  # of the budget: the memory that is free or already ours
_WORKING_SHARE = 0.1  # for a piece, and as much again for its borders
_MOST_WORKING_BYTES = 2**29  # the host gathers each piece too
_ATTEMPTS = 6
_OUT_OF_MEMORY = 2  # CUDA_ERROR_OUT_OF_MEMORY


class Card:
    """Keeps a copy of each array of series that fits, for as long as that array object lives.

    Identity is a safe key: every public call wraps its input in new read-only views, and the views
    that outlive a call are those of an estimator's own copy. One array never evicts another,
    or two that do not fit together would do so at every query. Only other users of the card do.
    """

    def __init__(self) -> None:
        self._copies: dict[int, Any] = {}
        self._lock = threading.Lock()  # one piece at a time, whatever n_jobs is
        self.capacity = self._budget = float("inf")  # the most to use: ever, and in this call

    def fill(
        self,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        metric: Metric,
        window: Window,
        out: np.ndarray,
    ) -> None:
        """Write the costs of `lists` to `out`, which starts infinite."""
        with self._lock, cuda.gpus[0]:
            for attempt in range(_ATTEMPTS):
                # Other processes take memory at any time, even between this line and the next.
                free = cuda.current_context().get_memory_info().free
                self._budget = min(self.capacity, free + self._resident_bytes) / 2**attempt
                if self._resident_bytes > (1 - 2 * _WORKING_SHARE) * self._budget:
                    self._evict()
                try:
                    self._fill_in_pieces(Piece(queries, collection, lists, out), metric, window)
                    return
                except CudaAPIError as error:
                    if error.args[0] != _OUT_OF_MEMORY:
                        raise
                finally:
                    _free_dropped_arrays()
                self._evict()
        raise MemoryError("The GPU keeps running out of memory. Free some, or use device='cpu'.")

    def _fill_in_pieces(self, work: Piece, metric: Metric, window: Window) -> None:
        collection_is_kept = self._keep(work.collection)  # first, as it is the one to be used again
        resident = self._keep(work.queries), collection_is_kept
        for piece in pieces(work, resident, self._room):
            launch, costs = self.prepare(piece, metric, window)
            launch()
            piece.out[:] = costs.copy_to_host()
            del launch, costs  # makes room for the next piece

    def prepare(
        self, piece: Piece, metric: Metric, window: Window
    ) -> tuple[Callable[[], None], Any]:
        """Move a piece to the card. Return a call that starts its kernel, and the costs to come."""
        dtype = piece.out.dtype
        lanes, border_shape = plan(piece, window, self._room)
        channels = piece.collection.channels
        kernel = block_kernel(metric.recurrence.step, dtype, channels, window.share < 1)
        with np.errstate(over="ignore"):  # a tuple stays in registers, and cannot be empty
            constants = tuple(np.array([*metric.constants(channels), 0]).astype(dtype))
        costs = cuda.device_array(piece.out.shape, dtype)
        launch = partial(
            kernel[max(border_shape[0], FEWEST_BLOCKS), WARP, 0, SHARED_BYTES],
            self._on_card(piece.queries),
            self._on_card(piece.collection),
            Lists(*(cuda.to_device(np.ascontiguousarray(part, np.int64)) for part in piece.lists)),
            constants,
            window,
            lanes,
            cuda.device_array(border_shape, dtype),
            costs,
        )
        return launch, costs

    @property
    def _room(self) -> float:
        return min(_WORKING_SHARE * self._budget, _MOST_WORKING_BYTES)

    @property
    def _resident_bytes(self) -> int:
        return sum(copy.nbytes for copy in self._copies.copy().values())  # finalizers take no lock

    def _keep(self, series: Packed) -> bool:
        """Make the series resident if they can be, and say whether they are."""
        missing = [array for array in series[:2] if id(array) not in self._copies]
        needed = sum(array.nbytes for array in missing)
        if needed and self._resident_bytes + needed > _RESIDENT_SHARE * self._budget:
            return False
        if any(array.flags.writeable for array in missing):
            return False
        for array in missing:
            self._copies[id(array)] = cuda.to_device(array)
            # At exit this runs before numba's older finalizer, which would have no context.
            weakref.finalize(array, self._forget, id(array), os.getpid())
        return True

    def _forget(self, key: int, process: int) -> None:
        if process == os.getpid() and key in self._copies:  # a forked child cannot use the card
            with cuda.gpus[0]:  # the thread that drops an array may never have used it
                self._copies.pop(key, None)
                _free_dropped_arrays()

    def _evict(self) -> None:
        self._copies.clear()
        _free_dropped_arrays()

    def _on_card(self, series: Packed) -> Packed:
        values, offsets = (
            self._copies[id(array)] if id(array) in self._copies else cuda.to_device(array)
            for array in series[:2]
        )
        return Packed(values, offsets, series.channels)


def _free_dropped_arrays() -> None:
    """numba holds their memory until ten of them, or a fifth of the card, have piled up."""
    if manager := getattr(cuda.current_context(), "memory_manager", None):  # not in the simulator
        manager.deallocations.clear()


CARD = Card()

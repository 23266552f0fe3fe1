"""A stand-in for ``numba.cuda`` that counts memory, and leaves the arithmetic to the CPU.

Dropped arrays wait in numba's own queue of deallocations, as they do on a GPU.
"""

import logging
import weakref
from types import SimpleNamespace

import numpy as np
from numba.cuda.cudadrv.driver import CudaAPIError, _PendingDeallocs

from skdtwnys._engine.backends import Backend
from skdtwnys._engine.cuda import card as cuda_card
from skdtwnys._engine.measures import Measure
from skdtwnys._engine.metrics import DTW
from skdtwnys._engine.packed import pack
from skdtwnys._kernels.layout import Lists


class DeviceArray:
    def __init__(self, host):
        self.host, self.nbytes = host, host.nbytes

    def copy_to_host(self):
        return self.host


class Driver:
    def __init__(self):
        self.total, self.used, self.claimed_free = 10**9, 0, None
        self.depth = self.strays = 0  # of contexts; frees outside any
        self.memory_manager = SimpleNamespace(deallocations=_PendingDeallocs(self.total))
        self.gpus = [self]

    def __enter__(self):
        self.depth += 1

    def __exit__(self, *_):
        self.depth -= 1

    def current_context(self):
        return self

    def get_memory_info(self):
        return SimpleNamespace(free=self.claimed_free or self.total - self.used)

    def to_device(self, array):
        pending = self.memory_manager.deallocations
        if self.used + array.nbytes > self.total:
            pending.clear()
        if self.used + array.nbytes > self.total:
            raise CudaAPIError(2, "CUDA_ERROR_OUT_OF_MEMORY")
        self.used += array.nbytes
        copy = DeviceArray(array.copy())
        weakref.finalize(copy, pending.add_item, self.free, array.nbytes, array.nbytes)
        return copy

    def device_array(self, shape, dtype):
        return self.to_device(np.empty(shape, dtype))

    def free(self, size):
        self.used -= size
        self.strays += not self.depth


class Kernel:
    def __getitem__(self, _):
        return self.launch

    def launch(self, queries, collection, lists, constants, window, lanes, borders, out):
        sides = (pack(s.values.host, s.offsets.host, s.channels) for s in (queries, collection))
        costs = Measure(DTW(), window, Backend()).totals(
            *sides, Lists(*(part.host for part in lists))
        )
        out.host[:] = np.inf
        out.host[:, : costs.shape[1]] = costs


def install(monkeypatch):
    driver = Driver()
    monkeypatch.setattr("numba.cuda.cudadrv.driver._logger", logging.getLogger(), raising=False)
    monkeypatch.setattr("skdtwnys._engine.cuda.backend.gpu_obstacle", lambda: None)
    monkeypatch.setattr(cuda_card, "cuda", driver)
    monkeypatch.setattr(cuda_card, "block_kernel", lambda *_: Kernel())
    monkeypatch.setattr(cuda_card, "CARD", cuda_card.Card())
    return driver

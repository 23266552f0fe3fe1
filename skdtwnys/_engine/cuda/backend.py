"""The GPU back end's entrance. Importing it loads nothing of CUDA."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._kernels.layout import Lists, Packed

_INSTALL = "pip install '.[cuda]' in the skdtwnys source folder"
_USE_CPU = "To compute on the CPU, pass device='cpu', or call set_params(device='cpu')."


@dataclass(frozen=True)
class CudaMeasure(Measure):
    """DTW under one window, on the first visible GPU. It ignores cutoffs."""

    block_cells: ClassVar[float] = 3e10  # enough to dwarf a launch and its transfers
    block_pairs: ClassVar[int] = 2**21

    def check_available(self) -> None:
        if obstacle := gpu_obstacle():
            raise RuntimeError(f"device='cuda' is not available: {obstacle} {_USE_CPU}")

    def _fill(
        self,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        cutoffs: np.ndarray,
        out: np.ndarray,
    ) -> None:
        from skdtwnys._engine.cuda.card import CARD

        CARD.fill(queries, collection, lists, self.window, out)


def gpu_obstacle() -> str | None:
    """Why no GPU can be used, if that is so."""
    if find_spec("numba_cuda") is None:
        return f"numba-cuda is not installed ({_INSTALL})."
    try:
        from numba import cuda
    except (ImportError, AttributeError) as error:  # the latter, if NumPy is too new for it
        return f"numba-cuda failed to import ({error}); {_INSTALL} picks versions that agree."
    if cuda.is_available() and len(cuda.gpus):
        return None
    if error_text := cuda.cuda_error():
        return f"no NVIDIA GPU and driver were found ({' '.join(str(error_text).split())})."
    return f"no GPU is visible, or CUDA's compiler library is missing ({_INSTALL})."

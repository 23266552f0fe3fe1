"""The GPU back end's entrance. Importing it loads nothing of CUDA."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from skdtwnys._engine.backends import Backend
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._kernels.layout import Lists, Packed, Window

_INSTALL = "pip install '.[cuda]' in the skdtwnys source folder, on Python 3.14"
_USE_CPU = "To compute on the CPU, pass device='cpu', or call set_params(device='cpu')."


@dataclass(frozen=True)
class Cuda(Backend):
    """The first visible GPU. It ignores limits."""

    block_cells: ClassVar[float] = 3e10  # enough to dwarf a launch and its transfers
    block_pairs: ClassVar[int] = 2**21
    cached_values: ClassVar[float] = np.inf  # the whole collection is on the card
    prunes: ClassVar[bool] = False

    def check_metric(self, metric: Metric) -> None:
        """Its kernel gives a step only the gap between the two steps that meet, in all channels."""
        if (
            metric.recurrence.own_term
            or metric.length_share is not None
            or metric.warps_channels_alone
        ):
            option = " with independent channels" * (metric.name == "dtw")
            raise ValueError(
                f"device='cuda' cannot compute metric={metric.name!r}{option}. {_USE_CPU}"
            )

    def check_available(self) -> None:
        if obstacle := gpu_obstacle():
            raise RuntimeError(f"device='cuda' is not available: {obstacle} {_USE_CPU}")

    def fill(
        self,
        metric: Metric,
        window: Window,
        queries: Packed,
        collection: Packed,
        lists: Lists,
        limits: np.ndarray,
        out: np.ndarray,
    ) -> None:
        from skdtwnys._engine.cuda.card import CARD

        CARD.fill(queries, collection, lists, metric, window, out)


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

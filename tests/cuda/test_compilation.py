"""What the compiler makes of the kernel for an H100. No GPU is needed."""

import re
import shutil
import subprocess
from functools import cache
from importlib.metadata import files
from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np
import pytest

from skdtwnys._engine.measures import against_all
from skdtwnys._engine.metrics import METRICS
from skdtwnys._validation import check_window, read_collection

pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")
if numba.config.ENABLE_CUDASIM:
    pytest.skip("the simulator has no compiler", allow_module_level=True)

from numba import cuda

from skdtwnys._engine.cuda.card import Card
from skdtwnys._engine.cuda.pieces import Piece

H100 = SimpleNamespace(compute_capability=(9, 0))
VARIANTS = [
    (np.float32, 1, None, "dtw"),
    (np.float32, 3, 0.1, "adtw"),
    (np.float32, 19, None, "dtw"),
    (np.float64, 1, 5, "dtw"),
    (np.float64, 5, None, "frechet"),
]


@cache
def ptx_of(dtype, channels, window, metric):
    """The PTX for the very arguments that a launch would pass."""
    series = read_collection(np.ones((2, 3, channels), dtype)).series
    piece = Piece(series, series, against_all(np.arange(2), np.arange(2)), np.ones((2, 2), dtype))
    card = Card()
    card.capacity = 2**30
    with mock.patch.multiple(cuda, to_device=np.array, device_array=np.empty):
        launch, _ = card.prepare(piece, METRICS[metric](), check_window(window))
    signature = tuple(map(numba.typeof, launch.args))
    # numba asks the device for its architecture whenever a kernel calls a function.
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=H100):
        return cuda.compile_ptx(launch.func.dispatcher, signature, cc=H100.compute_capability)[0]


@pytest.mark.parametrize(("dtype", "channels", "window", "metric"), VARIANTS)
def test_the_wavefront_stays_in_registers_and_moves_by_shuffles(dtype, channels, window, metric):
    ptx = ptx_of(dtype, channels, window, metric)
    assert ".target sm_90" in ptx
    assert "shfl.sync" in ptx
    assert f"fma.rn.f{np.finfo(dtype).bits}" in ptx
    assert not re.search(r"\.local|\.shared|\bcall\b", ptx)


@pytest.mark.parametrize(("dtype", "channels", "window", "metric"), VARIANTS)
def test_costs_keep_their_precision(dtype, channels, window, metric):
    ptx = ptx_of(dtype, channels, window, metric)
    if dtype == np.float64:
        assert not re.search(r"(add|sub|mul|fma|min|cvt)\S*\.f32", ptx)
    elif window is None:
        assert not re.search(r"(?<!\.param )\.f64", ptx)
    else:  # the band's radius is worked out in float64, once for each pair
        assert not re.search(r"fma\S*\.f64|\.f64\.f32|\.f32\.f64", ptx)


def find_ptxas():
    """The assembler that came with the compiler, since an older one refuses newer PTX."""
    try:
        return next(f.locate() for f in files("nvidia-cuda-nvcc-cu12") if f.stem == "ptxas")
    except ModuleNotFoundError, StopIteration:
        return shutil.which("ptxas") or pytest.skip("ptxas is not installed")


@pytest.mark.parametrize(("dtype", "channels", "window", "metric"), VARIANTS)
def test_no_register_spills(tmp_path, dtype, channels, window, metric):
    source = tmp_path / "kernel.ptx"
    source.write_text(ptx_of(dtype, channels, window, metric))
    command = [find_ptxas(), "--verbose", "-arch=sm_90", source, "-o", tmp_path / "kernel.cubin"]
    result = subprocess.run(command, capture_output=True, text=True)
    if "Unsupported .version" in result.stderr:
        pytest.skip("ptxas is older than the compiler")
    assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in result.stderr

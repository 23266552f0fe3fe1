import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def python():
    """Run Python without a GPU. numba reads its choice of the simulator once, at import."""

    def run(*arguments, simulated=False):
        settings = {"NUMBA_ENABLE_CUDASIM": str(int(simulated)), "CUDA_VISIBLE_DEVICES": ""}
        result = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=Path(__file__).parents[2],
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run

"""After pip replaces the package, no kernel of the earlier release runs or stays on disk."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ASK = """
from skdtwnys._kernels.elastic.diagonals import pair_total
from skdtwnys.distances import dtw
print(dtw([0, 1, 0, 0], [0, 0, 1, 0], window=0), sum(pair_total.stats.cache_hits.values()))
"""


def pip(*arguments):
    offline = "--quiet", "--no-deps", "--no-index", "--no-build-isolation"
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


def release(folder, version, edit):
    """A wheel of this checkout, with `edit` applied to the package."""
    source = folder / version
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "skdtwnys", source / "skdtwnys", ignore=ignored)
    (source / "pyproject.toml").write_text(f'[project]\nname = "skdtwnys"\nversion = "{version}"\n')
    edit(source / "skdtwnys")
    pip("wheel", "--wheel-dir", source / "dist", source)
    return next((source / "dist").iterdir())


def replace(path, old, new):
    text = path.read_text("utf-8")
    path.write_text(text.replace(old, new), "utf-8")
    return old in text


def use_numbas_own_cache_and_another_layout(package):
    """Its cache is laid out as that of 0.2.0, and names a module that the next release lacks."""
    assert replace(package / "_jit.py", "._cache = KernelCache(function)", ".enable_caching()")
    (package / "_kernels" / "layout.py").rename(package / "_kernels" / "shapes.py")
    for path in package.rglob("*.py"):
        replace(path, ".layout import", ".shapes import")


def widen_the_band(package):
    """Only a callee changes, in a file of its own."""
    assert replace(package / "_kernels" / "band.py", "= window.steps +", "= 1 + window.steps +")


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    edits = use_numbas_own_cache_and_another_layout, lambda package: None, widen_the_band
    return [release(folder, f"{at}.0", edit) for at, edit in enumerate(edits, 1)]


@pytest.mark.parametrize(
    "cache",
    ["", "cache"],
    ids=["in the package", "NUMBA_CACHE_DIR"],
)
@pytest.mark.slow
def test_each_release_runs_its_own_kernels(wheels, tmp_path, cache):
    # The new environment borrows this one's dependencies, and pip manages only its own package.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = shutil.which("python", path=tmp_path / "venv" / Path(sys.executable).parent.name)
    (site,) = (tmp_path / "venv").glob("[Ll]ib/**/site-packages")
    borrowed = [path for path in sys.path if Path(path).name == "site-packages"]
    (site / "dependencies.pth").write_text("\n".join(borrowed))
    environment = os.environ | {"PYTHONPATH": "", "NUMBA_CACHE_DIR": cache}

    def run(*arguments):
        options = {"cwd": tmp_path, "env": environment, "text": True}
        return subprocess.check_output([python, *arguments], **options).split()

    earlier = set()
    for wheel, distance in zip(wheels, [2**0.5, 2**0.5, 0.0], strict=True):
        run("-m", "pip", "install", "--upgrade", "--no-deps", "--no-index", "--no-compile", wheel)
        assert all(path.exists() for path in earlier)
        assert run("-c", ASK) == [str(distance), "0"]
        assert not any(path.exists() for path in earlier)
        earlier = set(tmp_path.rglob("*.nb[ic]"))
    assert run("-c", ASK) == ["0.0", "1"]

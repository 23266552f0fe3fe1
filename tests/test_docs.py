"""The code in the README, the manual's pages and the docstrings runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
import textwrap
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

import skdtwnys

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PUBLIC_MODULES = ["skdtwnys"] + [
    f"skdtwnys.{module.name}"
    for module in pkgutil.iter_modules(skdtwnys.__path__)
    if not module.name.startswith("_")
]
OPTIONAL = {"dask", "distributed", "umap"}
SLOW_IMPORT = "from umap import"  # compiles for most of a minute in a fresh environment


@pytest.fixture(autouse=True)
def _leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    plt.close("all")


def python_blocks(page):
    """Each block, pushed down to its place on the page so that tracebacks give the right line."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        for block in PYTHON_BLOCK.finditer(text)
    ]


def run_page(page, slow=False):
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        if slow or SLOW_IMPORT not in block:
            exec(compile(block, str(page), "exec"), namespace)
    return namespace


@contextmanager
def skipped_without_extras():
    try:
        yield
    except ImportError as error:
        missing = getattr(error.__cause__ or error, "name", None) or ""
        if missing.partition(".")[0] not in OPTIONAL:
            raise
        pytest.skip(f"needs {missing}")


def public_objects(module_name):
    with skipped_without_extras():
        module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in getattr(module, "__all__", [])}


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_page_runs(page):
    with skipped_without_extras():
        run_page(page)


@pytest.mark.slow
def test_the_umap_recipe_runs():
    with skipped_without_extras():
        assert "UMAP" in run_page(ROOT / "docs/recipes.md", slow=True)


def test_the_hdbscan_recipe_copes_with_duplicates_and_distant_groups():
    recipes = run_page(ROOT / "docs/recipes.md")
    X = recipes["X"][:30]
    graph = recipes["symmetric_graph"]([*X, *(X + 100), *[X[0] - 100] * 30], 15)
    labels = recipes["HDBSCAN"](15, metric="precomputed", copy=True).fit_predict(graph)
    assert sorted(map(set, labels.reshape(3, 30)), key=min) == [{0}, {1}, {2}]


def test_blocks_share_a_namespace_and_a_failure_names_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 0\n```\n\n- item\n\n  ```python\n  1 / x\n  ```\n")
    with pytest.raises(ZeroDivisionError) as failure:
        run_page(page)
    assert failure.traceback[-1].lineno + 1 == 8


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_docstring_examples(module_name):
    # Found through the public names: doctest's own walk skips what another module defines.
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for name, item in public_objects(module_name).items():
        if module_name == "skdtwnys" or name not in skdtwnys.__all__:
            for example in doctest.DocTestFinder().find(item, name, module=False, globs={}):
                assert runner.run(example).failed == 0, example.name


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_inspect_finds_the_source(module_name):
    for name, item in public_objects(module_name).items():
        assert re.search(rf"^(class|def) {name}\b", inspect.getsource(item), re.M), name


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_api_page_lists_every_public_name(module_name):
    listed = re.findall(r"^   (?:\w+\.)*(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(public_objects(module_name)) - set(listed) == set()

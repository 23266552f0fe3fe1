"""Sphinx settings. The build reaches no network."""

import re

from docutils.utils import get_source_line

import skdtwnys

project = "skdtwnys"
release = skdtwnys.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build"]

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 3  # so that page.md#heading links work here as they do in the repository

default_role = "literal"  # docstrings put parameter names in single backticks
autodoc_typehints = "none"  # the docstrings give types with their shapes
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "backreferences_dir": "generated/backreferences",
    "doc_module": ("skdtwnys",),
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "capture_repr": (),
    "run_stale_examples": True,  # an unchanged example can break when the package changes
}


def unlink_inherited_references(app, env, node, text):
    """Docstrings inherited from scikit-learn point into its manual; keep only their words."""
    source, _ = get_source_line(node)
    return text if "docstring of sklearn." in (source or "") else None


def escape_shapes(app, what, name, item, options, lines):
    """In a shape such as (n_samples_fit_,), reStructuredText would take the name for a link."""
    for number, line in enumerate(lines):
        if "of shape (" in line:
            lines[number] = re.sub(r"(?<=\w)_(?=[,)])", r"\\_", line)


def setup(app):
    app.connect("autodoc-process-docstring", escape_shapes, priority=900)  # after numpydoc
    app.connect("missing-reference", unlink_inherited_references)

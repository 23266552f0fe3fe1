"""Generated data for trying and testing the estimators."""

from ._cbf import make_cbf

__all__ = ["make_cbf"]

"""Generated data for trying and testing the estimators."""

from ._cbf import make_cbf
from ._dynamics import make_binary_dynamics

__all__ = ["make_binary_dynamics", "make_cbf"]

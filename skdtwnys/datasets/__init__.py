"""Generated data for trying and testing the estimators."""

from skdtwnys.datasets._cbf import make_cbf
from skdtwnys.datasets._dynamics import make_binary_dynamics

__all__ = ["make_binary_dynamics", "make_cbf"]

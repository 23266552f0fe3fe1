"""Kernels that search one long recording."""

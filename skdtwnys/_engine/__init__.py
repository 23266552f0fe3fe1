"""Packed series in, distances out: blocks, back ends and scheduling."""

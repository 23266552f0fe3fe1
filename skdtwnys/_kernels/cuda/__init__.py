"""The dynamic programme on a GPU."""

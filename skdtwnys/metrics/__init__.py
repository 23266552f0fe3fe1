"""Measures of search quality and of recovered dynamics."""

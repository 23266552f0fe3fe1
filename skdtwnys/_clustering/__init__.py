"""Averages of series, and k-means around them."""

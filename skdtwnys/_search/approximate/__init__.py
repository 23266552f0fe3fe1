"""Rank series by an embedding, walk down the ranking, and calibrate where to stop."""

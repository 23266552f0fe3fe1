"""Predict, order and learn the scores of stored series."""

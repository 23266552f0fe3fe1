"""Exact search for a pattern inside long recordings."""

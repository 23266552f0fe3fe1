"""Fast DTW similarity search and on/off sensor dynamics for scikit-learn."""

__version__ = "0.1.0"

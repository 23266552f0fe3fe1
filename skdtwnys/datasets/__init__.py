"""Generated data for trying and testing the estimators."""

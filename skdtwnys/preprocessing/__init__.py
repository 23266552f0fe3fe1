"""Turn tables and logs into the arrays that the estimators take."""

"""The search under every neighbours estimator and Dask shard."""

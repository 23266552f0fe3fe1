"""Search a collection that is spread over a Dask cluster. Needs the ``dask`` extra."""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        'skdtwnys.distributed needs Dask: install the "dask" extra, or "dask[array,distributed]".'
    ) from error

from skdtwnys.distributed._estimator import DaskDTWNeighbors

__all__ = ["DaskDTWNeighbors"]

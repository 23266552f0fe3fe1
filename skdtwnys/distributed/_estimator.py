"""The client's side: hand out shards, send queries, merge answers."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import dask
import dask.array
import dask.bag
import numpy as np
from distributed import Client, Future, as_completed, get_client
from sklearn.utils import check_random_state

from skdtwnys._atomic import atomic
from skdtwnys._engine.packed import count, joined, pack, section
from skdtwnys._engine.schedule import spans
from skdtwnys._engine.standardizing import Standardizer
from skdtwnys._kernels.layout import Packed
from skdtwnys._progress import Advance, progress
from skdtwnys._saving.names import public
from skdtwnys._search.approximate.calibration import Calibration
from skdtwnys._search.index import Settings
from skdtwnys._search.matches import Goal, Matches
from skdtwnys._search.roster import Roster
from skdtwnys._validation import check_channels, distance_of, has_distance
from skdtwnys.distributed._shards import (
    Summary,
    build_shard,
    chosen_series,
    own_series,
    search_shard,
    shrink_shard,
    summarise,
)
from skdtwnys.neighbors._parameters import documented
from skdtwnys.neighbors._unsupervised import Search

_QUERY_BLOCK = 1024


class _Held(NamedTuple):
    shard: Future
    summary: Summary
    distance: tuple[Any, ...]
    first_index: int

    def own(self, indices: np.ndarray) -> np.ndarray:
        """Those of some ascending indices that are this shard's, as it numbers them."""
        ends = indices.searchsorted([self.first_index, self.first_index + self.summary.n_indices])
        return indices[slice(*ends)] - self.first_index


@public("skdtwnys.distributed")
@atomic
@documented
class DaskDTWNeighbors(Search):
    """:class:`~skdtwnys.DTWNeighbors` for a collection that no one machine could hold.

    Each block of a Dask array, or partition of a bag, becomes an index on a worker. Queries travel
    to all of them, and the best of each are merged. It uses the current ``distributed.Client``.
    `n_candidates`, `n_landmarks` and `n_jobs` apply to each shard.

    Parameters
    ----------
    {search parameters}
    radius : float, default=1.0
        The distance that :meth:`radius_neighbors` uses unless given another.

    Attributes
    ----------
    {search attributes}

    {search references}
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build an index on each block, where it lies.

        Parameters
        ----------
        X : Dask array of shape (n_series, length[, channels]), or Dask bag of series
            Its graph must be able to make a block again, if the worker that holds it is lost.
        y : ignored

        Returns
        -------
        self : DaskDTWNeighbors
        """
        if self.scale == "channel":
            raise ValueError(
                "scale='channel' needs all the series in one place. Standardise the Dask array "
                "and the queries yourself, or use scale='series'."
            )
        self._standardizer, self._whole_roster = Standardizer(self.scale), Roster(0)
        self._label_digest = 0
        return self._add(X, [])

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add X's blocks as further shards.

        Parameters
        ----------
        X : Dask array of shape (n_series, length[, channels]), or Dask bag of series
            Its series take the next indices.
        y : ignored

        Returns
        -------
        self : DaskDTWNeighbors
        """
        return self._add(X, self._shards) if self.__sklearn_is_fitted__() else self.fit(X)

    def _settings(self, n_neighbors: int | None = None) -> Settings:
        return self._portable_settings(n_neighbors)  # each worker resolves device and n_jobs

    def _add(self, X: Any, held: list[_Held]) -> Self:
        settings = self._settings()
        self._check_own_parameters()
        _check_not_lost(held)
        blocks, client = _blocks_of(X), get_client()
        seeds = check_random_state(self.random_state).randint(2**31, size=len(blocks)).tolist()
        names = held[0].summary.channel_names if held else None
        build = dask.delayed(build_shard, pure=False)
        quiet = dask.delayed(settings._replace(verbose=False), traverse=False)
        per = self._standardizer.per
        shards = client.compute(
            [build(block, at, quiet, seeds[at], names, per) for at, block in enumerate(blocks)]
        )
        with _cancelled_on_failure(client, shards):
            reports = client.map(summarise, shards)
            with progress(self.verbose, "Shards", len(shards)) as advance:
                for _ in as_completed(reports, with_results=True):
                    advance(1)
            held, roster = list(held), self._roster
            for shard, summary in zip(shards, client.gather(reports), strict=True):
                if summary:
                    held.append(_Held(shard, summary, distance_of(self), roster.n_indices))
                    roster = roster.extended(summary.n_indices)
            self._adopt(held, roster)
        return self

    def _remove(self, indices: np.ndarray) -> None:
        settings, reports = self._settings()._replace(verbose=False), {}
        held: list[_Held] = []
        seed = int(check_random_state(self.random_state).randint(2**31))
        with self._client() as client:
            for each in self._shards:
                if not len(own := each.own(indices)):
                    held.append(each)
                elif len(own) < each.summary.size:  # an empty shard is let go
                    stale = not has_distance(self, each.distance)
                    shard = client.submit(shrink_shard, each.shard, own, settings, seed, stale)
                    reports[len(held)] = client.submit(summarise, shard)
                    held.append(each._replace(shard=shard, distance=distance_of(self)))
            for at, summary in client.gather(reports).items():
                held[at] = held[at]._replace(summary=summary)
        self._adopt(held, self._roster.without(indices))

    @property
    def _roster(self) -> Roster:
        return self._whole_roster

    def _calibrations(self) -> list[Calibration]:
        current = (each.summary for each in self._shards if has_distance(self, each.distance))
        return [summary.calibration for summary in current if summary.calibration]

    def _adopt(self, held: list[_Held], roster: Roster) -> None:
        if not held:
            raise ValueError("X is empty: 0 sample(s) while a minimum of 1 is required.")
        summaries = [each.summary for each in held]
        first = summaries[0]
        for summary in summaries:
            check_channels(first.channels, summary.channels, "the first", "A block")
            if first.channels > 1 and summary.channel_names != first.channel_names:
                raise ValueError(
                    f"Blocks name their channels {first.channel_names} and "
                    f"{summary.channel_names}. Give every series the same columns in one order."
                )
        sizes = [summary.size for summary in summaries]
        widths = {summary.table_width for summary in summaries}
        self.__dict__.pop("n_features_in_", None)
        self._table_width = first.table_width if len(widths) == 1 else None
        if self._table_width:
            self.n_features_in_ = self._table_width
        self.n_channels_in_, self._channel_names = first.channels, first.channel_names
        self.recall_ = float(np.average([summary.recall for summary in summaries], weights=sizes))
        self._shards, self._whole_roster, self.n_samples_fit_ = held, roster, roster.n_indices

    def _stored(self, indices: np.ndarray) -> Packed:
        distinct, places = np.unique(indices, return_inverse=True)
        with self._client() as client:
            tasks = [
                client.submit(chosen_series, each.shard, own)
                for each in self._shards
                if len(own := each.own(distinct))
            ]
            found = [series.ravel() for task in tasks for series in task.result()]
        return joined([found[at] for at in places], self.n_channels_in_)

    @contextmanager
    def _client(self) -> Iterator[Client]:
        """The client that holds the shards, which can be lost before a query or during it."""
        _check_not_lost(self._shards)
        try:
            yield self._shards[0].shard.client
        except CancelledError:
            _check_not_lost(self._shards)
            raise

    def _search(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        total = (count(queries) if queries else len(self._roster)) * len(self._shards)
        quiet = settings._replace(verbose=False)
        with self._client() as client, progress(settings.verbose, "Queries × shards", total) as bar:
            blocks = self._query_blocks(client, queries)
            return Matches.collected(self._answer(block, quiet, goal, bar) for block in blocks)

    def _answer(self, block: Future, settings: Settings, goal: Goal, advance: Advance) -> Matches:
        widen = not all(each.summary.is_float32 for each in self._shards)
        first_ids = {}
        for each in self._shards:
            own = goal if goal.among is None else goal._replace(among=each.own(goal.among))
            stale = not has_distance(self, each.distance)
            arguments = each.shard, block, settings, own, stale, widen
            first_ids[block.client.submit(search_shard, *arguments, pure=False)] = each.first_index
        best: list[Matches] = []
        with _cancelled_on_failure(block.client, list(first_ids)):
            for task in as_completed(list(first_ids)):
                found = task.result()
                found = found._replace(ids=found.ids + first_ids[task])
                best = [Matches.merged([*best, found], goal.k)]
                advance(len(found.counts))
        return best[0]

    def _query_blocks(self, client: Client, queries: Packed | None) -> Iterator[Future]:
        """Tasks rather than scattered data, which a lost worker would take with it."""
        if queries is not None:
            for span in spans(count(queries), _QUERY_BLOCK):
                yield client.submit(pack, *section(queries, *span), pure=False)
            return
        for shard, summary, *_ in self._shards:
            for span in spans(summary.size, _QUERY_BLOCK):
                yield client.submit(own_series, shard, *span)

    def __getstate__(self) -> dict[str, Any]:
        if self.__sklearn_is_fitted__():
            raise TypeError(
                "A fitted DaskDTWNeighbors cannot be saved: its shards live on the cluster. "
                "Fit again with the same random_state to get the same answers."
            )
        return super().__getstate__()


def _blocks_of(X: Any) -> list[Any]:
    if isinstance(X, dask.bag.Bag):
        return X.to_delayed()
    if not isinstance(X, dask.array.Array):
        raise TypeError(
            f"X must be a Dask array or bag; got {type(X).__name__}. "
            "For series in memory, use dask.array.from_array or dask.bag.from_sequence, or else "
            "DTWNeighbors."
        )
    if X.ndim not in (2, 3):
        raise ValueError(f"X must have shape (n_series, length[, channels]); got {X.shape}.")
    whole_series = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    return whole_series.to_delayed().ravel().tolist()


def _check_not_lost(held: list[_Held]) -> None:
    lost = sum(
        shard.client is None or shard.client.status != "running" or shard.cancelled()
        for shard, *_ in held
    )
    if lost:
        raise RuntimeError(
            f"{lost} of {len(held)} shards are lost: the cluster was restarted, its client was "
            "closed, or a worker died with data that Dask cannot make again. Call fit again."
        )


@contextmanager
def _cancelled_on_failure(client: Client, tasks: list[Future]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        client.cancel(tasks)
        raise

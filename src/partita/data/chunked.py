"""The door for X of any size. Dask collections, large mapped arrays and scans become chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from partita.blocks.calls import Call
from partita.blocks.chunked import Chunked, OneChunk, PerRow, results, source_of
from partita.blocks.kernel import Array
from partita.data.mapped import is_large_map, mapped_chunks
from partita.data.positions import from_row
from partita.data.rows import Rows, as_rows, is_dask, is_sparse
from partita.data.schema import Schema
from partita.data.weights import as_weights

if TYPE_CHECKING:
    from partita.data.roles import Roles

NEEDS_MEMORY = "needs all rows in memory, and these come in chunks"


class Scan(ABC):
    """A table, or one column of it, that is read a chunk at a time. It may stand for X, labels or
    weights wherever a Dask collection may."""

    @abstractmethod
    def chunks(self, like: Schema | None) -> Chunked:
        """Frames or arrays, with a `blank`. They hold the columns of `like`, if it is given."""

    def roles(self, overrides: Mapping[str, str] | None, answers: bool) -> "Roles":
        """What `assign_roles` would say of the whole table."""
        raise TypeError("roles needs a table with named columns")


def rows_from(
    X: Any,
    *,
    streams: bool = True,
    allow_missing: bool = False,
    categories: bool = False,
    like: Schema | None = None,
    name: str = "X",
) -> Rows:
    """As `as_rows`, except that a chunk is converted and checked when a pass reads it."""
    source = chunks_of(X.values if isinstance(X, Rows) else X, name, like, streams)
    if source is None:
        return as_rows(X, allow_missing=allow_missing, categories=categories, like=like, name=name)
    if isinstance(X, Rows):
        return as_rows(X, like=like, check=False)
    if is_sparse(source.blank):
        raise TypeError(f"{name} has sparse chunks. Make them dense, or pass one sparse matrix")
    empty = as_rows(source.blank, like=like, check=False, name=name)
    convert = partial(_values, schema=empty.schema, gaps=allow_missing, name=name)
    return Rows(replace(checked(source, convert, blank=empty.values), origin=X), empty.schema)


def weights_for(weights: Any, rows: Chunked | OneChunk) -> PerRow:
    """As `as_weights`, in chunks like the rows."""
    if weights is None:
        return None
    return checked(alongside(weights, rows, "weights"), as_weights, rows.sizes(), blank=np.empty(0))


def alongside(column: Any, rows: Chunked | OneChunk, name: str) -> PerRow:
    """One entry for each of the rows, in chunks like theirs."""
    if column is None or isinstance(rows, OneChunk):
        return column
    own = chunks_of(column, name, streams=False)
    entries = column if isinstance(column, np.ndarray) or own is not None else _entries(column)
    count = len(own) if own is not None else len(entries) if entries.ndim else 1
    if count != len(rows):
        raise ValueError(f"{name} has {count} entries, but there are {len(rows)} rows")
    if own is None:
        return mapped_chunks(entries, rows) if is_large_map(entries) else rows.split(entries)
    if own.on_dask and not rows.on_dask:
        raise TypeError(f"{name} is a Dask collection, so X must be one too")
    return own.map(np.asarray, blank=np.asarray(own.blank)).recut(rows.lengths)


def chunks_of(
    X: Any, name: str, like: Schema | None = None, streams: bool = True
) -> Chunked | None:
    """The chunks as they are stored, or None for what is used whole.

    A mapped array can be used either way, so it comes in chunks only to work that `streams`.
    """
    if type(X) is np.ndarray or X is None:
        return None
    if isinstance(X, Chunked):
        return X
    if isinstance(X, Scan):
        return X.chunks(like)
    if is_dask(X):
        return _dask_chunks(X, name, like)
    return mapped_chunks(X) if streams and is_large_map(X) else None


def _dask_chunks(X: Any, name: str, like: Schema | None) -> Chunked:
    """Where Dask does not know their lengths, a pass counts them."""
    if like and like.names and set(like.names) <= set(getattr(X, "columns", ())):
        X = X[like.names]  # So that Dask need not read the others.
    if getattr(X, "ndim", 0) not in (1, 2):
        raise ValueError(f"{name} must be a Dask array or frame of rows, or a single column")
    from partita.blocks.on_dask import in_fixed_order, is_shuffled_on_disk

    if not hasattr(X, "chunks"):
        return _counted(in_fixed_order(X), X._meta)
    if is_shuffled_on_disk(X):
        raise ValueError(
            f"{name} comes from a shuffle on disk, which gives its rows in a new order each time. "
            "Pass the Dask frame itself, or shuffle with shuffle_method='tasks'"
        )
    if X.ndim == 2 and X.numblocks[1] > 1:
        X = X.rechunk({1: -1} if np.isnan(X.shape[0]) else {0: "auto", 1: -1})
    # Unfused, an array and the labels that come from it share their tasks.
    chunks = X.to_delayed(optimize_graph=False).ravel().tolist()
    blank = X._meta if is_sparse(X._meta) else np.empty((0, *X.shape[1:]), X.dtype)
    if np.isnan(X.shape[0]):
        return _counted(chunks, blank)
    return Chunked(chunks, tuple(map(int, X.chunks[0])), True, blank)


def checked(first: PerRow, task: Callable[..., Any], *others: PerRow, blank: Any = None) -> PerRow:
    """Maps the task over the chunks. A row that its error names is counted among all rows."""
    starts = source_of(source_of(first).first_rows())
    return starts.map(partial(from_row, task), first, *others, blank=blank)


def vetted(rows: Rows, check: Callable[..., object], *beside: PerRow) -> Rows:
    """The same rows, with `check(rows, *beside)` run on each chunk as it is read."""
    source, task = rows.source, partial(_vetted, check, rows.schema)
    values: PerRow = source.map(task, source.first_rows(), *beside, blank=source.blank)
    return Rows(values, rows.schema)


def delivered(result: PerRow) -> Any:
    return source_of(result).delivered()


def _counted(chunks: list[Any], blank: Any) -> Chunked:
    lengths = results([Call(len, chunk) for chunk in chunks], on_dask=True)
    return Chunked(chunks, tuple(lengths), True, blank)


def _entries(column: Any) -> Array:
    is_plain = isinstance(column, list | tuple)
    return np.fromiter(column, object, len(column)) if is_plain else np.asarray(column)


def _values(chunk: Any, schema: Schema, gaps: bool, name: str) -> Array:
    return as_rows(chunk, like=schema, allow_missing=gaps, name=name).array


def _vetted(
    check: Callable[..., object], schema: Schema, values: Array, first: int, *others: Any
) -> Array:
    from_row(check, first, Rows(values, schema), *others)
    return values

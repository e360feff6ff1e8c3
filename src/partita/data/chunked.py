"""The door for data that is read a chunk at a time: Dask collections and memory-mapped arrays."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from partita.blocks.calls import Call
from partita.blocks.chunked import Chunked, results
from partita.blocks.kernel import Array
from partita.data.mapped import is_large_map, mapped_chunks, spilled
from partita.data.rows import Rows, as_rows, is_dask, is_sparse
from partita.data.schema import Schema
from partita.data.weights import as_weights


def comes_in_chunks(X: Any) -> bool:
    if isinstance(X, Rows):
        return X.chunked
    return is_dask(X) or is_large_map(X) or isinstance(X, Chunked)


def chunked_rows(
    X: Any, *, allow_missing: bool = False, like: Schema | None = None, name: str = "X"
) -> Rows:
    """As `as_rows`, except that each chunk is converted and checked when a pass reads it."""
    if isinstance(X, Rows):
        return as_rows(X, like=like)
    names = like.names if like else None
    if names and is_dask(X) and set(names) <= set(getattr(X, "columns", ())):
        X = X[names]  # So that Dask need not read the others.
    source = chunks_of(X, name)
    if is_sparse(source.blank):
        raise TypeError(f"{name} has sparse chunks. Make them dense, or pass one sparse matrix")
    empty = as_rows(source.blank, like=like, check=False, name=name)
    convert = partial(_values, schema=empty.schema, gaps=allow_missing, name=name)
    return Rows(checked(source, convert, blank=empty.values), empty.schema)


def weights_for(weights: Any, values: Any) -> Any:
    """As `as_weights`, and in chunks if the values are."""
    if weights is None or not isinstance(values, Chunked):
        return as_weights(weights, values.shape[0])
    return checked(alongside(weights, values, "weights"), _weights, blank=np.empty(0))


def alongside(column: Any, rows: Chunked, name: str) -> Chunked:
    """One entry for each of the rows, in chunks like theirs."""
    own = chunks_of(column, name) if is_dask(column) or isinstance(column, Chunked) else None
    entries = column if isinstance(column, np.ndarray) or own is not None else _entries(column)
    count = len(own) if own is not None else len(entries) if entries.ndim else 1
    if count != len(rows):
        raise ValueError(f"{name} has {count} entries, but there are {len(rows)} rows")
    if own is None:
        return mapped_chunks(entries, rows) if is_large_map(entries) else rows.split(entries)
    if own.on_dask and not rows.on_dask:
        raise TypeError(f"{name} is a Dask collection, so X must be one too")
    return own.map(np.asarray, blank=np.asarray(own.blank)).recut(rows.lengths)


def chunks_of(X: Any, name: str) -> Chunked:
    """The chunks as they are stored. Where Dask does not know their lengths, a pass counts them."""
    if isinstance(X, Chunked):
        return X
    if not is_dask(X):
        return mapped_chunks(X)
    if getattr(X, "ndim", 0) not in (1, 2):
        raise ValueError(f"{name} must be a Dask array or frame of rows, or a single column")
    if not hasattr(X, "chunks"):
        return _counted(X.to_delayed(), X._meta)
    if X.ndim == 2 and X.numblocks[1] > 1:
        X = X.rechunk({1: -1} if np.isnan(X.shape[0]) else {0: "auto", 1: -1})
    # Unfused, an array and the labels that come from it share their tasks.
    chunks = X.to_delayed(optimize_graph=False).ravel().tolist()
    blank = X._meta if is_sparse(X._meta) else np.empty((0, *X.shape[1:]), X.dtype)
    if np.isnan(X.shape[0]):
        return _counted(chunks, blank)
    return Chunked(chunks, tuple(map(int, X.chunks[0])), True, blank)


def checked(source: Chunked, task: Callable[..., Any], *others: Any, blank: Any = None) -> Chunked:
    """Maps the task over the chunks. A row that its error names is counted among all rows."""
    return source.first_rows().map(partial(_from_row, task), source, *others, blank=blank)


def vetted(values: Chunked, check: Callable[..., None], *others: Any) -> Chunked:
    """The same values, with `check(rows, *others)` run on each chunk as it is read."""
    return checked(values, partial(_vetted, check), *others, blank=values.blank)


def delivered(result: Any) -> Any:
    """What a caller gets for chunks: a lazy Dask array, or else an array in a temporary file."""
    if not isinstance(result, Chunked):
        return result
    if not result.on_dask:
        return spilled(result)
    from partita.blocks.on_dask import lazy_array

    parts = zip(result.chunks, result.lengths, strict=True)
    calls = [Call(np.array, chunk if length else result.blank) for chunk, length in parts]
    return lazy_array(calls, result.lengths, result.blank)


def _counted(chunks: list[Any], blank: Any) -> Chunked:
    lengths = results([Call(len, chunk) for chunk in chunks], on_dask=True)
    return Chunked(chunks, tuple(lengths), True, blank)


def _entries(column: Any) -> Array:
    is_plain = isinstance(column, list | tuple)
    return np.fromiter(column, object, len(column)) if is_plain else np.asarray(column)


def _values(chunk: Any, schema: Schema, gaps: bool, name: str) -> Array:
    return as_rows(chunk, like=schema, allow_missing=gaps, name=name).values


def _vetted(check: Callable[..., None], values: Array, *others: Any) -> Array:
    check(as_rows(values, check=False), *others)
    return values


def _weights(chunk: Array) -> Array | None:
    return as_weights(chunk, len(chunk))


def _from_row(task: Callable[..., Any], first: int, *chunks: Any) -> Any:
    try:
        return task(*chunks)
    except (ValueError, TypeError) as error:
        text = re.sub(r"(?<=\brow )\d+", lambda row: str(first + int(row[0])), str(error), count=1)
        raise (TypeError if isinstance(error, TypeError) else ValueError)(text) from None

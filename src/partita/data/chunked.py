"""X of any size becomes `Rows`. Dask collections, large mapped arrays and scans stay in chunks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from partita.blocks.calls import Call
from partita.blocks.chunked import Chunked, OneChunk, PerRow, results, source_of
from partita.blocks.kernel import Array
from partita.data.mapped import is_large_map, mapped_chunks
from partita.data.positions import from_row, subsample
from partita.data.rows import Rows, as_rows, is_dask, is_sparse
from partita.data.schema import Schema
from partita.data.weights import as_weights

if TYPE_CHECKING:
    from partita.data.roles import Roles

NEEDS_MEMORY = "needs all rows in memory, and these come in chunks"
_CELLS_FOR_ROLES, _LEAST_ROWS_FOR_ROLES = 1 << 19, 100


class InMemory:
    """X, labels or weights that are used whole. A `Scan` answers the same calls."""

    __slots__ = ("head",)

    def __init__(self, X: Any) -> None:
        self.head = X

    def source(self, like: Schema | None = None) -> OneChunk:
        return OneChunk(self.head)

    def rows(self, like: Schema | None, gaps: bool, categories: bool, name: str) -> Rows:
        return as_rows(self.head, allow_missing=gaps, categories=categories, like=like, name=name)

    def require_memory(self, fault: Callable[[], str]) -> None:
        pass

    def excerpt(self) -> Any:
        return self.head

    def roles(self, overrides: Mapping[str, str] | None, **choices: Any) -> "Roles":
        from partita.data.roles import assign_roles

        return assign_roles(self.head, overrides, **choices)


class Scan(ABC):
    """X, labels or weights that are read a chunk at a time."""

    @property
    def head(self) -> Any:
        """An array or a frame of no rows, with the types and columns of the chunks."""
        return self.source().blank

    @property
    def origin(self) -> object:
        """What the caller passed."""
        return self

    @abstractmethod
    def source(self, like: Schema | None = None) -> Chunked:
        """Frames or arrays, with a `blank`. They hold the columns of `like`, if it is given."""

    def rows(self, like: Schema | None, gaps: bool, categories: bool, name: str) -> Rows:
        """A chunk is converted and checked when a pass reads it."""
        source = self.source(like)
        if is_sparse(source.blank):
            raise TypeError(f"{name} has sparse chunks. Make them dense, or pass one sparse matrix")
        empty = as_rows(source.blank, like=like, check=False, name=name)
        convert = partial(_values, schema=empty.schema, gaps=gaps, name=name)
        values = replace(checked(source, convert, blank=empty.values), origin=self.origin)
        return Rows(values, empty.schema)

    def require_memory(self, fault: Callable[[], str]) -> None:
        raise ValueError(fault())

    def rows_at(self, positions: Array) -> Any:
        """Of a frame. The positions ascend."""
        import narwhals as nw

        parts = self._frames.picked(positions, _frame_rows).stream("reading")
        head = _frame_rows(self.head, positions[:0])
        return nw.concat([nw.from_native(each) for each in (head, *parts)]).to_native()

    def excerpt(self) -> Any:
        """Rows from all over a frame."""
        size = max(_CELLS_FOR_ROLES // math.prod(self.head.shape[1:]), _LEAST_ROWS_FOR_ROLES)
        return self.rows_at(subsample(len(self._frames), size))

    def roles(self, overrides: Mapping[str, str] | None, **choices: Any) -> "Roles":
        """From the excerpt, and from a run of rows, in which row numbers show."""
        from partita.data.frames import named_series
        from partita.data.roles import Roles, assign_roles

        roles = assign_roles(spread := self.excerpt(), overrides, **choices)
        if len(spread) == len(self._frames):
            return roles
        integers = {name for name, c in named_series(spread).items() if c.dtype.is_integer()}
        if not integers - roles.left_out.keys():
            return roles
        first = assign_roles(self.rows_at(np.arange(len(spread))), overrides, **choices)
        codes = {c.name: c for c in first.columns if c.role == "code" and c.name in integers}
        return Roles(tuple(codes.get(column.name, column) for column in roles.columns))

    @cached_property
    def _frames(self) -> Chunked:
        return self.source()


@dataclass
class _Chunks(Scan):
    """Chunks that are cut already, and perhaps checked too."""

    given: Any
    chunks: Chunked

    @property
    def origin(self) -> object:
        return self.given

    def source(self, like: Schema | None = None) -> Chunked:
        return self.chunks

    def rows(self, like: Schema | None, gaps: bool, categories: bool, name: str) -> Rows:
        if isinstance(self.given, Rows):
            return as_rows(self.given, like=like, check=False)
        return super().rows(like, gaps, categories, name)


@dataclass
class _Collection(Scan):
    """A Dask array, frame or series. Where Dask does not know its lengths, a pass counts them."""

    given: Any
    name: str

    @property
    def head(self) -> Any:
        return getattr(self.given, "_meta", None)

    @property
    def origin(self) -> object:
        return self.given

    def source(self, like: Schema | None = None) -> Chunked:
        return _dask_chunks(self.given, self.name, like)


def opened(X: Any, name: str = "X", streams: bool = True) -> InMemory | Scan:
    """The one place that tells how X is stored.

    A mapped array can be used either way, so it comes in chunks only to work that `streams`.
    """
    values = X.values if isinstance(X, Rows) else X
    if type(values) is np.ndarray:
        return InMemory(X)
    if isinstance(values, Chunked):
        return _Chunks(X, values)
    if is_dask(X):
        return _Collection(X, name)
    if streams and is_large_map(X):
        return _Chunks(X, mapped_chunks(X))
    return X if isinstance(X, Scan) else InMemory(X)


def rows_from(
    X: Any,
    *,
    streams: bool = True,
    allow_missing: bool = False,
    categories: bool = False,
    like: Schema | None = None,
    name: str = "X",
) -> Rows:
    """As `as_rows`, for X of any size."""
    return opened(X, name, streams).rows(like, allow_missing, categories, name)


def weights_for(weights: Any, rows: Chunked | OneChunk) -> PerRow:
    """As `as_weights`, in chunks like the rows."""
    if weights is None:
        return None
    return checked(alongside(weights, rows, "weights"), as_weights, rows.sizes(), blank=np.empty(0))


def alongside(column: Any, rows: Chunked | OneChunk, name: str) -> PerRow:
    """One entry for each of the rows, in chunks like theirs."""
    return None if column is None else rows.beside(opened(column, name).source(), name)


def _dask_chunks(X: Any, name: str, like: Schema | None) -> Chunked:
    if getattr(X, "ndim", 0) not in (1, 2):
        raise ValueError(f"{name} must be a Dask array or frame of rows, or a single column")
    if like and like.names and X.ndim == 2 and set(like.names) <= set(getattr(X, "columns", ())):
        X = X[like.names]  # So that Dask need not read the others.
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


def _frame_rows(frame: Any, positions: Array) -> Any:
    some = getattr(frame, "iloc", frame)[positions]
    return some.to_frame() if len(some.shape) == 1 else some


def _values(chunk: Any, schema: Schema, gaps: bool, name: str) -> Array:
    return as_rows(chunk, like=schema, allow_missing=gaps, name=name).array


def _vetted(
    check: Callable[..., object], schema: Schema, values: Array, first: int, *others: Any
) -> Array:
    from_row(check, first, Rows(values, schema), *others)
    return values

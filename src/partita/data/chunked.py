"""X of any size becomes `Rows`. Dask collections, large mapped arrays and scans stay in chunks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from partita.blocks.chunked import Beside, Chunked, OneChunk, PerRow, source_of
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

    #: What the caller passed, if that was not this scan itself.
    origin: Any = None

    @property
    def head(self) -> Any:
        """An array or a frame of no rows, with the types and columns of the chunks."""
        return self._frames.blank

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
        source = replace(source, origin=self if self.origin is None else self.origin)
        values = checked(source, convert, blank=empty.values)
        return Rows(values, empty.schema)

    def require_memory(self, fault: Callable[[], str]) -> None:
        raise ValueError(fault())

    def rows_at(self, positions: Array) -> Any:
        """Of a frame. The positions ascend."""
        import narwhals as nw

        parts = self._frames.picked(positions, _frame_rows).each(_as_frame, stage="reading")
        return nw.concat(
            [nw.from_native(each) for each in (_as_frame(self.head[:0]), *parts)]
        ).to_native()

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


class _Chunks(Scan):
    """Chunks that are cut already, and perhaps checked too."""

    def __init__(self, origin: Any, chunks: Chunked) -> None:
        self.origin, self._chunks = origin, chunks

    def source(self, like: Schema | None = None) -> Chunked:
        return self._chunks

    def rows(self, like: Schema | None, gaps: bool, categories: bool, name: str) -> Rows:
        if isinstance(self.origin, Rows):
            return as_rows(self.origin, like=like, check=False)
        return super().rows(like, gaps, categories, name)


class _Collection(Scan):
    """A Dask array, frame or series. Where Dask does not know its lengths, a pass counts them."""

    def __init__(self, origin: Any, name: str) -> None:
        self.origin, self._name = origin, name

    @property
    def head(self) -> Any:
        return getattr(self.origin, "_meta", None)

    def source(self, like: Schema | None = None) -> Chunked:
        from partita.blocks.on_dask import chunks_of

        X, names = self.origin, like and like.names
        if getattr(X, "ndim", 0) not in (1, 2):
            fault = "must be a Dask array or frame of rows, or a single column"
            raise ValueError(f"{self._name} {fault}")
        if names and X.ndim == 2 and set(names) <= set(getattr(X, "columns", ())):
            X = X[names]  # So that Dask need not read the others.
        return chunks_of(X, self._name)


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


def weights_for(weights: Any, rows: Chunked | OneChunk) -> PerRow | None:
    """As `as_weights`, in chunks like the rows."""
    if weights is None:
        return None
    return checked(alongside(weights, rows, "weights"), as_weights, rows.sizes(), blank=np.empty(0))


def alongside(column: Any, rows: Chunked | OneChunk, name: str) -> PerRow:
    """One entry for each of the rows, in chunks like theirs."""
    return rows.beside(opened(column, name).source(), name)


def checked(first: Any, task: Callable[..., Any], *others: Beside, blank: Any = None) -> Any:
    """Maps the task over the chunks. A row that its error names is counted among all rows."""
    starts = source_of(source_of(first).first_rows())
    return starts.map(partial(from_row, task), first, *others, blank=blank)


def vetted(rows: Rows, check: Callable[..., object], *beside: Beside) -> Rows:
    """The same rows, with `check(rows, *beside)` run on each chunk as it is read."""
    task = partial(_vetted, check, rows.schema)
    return Rows(checked(rows.values, task, *beside, blank=rows.source.blank), rows.schema)


def delivered(result: PerRow) -> Any:
    return source_of(result).delivered()


def _frame_rows(frame: Any, positions: Array) -> Any:
    return getattr(frame, "iloc", frame)[positions]


def _as_frame(cells: Any) -> Any:
    return cells.to_frame() if len(cells.shape) == 1 else cells


def _values(chunk: Any, schema: Schema, gaps: bool, name: str) -> Array:
    return as_rows(chunk, like=schema, allow_missing=gaps, name=name).array


def _vetted(check: Callable[..., object], schema: Schema, values: Array, *others: Any) -> Array:
    check(Rows(values, schema), *others)
    return values

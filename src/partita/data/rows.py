"""Every form of X becomes `Rows` here."""

import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypeVar, TypeVarTuple, cast

import numpy as np

from partita.blocks.chunked import Beside, Chunked, OneChunk, PerRow, source_of
from partita.blocks.copying import frozen_rows
from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.runner import fold, per_row
from partita.data.positions import Seed, row_at, subsample
from partita.data.schema import Schema

if TYPE_CHECKING:
    from typing_extensions import TypeIs


class Sparse(Protocol):
    """What partita uses of SciPy's CSR array, which brings no types of its own."""

    data: Array
    indices: Array
    indptr: Array

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def size(self) -> int: ...
    @property
    def nnz(self) -> int: ...
    def toarray(self) -> Array: ...
    def copy(self) -> Self: ...
    @property
    def T(self) -> Self: ...
    def tocsc(self) -> Any: ...
    def tocoo(self) -> Any: ...
    def astype(self, dtype: Any, copy: bool = True) -> Self: ...
    def power(self, exponent: int) -> Self: ...
    def sum(self, axis: int) -> Array: ...
    def __abs__(self) -> Self: ...
    def __getitem__(self, key: Any) -> Self: ...
    def __matmul__(self, other: Array | Self) -> Any: ...


#: Float32 or float64 cells: a read-only C-ordered array, or a CSR array in canonical form.
Matrix: TypeAlias = Array | Sparse

# Narwhals takes longer to recognise a small frame than partita takes to convert it.
_FRAME_TYPES: dict[type, bool] = {}

_LARGEST = 1e150
# Rows of this many bytes are quantised vectors or pixels, which float32 holds in half the room.
_QUANTISED_COLUMNS, _BYTES = 64, {"int8", "uint8"}
_unnamed = lru_cache(maxsize=16)(Schema)

Summary = TypeVar("Summary")
Others = TypeVarTuple("Others")


@dataclass(frozen=True)
class Rows:
    """`fold`, `map`, `where`, `sample` and `take` serve rows in memory and in chunks alike."""

    #: Where a caller takes rows in chunks this may be `Chunked` too, and is used through `source`.
    values: Matrix
    schema: Schema

    @classmethod
    def of(cls, values: Matrix) -> "Rows":
        """Cells that need no converting or checking, in columns without names."""
        return cls(values, _unnamed(values.shape[1]))

    @property
    def n(self) -> int:
        return int(self.values.shape[0])

    @property
    def d(self) -> int:
        return int(self.values.shape[1])

    @property
    def sparse(self) -> bool:
        return is_sparse(self.values)

    @property
    def array(self) -> Array:
        """The cells of rows in memory, made dense if they are not."""
        return dense(self.values)

    @property
    def source(self) -> Chunked | OneChunk:
        return source_of(self.values)

    def fold(
        self,
        task: Callable[..., Summary],
        merge: Callable[[Summary, Summary], Summary],
        *beside: Beside,
        stage: str = "",
    ) -> Summary:
        """One pass: merges `task(cells, *beside)` over the chunks, in order."""
        return self.source.fold(task, merge, *beside, stage=stage)

    def map(self, task: Callable[..., Any], *beside: Beside) -> PerRow:
        """`task(cells, *beside)`, which has an entry per row. Chunks are mapped when next read."""
        return self.source.stacked(task, *beside)

    def changed(self, task: Callable[..., Matrix], renamed: bool = False) -> "Rows":
        """With `task(cells)` for cells. If `renamed`, these are other columns, without names."""
        values: Any = self.source.stacked(task)
        return Rows.of(values) if renamed else Rows(values, self.schema)

    def where(self, kept: PerRow, *beside: *Others) -> tuple["Rows", *Others]:
        """The rows that are `kept`, and the same part of all that is `beside` them."""
        narrowed = self.source.where(kept)
        others = tuple(None if each is None else narrowed(each) for each in beside)
        return Rows(narrowed(self.values), self.schema), *cast("tuple[*Others]", others)

    def head(self, count: int = 8) -> Matrix:
        """The cells of the first few rows."""
        return self.values[:count]

    def sample(self, size: int, seed: Seed = 0) -> "Rows":
        """At most `size` random rows, in their own order and in memory."""
        return self.take(subsample(self.n, size, seed))

    def take(self, positions: Array) -> "Rows":
        """These rows, in memory."""
        chosen = self.values[positions]
        return replace(self, values=chosen if is_sparse(chosen) else frozen(chosen))

    def incomplete(self) -> Array:
        """Which rows have a missing cell."""
        return rows_with_gaps(self.values)

    def require_finite(self, allow_missing: bool = False, name: str = "X") -> None:
        values = self.values
        cells = values.data[:, None] if is_sparse(values) else values
        if fold(_all_finite, [cells], operator.and_, cells.shape[1]):
            return
        # Sparse rows have no room for gaps: an absent cell already means zero.
        faults = np.abs(cells) > np.float64(_LARGEST)
        if self.sparse or not allow_missing:
            faults |= np.isnan(cells)
            faults[:, self.schema.absent] = False
        if not faults.any():
            return
        row, column = divmod(int(faults.argmax()), cells.shape[1])
        cell = cells[row, column]
        if is_sparse(values):
            column = values.indices[row]
            row = int(np.searchsorted(values.indptr, row, side="right")) - 1
        where = f"{row_at(row)}, {self.schema.describe(column)}"
        if not np.isnan(cell):
            fault = "is infinite" if np.isinf(cell) else f"is too large to square ({cell:g})"
            raise ValueError(f"{name} {fault} at {where}. Correct or drop that cell")
        raise ValueError(
            f"{name} has a missing value (NaN) at {where}. Fill or drop it; "
            "cluster also takes missing='place' for dense rows"
        )


def as_rows(
    X: Any,
    *,
    allow_missing: bool = False,
    categories: bool = False,
    like: Schema | None = None,
    check: bool = True,
    name: str = "X",
) -> Rows:
    """Checks and converts X, copying it only if it must.

    `categories` admits a frame's text columns. `like` asks for the columns of earlier data.
    `check=False` is for callers whose own pass would show a NaN: they call `require_finite` then.
    """
    if isinstance(X, Rows):
        rows = X
    elif type(X) is np.ndarray:
        rows = Rows.of(_dense_values(X, name))
    elif is_frame(X):
        from partita.data.frames import frame_values

        values, schema = frame_values(X, categories, like)
        rows = Rows(frozen(values), schema)
        like = schema if like and like.columns else like  # It may have gained units.
    else:
        refuse_dask(X, name)
        rows = Rows.of(_sparse_values(X, name) if is_sparse(X) else _dense_values(X, name))
    if rows.d == 0:
        raise ValueError(f"{name} has no columns")
    if like is not None:
        if rows.d != like.width:
            raise ValueError(f"{name} has {rows.d} columns, but {like.width} are expected")
        if like.absent != rows.schema.absent:
            like = replace(like, absent=rows.schema.absent)
        rows = rows if like is rows.schema else Rows(rows.values, like)
        if like.has_missing_codes:
            allow_missing = True
            if not (is_frame(X) or rows.sparse):
                rows = rows.changed(partial(_without_codes, like))
    if check:
        rows.require_finite(allow_missing, name)
    return rows


def _without_codes(schema: Schema, values: Array) -> Array:
    from partita.data.frames import without_codes

    return frozen(np.column_stack([*map(without_codes, values.T, schema.columns or ())]))


def is_sparse(X: object) -> "TypeIs[Sparse]":
    sparse = not isinstance(X, np.ndarray) and sys.modules.get("scipy.sparse")
    return sparse.issparse(X) if sparse else False


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask")


def refuse_dask(X: Any, name: str = "X") -> None:
    """For calls that would load it whole."""
    if is_dask(X):
        raise TypeError(
            f"{name} is a Dask collection, and this call needs its rows in memory. Pass a part of "
            f"it, or {name}.compute(). partita.cluster, predict, score and scatter take it as it is"
        )


def is_frame(X: Any) -> bool:
    if isinstance(X, np.ndarray | list | tuple) or is_sparse(X):
        return False
    if type(X) not in _FRAME_TYPES:
        from narwhals.dependencies import is_into_dataframe, is_into_series

        _FRAME_TYPES[type(X)] = is_into_dataframe(X) or is_into_series(X)
    return _FRAME_TYPES[type(X)]


def dense(block: Matrix) -> Array:
    return block.toarray() if is_sparse(block) else block


def blank_rows(values: Array) -> Array:
    """Which rows have no cell at all."""
    return np.asarray(np.isnan(values).all(axis=1))


def rows_with_values(values: Matrix, columns: Array | None = None) -> Array:
    """Which rows have a cell in any of these columns, or in any at all."""
    known = ~rows_with_gaps(values)
    if not known.all():
        cells = dense(values)[~known]
        known[~known] = ~blank_rows(cells if columns is None else cells[:, columns])
    return known


def rows_with_gaps(values: Matrix) -> Array:
    if is_sparse(values) or fold(_all_finite, [values], operator.and_, values.shape[1]):
        return np.zeros(values.shape[0], bool)
    return per_row(lambda block: np.isnan(block).any(axis=1), [values], values.shape[1])


@lru_cache(maxsize=64)
def float_type(kinds: frozenset[Any], d: int) -> type:
    """For d columns of these dtypes, whether NumPy's, Polars' or Narwhals'."""
    names = {str(kind).lower() for kind in kinds}
    if names <= _BYTES and d < _QUANTISED_COLUMNS:
        return np.float64
    return np.float32 if names <= _BYTES | {"float16", "float32"} else np.float64


def _float_type(dtype: Any, name: str, d: int = 0) -> type:
    if dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {dtype}")
    return float_type(frozenset([dtype.newbyteorder("=")]), d)


def _dense_values(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    if values.ndim not in (1, 2):
        found = f"{values.ndim} dimensions" if values.ndim else type(X).__name__
        raise ValueError(f"{name} must be a table of rows or a single column, not {found}")
    if values.ndim == 1:
        values = values[:, None]
    if values.dtype.kind in "OUS":
        values = _numbers_from_objects(values, name)
    return frozen_rows(values, _float_type(values.dtype, name, values.shape[1]))


def _numbers_from_objects(cells: Array, name: str) -> Array:
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError):
        for (row, column), cell in np.ndenumerate(cells):
            try:
                float("nan" if cell is None else cell)
            except (TypeError, ValueError):
                raise TypeError(
                    f"{name} must hold numbers, but {row_at(row)}, column {column} is {str(cell)!r}"
                ) from None
        raise


def _sparse_values(X: Any, name: str) -> Matrix:
    from scipy.sparse import csr_array

    values = csr_array(X.reshape(-1, 1) if X.ndim == 1 else X, dtype=_float_type(X.dtype, name))
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values


def _all_finite(block: Array) -> bool:
    """False also for cells so large that the caller should take a closer look."""
    return bool(_sum_of_squares(frozen(block).reshape(-1)) < _LARGEST**2)


@kernel
def _sum_of_squares(cells: Array) -> float:
    total = 0.0
    for at in range(cells.size):
        total += cells[at] * cells[at]
    return total

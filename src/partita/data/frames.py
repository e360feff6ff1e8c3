"""Turns pandas, Polars and other frames into numbers."""

import unicodedata
from typing import Any

import narwhals as nw
import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.runner import spans
from partita.data.schema import Column, Schema

Series = nw.Series[Any]


def frame_values(native: Any, categories: bool, like: Schema | None) -> tuple[Array, Schema]:
    """A frame's cells, with NaN for the missing ones. With `like`, its columns, found by name."""
    series = named_series(native)
    if like is not None and like.columns is not None:
        columns = like.columns
        if absent := [column.name for column in columns if column.name not in series]:
            raise ValueError(f"X lacks columns that the model needs: {', '.join(absent)}")
    else:
        columns = tuple(_describe(name, cells, categories) for name, cells in series.items())
    schema = Schema(len(columns), columns)
    chosen = [series[column.name] for column in columns]
    if chosen and not any(c.levels for c in columns) and all(map(_is_polars_number, chosen)):
        return _from_polars(chosen), schema
    return _side_by_side(list(map(encode, chosen, columns))), schema


def named_series(native: Any) -> dict[str, Series]:
    frame = nw.from_native(native, eager_only=True, allow_series=True)
    if isinstance(frame, nw.Series):
        return {str(frame.name or 0): frame}
    # Polars would take a series' own name for a pattern, if it were * or ^x$.
    return {str(name): frame.get_column(name).alias("cells") for name in frame.columns}


def spelled(cell: Any) -> str:
    """A cell as text. A whole number is spelled alike whether it is stored as 3 or as 3.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(cell)


def folded(text: str) -> str:
    """What is left of a word once case, spacing, a full stop and Unicode form are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def present(cells: Series) -> Series:
    cells = cells.drop_nulls()
    if cells.dtype.is_float() and (gaps := cells.is_nan()).any():
        return cells.filter(~gaps)
    return cells


def encode(cells: Series, column: Column) -> Array:
    """The column's numbers, or its cells' positions among its levels."""
    if column.levels:
        return _positions(cells, column)
    if not _is_numeric(cells):
        raise TypeError(
            f"column {column.name!r} holds {cells.dtype}, not numbers. "
            "Leave it out, or use metric='gower' for mixed columns"
        )
    return (cells if cells.dtype.is_float() else cells.cast(nw.Float64)).to_numpy()


def _positions(cells: Series, column: Column) -> Array:
    exact = {level: float(at) for at, level in enumerate(column.levels)}
    loose = {folded(level): at for level, at in exact.items()}
    # A level that the model has not seen matches none of those it has.
    unseen = -1.0 if column.role == "category" else np.nan

    def position(cell: Any) -> float:
        text = spelled(cell)
        return exact[text] if text in exact else loose.get(folded(text), unseen)

    known = {cell: position(cell) for cell in present(cells).unique().to_list()}
    return np.fromiter((known.get(cell, np.nan) for cell in cells.to_list()), float, len(cells))


def _is_polars_number(cells: Series) -> bool:
    return cells.implementation.is_polars() and (cells.dtype.is_float() or cells.dtype.is_integer())


def _from_polars(chosen: list[Series]) -> Array:
    """Polars fills the rows straight from its chunks, on all cores."""
    polars = nw.get_native_namespace(chosen[0])
    frame = polars.DataFrame({str(at): cells.to_native() for at, cells in enumerate(chosen)})
    single = all(cells.dtype == nw.Float32 for cells in chosen)
    return frame.cast(polars.Float32 if single else polars.Float64).to_numpy(order="c")


def _side_by_side(columns: list[Array]) -> Array:
    single = all(column.dtype == np.float32 for column in columns)
    n = len(columns[0]) if columns else 0
    values = np.empty((n, len(columns)), np.float32 if single else np.float64)
    # A block at a time, so that its scattered writes stay in the cache.
    for span in spans(n, min(16 * len(columns), 1024)):
        block = values[span]
        for at, column in enumerate(columns):
            block[:, at] = column[span]
    return values


def _is_numeric(cells: Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == nw.Boolean or bool(cells.is_null().all())


def _describe(name: str, cells: Series, categories: bool) -> Column:
    if _is_numeric(cells) or not categories:
        return Column(name)
    levels = {spelled(cell) for cell in present(cells).unique().to_list()}
    return Column(name, "category", tuple(sorted(levels)))

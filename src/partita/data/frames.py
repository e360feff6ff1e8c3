"""Turns pandas, Polars and other frames into numbers."""

from typing import Any

import narwhals as nw
import numpy as np

from partita.blocks.kernel import Array
from partita.data.schema import Column, Schema


def frame_values(native: Any, categories: bool, like: Schema | None) -> tuple[Array, Schema]:
    """A frame's cells, with NaN for the missing ones. With `like`, its columns, found by name."""
    frame = nw.from_native(native, eager_only=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.alias(str(frame.name or 0)).to_frame()
    series = {str(name): frame.get_column(name) for name in frame.columns}
    if like is not None and like.columns is not None:
        columns = like.columns
        if absent := [column.name for column in columns if column.name not in series]:
            raise ValueError(f"X lacks columns that the model needs: {', '.join(absent)}")
    else:
        columns = tuple(_describe(name, cells, categories) for name, cells in series.items())
    single = all(series[column.name].dtype == nw.Float32 for column in columns)
    values = np.empty((len(columns), len(frame)), np.float32 if single else np.float64)
    for at, column in enumerate(columns):
        values[at] = _encode(series[column.name], column)
    return values.T, Schema(len(columns), columns)


def _is_numeric(cells: nw.Series[Any]) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == nw.Boolean or bool(cells.is_null().all())


def _describe(name: str, cells: nw.Series[Any], categories: bool) -> Column:
    if _is_numeric(cells) or not categories:
        return Column(name)
    return Column(name, "category", tuple(sorted(map(str, cells.drop_nulls().unique()))))


def _encode(cells: nw.Series[Any], column: Column) -> Array:
    if column.levels:
        # A level that the model has not seen matches none of those it has.
        unseen = -1.0 if column.role == "category" else np.nan
        position = {level: at for at, level in enumerate(column.levels)}
        codes = np.array([position.get(str(cell), unseen) for cell in cells.to_list()], float)
        return np.where(cells.is_null().to_numpy(), np.nan, codes)
    if not _is_numeric(cells):
        raise TypeError(
            f"column {column.name!r} holds {cells.dtype}, not numbers. "
            "Leave it out, or use metric='gower' for mixed columns"
        )
    return cells.cast(nw.Float64).to_numpy()

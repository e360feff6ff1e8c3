"""The columns of a frame with words, when no roles were given."""

import math
from functools import partial
from typing import Any

import narwhals as nw
from narwhals import dependencies as libraries

from partita.data.chunked import Scan, chunks_of
from partita.data.frames import Series, named_series, plain_column, plain_values
from partita.data.positions import subsample
from partita.data.roles.assign import assign_roles
from partita.data.roles.words import NUMBER, as_category, as_scale
from partita.data.rows import is_frame
from partita.data.schema import Column, Schema

_FEW_LEVELS = 10
_EXCERPT_ROWS = 20_000


def columns_of_words(X: Any) -> tuple[Schema | None, dict[str, str]]:
    """The features, or None if all are numbers; and why each other column was left out.

    Words alone are taken whole. Beside numbers or dates, each column gets the role that it looks.
    """
    chunks = chunks_of(X, "X") if isinstance(X, Scan) else None
    head = chunks.blank if chunks is not None else getattr(X, "_meta", X)
    if not is_frame(head) or plain_values(head[:0]) is not None:
        return None, {}
    series = named_series(head).values()
    plain = [cells.dtype.is_numeric() for cells in series]
    if any(plain) and all(_is_number(cells) for cells in series):
        return None, {}
    if isinstance(X, Scan):
        roles = X.roles(None, True)
        return roles.schema, roles.left_out
    X = X if head is X else excerpt_of(X)
    if any(plain) or any(cells.dtype.is_temporal() for cells in series):
        roles = assign_roles(X)
        return roles.schema, roles.left_out
    return _taken_whole(X), {}


def excerpt_of(X: Any) -> Any:
    """Rows from all over a Dask frame."""
    chunks = chunks_of(X, "X")
    assert chunks is not None
    parts = chunks.each(partial(_some_of, _EXCERPT_ROWS / max(len(chunks), 1)), stage="reading")
    return libraries.get_pandas().concat([chunks.blank, *parts], ignore_index=True)


def _some_of(share: float, part: Any) -> Any:
    return part.iloc[subsample(len(part), math.ceil(share * len(part)))]


def _is_number(cells: Series) -> bool:
    blank = len(cells) and cells.null_count() == len(cells)
    return bool(cells.dtype.is_numeric() or cells.dtype == nw.Boolean or blank)


def _taken_whole(native: Any) -> Schema:
    series = named_series(native)
    columns = []
    for name, cells in series.items():
        column = plain_column(name, cells, categories=True)
        numbers = sum(bool(NUMBER.fullmatch(level)) for level in column.levels)
        if numbers > max(_FEW_LEVELS, len(column.levels) / 2):
            raise ValueError(f"column {column.name!r} holds numbers as text. Convert it")
        if len(column.levels) > max(_FEW_LEVELS, 0.8 * len(cells)):
            raise ValueError(
                f"column {column.name!r} is text that hardly repeats, so it is no category. "
                "Leave it out"
            )
        if column.levels:
            found = as_scale(cells, column.levels) or as_category(column.levels)
            column = Column(name, found.role, found.levels, found.missing)
        columns.append(column)
    return Schema(len(columns), tuple(columns))

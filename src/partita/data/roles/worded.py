"""The columns of a frame with words, when no roles were given."""

from typing import Any

import narwhals as nw

from partita.data.chunked import opened
from partita.data.frames import Series, named_series, plain_column, plain_values
from partita.data.roles.words import NUMBER, as_category, as_scale
from partita.data.rows import is_frame
from partita.data.schema import Column, Schema

_FEW_LEVELS = 10


def columns_of_words(X: Any) -> tuple[Schema | None, dict[str, str]]:
    """The features, or None if all are numbers; and why each other column was left out.

    Words alone are taken whole. Beside numbers or dates, each column gets the role that it looks.
    """
    given = opened(X)
    head = given.head
    if not is_frame(head) or plain_values(head[:0]) is not None:
        return None, {}
    series = named_series(head).values()
    plain = [cells.dtype.is_numeric() for cells in series]
    if any(plain) and all(_is_number(cells) for cells in series):
        return None, {}
    if any(plain) or any(cells.dtype.is_temporal() for cells in series):
        roles = given.roles(None)
        return roles.schema, roles.left_out
    return _taken_whole(given.excerpt()), {}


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

"""A frame of words alone, taken whole."""

from typing import Any

from partita.data.frames import named_series, plain_column
from partita.data.roles.words import NUMBER, as_category, as_scale
from partita.data.schema import Column, Schema

_FEW_LEVELS = 10


def schema_of_words(native: Any) -> Schema | None:
    """For a frame with no number or date, its columns as categories or worded scales."""
    series = named_series(native)
    if any(cells.dtype.is_numeric() or cells.dtype.is_temporal() for cells in series.values()):
        return None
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

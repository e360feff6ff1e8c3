"""A frame of words alone, taken whole."""

from typing import Any

from partita.data.frames import named_series, plain_column
from partita.data.roles.guess import NUMBER, declared_order
from partita.data.roles.scales import in_order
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
        order = len(column.levels) > 2 and (declared_order(cells) or in_order(column.levels))
        columns.append(Column(column.name, "ordinal", order) if order else column)
    return Schema(len(columns), tuple(columns))

"""What every reader of text or of a sheet gives, and the limits on its size."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

MOST_BYTES = 4 * 2**30
MOST_ROWS = 50_000_000
MOST_COLUMNS = 100_000


class Notice(NamedTuple):
    """A decision made in reading. `fact` quotes no cell, so it is safe to pass on."""

    fact: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.fact} {self.detail}".strip()


class Grid(NamedTuple):
    """Every row of a file as text, titles and header included. Empty cells are null."""

    cells: pl.DataFrame
    #: None for a sheet.
    separator: str | None = None
    #: Whether an empty row among the data is a row whose cells are missing, or mere spacing.
    empty_rows_count: bool = False
    #: How many cells each of a text file's first rows was written with.
    widths: Sequence[int] = ()
    notices: tuple[Notice, ...] = ()


def text_schema(width: int) -> pl.Schema:
    check_size(columns=width)
    return pl.Schema({f"column_{at + 1}": pl.String() for at in range(width)})


def text_frame(rows: Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    padded = [[cell or None for cell in row[:width]] + [None] * (width - len(row)) for row in rows]
    return pl.DataFrame(padded, text_schema(width), orient="row")


def check_size(*, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for found, limit, what in [
        (size, MOST_BYTES, "bytes"),
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
    ]:
        if found > limit:
            raise ValueError(f"it has more than {limit:,} {what}, which is the limit for one table")

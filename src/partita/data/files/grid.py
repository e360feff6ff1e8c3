"""What every reader of text or of a sheet gives, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from partita.data.advice import Advice, Option

MOST_BYTES = 4 * 2**30
MOST_ROWS = 50_000_000
MOST_COLUMNS = 100_000

#: Ends a cell that a workbook stores as a number, whose point is therefore a decimal point.
#: No workbook can hold this character, and Python takes it for white space.
TYPED = "\x1f"


#: By name. The series themselves are `nameless`.
Columns = dict[str, pl.Series]


@dataclass(frozen=True)
class Options:
    """What the caller said about a table. None is told from the cells."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    transpose: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            fault = f" must be '.' or ',', not {self.decimal!r}"
            raise ValueError(Advice(Option("decimal"), fault))


class Notice(NamedTuple):
    """A decision made in reading. `fact` quotes no cell, so it is safe to pass on."""

    fact: str
    detail: str = ""

    @property
    def text(self) -> str:
        return Advice(self.fact, " ", self.detail) if self.detail else self.fact

    def __str__(self) -> str:
        return str(self.text)


class Grid(NamedTuple):
    """Rows of a file as text, titles and header included. Empty cells are null."""

    cells: pl.DataFrame
    #: None for a sheet.
    separator: str | None = None
    #: The positions of empty rows that stand for rows with nothing known, not for spacing.
    unknown: Sequence[int] = ()
    #: How many cells each of a text file's first rows was written with.
    widths: Sequence[int] = ()
    notices: Sequence[Notice] = ()


def nameless(frame: pl.DataFrame) -> Columns:
    """Polars would take a series' own name for a pattern, if it were * or ^x$."""
    return {cells.name: cells.alias("") for cells in frame}


def text_schema(width: int) -> dict[str, pl.DataType]:
    check_size(columns=width)
    return dict.fromkeys((f"column_{at + 1}" for at in range(width)), pl.String())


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

"""Finds the totals and notes in and under a table, which are not rows of it."""

import re

import numpy as np
import polars as pl

from partita.data.files.numbers import looks_numeric

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|合计|总计):?", re.I)
_MOST_FOOTER_ROWS = 12
_LEAST_ROWS_SUMMED = 5


def labelled_footer(cells: pl.DataFrame) -> int:
    """How many of the last rows are totals or means that say so, or notes below those."""
    count = 0
    for up, row in enumerate(reversed(cells[2:].tail(_MOST_FOOTER_ROWS).rows()), 1):
        if any(_names_a_summary(cells[:, at], cell) for at, cell in enumerate(row[:2])):
            count = up
        elif not _is_note(row):
            break
    return count


def subtotals(cells: pl.DataFrame) -> pl.Series:
    """Which rows call themselves subtotals. A plain "Total" among the rows could be a name."""
    found = pl.repeat(False, cells.height, eager=True)
    for column in cells[:, :2]:
        found |= column.alias("").str.contains(r"(?i)^\s*sub[- ]?total").fill_null(False)
    return found


def unlabelled_total(frame: pl.DataFrame) -> int | None:
    """The position of the last row with numbers, if each of those is the sum of its column."""
    # Polars would take a name such as * or ^x$ for a pattern.
    numeric = (column for column in frame if column.dtype.is_numeric())
    numbers = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(numeric)])
    tail = numbers.tail(_MOST_FOOTER_ROWS).to_numpy().astype(np.float64)
    if not len(filled := np.flatnonzero(np.isfinite(tail).any(axis=1))):
        return None
    at, last = frame.height - len(tail) + int(filled[-1]), tail[filled[-1]]
    if at < _LEAST_ROWS_SUMMED:
        return None
    for column, cell in zip(numbers[:at], last, strict=True):
        # A total may be shown rounded.
        summed = np.isnan(cell) or abs(column.cast(pl.Float64).sum() - cell) <= 1e-3 * abs(cell)
        if not summed:
            return None
    # Columns that are nearly all zero can match by chance.
    busiest = max(
        (column != 0).sum() for column, cell in zip(numbers[:at], last, strict=True) if cell == cell
    )
    return at if busiest >= _LEAST_ROWS_SUMMED else None


def _names_a_summary(column: pl.Series, cell: str | None) -> bool:
    if not cell or not _SUMMARY.fullmatch(cell.strip()):
        return False
    return (column.alias("") == cell).sum() == 1


def _is_note(row: tuple[str | None, ...]) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) <= 1 and not any(map(looks_numeric, filled))

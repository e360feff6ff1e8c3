"""Finds where the table starts in a grid of text, and what its columns are called."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.data.files.grid import Grid, Notice
from partita.data.files.numbers import is_missing, looks_numeric
from partita.data.roles.names import hint

_HEAD_ROWS = 100
_HEAD_COLUMNS = 60
_MOST_TITLE_ROWS = 30

Row = list[str]


class Body(NamedTuple):
    """The data rows. `numbers` counts rows from 1 at the top of the file, as a spreadsheet does."""

    cells: pl.DataFrame
    names: list[str]
    numbers: pl.Series
    notices: list[Notice]


def find_body(grid: Grid, header: bool | None) -> Body:
    head = _Head(grid.cells)
    top = head.top()
    notices = list(grid.notices)
    if header is None:
        header = head.is_header(top)
        if header and head.is_data(head.rows[top]):
            fact = f"Took the numbers in row {top + 1} for the columns' names."
            notices.append(Notice(fact, "--no-header overrides."))
    names = [(cell or "").strip() for cell in grid.cells.row(top)]
    if titles := sum(map(any, head.rows[:top])):
        notices.append(Notice(f"Skipped {titles} line{'s' * (titles > 1)} above the table."))
    start = top + header
    if not header:
        head.require_no_split_numbers(top, grid.separator)
        names = [""] * len(names)
        notices.append(Notice("Found no header, so columns are numbered.", "--header overrides."))
    else:
        names = _aligned(names, grid, start)
        if head.is_units(start):
            start += 1
            notices.append(Notice(f"Skipped row {start}, which holds units or further headings."))
    cells = grid.cells[start:]
    numbers = pl.int_range(start + 1, start + 1 + cells.height, eager=True)
    kept = _rows_to_keep(cells, grid.empty_rows_count)
    if kept is not None:
        cells, numbers = cells.filter(kept), numbers.filter(kept)
    return Body(cells, names, numbers, notices)


def turned(grid: Grid) -> Grid:
    """The grid with rows and columns exchanged, less any titles."""
    cells = grid.cells[_Head(grid.cells).first_full() :]
    if (kept := _rows_to_keep(cells, False)) is not None:
        cells = cells.filter(kept)
    return grid._replace(cells=cells.transpose(), empty_rows_count=False, widths=())


class _Head:
    """The top left corner of a grid, and which of its columns hold numbers further down."""

    def __init__(self, cells: pl.DataFrame) -> None:
        corner = cells[:_HEAD_ROWS, :_HEAD_COLUMNS].rows()
        self.rows = [[(cell or "").strip() for cell in row] for row in corner]
        filled = [row for row in self.rows if any(row)]
        if not filled:
            raise ValueError(
                "it is empty" if cells.height <= _HEAD_ROWS else "it starts with a gap"
            )
        self.lower = list(zip(*filled[len(filled) // 2 :], strict=True))
        self.used = [at for at, column in enumerate(self.lower) if _mostly(list(map(bool, column)))]
        self.numeric = [
            at
            for at, column in enumerate(self.lower)
            if _mostly([looks_numeric(cell) for cell in column if not is_missing(cell)])
        ]

    def first_full(self, start: int = 0) -> int:
        """The first row that spans the table. A header may lack the name of an index column."""
        for at, row in enumerate(self.rows[start:_MOST_TITLE_ROWS], start):
            filled = sum(bool(row[column]) for column in self.used)
            lacks_one = filled == len(self.used) - 1 and (not row[0] or sum(map(bool, row)) > 1)
            if any(row) and (filled > 0.7 * len(self.used) or lacks_one or self.is_data(row)):
                return at
        return next((at for at, row in enumerate(self.rows) if at >= start and any(row)), start)

    def top(self) -> int:
        """The header, or else the first row of data."""
        top = self.first_full()
        for at in range(top + 1, min(_MOST_TITLE_ROWS, len(self.rows) - 1)):
            row, above = self.rows[at], self.rows[at - 1]
            if not (all(row[column] for column in self.used) and self._is_wordy(row)):
                continue
            # Details of an export can be as wide as a narrow table. So can names of groups.
            earlier = [self.is_data(line) for line in self.rows[top:at] if any(line)]
            set_apart = not any(above) or above[0].startswith("#")
            after_details = (
                not _mostly(earlier) if set_apart else len(earlier) > 1 and not any(earlier)
            )
            under_groups = at == top + 1 and _repeats(above) > len(above) / 3 and not _repeats(row)
            if after_details or under_groups:
                top = at
        return top

    def is_header(self, at: int) -> bool:
        row = self.rows[at]
        if not self.numeric:
            # In a table of words, a first row of answers recurs further down.
            below = self.rows[at + 1 :]
            recurs = [
                any(cell == other[c] for other in below) for c, cell in enumerate(row) if cell
            ]
            return not _mostly(recurs)
        words = [c for c in self.numeric if not (self._is_number(row, c) or is_missing(row[c]))]
        if len(words) > 1 or self._is_wordy(row) or self._rises_like_headings(at):
            return True
        worded = [c for c in self.used if c not in self.numeric]
        below = self.rows[at + 1 :]
        odd = [c for c in worded if all(row[c] != other[c] for other in below)]
        corner = not row[0] and all(row[1:]) and 0 in odd
        # Numbers as headings: the row also breaks the pattern of the columns that hold words.
        named = bool(words) and (words == [0] or bool(odd))
        named |= 0 in odd and bool(row[0]) and row[0].isalpha() and hint(row[0]) is not None
        return corner or named

    def is_units(self, at: int) -> bool:
        if at >= len(self.rows) - 1 or not self.numeric:
            return False
        row = self.rows[at]
        words = len({row[column] for column in self.numeric if not is_missing(row[column])})
        alone = not any(row[column] for column in self.used if column not in self.numeric)
        no_numbers = not any(looks_numeric(row[column]) for column in self.numeric)
        return no_numbers and words > 0 and len(self.used) > 1 and (alone or words > 1)

    def require_no_split_numbers(self, top: int, separator: str | None) -> None:
        """One heading over pairs of whole numbers may be one column with decimal commas."""
        pairs = len(self.lower) == 2 and all(c.isdecimal() for c in self.lower[1] if c)
        if separator == "," and pairs and top > 0 and any(self.rows[top - 1]):
            raise ValueError(
                f"row {top + 1}, {','.join(self.rows[top])!r}, could be one number or two. "
                "For one column with decimal commas, use --separator ';'. Or name both columns"
            )

    def _is_wordy(self, row: Row) -> bool:
        filled = (column for column in self.numeric if not is_missing(row[column]))
        return _mostly([not self._is_number(row, column) for column in filled])

    def is_data(self, row: Row) -> bool:
        numbers = [looks_numeric(row[column]) for column in self.numeric]
        return sum(numbers) >= min(2, len(self.used)) and _mostly(numbers)

    def _is_number(self, row: Row, column: int) -> bool:
        """A heading such as 6M or 1st is no number, unless the column's numbers have units."""
        cell = row[column]
        lettered = cell[-1:].isalpha() and cell.casefold().lstrip("+-") not in ("inf", "infinity")
        has_units = any(
            other[-1:].isalpha() and looks_numeric(other) for other in self.lower[column][-3:]
        )
        return looks_numeric(cell) and (has_units or not lettered)

    def _rises_like_headings(self, at: int) -> bool:
        """Whether the row holds years, wavelengths or 0, 1, 2, unlike the rows below it."""
        columns = [column for column in self.numeric if column > 0 or self.rows[at][column]]
        corner = np.array([[_float(row[c]) for c in columns] for row in self.rows[at:] if any(row)])
        row, below = corner[0], corner[1:]
        if len(row) < 2 or not len(below) or not (np.diff(row) > 0).all():
            return False
        apart = ~((below <= row).any(axis=0) & (below >= row).any(axis=0))
        if (np.diff(row) != 1).any():
            gap = np.fmin.reduce(np.abs(below - row))
            spread = np.fmax.reduce(below) - np.fmin.reduce(below)
            return len(row) > 2 and len(below) > 2 and bool((gap > 10 * spread).all())
        alone = not (np.diff(below) == 1).all(axis=1).any()
        unlike = len(row) > 5 or apart.all() or (below > np.floor(below)).any()
        return bool(alone and unlike and (row[0] == 0 or row[0] >= 100 or len(row) > 5))


def _float(cell: str) -> float:
    return float(cell.replace(",", ".")) if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell) else np.nan


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _repeats(row: Row) -> int:
    filled = [cell for cell in row if cell]
    return len(filled) - len(set(filled))


def _aligned(names: list[str], grid: Grid, start: int) -> list[str]:
    """Deals with rows that are longer than the header."""
    named = grid.widths[start - 1] if start <= len(grid.widths) else len(names)
    if named == len(names) or grid.cells.height == start:
        return names
    beyond = grid.cells[start:, named:].select(pl.any_horizontal(pl.all().is_not_null()))
    overlong = beyond.to_series()
    if not overlong.any():
        return names
    # Under commas, the extra cell could be half of a number.
    counted = grid.cells[start : start + 3, 0].to_list() == ["1", "2", "3"]
    if (
        overlong.all()
        and named == len(names) - 1
        and names[0]
        and (counted or grid.separator != ",")
    ):
        return ["", *names[:-1]]  # R writes no heading over its row names.
    raise ValueError(
        f"row {start + 1 + overlong.arg_true()[0]} has more cells than the header's {named}. Name "
        "every column, put quotes round cells that hold the separator, or check --separator"
    )


def _rows_to_keep(cells: pl.DataFrame, empty_rows_count: bool) -> pl.Series | None:
    """Leaves out spacing and the fence round pasted text. None keeps every row."""
    first, *others = cells.get_columns()
    if not all(column.has_nulls() or column[:1000].eq("").any() for column in others):
        return None
    filled = first.str.strip_chars(" \t`").fill_null("") != ""
    for column in others:
        filled |= column.str.len_bytes().fill_null(0) > 0
    if empty_rows_count:
        return filled.reverse().cum_max().reverse() & filled.cum_max()
    return filled

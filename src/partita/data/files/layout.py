"""Finds where the table starts in a grid of text, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.advice import Advice, Option
from partita.data.files.delimited import CHECK_THE_SEPARATOR
from partita.data.files.grid import Grid, Notice
from partita.data.files.spelling import NO_ANSWER, is_missing, looks_numeric, undefused
from partita.data.roles.names import hint

HEAD_ROWS = 100
_HEAD_COLUMNS = 60
_MOST_TITLE_ROWS = 30
# A reading beyond an instrument's range, such as <0.5, is data though it is no number.
_BOUND = re.compile(r"[<>≤≥~]=? ?[-+]?[.,]?[0-9][0-9.,]*|< ?[A-Z]{2,3}")

_SHAPES = {r"\d+": "0", r"[^\W\d_A-Z]+": "a", r"[A-Z]+": "A"}
# Up to these chances that a row of data looks as the first row does, that is a header; and surely.
_UNLIKELY, _MOST_UNLIKELY = 0.25, 0.01

Row = list[str]


class Layout(NamedTuple):
    """The headings, which are empty where there are none, and the first row of data."""

    headings: list[str]
    start: int
    notices: list[Notice]
    has_units: bool = False


def find_layout(grid: Grid, header: bool | None, first: Layout | None = None) -> Layout:
    """A later file of a table repeats the `first` one's header, or else goes on with its rows."""
    head = _Head(grid.cells)
    notices = list(grid.notices)
    if first and not any(first.headings):
        header = False
    fixed = head.row_of(first.headings) if first and header is not False else None
    tags = head.import_tags()
    top = fixed if fixed is not None else head.top() if tags is None else max(tags - 2, 0)
    if first and fixed is None and grid.widths:
        full = grid.widths.index(grid.cells.width)
        if header is False or not head.is_header(top):
            return Layout([], full, notices)
    if header is None:
        header = fixed is not None or tags is not None or head.is_header(top)
        overrides = Advice(Option("header", False), " overrides.")
        if header and head.is_data(head.rows[top]):
            fact = f"Took the numbers in row {top + 1} for the columns' names."
            notices.append(Notice(fact, overrides))
        elif header and not head.numeric and head.chance_of_data(top) > _MOST_UNLIKELY:
            notices.append(Notice(f"Took the words in row {top + 1} for names.", overrides))
    if titles := sum(map(any, head.rows[:top])):
        notices.append(Notice(f"Skipped {titles} line{'s' * (titles > 1)} above the table."))
    if not header:
        remark = Advice(Option("header", True), " overrides.")
        notices.append(Notice("Found no header, so columns are numbered.", remark))
        return Layout([""] * grid.cells.width, top, notices)
    start = top + 1
    headings = _aligned([undefused(cell or "") for cell in grid.cells.row(top)], grid, start)
    has_units = (not first or first.has_units) and head.is_units(start)
    if tags is not None or has_units:
        start = (start if tags is None else tags) + 1
        rows = f"row {start}, which holds" if start == top + 2 else f"rows to {start}, which hold"
        notices.append(Notice(f"Skipped {rows} units or further headings."))
    return Layout(headings, start, notices, has_units)


def turned(grid: Grid) -> Grid:
    """The grid with rows and columns exchanged, less any titles."""
    cells = grid.cells[_Head(grid.cells).first_full() :]
    cells = cells.filter(filled_rows(cells.get_columns()))
    return grid._replace(cells=cells.transpose(), unknown=(), widths=())


def filled_rows(columns: Sequence[pl.Series]) -> Array:
    """False for spacing, and for the fence round pasted text."""
    first, *others = columns
    filled = np.zeros(len(first), bool)
    for column in others:
        if filled.all():
            return filled
        filled |= column.is_not_null().to_numpy() if column.has_nulls() else True
    at = np.flatnonzero(~filled)
    filled[at] = (first[at].str.strip_chars(" \t`").fill_null("") != "").to_numpy()
    return filled


class _Head:
    """The top left corner of a grid, and which of its columns hold numbers further down."""

    def __init__(self, cells: pl.DataFrame) -> None:
        corner = cells[:HEAD_ROWS, :_HEAD_COLUMNS].rows()
        self.rows = [[(cell or "").strip() for cell in row] for row in corner]
        filled = [row for row in self.rows if any(row)]
        if not filled:
            raise ValueError("it is empty" if cells.height <= HEAD_ROWS else "it starts with a gap")
        self.lower = list(zip(*filled[len(filled) // 2 :], strict=True))
        self.used = [at for at, column in enumerate(self.lower) if _mostly(list(map(bool, column)))]
        self.numeric = [
            at
            for at, column in enumerate(self.lower)
            if _mostly([_is_amount(cell) for cell in column if not is_missing(cell)])
        ]

    def row_of(self, headings: Row) -> int | None:
        wanted = {*headings[:_HEAD_COLUMNS]} - {""}
        rows = enumerate(self.rows[:_MOST_TITLE_ROWS] if wanted else ())
        return next((at for at, row in rows if wanted <= {*map(undefused, row)}), None)

    def import_tags(self) -> int | None:
        """The row that Qualtrics puts under its names and its questions."""
        rows = enumerate(self.rows[:_MOST_TITLE_ROWS])
        return next((at for at, row in rows if re.match(r"""\{["']ImportId""", row[0])), None)

    def first_full(self) -> int:
        """The first row that spans the table. A header may lack the name of an index column."""
        for at, row in enumerate(self.rows[:_MOST_TITLE_ROWS]):
            filled = sum(bool(row[column]) for column in self.used)
            lacks_one = filled == len(self.used) - 1 and (not row[0] or sum(map(bool, row)) > 1)
            if any(row) and (filled > 0.7 * len(self.used) or lacks_one or self.is_data(row)):
                return at
        return next(at for at, row in enumerate(self.rows) if any(row))

    def top(self) -> int:
        """The header, or else the first row of data."""
        top = self.first_full()
        for at in range(top + 1, min(_MOST_TITLE_ROWS, len(self.rows) - 1)):
            row, above = self.rows[at], self.rows[at - 1]
            if not (all(row[column] for column in self.used) and self._is_wordy(row)):
                continue
            worded = (c for c in self.used if c not in self.numeric)
            if any(row[c] == other[c] for c in worded for other in self.rows[at + 1 :]):
                continue
            # Details of an export can be as wide as a narrow table. So can names of groups.
            earlier = [
                self.is_data(line, len(self.numeric)) for line in self.rows[top:at] if any(line)
            ]
            set_apart = not any(above) or above[0].startswith("#")
            after_details = (
                not _mostly(earlier) if set_apart else len(earlier) > 1 and not any(earlier)
            )
            under_groups = at == top + 1 and _repeats(above) >= len(above) / 3 and not _repeats(row)
            if after_details or under_groups:
                top = at
        return top

    def is_header(self, at: int) -> bool:
        row = self.rows[at]
        if not self.numeric:
            return self.chance_of_data(at) <= _UNLIKELY
        words = [c for c in self.numeric if not (self._is_number(row, c) or is_missing(row[c]))]
        if len(words) > 1 or self._is_wordy(row) or self._rises_like_headings(at):
            return True
        worded = [c for c in self.used if c not in self.numeric]
        below = self.rows[at + 1 :]
        odd = [c for c in worded if all(row[c] != other[c] for other in below)]
        corner = not row[0] and all(row[1:]) and 0 in odd
        # Numbers as headings: the row also breaks the pattern of the columns that hold words.
        named = bool(words) and (words == [0] or bool(odd))
        named |= 0 in odd and row[0].isalpha() and hint(row[0]) is not None
        return corner or named

    def chance_of_data(self, at: int) -> float:
        """That a row of words would be as new as this one is, by Good and Turing's estimate."""
        chance = float(any(map(any, self.rows[at + 1 :])))
        for cell, *rest in zip(*self.rows[at:], strict=True):
            if cell and (others := [each for each in rest if each.casefold() not in NO_ANSWER]):
                shape, shapes, new = _shape(cell), [*map(_shape, others)], _chance(cell, others)
                # A longer name or address is new too, but a heading is seldom the longer.
                if shape.count(" ") <= max(each.count(" ") for each in shapes):
                    new = min(new, _chance(shape, shapes))
                chance *= 20 if cell in others else new * (0.1 if hint(cell) else 1)
        return chance

    def is_units(self, at: int) -> bool:
        if at >= len(self.rows) - 1 or len(self.used) < 2:
            return False
        row, below = self.rows[at], self.rows[at + 1 :]
        words = {c: row[c] for c in self.numeric if not is_missing(row[c])}
        recurs = any(other[c] == word for other in below for c, word in words.items())
        if not words or recurs or any(map(_is_amount, words.values())):
            return False
        alone = all(is_missing(row[c]) for c in self.used if c not in self.numeric)
        bracketed = all(word[0] + word[-1] in ("()", "[]") for word in words.values())
        # A heading may span several columns, which this row then names.
        spanned = any(row[c] and not self.rows[at - 1][c] for c in range(1, len(row)))
        unnumbered = len(words) < len(self.numeric) and not row[0]
        asked = all(word.endswith("?") for word in words.values())
        return alone or bracketed or asked or (spanned and unnumbered) or len({*words.values()}) > 2

    def _is_wordy(self, row: Row) -> bool:
        filled = (column for column in self.numeric if not is_missing(row[column]))
        return _mostly([not self._is_number(row, column) for column in filled])

    def is_data(self, row: Row, enough: int = 2) -> bool:
        numbers = [_is_amount(row[column]) for column in self.numeric]
        return sum(numbers) >= min(2, enough, len(self.used)) and _mostly(numbers)

    def _is_number(self, row: Row, column: int) -> bool:
        """A heading such as 6M or 1st is no number, unless the column's numbers have units."""
        cell = row[column]
        lettered = cell[-1:].isalpha() and cell.casefold().lstrip("+-") not in ("inf", "infinity")
        has_units = any(
            other[-1:].isalpha() and looks_numeric(other) for other in self.lower[column][-3:]
        )
        return bool(_BOUND.fullmatch(cell)) or (looks_numeric(cell) and (has_units or not lettered))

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
        unlike = len(row) > 5 or row[0] > 1000 or apart.all() or (below > np.floor(below)).any()
        return bool(alone and unlike and (row[0] == 0 or row[0] >= 100 or len(row) > 5))


def _shape(cell: str) -> str:
    """Such as "0 Aa Aa" for 12 High Street."""
    for pattern, mark in _SHAPES.items():
        cell = re.sub(pattern, mark, cell)
    return cell


def _chance(cell: str, others: Row) -> float:
    counts = Counter(others)
    return 1 if cell in counts else ([*counts.values()].count(1) + 1) / (len(others) + 1)


def _is_amount(cell: str) -> bool:
    return looks_numeric(cell) or bool(_BOUND.fullmatch(cell))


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
    row = start + 1 + overlong.arg_true()[0]
    fault = f"row {row} has more cells than the header's {named}. Name every column. "
    raise ValueError(Advice(fault, CHECK_THE_SEPARATOR))

"""Tells the role of a column of numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.frames import spelled
from partita.data.roles.guess import GLANCE, MOST_LEVELS, Guess
from partita.data.roles.names import Hint

# Fewer rows than this can fall into a pattern by chance.
_ROWS_FOR_A_PATTERN = 20
_SHORT_SCALE = (-5, 11)
_MISSING_CODE = re.compile(r"-[7-9]|-?(9+[6-9]|66+|77+|88+)")
_SIX_DIGITS = 100_000
_MEASURED = Guess("number")


class Numbers(NamedTuple):
    """A column, with NaN for its gaps, and what is known of it at a glance."""

    cells: Array
    filled: int
    low: float
    high: float
    whole: bool
    repeats_early: bool

    @property
    def values(self) -> Array:
        return self.cells if self.filled == len(self.cells) else self.cells[~np.isnan(self.cells)]

    def within(self, least: float, most: float) -> bool:
        return least <= self.low and self.high <= most

    def is_unique(self) -> bool:
        return not self.repeats_early and len(np.unique(self.values)) == self.filled


def summarised(columns: Array) -> Iterator[Numbers]:
    """Each line of `columns`. They are measured together, which a wide table needs."""
    gaps = np.isnan(columns)
    low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    whole = ((columns == np.floor(columns)) | gaps).all(axis=1) & np.isfinite([low, high]).all(0)
    early = np.sort(columns[:, :GLANCE], axis=1)
    facts = (~gaps).sum(axis=1), low, high, whole, (early[:, 1:] == early[:, :-1]).any(axis=1)
    return map(Numbers, columns, *(fact.tolist() for fact in facts))


def guess_numbers(named: Hint, column: Numbers) -> Guess:
    if not column.filled:
        return Guess("number", "empty")
    if column.low == column.high:
        return Guess("number", "constant")
    if named == "weight" or (named == "mass" and _averages_one(column)):
        return Guess("number", "row weights")
    if not column.whole:
        return _as_date(named, column) or _MEASURED
    if named == "label" and len(values := np.unique(column.values)) <= MOST_LEVELS:
        return Guess("category", levels=tuple(map(spelled, values.tolist())))
    if named == "code" and not column.within(0, 1):
        return Guess("code", "identifiers")
    if codes := _missing_codes(column):
        return Guess("number", missing=codes)
    if named == "amount":
        return _MEASURED
    return _as_date(named, column) or _as_identifier(named, column) or _MEASURED


def is_short_scale(column: Numbers) -> bool:
    return column.whole and column.within(*_SHORT_SCALE)


def is_long(column: Numbers) -> bool:
    """Whether nine cells in ten are whole numbers of six digits or more."""
    if not column.whole or column.high < _SIX_DIGITS:
        return False
    return bool((column.values >= _SIX_DIGITS).mean() >= 0.9)


def may_number_records(column: Numbers) -> bool:
    return column.filled >= _ROWS_FOR_A_PATTERN and is_long(column) and column.is_unique()


def _averages_one(column: Numbers) -> bool:
    """Survey weights are scaled so, and bodies are not."""
    return column.low > 0 and abs(column.values.mean() - 1) < 0.01


def _missing_codes(column: Numbers) -> tuple[str, ...]:
    """Codes such as 99 and -9, if they are all that lies outside a short scale."""
    least, most = _SHORT_SCALE
    ends = [end for end in (column.low, column.high) if not least <= end <= most]
    if not ends or not all(_MISSING_CODE.fullmatch(spelled(end)) for end in ends):
        return ()
    values, counts = np.unique(column.values, return_counts=True)
    inside = (values >= least) & (values <= most)
    codes, scale = tuple(map(spelled, values[~inside].tolist())), values[inside]
    if len(scale) < 2 or not all(map(_MISSING_CODE.fullmatch, codes)):
        return ()
    # On a scale that has negative points, -7 is only the next of them.
    far = scale[0] >= 0 or all(len(code) > 2 for code in codes if code[0] == "-")
    return codes if far and counts[inside].sum() > counts[~inside].sum() else ()


def _as_date(named: Hint, column: Numbers) -> Guess | None:
    if column.whole and column.within(19000101, 21001231) and _valid_days(column.values):
        return Guess("date", "dates")
    if named not in ("date", "period"):
        return None
    if column.whole and column.within(1800, 2100):
        return Guess("date", "years")
    if column.whole and named == "period" and column.within(0, 53):
        return Guess("date", "calendar periods", tentative=True)
    # Spreadsheets' day numbers, YYYYMM, and Unix time in seconds and milliseconds.
    spellings = [(20_000, 60_000), (190001, 210012), (3e8, 4e9), (3e11, 4e12)]
    if any(column.within(*limits) for limits in spellings):
        return Guess("date", "dates or times", tentative=True)
    return None


def _valid_days(values: Array) -> bool:
    month, day = values // 100 % 100, values % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _as_identifier(named: Hint, column: Numbers) -> Guess | None:
    if column.repeats_early:
        return None
    if named == "serial":
        return Guess("code", "row identifiers") if column.is_unique() else None
    n, span = column.filled, column.high - column.low
    counts_rows = n >= 5 and span == n - 1 and bool((np.diff(column.values) == 1).all())
    # Measurements this dense would repeat: n of them make about n²/(2·range) equal pairs.
    never_repeats = n >= _ROWS_FOR_A_PATTERN and n * n / (2 * span) > 10
    long_and_even = n >= _ROWS_FOR_A_PATTERN and column.low >= 1e9 and span < 9 * column.low
    if (counts_rows or never_repeats or long_and_even) and column.is_unique():
        return Guess("code", "row identifiers", tentative=True)
    return None

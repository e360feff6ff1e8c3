"""Tells a column's role from its name and its cells."""

import re
from collections import Counter
from typing import NamedTuple

import narwhals as nw
import numpy as np

from partita.blocks.kernel import Array
from partita.data.frames import Series, folded, present, spelled
from partita.data.roles.names import Hint, hint
from partita.data.roles.scales import in_order, yes_or_no
from partita.data.schema import Role

MOST_LEVELS = 50
_LONGEST_ANSWER = 60
_GLANCE = 500
# A column called "customer" or "patient" with more values than this names them, not their kinds.
_FEW_KINDS = 8
# Fewer rows than this can fall into a pattern by chance.
_ROWS_FOR_A_PATTERN = 20

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d{{4}}-(\d\d|q\d)"
    rf"|(\d\d?[ -])?{_MONTH}[ -](\d\d?, )?\d\d(\d\d)?|\d\d?:\d\d(:\d\d)?)([ t].*)?"
)
NUMBER = re.compile(r"[-+]?[\d.,]*\d")


class Guess(NamedTuple):
    """`objection` says why the column is no feature unless asked for, and quotes no cell.

    A `tentative` objection rests on a pattern in the numbers, and yields if nothing else is left.
    """

    role: Role
    objection: str = ""
    levels: tuple[str, ...] = ()
    tentative: bool = False


def guess(name: str, cells: Series) -> Guess:
    filled = present(cells)
    if not len(filled):
        return Guess("number", "empty")
    named = hint(name)
    if cells.dtype.is_temporal():
        return Guess("date", "dates or times")
    if cells.dtype.is_nested():
        return Guess("code", "lists or records")
    found = _of_numbers(named, filled) if cells.dtype.is_numeric() else _of_words(named, filled)
    if found.objection:
        return found
    if named == "label":
        return found._replace(objection="earlier labels")
    if 2 * len(filled) < len(cells):
        return found._replace(objection="more than half empty", tentative=True)
    return found


def levels_of(cells: Series) -> tuple[str, ...]:
    """The distinct cells, sorted. Spellings that differ only in form count as the commonest."""
    counts = present(cells).value_counts(name="rows")
    spellings = Counter({spelled(cell): rows for cell, rows in sorted(counts.rows(), key=_by_cell)})
    commonest = {folded(text): text for text, _ in reversed(spellings.most_common())}
    kept = set(commonest.values())
    return tuple(text for text in spellings if text in kept)


def _by_cell(counted: tuple[object, ...]) -> tuple[float, str]:
    cell = counted[0]
    return (cell, "") if isinstance(cell, int | float) else (0, str(cell))


def declared_order(cells: Series) -> tuple[str, ...] | None:
    if not nw.is_ordered_categorical(cells):
        return None
    if isinstance(cells.dtype, nw.Enum):
        return tuple(map(spelled, cells.dtype.categories))
    return tuple(map(spelled, cells.cat.get_categories().to_list()))


def _of_numbers(named: Hint, cells: Series) -> Guess:
    if named == "weight":
        return Guess("number", "row weights")
    floats = cells if cells.dtype.is_float() else cells.cast(nw.Float64)
    glance = floats.head(_GLANCE).to_numpy()
    if named in (None, "amount") and not (_whole(glance) or _constant(glance)):
        return Guess("number")
    values = floats.to_numpy()
    if _constant(values):
        return Guess("number", "constant")
    if named == "label" and _whole(values) and len(np.unique(values)) <= MOST_LEVELS:
        return Guess("category", levels=levels_of(cells))
    if not _whole(values):
        return _as_date(named, values, whole=False) or Guess("number")
    if named == "code":
        return Guess("code", "identifiers")
    if named == "amount":
        return Guess("number")
    return _as_date(named, values, whole=True) or _as_identifier(named, values) or Guess("number")


def _constant(values: Array) -> bool:
    return bool((values == values[0]).all())


def _whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all() and np.isfinite(values).all())


def _as_date(named: Hint, values: Array, whole: bool) -> Guess | None:
    called_so = named in ("date", "period")
    if not (whole or called_so):
        return None
    low, high = values.min(), values.max()

    def within(least: float, most: float) -> bool:
        return bool(least <= low and high <= most)

    if whole and within(19000101, 21001231) and _valid_days(values):
        return Guess("date", "dates")
    if whole and called_so and within(1800, 2100):
        return Guess("date", "years")
    if whole and named == "period" and within(0, 53):
        return Guess("date", "calendar periods", tentative=True)
    # Spreadsheets' day numbers, YYYYMM, and Unix time in seconds and milliseconds.
    spellings = [(20_000, 60_000), (190001, 210012), (3e8, 4e9), (3e11, 4e12)]
    if named == "date" and any(within(*limits) for limits in spellings):
        return Guess("date", "dates or times", tentative=True)
    if not whole or len(values) < _ROWS_FOR_A_PATTERN:
        return None
    if within(1900, 2040) and high >= 1990:
        return Guess("date", "years", tentative=True)
    if within(40_000, 48_000):
        return Guess("date", "a spreadsheet's day numbers", tentative=True)
    return None


def _valid_days(values: Array) -> bool:
    month, day = values // 100 % 100, values % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _as_identifier(named: Hint, values: Array) -> Guess | None:
    n = len(values)
    if any(len(np.unique(part)) < len(part) for part in (values[:_GLANCE], values)):
        return None
    if named in ("index", "serial"):
        return Guess("code", "row identifiers")
    low, high = values.min(), values.max()
    counts_rows = n >= 5 and bool((np.diff(values) == 1).all())
    # Measurements this dense would repeat: n of them make about n²/(2·range) equal pairs.
    never_repeats = n >= _ROWS_FOR_A_PATTERN and n * n / (2 * (high - low)) > 10
    long_and_even = n >= _ROWS_FOR_A_PATTERN and low >= 1e9 and high < 10 * low
    if counts_rows or never_repeats or long_and_even:
        return Guess("code", "row identifiers", tentative=True)
    return None


def _of_words(named: Hint, cells: Series) -> Guess:
    spread = cells.gather_every(1 + len(cells) // _GLANCE).to_list()
    glance = [folded(spelled(cell)) for cell in spread]

    def share(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.fullmatch(text)) for text in glance) / len(glance)

    if share(_DATE) > 0.8:
        return Guess("date", "dates or times")
    if named == "code" or (share(NUMBER) > 0.8 and any(map(_zero_padded, glance))):
        return Guess("code", "identifiers")
    if named == "personal" or (named == "serial" and len(set(glance)) > _FEW_KINDS):
        return Guess("code", "names or free text")
    few = len(set(glance)) <= MOST_LEVELS and cells.n_unique() <= 4 * MOST_LEVELS
    levels = levels_of(cells) if few else ()
    if len(levels) == 1:
        return Guess("category", "constant", levels)
    if few and (order := yes_or_no(levels)):
        return Guess("category", levels=order)
    if few and (order := declared_order(cells) or in_order(levels)):
        return Guess("ordinal", levels=order)
    if share(NUMBER) >= 0.3:
        mixed = "numbers stored as text" if share(NUMBER) == 1 else "numbers mixed with words"
        return Guess("code", mixed)
    repeats = 0 < len(levels) <= min(MOST_LEVELS, max(2, len(cells) / 2))
    if repeats and sum(map(len, levels)) <= _LONGEST_ANSWER * len(levels):
        return Guess("category", levels=levels)
    return Guess("code", "identifiers or free text")


def _zero_padded(text: str) -> bool:
    return len(text) > 1 and text.isdecimal() and (text[0] == "0" or len(text) > 15)

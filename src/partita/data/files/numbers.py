"""Reads numbers as people write them: decimal commas, grouped digits, units, and gaps."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.data.files.grid import Notice

_NO_ANSWER = ["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>", "\\n", "?", "-", "--", "."]
_NO_ANSWER += ["–", "—", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
# Among words, these are answers in their own right.
_NO_NUMBER = frozenset([*_NO_ANSWER, "none", "missing", "nil", "unknown", "..", "n.d.", "nd"])

# The same syntax serves Python and Polars.
_DECORATED = (
    r"^(?P<sign>[-+−(]?)(?P<currency>[$€£¥₹]?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))\)?"
    r" ?(?P<unit>[%$€£¥₹]|°?[A-Za-zμ]{1,5}(?:/[A-Za-z]{1,3})?|°)?$"
)
_NUMBER = re.compile(_DECORATED)
_CODE = r"^\s*(0[0-9]+|[0-9]{16,})\s*$"
_GLANCE = 1000
#: Below this share of numbers, a column holds words. Above it, its words are strays.
_MOSTLY = 0.7


def _written_with(point: str) -> str:
    group = {".": ",", ",": r"\."}[point]
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{2}})*(?:[{group}'’ ][0-9]{{3}})+)"
    return rf"^(?:(?:{whole})(?:[{point}][0-9]*)?(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


_WRITTEN_WITH = {point: _written_with(point) for point in ".,"}


def is_missing(cell: str) -> bool:
    return cell.casefold() in _NO_NUMBER


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.match(" ".join(cell.split())))


class Style(NamedTuple):
    """`decimal` is the mark that the user named, and `separator` the one between cells."""

    decimal: str | None
    separator: str | None


class NumberReader:
    """Turns a table's text into numbers where it can, and keeps a notice of each liberty taken."""

    def __init__(self, cells: pl.DataFrame, rows: pl.Series, style: Style) -> None:
        self.cells, self.rows, self.style = cells, rows, style
        self.notices: list[Notice] = []
        self._marks: set[str] | None = None
        self._name = ""

    def read(self, roles: Mapping[str, str]) -> pl.DataFrame:
        plain = self.cells.select(pl.all().cast(pl.Float64, strict=False))
        pairs = zip(self.cells, plain, strict=True)
        columns = {}
        for text, numbers in pairs:
            # Polars would take a series' own name for a pattern, if it were * or ^x$.
            self._name = text.name
            columns[text.name] = self._column(
                text.alias(""), numbers.alias(""), roles.get(text.name)
            )
        return pl.DataFrame(columns)

    def _column(self, text: pl.Series, plain: pl.Series, role: str | None) -> pl.Series:
        if text.dtype != pl.String:
            return text
        is_plain = plain.null_count() == text.null_count() and not self._points_may_group(text)
        numbers = plain if is_plain else self._parsed(text, plain, role)
        if numbers is None:
            return _words(text)
        values = numbers.to_numpy()
        if any((part > np.floor(part)).any() for part in (values[:_GLANCE], values)):
            return numbers
        if role != "number" and text.str.contains(_CODE).any():
            return _words(text)
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == np.isnan(values).sum() else numbers

    def _points_may_group(self, text: pl.Series) -> bool:
        """Whether 1.234 might be over a thousand here."""
        if self.style.decimal:
            return self.style.decimal == ","
        first = str(text.first(ignore_nulls=True))
        return self.style.separator != "," and bool(re.match(_WRITTEN_WITH[","], first.lstrip("-")))

    def _parsed(self, text: pl.Series, plain: pl.Series, role: str | None) -> pl.Series | None:
        glance = _parts(_glance(text))
        known = glance.filter(~pl.col("missing"))
        if role != "number" and known["digits"].count() < _MOSTLY * known.height:
            return None
        point = self._decimal_mark(text, known["digits"].drop_nulls())
        unit = _usual_unit(known)
        if point == ",":
            plain = text.str.replace_many([",", "."], [".", "_"]).cast(pl.Float64, strict=False)
        at = (plain.is_null() & text.is_not_null()).arg_true()
        parts = _parts(text.gather(at))
        values = _values(parts, point, unit)
        strays = at.filter(values.is_null() & ~parts["missing"])
        numbers = plain.clone().scatter(at, values)
        if len(strays):
            allowed = {None: 1 - _MOSTLY, "number": 1}.get(role, 0)
            if len(strays) > allowed * (len(strays) + numbers.count()):
                return None
            self._note_strays(text, strays, numbers.count())
        if unit:
            self.notices.append(Notice(f"Read {self._name!r} as numbers in {unit}."))
        return numbers

    def _decimal_mark(self, text: pl.Series, digits: pl.Series) -> str:
        if self.style.decimal:
            return self.style.decimal
        if mark := _proven_mark(digits):
            return mark
        doubtful = text.filter(text.str.contains("[0-9][.,][0-9]"))
        if not len(doubtful):
            return "."
        if mark := _proven_mark(_parts(_glance(doubtful))["digits"]) or self._mark_elsewhere():
            return mark
        example = doubtful[0].strip()
        if "," in example:
            row = self.rows[text.index_of(doubtful[0]) or 0]
            raise ValueError(
                f"in column {self._name!r}, row {row}, the comma of {example!r} could mark decimals "
                "or thousands. Say which with --decimal ',' or --decimal '.'"
            )
        if self.style.separator == ";":
            fact = f"Took the points in {self._name!r} for decimal points."
            self.notices.append(Notice(fact, f"If {example} is in thousands, use --decimal ','."))
        return "."

    def _mark_elsewhere(self) -> str | None:
        if self._marks is None:
            texts = [
                column.alias("") for column in self.cells[:, :200] if column.dtype == pl.String
            ]
            glances = (_parts(_glance(column))["digits"] for column in texts)
            numeric = (digits for digits in glances if digits.count() > len(digits) / 2)
            self._marks = {mark for digits in numeric if (mark := _proven_mark(digits))}
        return next(iter(self._marks)) if len(self._marks) == 1 else None

    def _note_strays(self, text: pl.Series, strays: pl.Series, numbers: int) -> None:
        first = f"{text[strays[0]][:40]!r} in row {self.rows[strays[0]]}"
        if not numbers and len(strays) > 1:
            raise ValueError(f"column {self._name!r} should hold numbers, but has {first}")
        count = "1 cell is not a number, and counts"
        if len(strays) > 1:
            count = f"{len(strays):,} cells are not numbers, and count"
        fact = f"In column {self._name!r}, {count} as missing."
        self.notices.append(Notice(fact, f"See {first}."))


def _glance(text: pl.Series) -> pl.Series:
    filled = text.drop_nulls()
    return filled.gather_every(1 + len(filled) // _GLANCE)


def _parts(text: pl.Series) -> pl.DataFrame:
    tidy = text.str.normalize("NFKC").str.strip_chars()
    parts = tidy.str.extract_groups(_DECORATED).struct.unnest()
    return parts.with_columns(
        missing=tidy.str.to_lowercase().is_in(list(_NO_NUMBER)),
        unit=pl.col("currency") + pl.col("unit").fill_null(""),
    )


def _usual_unit(parts: pl.DataFrame) -> str:
    units = parts["unit"].drop_nulls()
    return units.mode().sort()[0] if len(units) else ""


def _proven_mark(digits: pl.Series) -> str | None:
    """The decimal mark under which more of these are numbers."""
    point, comma = (digits.str.contains(_WRITTEN_WITH[mark]).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _values(parts: pl.DataFrame, point: str, unit: str) -> pl.Series:
    digits = pl.col("digits")
    bare = digits.str.replace_all("[,'’ ]" if point == "." else "[.'’ ]", "").str.replace(",", ".")
    negative = pl.col("sign").is_in(["-", "−", "("]) | (pl.col("inner") == "-")
    value = bare.cast(pl.Float64, strict=False) * pl.when(negative).then(-1).otherwise(1)
    readable = digits.str.contains(_WRITTEN_WITH[point]) & pl.col("unit").is_in(["", unit])
    return parts.select(pl.when(readable).then(value)).to_series()


def _words(text: pl.Series) -> pl.Series:
    tidy = text.str.strip_chars()
    return tidy.set(tidy.str.to_lowercase().is_in(_NO_ANSWER).fill_null(False), None)

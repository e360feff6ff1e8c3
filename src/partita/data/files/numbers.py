"""Reads numbers as people write them: decimal commas, grouped digits, units, and gaps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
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
_GROUPED_OR_WHOLE = r"^-?([0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})$"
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


@dataclass
class _Context:
    """What the columns of one table share. `rows` holds each row's number in the file."""

    cells: pl.DataFrame
    rows: pl.Series
    style: Style
    notices: list[Notice] = field(default_factory=list)

    @cached_property
    def proven_mark(self) -> str | None:
        """The decimal mark, if the columns that leave no doubt agree on it."""
        texts = (column for column in self.cells[:, :200] if column.dtype == pl.String)
        glances = (_parts(_glance(text.alias("")))["digits"] for text in texts)
        marks = {_proven_mark(digits) for digits in glances if digits.count() > len(digits) / 2}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None


def read_numbers(
    cells: pl.DataFrame, rows: pl.Series, style: Style, roles: Mapping[str, str]
) -> tuple[pl.DataFrame, list[Notice]]:
    """Turns text into numbers where it can, with a notice of each liberty taken."""
    context = _Context(cells, rows, style)
    plain = cells.select(pl.col(pl.String).cast(pl.Float64, strict=False))
    columns = cells.to_dict()
    for name, numbers in plain.to_dict().items():
        # Polars would take a series' own name for a pattern, if it were * or ^x$.
        column = _TextColumn(name, columns[name].alias(""), roles.get(name), context)
        columns[name] = column.read(numbers.alias(""))
    return pl.DataFrame(columns), context.notices


@dataclass
class _TextColumn:
    name: str
    text: pl.Series
    role: str | None
    context: _Context

    def read(self, plain: pl.Series) -> pl.Series:
        """`plain` holds the cells that are numbers as a program writes them."""
        numbers = self._at_once(plain)
        if numbers is None:
            numbers = self._parsed(plain)
        if numbers is None:
            return _words(self.text)
        if _has_fractions(numbers[:_GLANCE]) or _has_fractions(numbers):
            return numbers
        if self.role != "number" and self.text.str.contains(_CODE).any():
            return _words(self.text)
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == np.isnan(numbers.to_numpy()).sum() else numbers

    def _at_once(self, plain: pl.Series) -> pl.Series | None:
        """The usual columns, which have only bare numbers and gaps, take one cast."""
        if self._is_complete(plain) and not self._points_may_group():
            return plain
        decimal = self.context.style.decimal
        has_comma = self.text[:_GLANCE].str.contains(",", literal=True).any()
        if has_comma and (decimal or self.context.proven_mark) == ",":
            numbers = _with_commas(self.text)
            return numbers if self._is_complete(numbers) else None
        return None

    def _is_complete(self, numbers: pl.Series) -> bool:
        if numbers.null_count() == self.text.null_count():
            return True
        rest = self.text.filter(numbers.is_null()).unique() if numbers.count() else None
        return rest is not None and all(cell is None or is_missing(cell) for cell in rest)

    def _points_may_group(self) -> bool:
        """Whether 1.234 might be over a thousand here."""
        decimal, separator = self.context.style
        if decimal or separator == ",":
            return decimal == ","
        first = str(self.text.first(ignore_nulls=True))
        if not re.match(_GROUPED_OR_WHOLE, first):
            return False
        pointed = self.text.filter(self.text.str.contains(".", literal=True))
        return len(pointed) > 0 and bool(pointed[:_GLANCE].str.contains(_GROUPED_OR_WHOLE).all())

    def _parsed(self, plain: pl.Series) -> pl.Series | None:
        text = self.text
        known = _parts(_glance(text)).filter(~pl.col("missing"))
        if self.role != "number" and known["digits"].count() < _MOSTLY * known.height:
            return None
        point = self.context.style.decimal or self._decimal_mark(known["digits"].drop_nulls())
        unit = _usual_unit(known)
        if point == ",":
            plain = _with_commas(text)
        at = (plain.is_null() & text.is_not_null()).arg_true()
        parts = _parts(text.gather(at))
        values = _values(parts, point, unit)
        strays = at.filter(values.is_null() & ~parts["missing"])
        numbers = plain.clone().scatter(at, values)
        if len(strays):
            allowed = {None: 1 - _MOSTLY, "number": 1}.get(self.role, 0)
            if len(strays) > allowed * (len(strays) + numbers.count()):
                return None
            self._note_strays(strays, numbers.count())
        if unit:
            self.context.notices.append(Notice(f"Read {self.name!r} as numbers in {unit}."))
        return numbers

    def _decimal_mark(self, digits: pl.Series) -> str:
        if mark := _proven_mark(digits):
            return mark
        at = self.text.str.contains(r"^[^0-9]*[0-9]+[.,][0-9]+[^0-9]*$").arg_true()
        if not len(at):
            return "."
        doubtful = self.text.gather(at)
        if mark := _proven_mark(_parts(_glance(doubtful))["digits"]) or self.context.proven_mark:
            return mark
        example = doubtful[0].strip()
        if "," in example:
            raise ValueError(
                f"in column {self.name!r}, row {self.context.rows[at[0]]}, the comma of "
                f"{example!r} could mark decimals or thousands. Say which mark is the decimal one: "
                "--decimal ',' or --decimal '.'"
            )
        if self.context.style.separator == ";":
            fact = f"Took the points in {self.name!r} for decimal points."
            advice = f"If {example} is in thousands, use --decimal ','."
            self.context.notices.append(Notice(fact, advice))
        return "."

    def _note_strays(self, strays: pl.Series, numbers: int) -> None:
        first = f"{self.text[strays[0]][:40]!r} in row {self.context.rows[strays[0]]}"
        if not numbers and len(strays) > 1:
            raise ValueError(f"column {self.name!r} should hold numbers, but has {first}")
        count = "1 cell is not a number, and counts"
        if len(strays) > 1:
            count = f"{len(strays):,} cells are not numbers, and count"
        fact = f"In column {self.name!r}, {count} as missing."
        self.context.notices.append(Notice(fact, f"See {first}."))


def _with_commas(text: pl.Series) -> pl.Series:
    """Bare numbers with decimal commas. A point spoils its cell, since it may group digits."""
    spoilt = text.str.replace(".", "_", literal=True)
    return spoilt.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _has_fractions(numbers: pl.Series) -> bool:
    values = numbers.to_numpy()
    return bool((values > np.floor(values)).any())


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

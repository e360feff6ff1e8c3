"""Counts what the cells of text columns spell. The counts are the same however the rows are cut."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.files.grid import TYPED, Columns
from partita.data.files.spelling import NUMBER_OR_GAP, bare_numbers, in_batches, parsed, tidied

#: A currency sign before the digits, and whatever follows them.
Form = tuple[str, str]
BARE: Form = ("", "")
#: A step of a scale with its wording, as in "1 - Never", "I love it!+5" or "4+".
WORDED_STEP = (
    r"^\(?([-+]?[0-9]{1,2})[-–.:=)( ]+[^0-9]*[^\W\d]{3}[^0-9]*$|^([0-9]{1,2})\+$"
    r"|^[^\W\d]{3}[^0-9]*?(?:[ (=:!]([-+]?[0-9]{1,2})|([-+][0-9]{1,2}))\)?$"
    r"|^[^\W\d] [^0-9]{3,}?(?:[ (=:!]([-+]?[0-9]{1,2})|([-+][0-9]{1,2}))\)?$"
)
MOST_STEPS = 11

_CODE = r"^(0[0-9]+|[0-9]{16,}|[A-Z]{1,2}-?[0-9]{5,})$"
# These may be a dialling prefix and a part number.
_BY_HAND = r"^(\+[0-9]+|[0-9]+E[0-9]+)$"
_PROVES = {
    mark: rf"^-?([0-9]+[{mark}]([0-9]{{1,2}}|[0-9]{{4,}})|0[{mark}][0-9]+)$" for mark in ".,"
}
# Unless the mark is proven, these need more than a cast.
_UNSURE = r"[.eE+]|^0[0-9]|[0-9]{16}"
_TELLING = f"{NUMBER_OR_GAP}|{WORDED_STEP}|{_CODE}"
_GLANCE = 16
_LONGEST_NUMBER = 400


class Span(NamedTuple):
    cells: int
    low: float
    high: float


@dataclass(slots=True)
class Tally:
    filled: int = 0
    #: Filled cells that stand for no number, such as NA.
    gaps: int = 0
    forms: dict[Form, Span] = field(default_factory=dict)
    #: The decimal marks that some cell leaves no doubt of.
    marks: str = ""
    #: The position and text of the first cell, such as 1,234, whose value depends on the mark.
    doubt: tuple[int, str] | None = None
    fractions: bool = False
    #: Whether some number is written otherwise than a program would.
    decorated: bool = False
    #: Whether some cell would not survive as a number, such as 007.
    codes: bool = False
    #: How many cells are two capital letters.
    initials: int = 0
    #: How many numbers end in a dash: a minus, unless all do, as in the bands 50-, 55- and 60-.
    dashes: int = 0
    #: How often each worded step is given, until there are too many for a scale.
    steps: dict[str, int] = field(default_factory=dict)
    #: Enough of the distinct cells to tell whether there is just one.
    distinct: tuple[str, ...] = ()

    def add(self, form: Form, span: Span) -> None:
        if old := self.forms.get(form):
            span = Span(old.cells + span.cells, min(old.low, span.low), max(old.high, span.high))
        self.forms[form] = span

    def saw(self, *cells: str) -> None:
        self.distinct = (*{*self.distinct, *cells},)[:2]

    @property
    def numbers(self) -> int:
        return sum(span.cells for span in self.forms.values())


#: A column's numbers, if they are all bare; and their decimal mark, if they show one.
Cast = tuple[str, Array] | None


def count_cells(columns: Columns, tallies: Mapping[str, Tally], start: int) -> dict[str, Cast]:
    """Adds a chunk that begins at row `start`, and hands on what it had to convert to do so."""
    return in_batches(lambda text, names: _count(text, [tallies[n] for n in names], start), columns)


def _count(text: pl.Series, tallies: Sequence[Tally], start: int) -> list[Cast]:
    shape = width, height = len(tallies), len(text) // len(tallies)

    def matching(pattern: str, chosen: Array, rows: int = height) -> Array:
        """For the first rows of the chosen columns."""
        found, cells = np.zeros((width, rows), bool), text
        if rows < height or not chosen.all():
            cells = text[np.add.outer(height * np.flatnonzero(chosen), np.arange(rows)).ravel()]
        found[chosen] = cells.str.contains(pattern).fill_null(False).to_numpy().reshape(-1, rows)
        return found

    def cast(mark: str) -> Array:
        return bare_numbers(text, mark).to_numpy().reshape(shape)

    # Once a column's first cells prove its mark, a cast is all that its bare numbers need.
    point: Any = matching(_PROVES["."], np.ones(width, bool), min(_GLANCE, height)).any(axis=1)
    comma: Any = matching(_PROVES[","], ~point, min(_GLANCE, height)).any(axis=1)
    values = cast("," if comma.all() else ".")
    if comma.any() and not comma.all():
        values = np.where(comma[:, None], cast(","), values)
    if (unproven := ~(comma | point)).any() and (unsure := matching(_UNSURE, unproven)).any():
        values = np.where(unsure, np.nan, values)
    lows, highs = values.min(axis=1), values.max(axis=1)
    counts, odds = [height] * width, [0] * width
    if np.isnan(lows).any():
        filled = text.is_not_null().to_numpy().reshape(shape)
        odd = filled & np.isnan(values)
        counts, odds = filled.sum(axis=1).tolist(), odd.sum(axis=1).tolist()
        lows, highs = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    marks = np.where(point, ".", np.where(comma, ",", "")).tolist()
    for tally, mark, cells, others, low, high in zip(
        tallies, marks, counts, odds, lows.tolist(), highs.tolist(), strict=True
    ):
        tally.filled += cells
        tally.marks += mark * (mark not in tally.marks)
        tally.decorated |= mark == ","
        if cells > others:
            tally.add(BARE, Span(cells - others, low, high))
            tally.saw(f"{low:.15g}", f"{high:.15g}")
    if any(odds):
        telling = matching(_TELLING, odd.any(axis=1))
        _count_words(text, odd & ~telling, tallies)
        _count_odd(text, np.flatnonzero(odd & telling), tallies, height, start)
    return [None if odds[at] else (marks[at], values[at]) for at in range(width)]


def _count_words(text: pl.Series, words: Array, tallies: Sequence[Tally]) -> None:
    """All that matters of plain words is whether they differ, which the first few mostly show."""
    for some in (words[:, :_GLANCE], words):
        open_ = np.array([len(tally.distinct) < 2 for tally in tallies])
        columns, rows = np.nonzero(some & open_[:, None])
        if len(rows):
            cells = tidied(text[columns * words.shape[1] + rows])
            found = pl.DataFrame({"column": columns, "cell": cells})
            ends = found.group_by("column").agg(low=pl.min("cell"), high=pl.max("cell"))
            for column, *more in ends.iter_rows():
                tallies[column].saw(*more)


def _count_odd(
    text: pl.Series, at: Array, tallies: Sequence[Tally], height: int, start: int
) -> None:
    """Cells that are more than bare numbers. Each distinct one is parsed once."""
    if not len(at):
        return
    found = pl.DataFrame({"column": at // height, "row": at % height, "text": text[at]})
    found = found.with_columns(pl.col("text").str.head(_LONGEST_NUMBER))
    found = found.group_by("column", "text").agg(pl.col("row").min(), cells=pl.len())
    found = found.hstack(parsed(found["text"]))
    point, comma, cell, cells = (pl.col(name) for name in (".", ",", "cell", "cells"))
    low, high = pl.min_horizontal(point, comma), pl.max_horizontal(point, comma)
    numbers = found.filter(low.is_not_null()).with_columns(low=low, high=high)
    spans = cells.sum(), pl.col("low").min(), pl.col("high").max()
    for column, currency, suffix, *span in (
        numbers.group_by("column", "currency", "suffix").agg(spans).iter_rows()
    ):
        tallies[column].add((currency, suffix), Span(*span))
    as_program = pl.col("text").str.strip_suffix(TYPED).cast(pl.Float64, strict=False)
    facts = found.group_by("column").agg(
        gaps=(cells * pl.col("gap")).sum(),
        initials=(cells * cell.str.contains("^[A-Z]{2}$")).sum(),
        dashes=(cells * (low.is_not_null() & cell.str.ends_with("-"))).sum(),
        fractions=((low % 1 > 0) | (low != high)).any(),
        codes=cell.str.contains(_CODE).any(),
        decorated=(low.is_not_null() & (as_program.is_null() | cell.str.contains(_BY_HAND))).any(),
        points=(point.is_not_null() & comma.is_null()).any(),
        commas=(comma.is_not_null() & point.is_null()).any(),
        least=cell.min(),
        most=cell.max(),
    )
    for more in facts.iter_rows(named=True):
        tally = tallies[more["column"]]
        tally.gaps += more["gaps"]
        tally.dashes += more["dashes"]
        tally.initials += more["initials"]
        tally.fractions |= more["fractions"]
        tally.codes |= more["codes"]
        tally.decorated |= more["decorated"]
        tally.marks = "".join({*tally.marks, *"." * more["points"], *"," * more["commas"]})
        tally.saw(more["least"], more["most"])
    doubts = found.filter(point != comma).sort("row").unique("column", keep="first")
    for column, row, example in doubts.select("column", "row", cell).iter_rows():
        tallies[column].doubt = tallies[column].doubt or (start + row, example)
    worded = (
        found.filter(cell.str.contains(WORDED_STEP)).group_by("column", "cell").agg(cells.sum())
    )
    for column, step, count in worded.group_by("column").head(MOST_STEPS + 1).iter_rows():
        if len(steps := tallies[column].steps) <= MOST_STEPS:
            steps[step] = steps.get(step, 0) + count

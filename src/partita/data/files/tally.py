"""Counts what the cells of text columns spell. The counts are the same however the rows are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.files.grid import TYPED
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
_TELLING = f"{NUMBER_OR_GAP}|{WORDED_STEP}|{_CODE}"
_GLANCE = 16
_LONGEST_NUMBER = 400


class Span(NamedTuple):
    cells: int
    low: float
    high: float

    def merged(self, other: "Span") -> "Span":
        return Span(self.cells + other.cells, min(self.low, other.low), max(self.high, other.high))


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
        self.forms[form] = self.forms[form].merged(span) if form in self.forms else span

    @property
    def numbers(self) -> int:
        return sum(span.cells for span in self.forms.values())


#: A column's numbers, if they are all bare; and their decimal mark, if they show one.
Cast = tuple[str, Array] | None


def count_cells(columns: Sequence[pl.Series], tallies: Sequence[Tally], start: int) -> list[Cast]:
    """Adds a chunk that begins at row `start`, and hands on what it had to convert to do so."""
    batches = in_batches(lambda text, span: _count(text, tallies[span], start), columns)
    return [cast for batch in batches for cast in batch]


def _count(text: pl.Series, tallies: Sequence[Tally], start: int) -> list[Cast]:
    shape = width, height = len(tallies), len(text) // len(tallies)

    def cells_of(chosen: Any, rows: int = height) -> pl.Series:
        if chosen.all() and rows >= height:
            return text
        return text[(height * np.flatnonzero(chosen)[:, None] + np.arange(height)[:rows]).ravel()]

    def matching(cells: pl.Series, pattern: str) -> Array:
        return cells.str.contains(pattern).fill_null(False).to_numpy()

    # Once a column's first cells prove its mark, a cast is all that its bare numbers need.
    glance = cells_of(np.ones(width, bool), _GLANCE)
    point, comma = (matching(glance, _PROVES[mark]).reshape(width, -1).any(1) for mark in ".,")
    comma, unproven = comma & ~point, ~(comma | point)
    if comma.any() and not comma.all():
        values = np.empty(shape)
        for mark, chosen in ((".", ~comma), (",", comma)):
            values[chosen] = bare_numbers(cells_of(chosen), mark).to_numpy().reshape(-1, height)
    else:
        values = bare_numbers(text, "," if comma.all() else ".").to_numpy().reshape(shape)
    if unproven.any():
        unsure = np.zeros(shape, bool)
        unsure[unproven] = matching(cells_of(unproven), r"[.eE+]|^0[0-9]|[0-9]{16}").reshape(
            -1, height
        )
        values = np.where(unsure, np.nan, values) if unsure.any() else values
    lows, highs = values.min(axis=1), values.max(axis=1)
    counts, odds, odd = [height] * width, [0] * width, np.zeros((width, 0), bool)
    if np.isnan(lows).any():
        filled = text.is_not_null().to_numpy().reshape(shape)
        odd = filled & np.isnan(values)
        counts, odds = filled.sum(axis=1).tolist(), odd.sum(axis=1).tolist()
        lows, highs = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    marks = np.where(point, ".", np.where(comma, ",", "")).tolist()
    for at, (tally, low, high) in enumerate(
        zip(tallies, lows.tolist(), highs.tolist(), strict=True)
    ):
        tally.filled += counts[at]
        if counts[at] > odds[at]:
            tally.add(BARE, Span(counts[at] - odds[at], low, high))
            tally.distinct = (*{*tally.distinct, f"{low:.15g}", f"{high:.15g}"},)[:2]
        if marks[at]:
            tally.marks += marks[at] * (marks[at] not in tally.marks)
            tally.decorated |= marks[at] == ","
    if (worded := odd.any(axis=1)).any():
        plain = np.zeros(shape, bool)
        plain[worded] = ~matching(cells_of(worded), _TELLING).reshape(-1, height)
        _count_words(text, odd & plain, tallies)
        _count_odd(text, np.flatnonzero(odd & ~plain), tallies, height, start)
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
                tallies[column].distinct = (*{*tallies[column].distinct, *more},)[:2]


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
    facts = found.with_columns(
        gaps=cells * pl.col("gap"),
        initials=cells * cell.str.contains("^[A-Z]{2}$"),
        dashes=cells * (low.is_not_null() & cell.str.ends_with("-")),
        points=point.is_not_null() & comma.is_null(),
        commas=comma.is_not_null() & point.is_null(),
        fractions=(low % 1 > 0) | (low != high),
        codes=cell.str.contains(_CODE),
        decorated=low.is_not_null() & (as_program.is_null() | cell.str.contains(_BY_HAND)),
    )
    flags = pl.col("points", "commas", "fractions", "codes", "decorated").any()
    summary = facts.group_by("column").agg(
        pl.col("gaps", "initials", "dashes").sum(), flags, least=cell.min(), most=cell.max()
    )
    for more in summary.iter_rows(named=True):
        tally = tallies[more["column"]]
        tally.gaps += more["gaps"]
        tally.dashes += more["dashes"]
        tally.initials += more["initials"]
        tally.marks = "".join({*tally.marks, *"." * more["points"], *"," * more["commas"]})
        tally.fractions |= more["fractions"]
        tally.codes |= more["codes"]
        tally.decorated |= more["decorated"]
        tally.distinct = (*{*tally.distinct, more["least"], more["most"]},)[:2]
    doubts = found.filter(point != comma).sort("row").unique("column", keep="first")
    for column, row, example in doubts.select("column", "row", cell).iter_rows():
        tallies[column].doubt = tallies[column].doubt or (start + row, example)
    worded = (
        found.filter(cell.str.contains(WORDED_STEP)).group_by("column", "cell").agg(cells.sum())
    )
    for column, step, count in worded.group_by("column").head(MOST_STEPS + 1).iter_rows():
        if len(steps := tallies[column].steps) <= MOST_STEPS:
            steps[step] = steps.get(step, 0) + count

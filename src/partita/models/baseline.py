"""What the clustered columns were like, so that new rows can be checked against them."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from partita.blocks.kernel import Array
from partita.data.schema import Schema
from partita.models.parts import Part

#: With fewer rows, quantiles would be the cells themselves, and shifts mostly chance.
LEAST_ROWS = 20
_QUANTILES = np.linspace(0.1, 0.9, 9)
_FALSE_ALARMS = 0.001
_LEAST_SHIFT, _LEAST_MORE_BLANK = 0.1, 0.25
#: A column is in another unit if it is so many times larger or smaller, and much the same shape.
OTHER_UNIT, _OTHER_UNIT_IF_SHIFTED, _SAME_SHAPE = 5.0, 1.5, 0.5


class Shift(NamedTuple):
    """`before` and `now` are the shares that are blank, or else typical values."""

    position: int
    kind: Literal["blank", "scale", "shift"]
    before: float
    now: float


@dataclass(frozen=True, eq=False)
class Baseline(Part):
    kind = "baseline"
    shapes = {"blank": "d", "cuts": "dq", "below": "dqs", "nonzero": "dq"}

    rows: int
    blank: Array
    #: Each column's deciles, and the shares of its cells that are below, and at or below, each.
    cuts: Array
    below: Array
    #: The quantiles of the cells that are not zero, which a change of unit cannot hide in.
    nonzero: Array

    @classmethod
    def of(cls, cells: Array) -> Self:
        columns = _sorted_columns(cells)
        cuts = np.array([_quantiles(column) for column in columns])
        below = np.array([*map(_shares_below, columns, cuts)])
        nonzero = np.array([_quantiles(column[column != 0]) for column in columns])
        return cls(len(cells), np.isnan(cells).mean(axis=0), cuts, below, nonzero)

    def may_be_broken(self, cells: Array) -> bool:
        """A quick screen for a column that has gone blank, or is far off in size."""
        sizes = np.abs(cells)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = np.nansum(sizes, axis=0) / (sizes > 0).sum(axis=0)
            ratios = np.abs(np.log(ratios / np.abs(self.nonzero).mean(axis=1)))
        more_blank = np.isnan(cells).mean(axis=0) - self.blank
        return bool((ratios > 1).any() or (more_blank > _LEAST_MORE_BLANK).any())

    def shifts(self, cells: Array, schema: Schema) -> list[Shift]:
        """Distributions are compared as by Kolmogorov and Smirnov, allowing for all the columns."""
        found, n = [], len(cells)
        for at, column in enumerate(_sorted_columns(cells)):
            blank, before = 1 - len(column) / n, float(self.blank[at])
            if blank - before > max(_LEAST_MORE_BLANK, self.chance(n) / 2) or blank == 1 > before:
                found.append(Shift(at, "blank", before, blank))
            elif len(column) and before < 1:
                is_number = not (schema.columns and schema.columns[at].levels)
                found += self._moved(at, column, is_number)
        return found

    def chance(self, n: int) -> float:
        """The gap between two samples' cumulative shares that chance hardly ever reaches."""
        return math.sqrt(
            math.log(2 * len(self.blank) / _FALSE_ALARMS) / 2 * (1 / n + 1 / max(self.rows, 1))
        )

    def _moved(self, at: int, column: Array, is_number: bool) -> list[Shift]:
        gap = np.abs(_shares_below(column, self.cuts[at]) - self.below[at]).max()
        shifted = gap > max(_LEAST_SHIFT, self.chance(len(column)))
        old, new = self.nonzero[at], _quantiles(column[column != 0])
        before, now = float(np.abs(old).mean()), float(np.abs(new).mean())
        if is_number and before > 0 and now > 0 and np.count_nonzero(column) >= 5:
            factor = max(now / before, before / now)
            same_shape = np.abs(new * before / now - old).mean() <= _SAME_SHAPE * old.std()
            if factor >= 100 or (
                same_shape and factor >= (_OTHER_UNIT_IF_SHIFTED if shifted else OTHER_UNIT)
            ):
                return [Shift(at, "scale", before, now)]
        typical = float(self.cuts[at].mean()), float(_quantiles(column).mean())
        return [Shift(at, "shift", *typical)] if shifted else []


def _sorted_columns(cells: Array) -> list[Array]:
    ordered = np.sort(np.asarray(cells.T, np.float64, order="C"), axis=1)
    return [column[: column.searchsorted(np.nan)] for column in ordered]


def _quantiles(column: Array) -> Array:
    if not len(column):
        return np.full(len(_QUANTILES), np.nan)
    return column[(_QUANTILES * len(column)).astype(np.intp)]


def _shares_below(column: Array, cuts: Array) -> Array:
    counts = column.searchsorted(cuts, "left"), column.searchsorted(cuts, "right")
    return np.column_stack(counts) / max(len(column), 1)

"""What a rule asks of one column: as a test on cells, in words, and in SQL."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from partita.blocks.kernel import Array
from partita.data.schema import Column


@dataclass(frozen=True)
class Condition:
    """A number lies above `low` and at most at `high`. An answer is one of `levels`."""

    position: int
    column: Column
    levels: frozenset[int]
    low: float = -math.inf
    high: float = math.inf
    #: Whether a blank cell, or an answer that is new, meets it.
    blank: bool = True
    #: Whether enough did to make that worth saying.
    blank_seen: bool = False

    @classmethod
    def on(cls, position: int, column: Column) -> Self:
        """One that every cell meets."""
        return cls(position, column, frozenset(range(len(column.levels))))

    def split(self, threshold: float, blank_left: bool) -> tuple[Self, Self]:
        below = frozenset(level for level in self.levels if level <= threshold)
        left = replace(self, levels=below, high=threshold, blank=self.blank and blank_left)
        blank = self.blank and not blank_left
        return left, replace(self, levels=self.levels - below, low=threshold, blank=blank)

    def split_off(self, level: int) -> tuple[Self, Self]:
        one = replace(self, levels=frozenset([level]), blank=False)
        return replace(self, levels=self.levels - {level}), one

    def is_blank(self, cells: Array) -> Array:
        return ~(cells >= 0) if self.column.levels else np.isnan(cells)

    def holds(self, cells: Array) -> Array:
        if self.column.levels:
            met = np.isin(cells, [*self.levels])
        else:
            met = (cells > self.low) & (cells <= self.high)
        return met | (self.is_blank(cells) & self.blank)

    @property
    def text(self) -> str:
        name = self.column.name
        if self._is_empty:
            return f"{name} is blank"
        if self._is_full:
            return f"{name} is not blank"
        if self.column.levels:
            kept, others = self._answers(True), self._answers(False)
            if self.blank and len(others) < len(kept):
                return f"{name} is not {' or '.join(others)}"
            said = f"{name} is {' or '.join(kept)}"
        else:
            low, high = (f"{bound:,}".removesuffix(".0") for bound in (self.low, self.high))
            said = f"{name} > {low}" if self.high == math.inf else f"{name} ≤ {high}"
            said = f"{low} < {said}" if math.isfinite(self.high - self.low) else said
        return said + " (or blank)" * self.blank_seen

    @property
    def sql(self) -> str:
        cell = '"' + self.column.name.replace('"', '""') + '"'
        if self.column.levels:
            answers = self._answers(not self.blank)
            if set(self.column.levels) == {"False", "True"}:
                # Databases store these as truth values, as numbers or as text.
                cell = f"LOWER(CAST({cell} AS VARCHAR))"
                answers = [s for a in answers for s in (a.lower(), str(int(a == "True")))]
            listed = ", ".join("'" + answer.replace("'", "''") + "'" for answer in answers)
            tests = [f"{cell} {'NOT ' * self.blank}IN ({listed})"]
        else:
            for code in self.column.missing:
                cell = f"NULLIF({cell}, {float(code)!r})"
            if self._is_empty or self._is_full:
                return f"{cell} IS {'NOT ' * self._is_full}NULL"
            bounds = (">", self.low), ("<=", self.high)
            tests = [f"{cell} {sign} {at!r}" for sign, at in bounds if math.isfinite(at)]
        test = " AND ".join(tests)
        return f"({test} OR {cell} IS NULL)" if self.blank else test

    def _answers(self, kept: bool) -> list[str]:
        return [text for at, text in enumerate(self.column.levels) if (at in self.levels) == kept]

    @property
    def _is_empty(self) -> bool:
        return not self.levels if self.column.levels else self.low >= self.high

    @property
    def _is_full(self) -> bool:
        if self.column.levels:
            return len(self.levels) == len(self.column.levels)
        return self.low == -math.inf and self.high == math.inf

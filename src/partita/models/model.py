"""A fitted model, applied to rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.labels import NOISE
from partita.data.rows import Matrix, Rows, blank_rows, dense, is_sparse, rows_with_gaps
from partita.data.schema import Schema
from partita.models.parts import Rule, Step


@dataclass(frozen=True)
class Model:
    k: int
    schema: Schema
    steps: tuple[Step, ...]
    rule: Rule

    def transform(self, rows: Rows) -> Matrix:
        return self.transformed_rows(rows).values

    def transformed_rows(self, rows: Rows) -> Rows:
        """In the Euclidean space of the clusters, if the rule itself reads levels."""
        return replace(self, steps=self._to_space).rule_inputs(rows)

    def rule_inputs(self, rows: Rows) -> Rows:
        return Rows.of(rows.map(self._transformed_chunk)) if self.steps else rows

    @property
    def spans_gaps(self) -> bool:
        return any(step.spans_gaps for step in self._to_space)

    def sources(self) -> Array:
        """The positions of the columns that have a say in a row's cluster."""
        wanted = self.rule.sources()
        for step in reversed(self.steps):
            wanted = step.sources(wanted)
        return np.arange(self.schema.width) if wanted is None else np.sort(wanted)

    def measurable(self, values: Matrix) -> Array:
        """Which rows have the cells that `transform` needs."""
        lacking = rows_with_gaps(values)
        if lacking.any():
            cells = dense(values)[lacking]
            lacking[lacking] = (
                blank_rows(cells) if self.spans_gaps else rows_with_gaps(cells[:, self.sources()])
            )
        return ~lacking

    def assign(self, rows: Rows, complete: bool = False) -> Any:
        """Each row's cluster, or -1 if all its cells are missing. `complete` says none are."""

        def assign_block(block: Matrix) -> Array:
            labels = self.rule.assign(self._transformed(block))
            if not complete and rows_with_gaps(block).any():
                labels = np.where(blank_rows(dense(block)), NOISE, labels).astype(np.int32)
            return labels

        return per_row(assign_block, [rows.values], self._row_cost, "assigning rows")

    def distances(self, rows: Rows) -> Array:
        def measure(block: Matrix) -> Array:
            return self.rule.distances(self._transformed(block))

        return per_row(measure, [rows.values], self._row_cost)

    def beyond(self, rows: Rows, reaches: Array) -> Array:
        """Which rows are farther from each cluster than its entry of `reaches`."""

        def compare(block: Matrix) -> Array:
            return (self.rule.distances(self._transformed(block)) - reaches).min(axis=1) > 0

        return per_row(compare, [rows.values], self._row_cost)

    def certainty(self, rows: Rows, labels: Array) -> Array:
        def weigh(block: Matrix, own: Array) -> Array:
            shares = self.rule.certainty(self._transformed(block), np.maximum(own, 0))
            return np.where(own == NOISE, np.nan, shares)

        return per_row(weigh, [rows.values, labels], self._row_cost)

    def probabilities(self, rows: Rows) -> Array:
        """NaN for a row with no values."""

        def weigh(block: Matrix) -> Array:
            shares = self.rule.probabilities(self._transformed(block))
            if rows_with_gaps(block).any():
                shares = np.where(blank_rows(dense(block))[:, None], np.nan, shares)
            return shares

        return per_row(weigh, [rows.values], self._row_cost)

    def check(self) -> None:
        width = self.schema.width
        if self.schema.columns is not None and len(self.schema.columns) != width:
            raise ValueError("the number of column names is wrong")
        for step in self.steps:
            step.check(self.k, width)
            width = step.width_after(width)
        self.rule.check(self.k, width)

    @property
    def _to_space(self) -> tuple[Step, ...]:
        return self.steps if self.rule.space is None else (*self.steps, self.rule.space)

    @property
    def _row_cost(self) -> float:
        # Rules run on vector kernels, so their blocks can be several times longer than usual.
        return (self.rule.row_cost() + 8 * self.schema.width * len(self.steps)) / 16

    def _transformed_chunk(self, chunk: Matrix) -> Matrix:
        cells = per_row(self._transformed, [chunk], self._row_cost)
        return cells if is_sparse(cells) else frozen(cells)

    def _transformed(self, block: Matrix) -> Matrix:
        for step in self.steps:
            block = step.apply(block)
        return block if is_sparse(block) else frozen(block)

"""A fitted model, applied to rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.labels import NOISE
from partita.data.rows import Matrix, Rows, dense, is_sparse, rows_with_gaps, rows_with_values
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
        return rows.changed(self._transformed_chunk, renamed=True) if self.steps else rows

    @property
    def spans_gaps(self) -> bool:
        return any(step.spans_gaps for step in self._to_space)

    def sources(self) -> Array:
        """The positions of the columns that have a say in a row's cluster."""
        wanted = self.rule.sources()
        for step in reversed(self.steps):
            wanted = step.sources(wanted)
        return np.arange(self.schema.width) if wanted is None else np.sort(wanted)

    @cached_property
    def for_new_rows(self) -> Schema:
        """A frame may lack the columns that have no say, and categories if others can place it."""
        if self.schema.columns is None:
            return self.schema
        needed = set(self.sources().tolist())
        if self.spans_gaps:
            needed = needed - set(self.schema.categories) or needed
        absent = [at for at in range(self.schema.width) if needed and at not in needed]
        return replace(self.schema, absent=tuple(absent))

    def notices_for(self, rows: Rows) -> list[str]:
        """Names the columns that would have had a say, and that the rows came without."""
        missed = np.intersect1d(rows.schema.absent, self.sources()) if rows.schema.absent else ()
        return [
            f"The rows lack {self.schema.describe(at)}, so they are placed by the other columns."
            for at in missed
        ]

    def placeable(self, values: Matrix) -> Array:
        """Which rows have a cell in any column that has a say."""
        return rows_with_values(values, self._heard)

    def measurable(self, values: Matrix) -> Array:
        """Which rows have the cells that `transform` needs."""
        lacking = rows_with_gaps(values)
        if lacking.any():
            cells = dense(values)[lacking]
            lacking[lacking] = (
                ~self.placeable(cells)
                if self.spans_gaps
                else rows_with_gaps(cells[:, self.sources()])
            )
        return ~lacking

    def assign(self, rows: Rows, complete: bool = False) -> Any:
        """Each row's cluster, or -1 if it is not `placeable`. `complete` says that all are."""
        task = self._assigned if complete else self._placed
        return per_row(task, [rows.values], self._row_cost, "assigning rows")

    def distances(self, rows: Rows) -> Array:
        return per_row(self._distances, [rows.values], self._row_cost)

    def own_distances(self, rows: Rows, labels: PerRow) -> Array:
        return per_row(self._own_distances, [rows.values, labels], self._row_cost)

    def beyond(self, rows: Rows, reaches: Array) -> Array:
        """Which rows are farther from each cluster than its entry of `reaches`."""
        return per_row(partial(self._beyond, reaches), [rows.values], self._row_cost)

    def certainty(self, rows: Rows, labels: PerRow) -> Array:
        return per_row(self._certainty, [rows.values, labels], self._row_cost)

    def probabilities(self, rows: Rows) -> Array:
        """NaN for a row that is not `placeable`."""
        return per_row(self._probabilities, [rows.values], self._row_cost)

    def check(self) -> None:
        width = self.schema.width
        if self.schema.columns is not None and len(self.schema.columns) != width:
            raise ValueError("the number of column names is wrong")
        for step in self.steps:
            step.check(self.k, width)
            width = step.width_after(width)
        self.rule.check(self.k, width)

    @cached_property
    def _heard(self) -> Array | None:
        """The `sources`, unless they are all the columns or none."""
        sources = self.sources()
        return sources if self.k > 1 and 0 < len(sources) < self.schema.width else None

    @property
    def _to_space(self) -> tuple[Step, ...]:
        return self.steps if self.rule.space is None else (*self.steps, self.rule.space)

    @cached_property
    def _row_cost(self) -> float:
        # Rules run on vector kernels, so their blocks can be several times longer than usual.
        return (self.rule.row_cost() + 8 * self.schema.width * len(self.steps)) / 16

    # Tasks are methods, so that lazy results can be pickled.
    def _assigned(self, block: Matrix) -> Array:
        outlying = []
        for step in self.steps:
            if (found := step.outliers(block)) is not None:
                outlying.append(found)
            block = step.apply(block)
        labels = self.rule.assign(block if is_sparse(block) else frozen(block))
        return np.where(np.any(outlying, axis=0), np.int32(NOISE), labels) if outlying else labels

    def _placed(self, block: Matrix) -> Array:
        labels = np.where(self.placeable(block), self._assigned(block), NOISE)
        return labels.astype(np.int32, copy=False)

    def _distances(self, block: Matrix) -> Array:
        return self.rule.distances(self._transformed(block))

    def _own_distances(self, block: Matrix, labels: Array) -> Array:
        return self.rule.own_distances(self._transformed(block), labels)

    def _beyond(self, reaches: Array, block: Matrix) -> Array:
        return (self._distances(block) - reaches).min(axis=1) > 0

    def _certainty(self, block: Matrix, own: Array) -> Array:
        shares = self.rule.certainty(self._transformed(block), np.maximum(own, 0))
        return np.where(own == NOISE, np.nan, shares)

    def _probabilities(self, block: Matrix) -> Array:
        shares, known = self.rule.probabilities(self._transformed(block)), self.placeable(block)
        return shares if known.all() else np.where(known[:, None], shares, np.nan)

    def _transformed_chunk(self, chunk: Matrix) -> Matrix:
        cells = per_row(self._transformed, [chunk], self._row_cost)
        return cells if is_sparse(cells) else frozen(cells)

    def _transformed(self, block: Matrix) -> Matrix:
        for step in self.steps:
            block = step.apply(block)
        return block if is_sparse(block) else frozen(block)

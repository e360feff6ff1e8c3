"""Labels all rows of a mixed table, and gives the centres and the value of those labels."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array
from partita.blocks.runner import fold
from partita.data.labels import Headcount
from partita.data.schema import Schema
from partita.indices.evaluate import evaluate, partition_for
from partita.indices.registry import by_name
from partita.indices.streamed import can_stream
from partita.models.model import Model
from partita.search.problem import Problem, Solution
from partita.search.streamed import require_sizes
from partita.selection.auto.all_rows import for_neighbours, labelled


def on_all_rows(problem: Problem, model: Model, criterion: str) -> Solution:
    rows, k = problem.rows, model.k
    labels, model = labelled(problem, model, model.rule_inputs(rows), complete=False)
    beside = labels, problem.weights, rows.source.first_rows()
    headcount, sums = rows.fold(
        partial(_take_stock, k, rows.schema), _merged, *beside, stage="finishing on all rows"
    )
    require_sizes(replace(problem, k=k), headcount.sizes)
    value, centres = _value(problem, model, labels, criterion), sums.centres(rows.schema)
    return Solution(
        cast(Array, labels), value, model.rule, (value,), centres=centres, headcount=headcount
    )


def _value(problem: Problem, model: Model, labels: PerRow, criterion: str) -> float:
    chosen = {criterion: by_name()[criterion]}
    if not can_stream(chosen[criterion]):
        problem, labels = for_neighbours(problem, model, labels)
    rows, weights = problem.rows, problem.weights
    if not model.spans_gaps:
        rows, labels, weights = rows.where(rows.map(model.measurable), labels, weights)
    partition = partition_for(
        chosen, model.transformed_rows(rows), labels, weights, "euclidean", {}
    )
    return evaluate(partition, chosen)[criterion]


class _Sums(NamedTuple):
    """By cluster: each column's total and weight of known cells, and each level's weight."""

    totals: Array
    masses: Array
    levels: Array

    def merged(self, other: "_Sums") -> "_Sums":
        return _Sums(*map(np.add, self, other))

    def centres(self, schema: Schema) -> Array:
        """Means, but the commonest level of a category. NaN where a cluster has no cell."""
        centres, starts = self.totals / np.where(self.masses, self.masses, 1), _level_starts(schema)
        for at, start, stop in zip(schema.categories, starts, starts[1:], strict=False):
            centres[:, at] = self.levels[:, start:stop].argmax(axis=1)
        return np.where(self.masses > 0, centres, np.nan)


def _level_starts(schema: Schema) -> Array:
    counts = [len(c.levels) or 1 for c in schema.columns or () if c.role == "category"]
    return np.cumsum([0, *counts])


def _take_stock(
    k: int, schema: Schema, values: Array, labels: Array, weights: Array | None, start: int
) -> tuple[Headcount, _Sums]:
    starts, categories = _level_starts(schema), schema.categories

    def summed(cells: Array, own: Array, masses: Array) -> _Sums:
        members, known = (own == np.arange(k)[:, None]) * masses, cells == cells
        codes = cells[:, categories]
        valid = (codes >= 0) & (codes < np.diff(starts)) & (own >= 0)[:, None]
        places = np.where(valid, codes + starts[:-1] + starts[-1] * own[:, None], 0).astype(int)
        levels = np.bincount(places.ravel(), (valid * masses[:, None]).ravel(), k * starts[-1])
        totals = members @ np.where(known, cells, 0)
        return _Sums(totals, members @ known, levels.reshape(k, starts[-1]))

    weights = np.ones(len(labels)) if weights is None else weights
    sums = fold(summed, [values, labels, weights], _Sums.merged, (k + 8) * values.shape[1])
    return Headcount.of(k, labels, start), sums


def _merged(
    first: tuple[Headcount, _Sums], second: tuple[Headcount, _Sums]
) -> tuple[Headcount, _Sums]:
    return first[0].merged(second[0]), first[1].merged(second[1])

"""Labels all rows by the chosen rule, and gives the value of those labels."""

from dataclasses import replace

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.labels import NOISE
from partita.data.rows import Rows
from partita.indices.evaluate import criterion_value
from partita.indices.registry import by_name
from partita.indices.streamed import can_stream, grams_for
from partita.models.model import Model
from partita.models.reach import fences, sparing
from partita.models.trimmed import Trimmed
from partita.search.problem import Problem, Solution
from partita.search.sizes import transported
from partita.search.streamed import require_sizes, taken_stock, value_of

_ROWS_FOR_FENCES = 50_000
# Even a cluster that a row has no chance of belonging to may have to take it.
_LAST_RESORT = 1e12
#: An index that finds each row's neighbours is measured on at most this many rows.
ROWS_FOR_NEIGHBOURS = 5000


def on_all_rows(problem: Problem, model: Model, criterion: str) -> Solution:
    """`criterion` names the index that is the value, in the model's transformed columns."""
    index, seen = by_name()[criterion], model.rule_inputs(problem.rows)
    labels, model = labelled(problem, model, seen)
    solution, partition = taken_stock(problem, model, seen, labels, grams_for([index]))
    require_sizes(replace(problem, k=model.k), partition.counts)
    if can_stream(index):
        value = value_of(criterion, partition)
    else:
        some, own = for_neighbours(problem, model, labels)
        rows = model.transformed_rows(some.rows)
        value = criterion_value(criterion, rows, frozen(own), int(own.max()) + 1, some.weights)
    return replace(solution, value=value, history=(value,))


def labelled(
    problem: Problem, model: Model, seen: Rows, complete: bool = True
) -> tuple[PerRow, Model]:
    """Labels for the rows that the rule has `seen`, and the model with its limits for outliers.

    Of rows in chunks, a sample sets those limits, and none is moved to meet `min_size`.
    """
    bare = replace(model, schema=seen.schema, steps=())
    if not seen.source.in_memory:
        if problem.outliers:
            some = problem.sample(_ROWS_FOR_FENCES)
            model = replace(model, rule=_trimmed(model, some, model.assign(some.rows))[0])
        if complete:
            return replace(bare, rule=model.rule).assign(seen, complete=True), model
        return model.assign(problem.rows), model
    placed = np.ones(seen.n, bool) if complete else model.placeable(problem.rows.values)
    if placed.sum() < model.k * problem.min_size:
        placed[:] = True
    some, rule, k = replace(problem, rows=seen).where(placed), model.rule, model.k
    own = bare.assign(some.rows, complete=True)
    if not problem.sizes.allow(np.bincount(own, minlength=k)):
        costs = -per_row(rule.log_odds, [some.rows.values], rule.row_cost() / 16)
        own = transported(costs.clip(max=_LAST_RESORT), *problem.sizes)
    if problem.outliers:
        rule, own = _trimmed(bare, some, own)
    labels = np.full(seen.n, NOISE, np.int32)
    labels[placed] = own
    return labels, replace(model, rule=rule)


def for_neighbours(problem: Problem, model: Model, labels: PerRow) -> tuple[Problem, Array]:
    """As many rows as an index of neighbours can afford, and their labels."""
    some = problem.sample(ROWS_FOR_NEIGHBOURS)
    return some, model.assign(some.rows) if some.rows.n < problem.rows.n else labels[:]


def _trimmed(model: Model, problem: Problem, labels: Array) -> tuple[Trimmed, Array]:
    distances = model.own_distances(problem.rows, labels)
    limits = sparing(fences(distances, labels, model.k), distances, labels, problem.min_size)
    outlying = distances > limits[labels]
    return Trimmed(model.rule, limits), np.where(outlying, NOISE, labels).astype(np.int32)

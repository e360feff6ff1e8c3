"""Labels all rows by the chosen rule, and gives the value of those labels."""

import math
from dataclasses import replace

import numpy as np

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
from partita.search.sizes import filled

_ROWS_FOR_FENCES = 50_000
#: An index that finds each row's neighbours is measured on at most this many rows.
ROWS_FOR_NEIGHBOURS = 5000


def on_all_rows(problem: Problem, model: Model, criterion: str) -> Solution:
    """`criterion` names the index that is the value, in the model's transformed columns."""
    index = by_name()[criterion]
    if problem.rows.source.in_memory:
        rows = model.transformed_rows(problem.rows)
        solution = in_memory(problem, rows, replace(model, schema=rows.schema, steps=()))
        if can_stream(index) or rows.n <= ROWS_FOR_NEIGHBOURS:
            return _valued(solution, criterion, rows, solution.labels, problem)
    else:
        from partita.search.streamed import labelled, require_sizes, value_of

        solution, partition = labelled(problem, with_fences(problem, model), grams_for([index]))
        require_sizes(replace(problem, k=model.k), partition.counts)
        if can_stream(index):
            value = value_of(criterion, partition)
            return replace(solution, value=value, history=(value,))
    some = problem.sample(ROWS_FOR_NEIGHBOURS)
    labels = replace(model, rule=solution.rule).assign(some.rows)
    return _valued(solution, criterion, model.transformed_rows(some.rows), labels, some)


def with_fences(problem: Problem, model: Model) -> Model:
    """For rows in chunks, of which a sample sets the limits for outliers."""
    if not problem.outliers:
        return model
    some = problem.sample(_ROWS_FOR_FENCES)
    return replace(model, rule=_trimmed(model, some, model.assign(some.rows))[0])


def _valued(solution: Solution, criterion: str, rows: Rows, labels: Array, of: Problem) -> Solution:
    value = criterion_value(criterion, rows, frozen(labels), int(labels.max()) + 1, of.weights)
    return replace(solution, value=value, history=(value,))


def in_memory(problem: Problem, rows: Rows, model: Model) -> Solution:
    """For transformed rows, and a model without steps."""
    rule, k = model.rule, model.k
    labels = model.assign(rows, complete=True)
    if np.bincount(labels, minlength=k).min() < problem.min_size:
        costs = -per_row(rule.log_odds, [rows.values], rule.row_cost() / 16)
        labels = filled(labels, lambda j: costs[:, j], np.ones(rows.n), k, problem.min_size)
    if problem.outliers:
        rule, labels = _trimmed(model, replace(problem, rows=rows), labels)
    return Solution(labels, math.nan, rule)


def _trimmed(model: Model, problem: Problem, labels: Array) -> tuple[Trimmed, Array]:
    distances = model.distances(problem.rows)[np.arange(len(labels)), labels]
    limits = sparing(fences(distances, labels, model.k), distances, labels, problem.min_size)
    outlying = distances > limits[labels]
    return Trimmed(model.rule, limits), np.where(outlying, NOISE, labels).astype(np.int32)

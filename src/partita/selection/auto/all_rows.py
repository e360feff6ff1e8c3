"""Labels all rows by the chosen mixture, and gives the value of those labels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.labels import NOISE
from partita.data.rows import Rows
from partita.indices.evaluate import criterion_value
from partita.indices.registry import by_name
from partita.indices.streamed import grams_for
from partita.models.model import Model
from partita.models.reach import fences
from partita.models.trimmed import Trimmed
from partita.search.problem import Problem, Solution
from partita.search.sizes import filled

_ROWS_FOR_FENCES = 50_000


def on_all_rows(problem: Problem, model: Model, criteria: Sequence[str]) -> tuple[str, Solution]:
    """Under the first of the criteria that has a finite value."""
    if not problem.rows.source.in_memory:
        return _on_chunks(problem, model, criteria)
    rows = model.transformed_rows(problem.rows)
    plain, rule, k = replace(model, schema=rows.schema, steps=()), model.rule, model.k
    labels = plain.assign(rows, complete=True)
    if np.bincount(labels, minlength=k).min() < problem.min_size:
        costs = -rule.log_odds(rows.values)  # type: ignore[attr-defined]
        labels = filled(labels, lambda j: costs[:, j], np.ones(rows.n), k, problem.min_size)
    if problem.outliers:
        rule, labels = _trimmed(plain, rows, labels, problem.min_size)
    for criterion in criteria:
        value = criterion_value(criterion, rows, frozen(labels), k, problem.weights)
        if math.isfinite(value):
            break
    return criterion, Solution(labels, value, rule, (value,))


def _on_chunks(problem: Problem, model: Model, criteria: Sequence[str]) -> tuple[str, Solution]:
    from partita.search.streamed import labelled, require_sizes, value_of

    if problem.outliers:
        rows = problem.rows.sample(_ROWS_FOR_FENCES, problem.seed)
        least = math.ceil(problem.min_size * rows.n / problem.rows.n)
        model = replace(model, rule=_trimmed(model, rows, model.assign(rows), least)[0])
    solution, partition = labelled(problem, model, grams_for([by_name()[criteria[0]]]))
    require_sizes(replace(problem, k=model.k), partition.counts)
    for criterion in criteria:
        value = value_of(criterion, partition)
        if math.isfinite(value):
            break
    return criterion, replace(solution, value=value, history=(value,))


def _trimmed(model: Model, rows: Rows, labels: Array, least: int) -> tuple[Trimmed, Array]:
    distances = model.distances(rows)[np.arange(rows.n), labels]
    limits = fences(distances, labels, model.k)
    for cluster in range(model.k):
        nearest = np.sort(distances[labels == cluster])[:least]
        limits[cluster] = nearest.max(initial=limits[cluster])
    rule = Trimmed(model.rule, limits)
    return rule, np.where(distances > rule.limits[labels], NOISE, labels).astype(np.int32)

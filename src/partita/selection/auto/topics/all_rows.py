"""Labels all rows a block at a time, so that no second copy of them is held."""

from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold
from partita.data.rows import Matrix
from partita.indices.evaluate import criterion_value
from partita.measures.geometric import unit_rows
from partita.models.model import Model
from partita.search.kmeans import mean_directions
from partita.search.problem import Problem, Solution
from partita.selection.auto import all_rows
from partita.selection.auto.topics.sample import through
from partita.selection.choice import Choice, Outline
from partita.summaries.moments import Moments, cost_with_tables, moments


def carried_over(outline: Outline, problem: Problem) -> Choice:
    model = Model(outline.k, problem.rows.schema, outline.steps, outline.rule)
    solution, why = _on_all_rows(problem, model, outline.criterion), outline.explanation
    return Choice(
        model.k, outline.criterion, problem.metric, solution, model.steps, explanation=why
    )


def _on_all_rows(problem: Problem, model: Model, criterion: str) -> Solution:
    rows, k, spherical = problem.rows, model.k, problem.metric_class.spherical
    labels = model.assign(rows, complete=True)

    def summed(block: Matrix, own: Array, weights: Array | None) -> tuple[Moments, Moments]:
        given = moments(unit_rows(block) if spherical else block, own, k, weights)
        if criterion != "j_w":
            return given, given
        return given, moments(unit_rows(through(model.steps, block)), own, k, weights)

    cost = cost_with_tables(rows.head(), k * rows.d, 4)
    given, seen = fold(summed, [rows.values, labels, problem.weights], _merged, cost)
    if not problem.sizes.allow(given.counts):
        return all_rows.on_all_rows(problem, replace(model, rule=model.rule.untrimmed), criterion)
    if criterion == "j_w":
        value = mean_directions(seen)[1] if spherical else float(seen.within_ss)
    else:
        some = problem.sample(all_rows.ROWS_FOR_NEIGHBOURS)
        own, cells = frozen(model.assign(some.rows)), model.transformed_rows(some.rows)
        value = criterion_value(criterion, cells, own, int(np.max(own)) + 1, some.weights)
    centres = mean_directions(given)[0] if spherical else given.means
    return Solution(labels, value, model.rule, (value,), centres=centres)


def _merged(
    first: tuple[Moments, Moments], second: tuple[Moments, Moments]
) -> tuple[Moments, Moments]:
    return first[0].merged(second[0]), first[1].merged(second[1])

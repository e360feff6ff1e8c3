"""Scores that can compare one criterion's solutions across k."""

import math
from dataclasses import replace

import numpy as np

from partita.blocks.kernel import frozen
from partita.data.distinct import distinct_rows
from partita.data.rows import blank_rows
from partita.indices.evaluate import criterion_value
from partita.measures.registry import fit_metric
from partita.search.problem import Judge, Problem, Solution
from partita.search.solve import solve
from partita.summaries.likelihood import mean_one

SILHOUETTE = "silhouette"
_MOST_LEVELS = 12


def judge_for(problem: Problem) -> tuple[Judge, str]:
    """The judge, and its name. Only the plain silhouette has no score for k = 1."""
    if problem.criterion.judge:
        return problem.criterion.judge, "penalised likelihood"
    if _has_answers(problem):
        return _silhouette_beyond_chance, "silhouette beyond that of shuffled columns"
    return _silhouette, SILHOUETTE


def _has_answers(problem: Problem) -> bool:
    """Whether rows are compared by matching cells that take few values."""
    rows, metric = problem.rows, problem.metric_class
    if metric.is_euclidean or metric.is_matrix or rows.sparse or rows.d == 1:
        return False
    if metric.takes_categories:
        return any(len(np.unique(column)) <= _MOST_LEVELS for column in rows.array.T)
    return not metric.angular and np.isin(rows.array, (0, 1)).all().item()


def _silhouette_beyond_chance(problem: Problem, solution: Solution) -> float:
    """Rows of answers repeat, so their silhouette rises with k even if the answers are random."""
    if problem.k == 1:
        return 0.03 + 0.7 / math.sqrt(problem.rows.n)  # What two shuffles can differ by.
    cells = np.random.default_rng(problem.seed).permuted(problem.rows.array, axis=0)
    shuffled = replace(problem, rows=replace(problem.rows, values=frozen(cells)))
    shuffled = shuffled.among(np.flatnonzero(~blank_rows(cells)))
    if distinct_rows(shuffled.rows, problem.k) < problem.k:
        return math.nan
    return _silhouette(problem, solution) - _silhouette(shuffled, solve(shuffled))


def _silhouette(problem: Problem, solution: Solution) -> float:
    rows, weights = problem.rows, mean_one(problem.weights)
    metric = fit_metric(problem.metric, rows, weights, problem.metric_options)
    value = criterion_value("silhouette", rows, solution.labels, problem.k, weights, metric)
    return value * float(np.mean(solution.labels >= 0))

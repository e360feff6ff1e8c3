"""Scores that can compare one criterion's solutions across k."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.distinct import distinct_rows
from partita.data.rows import blank_rows
from partita.indices.evaluate import criterion_value
from partita.measures.registry import fit_metric
from partita.search.criteria import FAMILY_OF, solve
from partita.search.problem import Problem, Solution
from partita.summaries.moments import moments
from partita.summaries.scatter import scatter

Judge = Callable[[Problem, Solution], float]

SILHOUETTE = "silhouette"
_MOST_LEVELS = 12


def judge_for(problem: Problem) -> tuple[Judge, str]:
    """The judge, and its name. Only the plain silhouette has no score for k = 1."""
    criterion = problem.criterion
    if FAMILY_OF[criterion] == "shapes":
        return _shape_evidence, "penalised likelihood"
    if FAMILY_OF[criterion] == "scatter" and not criterion.startswith("j_b"):
        # Unlike the silhouette, this shares their indifference to linear maps of the columns.
        return _scatter_evidence, "penalised likelihood"
    if _has_answers(problem):
        return _silhouette_beyond_chance, "silhouette beyond that of shuffled columns"
    return _silhouette, SILHOUETTE


def _has_answers(problem: Problem) -> bool:
    """Whether rows are compared by matching cells that take few values."""
    rows = problem.rows
    if problem.metric in ("euclidean", "precomputed") or rows.sparse or rows.d == 1:
        return False
    if problem.metric in ("gower", "hamming"):
        return any(len(np.unique(column)) <= _MOST_LEVELS for column in rows.values.T)
    return (
        problem.metric not in ("cosine", "correlation")
        and np.isin(rows.values, (0, 1)).all().item()
    )


def _silhouette_beyond_chance(problem: Problem, solution: Solution) -> float:
    """Rows of answers repeat, so their silhouette rises with k even if the answers are random."""
    if problem.k == 1:
        return 0.03 + 0.7 / math.sqrt(problem.rows.n)  # What two shuffles can differ by.
    cells = np.random.default_rng(problem.seed).permuted(problem.rows.values, axis=0)
    shuffled = replace(problem, rows=replace(problem.rows, values=frozen(cells)))
    shuffled = shuffled.among(np.flatnonzero(~blank_rows(cells)))
    if distinct_rows(shuffled.rows, problem.k) < problem.k:
        return math.nan
    return _silhouette(problem, solution) - _silhouette(shuffled, solve(shuffled))


def _silhouette(problem: Problem, solution: Solution) -> float:
    rows, weights = problem.rows, _mean_one(problem.weights)
    metric = fit_metric(problem.metric, rows, weights, problem.metric_options)
    value = criterion_value("silhouette", rows, solution.labels, problem.k, weights, metric)
    return value * float(np.mean(solution.labels >= 0))


def _scatter_evidence(problem: Problem, solution: Solution) -> float:
    rows, k, weights = problem.rows, problem.k, _mean_one(problem.weights)
    summary = scatter(rows.values, solution.labels, k, weights)
    sizes, rank = summary.moments.sizes, summary.span.rank
    kept, parameters = sizes.sum(), k * (rank + 1.0)
    if problem.criterion == "scott_symons":
        log_spread = criterion_value("scott_symons", rows, solution.labels, k, weights) / kept
        parameters += k * rank * (rank + 1) / 2
    else:
        wilks = criterion_value("j4", rows, solution.labels, k, weights)
        log_spread = summary.span.log_det - rank * math.log(kept) + _log(wilks)
    return _evidence(sizes, log_spread, parameters, rows.n)


def _shape_evidence(problem: Problem, solution: Solution) -> float:
    """Only the distance across a shape is modelled. An outlier may lie anywhere."""
    rows, k = problem.rows, problem.k
    weights = np.ones(rows.n) if problem.weights is None else problem.weights
    masses = np.bincount(solution.labels + 1, weights, k + 1)
    everything = moments(rows.values, np.zeros(rows.n, np.int32), 1, problem.weights)
    width = 12 * everything.total_ss / masses.sum() / rows.d
    noise = 2 * math.pi * math.e * solution.value / masses[1:].sum()
    # Exact shapes leave only rounding error, and more of them leave no less.
    log_spread = math.log(max(noise / width, 1e-20)) * masses[1:].sum() / masses.sum()
    return _evidence(masses[masses > 0], log_spread, k * (rows.d + 2.0), rows.n)


def _evidence(sizes: Array, log_spread: float, parameters: float, n: int) -> float:
    """The log-likelihood per row of the rows and their labels, less BIC's price."""
    shares = sizes / sizes.sum()
    return float(shares @ np.log(shares) - log_spread / 2 - parameters * math.log(n) / (2 * n))


def _log(value: float) -> float:
    return math.log(value) if value > 0 else math.nan


def _mean_one(weights: Array | None) -> Array | None:
    return None if weights is None else weights / weights.mean()

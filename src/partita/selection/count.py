"""Chooses k for one named criterion, by solving for each k and scoring the results."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.progress import announce
from partita.data.distinct import distinct_rows
from partita.indices.evaluate import criterion_value
from partita.measures.registry import fit_metric
from partita.search.criteria import FAMILY_OF, solve
from partita.search.problem import Problem, Solution
from partita.selection.auto.rule import choose as choose_automatically
from partita.selection.choice import Candidate, Choice, Counts
from partita.summaries.moments import moments
from partita.summaries.scatter import scatter

_TRIAL_ROWS = {"quick": 2000, "normal": 3000, "thorough": 10_000}
_MOST_UNASKED = 48
_WEAK_SILHOUETTE = 0.25

Judge = Callable[[Problem, Solution], float]


def choose_count(problem: Problem, counts: Counts) -> Choice:
    trial, n = problem, problem.rows.n
    size = max(_TRIAL_ROWS[problem.effort], 50 * counts.most)
    if n > size:
        drawn = np.sort(np.random.default_rng(problem.seed).choice(n, size, replace=False))
        trial = replace(problem.among(drawn), min_size=math.ceil(problem.min_size * size / n))
    judge, scored_by = _judge_for(problem.criterion)
    if judge is _silhouette and counts.least == 1 and (one := _as_one_group(problem)):
        return one
    scores = _scores(trial, counts, judge)
    ranked = sorted(scores, key=lambda k: -scores[k]) or [counts.least]
    best = ranked[0]
    what = f"{problem.criterion} under the {problem.metric} metric"
    explanation = f"Of the numbers of clusters that were tried, {best} has the best {scored_by}."
    if best == 1:
        explanation = "There are no clusters: no partition does better than one group."
    elif judge is _silhouette and scores.get(best, 0) < _WEAK_SILHOUETTE:
        explanation += " It is low, so the clusters are weak and may not be real."
    return replace(
        _choice(problem, best, solve(replace(problem, k=best))),
        candidates=tuple(
            Candidate(k, problem.criterion, what, scores[k], scored_by)
            for k in ranked
            if k in scores
        ),
        explanation=explanation,
    )


def _choice(problem: Problem, k: int, solution: Solution) -> Choice:
    return Choice(k, problem.criterion, problem.metric, solution)


def _as_one_group(problem: Problem) -> Choice | None:
    """One group has no silhouette, so the automatic rule says whether there are clusters at all."""
    if problem.metric != "euclidean" or problem.rows.sparse:
        return None
    opinion = choose_automatically(replace(problem, outliers=False), Counts())
    if opinion.k > 1:
        return None
    choice = _choice(problem, 1, solve(replace(problem, k=1)))
    return replace(choice, candidates=opinion.candidates, explanation=opinion.explanation)


def _scores(trial: Problem, counts: Counts, judge: Judge) -> dict[int, float]:
    """The finite scores by k. An open-ended range grows while the best k lies at its top."""
    rows = trial.rows
    most = distinct_rows(rows, _MOST_UNASKED if counts.open_ended else counts.most)
    most = min(most, rows.n // trial.min_size)
    ks = [k for k in counts.ks if k <= most and (k > 1 or judge is not _silhouette)]
    scores: dict[int, float] = {}
    for done, k in enumerate(ks):
        announce("trying numbers of clusters", done / len(ks))
        attempt = replace(trial, k=k)
        try:
            score = judge(attempt, solve(attempt))
        except ValueError:
            # The rows cannot hold this many clusters of the kind; with none at all, say why.
            if not done:
                raise
            break
        if math.isfinite(score):
            scores[k] = score
        if counts.open_ended and k == ks[-1] and score == max(scores.values(), default=None):
            ks += range(k + 1, min(k + 6, most) + 1)
    announce("trying numbers of clusters", 1.0)
    return scores


def _judge_for(criterion: str) -> tuple[Judge, str]:
    if FAMILY_OF[criterion] == "shapes":
        return _shape_evidence, "penalised likelihood"
    if FAMILY_OF[criterion] == "scatter" and not criterion.startswith("j_b"):
        # Unlike the silhouette, this shares their indifference to linear maps of the columns.
        return _scatter_evidence, "penalised likelihood"
    return _silhouette, "silhouette"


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

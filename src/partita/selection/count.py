"""Chooses k for one named criterion, by solving for each k and scoring the results."""

import math
from dataclasses import replace

from partita.blocks.kernel import frozen
from partita.blocks.progress import announce
from partita.data.distinct import distinct_rows
from partita.data.rows import dense
from partita.measures.registry import fit_metric
from partita.search.problem import Judge, Problem
from partita.search.solve import solve
from partita.selection.choice import Candidate, Choice, Counts
from partita.selection.criteria import criterion_named
from partita.selection.judges import SILHOUETTE, judge_for

_TRIAL_ROWS = {"quick": 2000, "normal": 3000, "thorough": 10_000}
_MOST_UNASKED, _PLACES = 48, 50_000
_WEAK_SILHOUETTE = 0.25


def choose_count(problem: Problem, counts: Counts) -> Choice:
    criterion = problem.criterion
    if criterion.least_rows:
        floor = min(criterion.least_rows(problem.rows.d), problem.rows.n // counts.least)
        problem = replace(problem, min_size=max(problem.min_size, floor))
    if problem.metric_class.geographic and (choice := _towns(problem, counts)):
        return choice
    trial = problem.sample(max(_TRIAL_ROWS[problem.effort], 50 * counts.most))
    trial = replace(trial, criterion=criterion.counted_by or criterion)
    if problem.effort == "normal":
        trial = replace(trial, effort=criterion.trial_effort)
    judge, scored_by = judge_for(trial)
    if counts.least == 1 and _automatic_rule_can_doubt(problem, scored_by):
        opinion = _opinion(problem, Counts())
        if opinion.k == 1:
            return _solved(problem, 1, opinion.candidates, opinion.explanation)
    ks = [k for k in counts.ks if k > 1 or scored_by != SILHOUETTE]
    scores = _scores(trial, ks, counts.open_ended, judge)
    if criterion.unit_free and not all(map(math.isfinite, scores.values())):
        # A column of few values has made the scatter singular, which no likelihood can rank.
        opinion = _opinion(problem, counts)
        return _solved(problem, opinion.k, opinion.candidates, opinion.explanation)
    ranked = sorted((k for k in scores if math.isfinite(scores[k])), key=lambda k: -scores[k])
    what = f"{criterion.name} under the {problem.metric} metric"
    candidates = tuple(Candidate(k, criterion.name, what, scores[k], scored_by) for k in ranked)
    best = ranked[0] if ranked else counts.least
    explanation = f"Of the numbers of clusters that were tried, {best} has the best {scored_by}."
    if best == 1:
        explanation = "There are no clusters: no partition does better than one group."
    elif scored_by == SILHOUETTE and scores.get(best, 0) < _WEAK_SILHOUETTE:
        explanation += " It is low, so the clusters are weak and may not be real."
    return _solved(problem, best, candidates, explanation)


def _towns(problem: Problem, counts: Counts) -> Choice | None:
    """Places gather at every scale, and a silhouette would join two towns that are neighbours."""
    from partita.search.density import Terrain
    from partita.search.medoids import MOST_PASSES
    from partita.selection.evident import evident_count

    some = problem.sample(_PLACES)
    metric = fit_metric(some.metric, some.rows, some.weights, some.metric_options)
    terrain = Terrain(dense(metric.points(some.rows.values)), some.weights)
    if not (evident := evident_count(terrain, some, counts)):
        return None
    k = evident[0]
    if some.rows.n == problem.rows.n:
        # Limited passes rule out swaps, which could join two small towns to split a large one.
        towns, passes = (
            frozen(terrain.tree.cut(k, some.min_size)),
            problem.max_passes or MOST_PASSES,
        )
        problem = replace(problem, start_labels=towns, max_passes=passes)
    return _solved(problem, *evident)


def _solved(problem: Problem, k: int, candidates: tuple[Candidate, ...], why: str) -> Choice:
    solution = solve(replace(problem, k=k))
    return Choice(k, problem.criterion.name, problem.metric, solution, (), candidates, why)


def _automatic_rule_can_doubt(problem: Problem, scored_by: str) -> bool:
    """No silhouette tells clusters from one spread-out group, so the automatic rule is asked."""
    rows, metric = problem.rows, problem.metric_class
    if rows.sparse or metric.is_matrix or metric.angular:
        return False
    if metric.takes_mixed:
        return not rows.schema.categories and rows.incomplete().mean() < 0.5
    return scored_by == SILHOUETTE


def _opinion(problem: Problem, counts: Counts) -> Choice:
    auto = criterion_named("auto")
    assert auto.choose
    if problem.metric_class.takes_mixed:
        problem = problem.where(~problem.rows.incomplete())
    plain = replace(problem, rows=problem.metric_class.flattened(problem.rows))
    plain = replace(plain, criterion=auto, metric="euclidean", metric_options={}, outliers=False)
    plain = replace(plain, max_size=None)
    return auto.choose(replace(plain, min_size=min(problem.min_size, problem.rows.n)), counts)


def _scores(trial: Problem, ks: list[int], open_ended: bool, judge: Judge) -> dict[int, float]:
    """By k. An open-ended range grows while the best k lies at its top."""
    most = distinct_rows(trial.rows, _MOST_UNASKED if open_ended else max(ks))
    most = min(most, trial.rows.n // trial.min_size)
    ks = [k for k in ks if k <= most]
    scores: dict[int, float] = {}
    for done, k in enumerate(ks):
        announce("trying numbers of clusters", done / len(ks))
        attempt = replace(trial, k=k)
        try:
            scores[k] = judge(attempt, solve(attempt))
        except ValueError:
            # The rows cannot hold this many clusters of the kind; with none at all, say why.
            if not done:
                raise
            break
        if open_ended and k == ks[-1] and not any(other > scores[k] for other in scores.values()):
            ks += range(k + 1, min(k + 6, most) + 1) if math.isfinite(scores[k]) else []
    announce("trying numbers of clusters", 1.0)
    return scores

"""The automatic rule from end to end: survey a sample, decide, then finish on more rows."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows, as_rows, dense
from partita.models.model import Model
from partita.search.kmeans import J_W
from partita.search.mixture.fit import ALIKE, FREE, Fit, Sample, as_evidence, best_fit
from partita.search.problem import Problem
from partita.search.solve import solve
from partita.selection.auto.all_rows import on_all_rows
from partita.selection.auto.remote import Sampled, with_remote_groups
from partita.selection.auto.repeats import without_copies
from partita.selection.auto.segments import with_segments
from partita.selection.auto.survey import Survey
from partita.selection.auto.verdict import Verdict, best_partition, doubted, is_clear_cut
from partita.selection.auto.views import View, blurred, views_of
from partita.selection.auto.vote import Entry
from partita.selection.choice import Choice, Counts

_SURVEY_ROWS = {"quick": 1000, "normal": 1500, "thorough": 5000}
_FINISHING_ROWS, _FINISHING_CELLS = 20_000, 20_000_000
_SURVEY_ROWS_PER_CLUSTER = 50
_LEAST_ROWS = 3
_USUAL_MOST, _USUAL_LEAST_MEAN_SIZE = 12, 10
_TINY_SHARE = 0.03
# Past this many clusters, k-means on the standardised columns takes over.
_MOST_MIXED = 48


class _Outcome(NamedTuple):
    verdict: Verdict
    view: View
    fit: Fit
    segments: int


def choose(problem: Problem, counts: Counts) -> Choice:
    rng = np.random.default_rng(problem.seed)
    n, d = problem.rows.n, problem.rows.d
    surveyed = max(_SURVEY_ROWS[problem.effort], _SURVEY_ROWS_PER_CLUSTER * counts.most)
    finishing = max(surveyed, min(_FINISHING_ROWS, _FINISHING_CELLS // d))
    drawn = np.arange(n) if n <= surveyed else rng.choice(n, min(n, finishing), replace=False)
    rows = np.asarray(dense(problem.rows.values[drawn]), np.float64)
    weights = np.ones(len(drawn)) if problem.weights is None else problem.weights[drawn]
    partial = len(drawn) < n
    kept, weights = without_copies(rows, weights)
    if len(kept) < len(drawn):
        drawn, rows = drawn[kept], rows[kept]
    views = views_of(rows[:surveyed], least_axes=max(2, counts.least - 1))
    most = min(len(rows[:surveyed]) // _LEAST_ROWS, _MOST_MIXED)
    most = distinct_rows(as_rows(rows[:surveyed]), max(most, 1))
    if not views or counts.least > most:
        return _by_means(problem, counts.least, views[:1])

    survey = Survey(
        rows[:surveyed], as_evidence(weights[:surveyed], n), views, problem.effort, problem.seed
    )
    least_rows = max(_LEAST_ROWS, problem.min_size * len(survey.rows) / n)
    started = problem.start_labels is not None or problem.start_centres is not None
    if started:
        survey.refine(_start(problem, drawn[:surveyed], survey), counts.least)
    else:
        counts = _explore(survey, counts, most)

    @cache
    def larger_sample(view: View) -> Sample:
        if len(rows) == len(survey.rows):
            return survey.sample(view)
        return Sample(blurred(view.apply(rows), rng)[0], as_evidence(weights, len(rows)))

    def finish(options: Counts) -> _Outcome:
        verdict = _decide(survey, options, least_rows, rng)
        view = views[-1] if verdict.entry is None else verdict.entry.view
        fit = _refit(larger_sample(view), verdict.entry)
        least = math.ceil(problem.min_size * len(rows) / n)
        finished = _segmented(larger_sample(view), fit, view, counts, least)
        if partial and (counts.open_ended or finished.k < counts.most):
            sampled = Sampled(rows, larger_sample(view), view)
            widened = with_remote_groups(problem, sampled, finished)
            if counts.open_ended or widened.k in counts.ks:
                finished = widened
            elif finished.k < widened.k < counts.least:
                # The far groups keep their clusters, and the other rows take all that are left.
                return finish(Counts((fit.k + counts.least - widened.k,), False))
        return _Outcome(verdict, view, finished, finished.k - fit.k)

    if 1 < counts.least <= _USUAL_MOST and not started:
        # The vote cannot see a tiny group, so ask whether fewer clusters and such groups make up k.
        fewer = finish(Counts(tuple(range(1, counts.least)), False))
        if fewer.segments and fewer.fit.smallest < _TINY_SHARE * len(rows):
            return _choice(problem, *fewer)
    return _choice(problem, *finish(counts))


def _start(problem: Problem, drawn: Array, survey: Survey) -> Array:
    if problem.start_labels is not None:
        return problem.start_labels[drawn]
    assert problem.start_centres is not None
    view = survey.views[0]
    rows, centres = view.apply(survey.rows), view.apply(problem.start_centres)
    return ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)


def _explore(survey: Survey, counts: Counts, most: int) -> Counts:
    """Surveys each k, and goes on past the usual range while separate clusters keep appearing."""
    usual = min(_USUAL_MOST, max(len(survey.rows) // _USUAL_LEAST_MEAN_SIZE, 3))
    # A few rungs above the greatest k that was asked for serve only as voters.
    voters = min(counts.most + 4, usual) if counts.most > 1 else 1
    top = min(usual if counts.open_ended else max(counts.most, voters), most)
    # Rungs below the least k serve only as starts, which a long ladder is not worth.
    survey.climb(range(1 if counts.least <= _USUAL_MOST else counts.least - 1, top + 1))
    while counts.open_ended and 1 < top < most:
        fittest = max(survey.entries, key=lambda entry: entry.icl).fit
        if fittest.k < top - top // 6 or not is_clear_cut(fittest):
            break
        further = range(top + 1, min(top + top // 2, most) + 1)
        survey.climb(further)
        top = further[-1]
    return replace(counts, ks=tuple(range(1, top + 1))) if counts.open_ended else counts


def _decide(survey: Survey, counts: Counts, least_rows: float, rng: Generator) -> Verdict:
    allowed = [entry for entry in survey.entries if entry.fit.k in counts.ks and entry.fit.k > 1]
    large_enough = [entry for entry in allowed if entry.fit.smallest >= least_rows]
    if 1 not in counts.ks:
        return best_partition(survey, large_enough or allowed)
    if not large_enough:
        reason = "One was asked for." if counts.most == 1 else "There are too few rows for more."
        return Verdict(None, [], reason)
    return doubted(survey, large_enough, rng)


def _refit(sample: Sample, entry: Entry | None) -> Fit:
    if entry is None:
        return best_fit(sample, ALIKE, [np.zeros(sample.n, np.intp)], 1)
    fit = entry.fit
    if sample.n == len(fit.labels):
        return fit
    return best_fit(sample, fit.family, [fit.mixture.assign(sample.rows)], fit.k)


def _segmented(sample: Sample, fit: Fit, view: View, counts: Counts, least: int) -> Fit:
    most = _MOST_MIXED if counts.open_ended else counts.most
    labels = with_segments(sample, fit, view.continuous, least, most)
    k = int(labels.max()) + 1
    if k <= fit.k or not (counts.open_ended or k in counts.ks):
        return fit
    refits = [best_fit(sample, family, [labels], k) for family in {fit.family: 0, FREE: 0}]
    refits = [refit for refit in refits if refit.smallest >= least]
    return max(refits, key=lambda refit: refit.icl, default=fit)


def _choice(problem: Problem, verdict: Verdict, view: View, fit: Fit, segments: int) -> Choice:
    model = Model(fit.k, problem.rows.schema, view.steps, fit.mixture)
    # A cluster of fewer rows than columns has no determinant, and then j_w stands in.
    criteria = fit.family.criterion if fit.k > 1 else "j_w", "j_w"
    criterion, solution = on_all_rows(problem, model, criteria)
    candidates = verdict.candidates
    if segments and candidates:
        described = f"{candidates[0].description}, and {segments} more split off"
        candidates = [replace(candidates[0], k=fit.k, description=described), *candidates]
    if candidates:
        candidates[0] = replace(candidates[0], criterion=criterion)
    notices = [f"There are many columns for the rows, so it clustered {view.description}."]
    return Choice(
        fit.k,
        criterion,
        "euclidean",
        solution,
        view.steps,
        tuple(candidates),
        _explanation(fit, verdict, view, segments),
        tuple(notices * view.reduced),
    )


def _explanation(fit: Fit, verdict: Verdict, view: View, segments: int) -> str:
    if fit.k == 1:
        return f"There are no clusters: the rows form one group. {verdict.reason}"
    split = f"An empty gap parts {segments} further group{'s' * (segments > 1)} from the rest."
    if verdict.entry is None:
        return f"Most rows form one group. {split}"
    chosen = f"{fit.k - segments} {verdict.entry.fit.family.description} (on {view.description})"
    return f"{verdict.reason.format(chosen)} {split * (segments > 0)}".strip()


def _by_means(problem: Problem, k: int, views: list[View]) -> Choice:
    """For too few rows per cluster to fit shapes to."""
    steps = views[0].steps if views else ()
    rows = problem.rows
    if views:
        cells = Rows.of(rows.map(lambda cells: frozen(views[0].apply(cells))))
        rows, steps = (cells, steps) if distinct_rows(cells, k) == k else (rows, ())
    centres = problem.start_centres
    if steps and centres is not None:
        centres = frozen(views[0].apply(centres))
    solution = solve(replace(problem, rows=rows, k=k, criterion=J_W, start_centres=centres))
    explanation = (
        "There are no clusters: the rows form one group."
        if k == 1
        else f"There are too few rows to fit the shapes of {k} clusters, so it used k-means."
    )
    return Choice(k, "j_w", "euclidean", replace(solution, centres=None), steps, (), explanation)

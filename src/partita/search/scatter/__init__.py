"""The scatter criteria: `j1` to `j6`, `scott_symons`, `j_b` and `j_b2`.

Three searches serve `j1` to `j6`: the trace of W⁻¹, the determinant of W, and k-means, all on
rows whitened by T.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import chain, starmap

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import per_row
from partita.data.advice import Advice, Option
from partita.data.rows import dense
from partita.models.centres import NearestCentre
from partita.models.tiles import lens_for
from partita.search import kmeans
from partita.search.finishing import finish
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.effort import Budget
from partita.search.optimum import MOST_PASSES, Found, Optimum, searched
from partita.search.problem import Criterion, Passes, Problem, Solution
from partita.search.sampling import Sample, sized_sample, whole
from partita.search.scatter.all_rows import AllRows
from partita.search.scatter.between import Between, outlying_labels
from partita.search.scatter.effort import budget, review, second_budget
from partita.search.scatter.landscape import ScatterLandscape
from partita.search.scatter.objective import Objective, Totals
from partita.search.scatter.outcome import Form, judge, placing, predicting, solution_of
from partita.search.scatter.pooled import Pooled
from partita.search.scatter.review import Review, reviewed
from partita.search.scatter.separate import Separate
from partita.search.scatter.starts import start_groups
from partita.search.sizes import Sizes
from partita.search.strategy import explore
from partita.summaries.scatter import Scatter, scatter
from partita.summaries.span import Span

MOST_COLUMNS = 2000
MOST_DENSIFIED_CELLS = 1 << 28
# A sample's optima leave doubt if their costs differ by this share.
_DOUBT, _HANDOVERS = 1e-4, 0.3

#: Clusters of some whitened rows, with the objective that places other rows among them.
_Fit = tuple[Objective, Totals]


def search(form: Form, problem: Problem) -> Solution:
    _check(form, problem)
    values = problem.rows.values
    everything = scatter(values, np.zeros(problem.rows.n, np.int32), 1, problem.weights)
    if problem.k == 1:
        found = Found(np.zeros(problem.rows.n, np.int32), [], True)
    elif form.sphering == "none":
        found = _search_between(form, problem, everything)
    else:
        problem = _with_room(form, problem, everything.span.rank)
        if form.sphering == "total":
            found = _search_j5(problem, everything.span)
        else:
            found = _search_whitened(form, problem, everything.span)
    return solution_of(form, problem, found, everything)


def _check(form: Form, problem: Problem) -> None:
    name, rows = problem.criterion.name, problem.rows
    if form.two_clusters and problem.k != 2:
        fault = f"{name} compares two clusters, so it needs "
        raise ValueError(Advice(fault, Option("k", 2), ", not ", Option("k", problem.k)))
    if rows.sparse and rows.n * rows.d > MOST_DENSIFIED_CELLS:
        raise ValueError(
            f"{name} centres the rows, which would fill in all {rows.n:,} × {rows.d:,} cells of "
            "this sparse matrix. Use j_w, or reduce the columns first"
        )
    if form.sphering != "none" and rows.d > MOST_COLUMNS:
        raise ValueError(
            f"{name} takes at most {MOST_COLUMNS:,} columns, not {rows.d:,}, and needs many more "
            "rows than columns. Use j_w, or reduce the columns first"
        )


def _with_room(form: Form, problem: Problem, rank: int) -> Problem:
    separate = form.sphering == "each"
    needed = problem.k * (rank + 1) if separate else problem.k + rank
    if problem.rows.n < needed:
        raise ValueError(
            Advice(
                f"too few rows for a span of {rank}: {problem.criterion.name} with ",
                Option("k", problem.k),
                f" needs {needed} rows, but there are {problem.rows.n}. Use j_w, or fewer columns",
            )
        )
    return replace(problem, min_size=max(problem.min_size, rank + 1)) if separate else problem


def _search_j5(problem: Problem, span: Span) -> Found:
    whitened = per_row(span.whiten, [problem.rows.values], 8 * problem.rows.d)
    centres = None if problem.start_centres is None else span.whiten(problem.start_centres)
    rows = replace(problem.rows, values=frozen(whitened))
    found = kmeans.search(replace(problem, rows=rows, start_centres=centres))
    return Found(found.labels, [0.0, *-np.diff(found.history)], found.converged)


def _search_between(form: Form, problem: Problem, everything: Scatter) -> Found:
    summary = everything.moments
    scale = math.sqrt(summary.n / summary.total_ss)
    centred = (dense(problem.rows.values) - summary.grand_mean) * scale
    rows = whole(frozen(centred), problem.weights)
    n, d, k = problem.rows.n, problem.rows.d, problem.k
    outlying = partial(outlying_labels, centred, k, problem.min_size)
    seeds = DensePool(*rows, lens_for(centred))
    # A sample would do away with the very rows that decide these criteria.
    allowed = budget(problem.effort, n, d, k)
    objective, passes = Between(form.two_clusters), problem.max_passes or MOST_PASSES
    landscape = ScatterLandscape(
        objective,
        rows,
        k,
        allowed.tolerance,
        passes,
        problem.sizes,
        [[partial(outlying, 0)], [partial(outlying, 1)], [partial(seeds.seeded, k)]],
    )
    found = searched(landscape, allowed.plan, problem, _start_labels(problem, None))
    return found._replace(gains=[gain / scale**2 for gain in found.gains])


def _search_whitened(form: Form, problem: Problem, span: Span) -> Found:
    n, k = problem.rows.n, problem.k
    allowed, labels = budget(problem.effort, n, span.rank, k), _start_labels(problem, span)
    further = None
    if labels is None and form.sphering == "within" and not problem.sizes.are_tight(n, k):
        further = None if problem.max_passes else review(problem.effort, n, span.rank, k)
    if n <= allowed.rows and not further:
        rows = whole(dense(problem.rows.values), problem.weights)
        return searched(
            _landscape(form, problem, rows, span, allowed), allowed.plan, problem, labels
        )
    total_weight = n if problem.weights is None else problem.weights.sum()
    everything = AllRows(problem, _objective(form, np.eye(span.rank), total_weight), span.whiten)
    if labels is None:
        labels = _labels_from_samples(form, problem, span, everything, further)
    everything.start_from(labels)
    least_gain = allowed.final_tolerance * span.rank
    least_gain *= total_weight if form.sphering == "each" else 1
    return finish(everything, span.rank, least_gain, problem.max_passes or MOST_PASSES)[0]


def _labels_from_samples(
    form: Form, problem: Problem, span: Span, everything: AllRows, further: Review | None
) -> Array:
    allowed = budget(problem.effort, problem.rows.n, span.rank, problem.k)
    landscape = _on_sample(form, problem, span, allowed, not further)
    optima = explore(landscape, allowed.plan, problem.seed)
    found = [each.labels for each in optima]
    fits = [(landscape.objective, landscape.totals(each)) for each in found]
    if form.sphering == "each" and problem.effort != "quick":
        # Overlapping clusters may lose to slices, which only the searches under W find.
        pooled = [
            _search_whitened(Form("within", by), problem, span).labels for by in (False, True)
        ]
        fits += [(landscape.objective, everything.totals(each)) for each in pooled]
        fits = _searched_again(form, problem, span, fits) + fits
        # A cluster that is nearly flat may be quite flat once the rows are placed anew.
        placed = chain(starmap(everything.nearest, fits), pooled)
        return next(filter(everything.has_value, placed), pooled[0])
    if further:
        if sliced := reviewed(problem, span, form.trace, landscape.rows, found, further):
            fits = [sliced]
        elif 0 < optima[0].cost < optima[-1].cost * (1 - _DOUBT):
            fits = _searched_again(form, problem, span, fits)
    return everything.nearest(*fits[0])


def _on_sample(
    form: Form, problem: Problem, span: Span, allowed: Budget, slices: bool
) -> ScatterLandscape:
    if problem.rows.n <= allowed.rows:
        sample, sizes = whole(dense(problem.rows.values), problem.weights), problem.sizes
    else:
        sample, sizes = sized_sample(problem, allowed.rows, span.whiten)
    landscape = _landscape(form, problem, sample, span, allowed, slices)
    least = float(landscape.objective.least_size)
    return replace(landscape, sizes=Sizes(*(max(limit, least) for limit in sizes)))


def _searched_again(form: Form, problem: Problem, span: Span, fits: list[_Fit]) -> list[_Fit]:
    """On more rows, and for longer, from these fits and from fresh starts. The best come first."""
    shape = problem.rows.n, span.rank, problem.k
    allowed = second_budget(problem.effort, *shape, form.sphering == "each")
    landscape = replace(_on_sample(form, problem, span, allowed, False), handovers=_HANDOVERS)

    def settled(fit: _Fit) -> Optimum:
        costs = fit[0].placing_costs(landscape.rows.values, fit[1])
        return landscape.settle(costs.argmin(axis=1).astype(np.int32))

    optima = explore(landscape, allowed.plan, problem.seed + 1, run(settled, fits))
    return [(landscape.objective, landscape.totals(each.labels)) for each in optima]


def _objective(form: Form, total: Array, total_weight: float) -> Objective:
    if form.sphering == "each":
        return Separate(len(total), total_weight)
    return Pooled(form.trace, total)


def _landscape(
    form: Form, problem: Problem, rows: Sample, span: Span, allowed: Budget, slices: bool = True
) -> ScatterLandscape:
    rows = rows._replace(values=frozen(span.whiten(rows.values)))
    objective = _objective(form, (rows.values.T * rows.weights) @ rows.values, rows.weights.sum())
    # Determinants too favour slices, once there are several clusters for each axis.
    one_axis = slices and (form.trace or problem.k >= 2 * span.rank)
    starts = start_groups(rows, span.whitening, problem.k, allowed.plan.starts, one_axis)
    passes = problem.max_passes or MOST_PASSES
    return ScatterLandscape(
        objective, rows, problem.k, allowed.tolerance, passes, problem.sizes, starts
    )


def _start_labels(problem: Problem, span: Span | None) -> Array | None:
    """Given labels, with the nearest centre for rows that have none."""
    values, labels, centres = problem.rows.values, problem.start_labels, problem.start_centres
    if labels is not None and labels.min() >= 0:
        return labels.astype(np.int32)
    if labels is not None:
        centres = scatter(values, frozen(labels), problem.k, problem.weights).moments.means
    if centres is None:
        return None
    view = dense if span is None else span.whiten
    rule = NearestCentre(view(centres))
    nearest = per_row(lambda block: rule.assign(view(block)), [values], rule.row_cost())
    return nearest if labels is None else np.where(labels < 0, nearest, labels).astype(np.int32)


def _criterion(name: str, form: Form) -> Criterion:
    plain = Criterion(name, search=partial(search, form), trial_effort="quick")
    if form.sphering == "none":
        return plain
    each = form.sphering == "each"
    for_new_rows = partial(predicting, form) if form.trace else None
    return replace(
        plain,
        unit_free=True,
        passes=Passes("each" if each else "pooled", partial(placing, form), for_new_rows),
        judge=partial(judge, form),
        # A trace gains most from thin slices along one axis, which the likelihood would punish.
        counted_by=_criterion("j4", Form("within")) if form.trace else None,
        # A cluster of barely more rows than columns is nearly flat, and would win for that alone.
        least_rows=(lambda d: 3 * (d + 1)) if each else None,
    )


CRITERIA = [
    _criterion("j_b", Form("none")),
    _criterion("j_b2", Form("none", two_clusters=True)),
    _criterion("j1", Form("within", trace=True, less_rank=True)),
    _criterion("j2", Form("within", trace=True)),
    _criterion("j3", Form("within")),
    _criterion("j4", Form("within")),
    _criterion("j5", Form("total")),
    _criterion("j6", Form("within")),
    _criterion("scott_symons", Form("each")),
]

"""The scatter criteria: `j1` to `j6`, `scott_symons`, `j_b` and `j_b2`.

Three searches serve `j1` to `j6`: the trace of W⁻¹, the determinant of W, and k-means, all on
rows whitened by T.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from partita.blocks.kernel import frozen
from partita.blocks.runner import per_row
from partita.data.advice import Advice, Option
from partita.data.rows import dense
from partita.models.tiles import lens_for
from partita.search import kmeans
from partita.search.kmeans.dense import DensePool
from partita.search.optimum import MOST_PASSES, Found, searched
from partita.search.problem import Criterion, Passes, Problem, Solution
from partita.search.sampling import whole
from partita.search.scatter.between import Between, outlying_labels
from partita.search.scatter.effort import budget
from partita.search.scatter.landscape import ScatterLandscape
from partita.search.scatter.outcome import Form, judge, placing, predicting, solution_of
from partita.search.scatter.whitened import search_whitened, start_labels
from partita.summaries.scatter import Scatter, scatter
from partita.summaries.span import Span

MOST_COLUMNS = 2000
MOST_DENSIFIED_CELLS = 1 << 28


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
            found = search_whitened(form, problem, everything.span)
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
    found = searched(landscape, allowed.plan, problem, start_labels(problem, None))
    return found._replace(gains=[gain / scale**2 for gain in found.gains])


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

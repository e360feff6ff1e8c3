"""The scatter criteria: `j1` to `j6`, `scott_symons`, `j_b` and `j_b2`.

Three searches serve `j1` to `j6`: the trace of W⁻¹, the determinant of W, and k-means, all on
rows whitened by T.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.rows import dense
from partita.models.centres import NearestCentre
from partita.models.tiles import lens_for
from partita.search import kmeans
from partita.search.finishing import finish
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.effort import Budget
from partita.search.optimum import MOST_PASSES, Found, searched
from partita.search.problem import Problem, Solution
from partita.search.sampling import Sample, sample_of, whole
from partita.search.scatter.all_rows import AllRows
from partita.search.scatter.between import Between, outlying_labels
from partita.search.scatter.effort import budget
from partita.search.scatter.landscape import ScatterLandscape
from partita.search.scatter.objective import Objective
from partita.search.scatter.outcome import solution_of
from partita.search.scatter.pooled import Pooled
from partita.search.scatter.separate import Separate
from partita.search.scatter.starts import start_groups
from partita.search.strategy import explore
from partita.summaries.scatter import Scatter, scatter
from partita.summaries.span import Span

MOST_COLUMNS = 2000
MOST_DENSIFIED_CELLS = 1 << 28


def search(problem: Problem) -> Solution:
    _check(problem)
    values, name = problem.rows.values, problem.criterion
    everything = scatter(values, np.zeros(problem.rows.n, np.int32), 1, problem.weights)
    if problem.k == 1:
        found = Found(np.zeros(problem.rows.n, np.int32), [], True)
    elif name in ("j_b", "j_b2"):
        found = _search_between(problem, everything)
    else:
        problem = _with_room(problem, everything.span.rank)
        found = (_search_j5 if name == "j5" else _search_whitened)(problem, everything.span)
    return solution_of(problem, found, everything)


def _check(problem: Problem) -> None:
    name, rows = problem.criterion, problem.rows
    if problem.metric != "euclidean":
        raise ValueError(
            f"{name} rests on scatter matrices, so it cannot use the metric {problem.metric!r}. "
            "The criterion 'medoid' takes any metric"
        )
    if problem.metric_options:
        raise ValueError(f"{name} takes no option {next(iter(problem.metric_options))!r}")
    if name == "j_b2" and problem.k != 2:
        raise ValueError(f"j_b2 compares two clusters, so it needs k=2, not k={problem.k}")
    if rows.sparse and rows.n * rows.d > MOST_DENSIFIED_CELLS:
        raise ValueError(
            f"{name} centres the rows, which would fill in all {rows.n:,} × {rows.d:,} cells of "
            "this sparse matrix. Use j_w, or reduce the columns first"
        )
    if name not in ("j_b", "j_b2") and rows.d > MOST_COLUMNS:
        raise ValueError(
            f"{name} takes at most {MOST_COLUMNS:,} columns, not {rows.d:,}, and needs many more "
            "rows than columns. Use j_w, or reduce the columns first"
        )


def _with_room(problem: Problem, rank: int) -> Problem:
    separate = problem.criterion == "scott_symons"
    needed = problem.k * (rank + 1) if separate else problem.k + rank
    if problem.rows.n < needed:
        raise ValueError(
            f"too few rows for a span of {rank}: {problem.criterion} with k={problem.k} needs "
            f"{needed} rows, but there are {problem.rows.n}. Use j_w, or fewer columns"
        )
    return replace(problem, min_size=max(problem.min_size, rank + 1)) if separate else problem


def _search_j5(problem: Problem, span: Span) -> Found:
    whitened = per_row(span.whiten, [problem.rows.values], 8 * problem.rows.d)
    centres = None if problem.start_centres is None else span.whiten(problem.start_centres)
    rows = replace(problem.rows, values=frozen(whitened))
    found = kmeans.search(replace(problem, rows=rows, criterion="j_w", start_centres=centres))
    return Found(found.labels, [0.0, *-np.diff(found.history)], found.converged)


def _search_between(problem: Problem, everything: Scatter) -> Found:
    summary = everything.moments
    scale = math.sqrt(summary.n / summary.total_ss)
    centred = (dense(problem.rows.values) - summary.grand_mean) * scale
    rows = whole(frozen(centred), problem.weights)
    n, d, k = problem.rows.n, problem.rows.d, problem.k
    outlying = partial(outlying_labels, centred, k, problem.min_size)
    seeds = DensePool(*rows, lens_for(centred))
    # A sample would do away with the very rows that decide these criteria.
    allowed = budget(problem.effort, n, d, k)
    objective, passes = Between(problem.criterion == "j_b2"), problem.max_passes or MOST_PASSES
    landscape = ScatterLandscape(
        objective,
        rows,
        k,
        allowed.tolerance,
        passes,
        problem.min_size,
        [[outlying], [partial(seeds.seeded, k)]],
    )
    found = searched(landscape, allowed.plan, problem, _start_labels(problem, None))
    return found._replace(gains=[gain / scale**2 for gain in found.gains])


def _search_whitened(problem: Problem, span: Span) -> Found:
    allowed = budget(problem.effort, problem.rows.n, span.rank, problem.k)
    values, labels = problem.rows.values, _start_labels(problem, span)
    if problem.rows.n <= allowed.rows:
        landscape = _landscape(problem, whole(values, problem.weights), span, allowed)
        return searched(landscape, allowed.plan, problem, labels)
    total_weight = problem.rows.n if problem.weights is None else problem.weights.sum()
    rows = AllRows(problem, _objective(problem, np.eye(span.rank), total_weight), span.whiten)
    if labels is None:
        sample = sample_of(problem, allowed.rows, span.whiten)
        landscape = _landscape(problem, sample, span, allowed)
        best = explore(landscape, allowed.plan, problem.seed)[0]
        labels = rows.nearest(landscape.totals(best.labels))
    rows.start_from(labels)
    least_gain = allowed.final_tolerance * span.rank
    least_gain *= total_weight if problem.criterion == "scott_symons" else 1
    return finish(rows, span.rank, least_gain, problem.max_passes or MOST_PASSES)[0]


def _objective(problem: Problem, total: Array, total_weight: float) -> Objective:
    if problem.criterion == "scott_symons":
        return Separate(len(total), total_weight)
    return Pooled(problem.criterion in ("j1", "j2"), total)


def _landscape(problem: Problem, rows: Sample, span: Span, allowed: Budget) -> ScatterLandscape:
    rows = rows._replace(values=frozen(span.whiten(rows.values)))
    objective = _objective(
        problem, (rows.values.T * rows.weights) @ rows.values, rows.weights.sum()
    )
    # Determinants too favour slices, once there are several clusters for each axis.
    one_axis = problem.criterion in ("j1", "j2") or problem.k >= 2 * span.rank
    starts = start_groups(rows, span.whitening, problem.k, allowed.plan.starts, one_axis)
    passes = problem.max_passes or MOST_PASSES
    return ScatterLandscape(
        objective, rows, problem.k, allowed.tolerance, passes, problem.min_size, starts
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

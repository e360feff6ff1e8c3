"""`cluster`: checks the request, picks the rows to learn from, and numbers the result."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from partita.api import request, streamed
from partita.api.clustering import Clustering
from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array, frozen
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import weights_for
from partita.data.gaps import learnable
from partita.data.labels import numbered_by_size
from partita.data.mapped import is_large_map
from partita.data.rows import Rows, blank_rows
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import fit_metric, metric_class
from partita.models.model import Model
from partita.models.transforms import Select
from partita.search.criteria import FAMILY_OF, SYNONYMS
from partita.search.problem import EFFORTS, Problem
from partita.selection.choice import Choice
from partita.selection.plan import choose, resolved
from partita.summaries.moments import moments


def cluster(
    X: Any,
    k: int | Iterable[int] | None = None,
    criterion: str = "auto",
    *,
    metric: str = "euclidean",
    weights: Any = None,
    min_size: int | None = None,
    outliers: bool = False,
    missing: str = "error",
    init: Any = None,
    effort: str = "normal",
    seed: int = 0,
    max_passes: int | None = None,
    roles: str | Mapping[str, str] | None = None,
    **metric_options: Any,
) -> Clustering:
    """Partitions the rows of X.

    Args:
        X: An array, a list of rows, a frame, a sparse matrix, or a Dask array or frame.
        k: A number of clusters, a range to choose from, or None for 1 to 12 and more if needed.
        criterion: What to optimise on X as given. "auto" chooses it, whatever the columns' units.
        metric: The distance between rows. Its options, such as `p`, are further keywords.
        weights: One number per row. A row of weight 0 is labelled but not learnt from.
        min_size: The fewest rows that a cluster may have.
        outliers: Whether rows that fit no cluster get the label -1.
        missing: "error", or "place" to label a row by the cells it has (-1 if it has none).
        init: Labels or centres to refine.
        effort: "quick", "normal" or "thorough".
        seed: With the data, it fixes the result on any number of threads.
        max_passes: Ends a descent early. `converged` on the result says whether it did.
        roles: "auto" picks a frame's columns as the command does; a mapping overrides some roles.
    """
    criterion = one_of("criterion", criterion, ["auto", *FAMILY_OF, *SYNONYMS])
    metric = metric_class(metric).name
    if is_large_map(X) and not streamed.can_search(criterion, metric):
        X = np.asarray(X)
    rows, left_out = request.rows_to_cluster(X, criterion, metric, missing, roles)
    settings: dict[str, Any] = {"criterion": criterion, "metric": metric, "missing": missing}
    settings["left_out"] = left_out
    criterion, metric = resolved(SYNONYMS.get(criterion, criterion), metric, rows)
    request.require_ordered_columns(rows, metric)
    if rows.chunked:
        streamed.require_searchable(criterion, metric)
    elif metric != "precomputed":
        warn_if_distances(rows)
    if metric_options and metric == "euclidean":
        raise TypeError(f"cluster got an unknown argument {next(iter(metric_options))!r}")
    if max_passes is not None and criterion == "auto":
        raise ValueError("max_passes limits the descent of a named criterion: name one")
    given = Problem(
        rows=rows,
        k=1,
        criterion=criterion,
        weights=weights_for(weights, rows.values),
        metric=metric,
        metric_options=metric_options,
        min_size=whole_number("min_size", 1 if min_size is None else min_size, 1),
        outliers=bool(outliers),
        effort=one_of("effort", effort, EFFORTS),
        seed=whole_number("seed", seed, 0),
        max_passes=None if max_passes is None else whole_number("max_passes", max_passes, 1),
    )
    whole, init = streamed.prepared(given, init) if rows.chunked else (given, init)
    whole, started_with = (whole, None) if init is None else request.with_start(whole, init)
    counts = request.counts_from(k, started_with)
    settings["k"] = None if counts.open_ended else counts.ks if counts.ks[1:] else counts.least
    settings |= {name: getattr(whole, name) for name in ("min_size", "outliers", "effort", "seed")}
    with single_threaded_blas():
        problem, used = _to_learn_from(whole, may_have_gaps=missing == "place" or metric == "gower")
        choice = choose(problem, request.feasible(counts, problem))
        result = _result(choice, problem, whole, used, settings)
        return streamed.with_lazy_labels(result, given, X) if rows.chunked else result


def _to_learn_from(whole: Problem, may_have_gaps: bool) -> tuple[Problem, Array | None]:
    """The problem that a search sees, and its rows' positions if they are not all of them."""
    if whole.rows.chunked:
        return streamed.to_learn_from(whole, may_have_gaps), None
    if whole.weights is None and not may_have_gaps:
        return whole, None
    rows = whole.rows
    usable = np.ones(rows.n, bool) if whole.weights is None else whole.weights > 0
    if whole.metric == "gower":
        metric_class("gower").require_dense(rows)
        usable &= ~blank_rows(rows.values)
    elif may_have_gaps and whole.metric != "precomputed":
        rows, usable = learnable(rows, usable)
    if usable.all():
        return replace(whole, rows=rows), None
    if whole.metric not in ("euclidean", "gower") and usable.any():
        # Here an error can still name a row by its place in X.
        gapless = rows if rows.sparse else replace(rows, values=frozen(np.nan_to_num(rows.values)))
        fit_metric(whole.metric, gapless, 1.0 * usable, whole.metric_options)
    used = np.flatnonzero(usable)
    return replace(whole, rows=rows).among(used), used


def _result(
    choice: Choice, problem: Problem, whole: Problem, used: Array | None, settings: dict[str, Any]
) -> Clustering:
    solution, rows, k = choice.solution, whole.rows, choice.k
    steps, labels, centre_rows = choice.steps, solution.labels, solution.centre_rows
    if used is not None:
        if problem.metric == "precomputed":
            steps = (Select(used), *steps)
        labels = _with_the_rest(Model(k, rows.schema, steps, solution.rule), rows, labels, used)
        centre_rows = None if centre_rows is None else used[centre_rows]
    centres = solution.centres
    if centres is None:
        centres = moments(problem.rows.values, solution.labels, k, problem.weights).means
    if rows.chunked:
        choice, labels, order, sizes = streamed.numbered(choice, problem, whole)
    else:
        labels, order, sizes = numbered_by_size(labels, k)
    return Clustering(
        model=Model(k, rows.schema, steps, solution.rule.reordered(order)),
        criterion=choice.criterion,
        value=float(solution.value),
        sizes=tuple(sizes.tolist()),
        centres=centres[order],
        centre_rows=None if centre_rows is None else centre_rows[order],
        history=solution.history,
        converged=bool(solution.converged),
        candidates=choice.candidates,
        explanation=choice.explanation,
        notices=(*rows.schema.notices(), *choice.notices),
        metric=choice.metric,
        metric_options=problem.metric_options,
        settings=settings,
        labels=labels,
        rows=rows,
        weights=whole.weights,
        search_order=order,
    )


def _with_the_rest(model: Model, rows: Rows, found: Array, used: Array) -> Array:
    labels = np.empty(rows.n, np.int32)
    rest = np.delete(np.arange(rows.n), used)
    labels[used], labels[rest] = found, model.assign(rows.take(rest))
    return labels

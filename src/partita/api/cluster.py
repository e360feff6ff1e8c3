"""`cluster`: checks the request, picks the rows to learn from, and numbers the result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from partita.api.clustering import Clustering
from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array, frozen
from partita.data.arguments import one_of, whole_number
from partita.data.distinct import distinct_rows
from partita.data.labels import NOISE, as_labels
from partita.data.rows import Rows, as_rows
from partita.data.weights import as_weights
from partita.models.model import Model
from partita.search.criteria import FAMILY_OF, SYNONYMS, solve
from partita.search.problem import EFFORTS, Problem
from partita.selection.choice import Choice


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
    **metric_options: Any,
) -> Clustering:
    """Partitions the rows of X."""
    criterion = one_of("criterion", criterion, ["auto", *FAMILY_OF, *SYNONYMS])
    one_of("missing", missing, ("error", "place"))
    gower = metric == "gower"
    rows = as_rows(X, allow_missing=gower or missing == "place", categories=gower)
    weights = as_weights(weights, rows.n)
    k = whole_number("k", k, 1)
    if (found := distinct_rows(rows, k)) < k:
        raise ValueError(f"k={k} is more than the {found} distinct rows")
    problem = Problem(
        rows,
        k,
        SYNONYMS.get(criterion, criterion),
        weights,
        metric,
        metric_options,
        whole_number("min_size", 1 if min_size is None else min_size, 1),
        outliers,
        effort=one_of("effort", effort, EFFORTS),
        seed=whole_number("seed", seed, 0),
        max_passes=max_passes,
    )
    if init is not None:
        if np.ndim(init) == 1 and len(init) == rows.n:
            problem = replace(problem, start_labels=as_labels(init, rows.n).codes)
        else:
            problem = replace(problem, start_centres=frozen(as_rows(init).values, np.float64))
    with single_threaded_blas():
        choice = Choice(k, problem.criterion, metric, solve(problem))
        return _result(choice, problem, rows, {"missing": missing, "seed": seed, "effort": effort})


def _result(choice: Choice, problem: Problem, rows: Rows, settings: dict[str, Any]) -> Clustering:
    solution = choice.solution
    sizes = np.bincount(solution.labels + 1, minlength=choice.k + 1)[1:]
    firsts = [int(np.argmax(solution.labels == label)) for label in range(choice.k)]
    order = np.lexsort((firsts, -sizes))
    labels: Array = np.append(np.argsort(order), NOISE).astype(np.int32)[solution.labels]
    centres = solution.centres
    if centres is None:
        from partita.summaries.moments import moments

        centres = moments(rows.values, frozen(solution.labels), choice.k, problem.weights).means
    return Clustering(
        model=Model(choice.k, rows.schema, choice.steps, solution.rule.reordered(order)),
        criterion=choice.criterion,
        value=solution.value,
        sizes=tuple(sizes[order].tolist()),
        centres=centres[order],
        centre_rows=None if solution.centre_rows is None else solution.centre_rows[order],
        history=solution.history,
        converged=solution.converged,
        candidates=choice.candidates,
        explanation=choice.explanation,
        notices=choice.notices,
        metric=choice.metric,
        metric_options=problem.metric_options,
        settings=settings,
        labels=labels,
        rows=rows,
        weights=problem.weights,
    )

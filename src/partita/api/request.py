"""Checks the arguments of `cluster` that depend on the rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from partita.blocks.chunked import source_of
from partita.blocks.kernel import frozen
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import (
    NEEDS_MEMORY,
    Scan,
    alongside,
    rows_from,
)
from partita.data.labels import as_labels
from partita.data.rows import Rows, as_rows, dense, is_dask, is_frame
from partita.measures.registry import metric_class
from partita.search.problem import Criterion, Problem
from partita.selection.choice import Counts
from partita.selection.criteria import MODULE_OF, criterion_named

if TYPE_CHECKING:
    from partita.data.roles import Roles

_MOST_COUNTS = 200
# No more than a search would draw as its sample.
_FEW_ROWS, _FEW_CELLS = 50_000, 1 << 22
_PLAIN_NUMBERS = Rows.of(np.empty((0, 1)))


def rows_to_cluster(
    X: Any, criterion: Criterion, metric: str, gaps: bool, roles: str | Mapping[str, str] | None
) -> tuple[Rows, dict[str, str]]:
    """The rows, and why each other column of a frame was left out."""
    kind, like, left_out = metric_class(metric), None, {}
    words = takes_words(criterion, metric)
    if roles is not None:
        found = roles_of(X, roles, words or kind.takes_mixed)
        like, left_out = found.schema, dict(found.left_out)
        gaps = gaps or (words and like.has_words)
    elif words and (is_frame(X) or is_dask(X) or isinstance(X, Scan)):
        from partita.data.roles.worded import columns_of_words

        like, left_out = columns_of_words(X)
        gaps = gaps or like is not None
    streams, mixed = can_search(criterion.name, metric), kind.takes_mixed
    return rows_from(X, streams=streams, allow_missing=gaps, categories=mixed, like=like), left_out


def takes_words(criterion: Criterion, metric: str) -> bool:
    return bool(criterion.is_mixed) and metric_class(metric).is_euclidean


def can_search(criterion: str, metric: str) -> bool:
    """Whether plain numbers in chunks could be clustered so."""
    record, metric = criterion_named(criterion), metric_class(metric).name
    if record.resolve:
        record, metric = record.resolve(_PLAIN_NUMBERS, metric)
    return record.streams and metric_class(metric).streams


def roles_of(X: Any, roles: str | Mapping[str, str], answers: bool) -> "Roles":
    from partita.data.roles import assign_roles

    if isinstance(roles, str):
        one_of("roles", roles, ["auto"])
    overrides = None if isinstance(roles, str) else roles
    if isinstance(X, Scan):
        return X.roles(overrides, answers)
    if is_dask(X) and hasattr(X, "columns"):
        from partita.data.roles.worded import excerpt_of

        X = excerpt_of(X)
    if not is_frame(X):
        raise TypeError("roles needs a frame with named columns, or a scanned table")
    return assign_roles(X, overrides, answers=answers)


def require_ordered_columns(rows: Rows, metric: str) -> None:
    for column in () if metric_class(metric).takes_categories else rows.schema.columns or ():
        if column.role == "category" and len(column.levels) > 2:
            raise ValueError(
                f"column {column.name!r} holds categories, which the metric {metric!r} cannot "
                "measure. Leave it out, or use the metric 'gower'"
            )


def searchable(problem: Problem, init: Any) -> tuple[Problem, Any]:
    """A few rows in chunks are gathered. For more, labels to refine become their means."""
    rows, weights = problem.rows, problem.weights
    if rows.source.in_memory:
        return problem, init
    if not (problem.criterion.streams and problem.metric_class.streams):
        under = "" if problem.metric_class.is_euclidean else f" under the metric {problem.metric!r}"
        able = ", ".join(name for name in MODULE_OF if criterion_named(name).streams)
        raise ValueError(
            f"the criterion {problem.criterion.name!r}{under} {NEEDS_MEMORY}. Choose from {able}, "
            "or cluster a sample and predict the rest"
        )
    of_labels = np.ndim(init) == 1 and (rows.d > 1 or is_dask(init) or len(init) == rows.n)
    init = alongside(init, rows.source, "init") if of_labels else init
    if rows.n <= _FEW_ROWS and rows.n * rows.d <= _FEW_CELLS:
        rows = replace(rows, values=frozen(rows.source.gathered()))
        weights = None if weights is None else frozen(source_of(weights).gathered())
        return replace(problem, rows=rows, weights=weights), source_of(init).gathered()
    if not of_labels:
        return problem, init
    from partita.summaries.labelled import labelled

    partition = labelled(rows, init, weights)
    if not partition.k:
        raise ValueError("init puts no row in a cluster")
    return problem, partition.moments.means


def with_start(problem: Problem, init: Any) -> tuple[Problem, int]:
    """The problem with `init` as its labels or centres, and the number of clusters in it."""
    rows = problem.rows
    if isinstance(init, str):
        raise TypeError(f"init must be labels or centres to refine, not {init!r}")
    shape = np.shape(init)
    if len(shape) == 1 and (shape[0] == rows.n or rows.d > 1):
        labels = as_labels(init, rows.n, name="init")
        if not labels.k:
            raise ValueError("init puts no row in a cluster")
        return replace(problem, start_labels=labels.codes), labels.k
    centres = as_rows(init, like=rows.schema, name="init")
    return replace(problem, start_centres=frozen(dense(centres.values), np.float64)), centres.n


def counts_from(k: int | Iterable[int] | None, given_by_init: int | None) -> Counts:
    if k is None:
        return Counts((given_by_init,), False) if given_by_init else Counts()
    several = isinstance(k, Iterable) and not isinstance(k, str)
    ks: set[int] = set()
    for each in k if several else [k]:  # type: ignore[union-attr]
        ks.add(whole_number("k", each, 1))
        if len(ks) > _MOST_COUNTS:
            raise ValueError(f"k may offer at most {_MOST_COUNTS} numbers to choose from")
    if not ks:
        raise ValueError("k is an empty range")
    if given_by_init and given_by_init not in ks:
        raise ValueError(f"init has {given_by_init} clusters, but k={k}")
    return Counts((given_by_init,) if given_by_init else tuple(sorted(ks)), False)

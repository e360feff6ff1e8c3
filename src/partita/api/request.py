"""Checks the arguments of `cluster` that depend on the rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from partita.blocks.kernel import frozen
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import chunked_rows, comes_in_chunks
from partita.data.distinct import distinct_rows
from partita.data.labels import as_labels, cluster_sums
from partita.data.rows import Rows, as_rows, dense, is_frame
from partita.search.problem import Problem
from partita.selection.choice import Counts

_MOST_COUNTS = 200


def rows_to_cluster(
    X: Any, criterion: str, metric: str, missing: str, roles: str | Mapping[str, str] | None
) -> tuple[Rows, dict[str, str]]:
    """The rows, and why each other column of a frame was left out."""
    gaps = one_of("missing", missing, ("error", "place")) == "place" or metric == "gower"
    if comes_in_chunks(X):
        if roles is not None:
            raise TypeError("roles needs a frame in memory. Select the columns to cluster instead")
        return chunked_rows(X, allow_missing=gaps), {}
    if roles is not None:
        from partita.data.roles import assign_roles

        if not is_frame(X):
            raise TypeError("roles needs X to be a frame with named columns")
        if isinstance(roles, str):
            one_of("roles", roles, ["auto"])
        found = assign_roles(
            X, None if isinstance(roles, str) else roles, answers=metric == "gower" or None
        )
        return as_rows(X, allow_missing=gaps, like=found.schema), dict(found.left_out)
    if criterion == "auto" and metric == "euclidean" and is_frame(X):
        from partita.data.roles.worded import schema_of_words

        if schema := schema_of_words(X):
            return as_rows(X, allow_missing=True, like=schema), {}
    return as_rows(X, allow_missing=gaps, categories=metric == "gower"), {}


def require_ordered_columns(rows: Rows, metric: str) -> None:
    for column in rows.schema.columns or ():
        if (
            column.role == "category"
            and len(column.levels) > 2
            and metric not in ("gower", "hamming")
        ):
            raise ValueError(
                f"column {column.name!r} holds categories, which the metric {metric!r} cannot "
                "measure. Leave it out, or use the metric 'gower'"
            )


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


def feasible(counts: Counts, problem: Problem) -> Counts:
    """The counts that the rows can hold."""
    n, least = problem.rows.n, counts.least
    if n < 2:
        raise ValueError(f"too few rows: clustering needs at least 2 that it can use, and has {n}")
    distinct = distinct_rows(problem.rows, min(counts.most, n))
    if distinct < least:
        raise ValueError(f"k={least} asks for more clusters than the {distinct} distinct rows")
    if least * problem.min_size > n:
        raise ValueError(
            f"k={least} clusters of min_size={problem.min_size} need {least * problem.min_size} "
            f"rows, and there are {n}"
        )
    if problem.start_labels is not None and not cluster_sums(problem.start_labels, least).all():
        raise ValueError("a cluster of init has only rows with weight 0 or missing cells")
    most = min(distinct, n // problem.min_size)
    ks = tuple(k for k in counts.ks if k <= most)
    return Counts(ks, counts.open_ended)

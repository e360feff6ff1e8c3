"""Checks the arguments of `cluster` that depend on the rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from partita.blocks.chunked import PerRow, source_of
from partita.blocks.kernel import Array, frozen
from partita.data.advice import Advice, Option
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import NEEDS_MEMORY, opened
from partita.data.rows import Rows, as_rows, dense, is_frame
from partita.measures.metric import Metric
from partita.measures.registry import metric_class
from partita.search.problem import Criterion, Problem
from partita.selection.choice import Counts
from partita.selection.criteria import MODULE_OF, criterion_named

if TYPE_CHECKING:
    from partita.data.roles import Roles

_K, _MOST_COUNTS = Option("k", bare=True), 200
# No more than a search would draw as its sample.
_FEW_ROWS, _FEW_CELLS = 50_000, 1 << 22
_PLAIN_NUMBERS = Rows.of(np.empty((0, 1)))


def rows_to_cluster(
    X: Any, criterion: Criterion, metric: str, gaps: bool, roles: str | Mapping[str, str] | None
) -> tuple[Rows, dict[str, str]]:
    """The rows, and why each other column of a frame was left out."""
    kind, like, left_out = metric_class(metric), None, {}
    given = opened(X, streams=(streams := can_search(criterion.name, metric)))
    if not streams:
        given.require_memory(partial(_unstreamed, criterion.name, metric))
    words = takes_words(criterion, metric)
    if roles is not None:
        found = roles_of(X, roles, words or kind.takes_mixed)
        like, left_out = found.schema, dict(found.left_out)
        gaps = gaps or (words and like.has_words)
    elif words and is_frame(given.head):
        from partita.data.roles.worded import columns_of_words

        like, left_out = columns_of_words(X)
        gaps = gaps or like is not None
    return given.rows(like, gaps, kind.takes_mixed, "X"), left_out


def takes_words(criterion: Criterion, metric: str) -> bool:
    return bool(criterion.is_mixed) and metric_class(metric).is_euclidean


@cache
def can_search(criterion: str, metric: str) -> bool:
    """Whether plain numbers in chunks could be clustered so."""
    record, kind = _resolved(criterion, metric)
    return record.streams and kind.streams


def _resolved(criterion: str, metric: str) -> tuple[Criterion, type[Metric]]:
    record, metric = criterion_named(criterion), metric_class(metric).name
    if record.resolve:
        record, metric = record.resolve(_PLAIN_NUMBERS, metric)
    return record, metric_class(metric)


def _unstreamed(criterion: str, metric: str) -> str:
    record, kind = _resolved(criterion, metric)
    under = "" if kind.is_euclidean else f" under the metric {kind.name!r}"
    able = ", ".join(name for name in MODULE_OF if criterion_named(name).streams)
    return (
        f"the criterion {record.name!r}{under} {NEEDS_MEMORY}. Choose from {able}, "
        "or cluster a sample and predict the rest"
    )


def roles_of(X: Any, roles: str | Mapping[str, str], answers: bool) -> "Roles":
    if isinstance(roles, str):
        one_of("roles", roles, ["auto"])
    if not is_frame((given := opened(X)).head):
        raise TypeError("roles needs a frame with named columns, or a scanned table")
    return given.roles(None if isinstance(roles, str) else roles, answers=answers)


def require_ordered_columns(rows: Rows, metric: str) -> None:
    for column in () if metric_class(metric).takes_categories else rows.schema.columns or ():
        if column.role == "category" and len(column.levels) > 2:
            fault = f"column {column.name!r} holds categories, which the metric {metric!r} cannot "
            remedy = "measure. Leave it out, or use "
            raise ValueError(Advice(fault, remedy, Option("metric", "gower")))


def searchable(rows: Rows, weights: PerRow | None) -> tuple[Rows, Array | None]:
    """A few rows are searched in memory, wherever they are stored."""
    if rows.n > _FEW_ROWS or rows.n * rows.d > _FEW_CELLS:
        return rows, cast("Array | None", weights)
    return Rows(rows.source.gathered(), rows.schema), source_of(weights).gathered()


def with_start(problem: Problem, init: Any) -> tuple[Problem, int]:
    """The problem with `init` as its labels or centres, and the number of clusters in it."""
    rows = problem.rows
    if isinstance(init, str):
        raise TypeError(f"init must be labels or centres to refine, not {init!r}")
    shape = np.shape(init)
    if len(shape) == 1 and (shape[0] == rows.n or rows.d > 1):
        from partita.summaries.labelled import labelled

        partition = labelled(rows, init, None, name="init")
        if not partition.k:
            raise ValueError("init puts no row in a cluster")
        return replace(problem, start_labels=partition.codes), partition.k
    centres = as_rows(init, like=rows.schema, name="init")
    return replace(problem, start_centres=frozen(dense(centres.values), np.float64)), centres.n


def counts_from(k: int | Iterable[int] | None, given_by_init: int | None) -> Counts:
    if k is None:
        return Counts((given_by_init,), False) if given_by_init else Counts()
    several = not isinstance(k, int | str) and isinstance(k, Iterable)
    ks: set[int] = set()
    for each in k if several else [k]:  # type: ignore[union-attr]
        ks.add(whole_number("k", each, 1))
        if len(ks) > _MOST_COUNTS:
            raise ValueError(
                Advice(_K, f" may offer at most {_MOST_COUNTS} numbers to choose from")
            )
    if not ks:
        raise ValueError(Advice(_K, " is an empty range"))
    if given_by_init and given_by_init not in ks:
        raise ValueError(f"init has {given_by_init} clusters, but k={k}")
    return Counts((given_by_init,) if given_by_init else tuple(sorted(ks)), False)

"""Who is typical of each cluster, and the tree of a small hierarchy."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.frames import Series, spelled
from partita.data.rows import Rows, dense, rows_with_gaps
from partita.measures.registry import fit_metric
from partita.models.centres import NearestCentre
from partita.models.members import NearestMembers
from partita.models.model import Model
from partita.models.sets import LINKAGES
from partita.selection.result import Result
from partita.summaries.moments import moments
from partita.summaries.space import Space

_ROWS_AT_ONCE = 20_000
_MOST_NAMED_IN_ALL, _LEAST_NAMED = 400, 5
_MOST_LEAVES = 150


class Dendrogram(NamedTuple):
    merges: Array
    labels: Array
    names: tuple[str, ...] | None


def typical_rows(result: Result, count: int) -> dict[int, Array]:
    """Of a result in memory: the complete rows nearest their own cluster come first."""
    rows, labels, model = result.clustered_rows(), result.labels, _central(result)
    own = np.empty(rows.n)
    for first in range(0, rows.n, _ROWS_AT_ONCE):
        some = np.arange(first, min(first + _ROWS_AT_ONCE, rows.n))
        own[some] = model.distances(rows.take(some))[some - first, labels[some]]
    order = np.lexsort((own, rows_with_gaps(rows.values), labels))
    starts = labels[order].searchsorted(np.arange(result.k + 1))
    return {c: order[starts[c] : starts[c + 1]][:count] for c in range(result.k)}


def named_members(result: Result, cells: Series) -> tuple[tuple[str, ...], ...]:
    """Each cluster's names, the most typical first: all of them, if the table is small."""
    n = len(result.labels)
    count = n if n <= _MOST_NAMED_IN_ALL else max(_LEAST_NAMED, 100 // result.k)
    return tuple(_names_at(cells, own) for own in typical_rows(result, count).values())


def _names_at(cells: Series, positions: Array) -> tuple[str, ...]:
    chosen = cells[positions.tolist()]
    blank = chosen.is_null().to_list()
    return tuple(
        f"(row {at})" if absent else spelled(cell)
        for at, cell, absent in zip(positions, chosen.to_list(), blank, strict=True)
    )


def dendrogram_of(result: Result, cells: Series | None) -> Dendrogram | None:
    """Of the rows that the tree was built from."""
    rows, metric = result.clustered_rows(), result.metric_class
    if result.criterion not in LINKAGES or rows.n > _MOST_LEAVES:
        return None
    from partita.search.hierarchy.trees import tree

    usable = result.measurable(rows.values) & (result.labels >= 0)
    kept = np.flatnonzero(usable if result.weights is None else usable & (result.weights > 0))
    if len(kept) < 2:
        return None
    some = metric.among(rows, kept)
    some = some if metric.is_matrix else result.model.transformed_rows(some)
    space = Space(some, fit_metric(result.metric, some, None, result.metric_options))
    names = None if cells is None else _names_at(cells, kept)
    return Dendrogram(tree(space, LINKAGES[result.criterion]), result.labels[kept], names)


def _central(result: Result) -> Model:
    """A model under which near means central. Every row is near its nearest neighbour."""
    model = result.model
    rule = model.rule.untrimmed
    if isinstance(rule, NearestMembers):
        return replace(model, rule=replace(rule, summary="average"))
    if rule.kind != "prototypes":
        return model
    rows: Rows = model.transformed_rows(result.clustered_rows())
    labels = frozen(np.where(rows_with_gaps(rows.values), -1, result.labels), np.int32)
    means = moments(frozen(dense(rows.values)), labels, result.k, result.weights).means
    return replace(model, rule=NearestCentre(means))

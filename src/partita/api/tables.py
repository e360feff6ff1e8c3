"""From a table, in memory or scanned, to the rows, weights and labels that a call works on."""

from collections.abc import Collection, Sequence
from functools import partial
from operator import add, or_
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.api.source import Choosing, Notify, listed
from partita.blocks.chunked import PerRow, source_of
from partita.blocks.kernel import Array
from partita.data.arguments import one_of
from partita.data.chunked import opened, rows_from
from partita.data.files.table import Table
from partita.data.frames import folded
from partita.data.labels import NOISE
from partita.data.roles import Roles
from partita.data.rows import Rows, rows_with_values
from partita.measures.haversine import coordinates_among
from partita.measures.registry import metric_class
from partita.report.figures import counted


class Features(NamedTuple):
    rows: Rows
    roles: Roles
    weights: PerRow | None


def features_of(
    table: Table, choosing: Choosing, labels: Collection[str] = (), words: bool = False
) -> Features:
    """`words` says that the method takes categories, whatever its metric."""
    roles = _roles_of(table, choosing, labels, words)
    rows = rows_from(table.values(), allow_missing=True, like=roles.schema, name="the table")
    weights = weights_in(table, choosing.weights)
    return Features(rows, roles, None if weights is None else rows.map(_if_placed, weights))


def weights_in(table: Table, name: str | None) -> PerRow | None:
    if name is not None and not _dtype(table, name).is_numeric():
        raise ValueError(f"the weights in column {name!r} must be numbers")
    return None if name is None else _mapped(table, name, _numbers)


def labels_in(table: Table, name: str, notify: Notify) -> PerRow:
    """Numbers as they are and words as codes, with NaN for a missing label."""
    if (dtype := _dtype(table, name)).is_nested():
        raise ValueError(f"column {name!r} holds lists or records, not labels")
    if dtype.is_numeric():
        return _mapped(table, name, _numbers)
    words = sorted(source_of(table.frames([name])).fold(_words, or_))
    spellings: dict[str, str] = {}
    if twin := next((w for w in words if spellings.setdefault(folded(w), w) != w), None):
        both = f"{spellings[folded(twin)]!r} and {twin!r}"
        notify(f"In column {name!r}, {both} are spelled almost alike, but count as two labels.")
    codes = {word: NOISE if word == str(NOISE) else at for at, word in enumerate(words)}
    return _mapped(table, name, partial(_coded, codes))


def judgeable(
    rows: Rows, weights: PerRow | None, labels: Sequence[PerRow], judge: Any, notify: Notify
) -> tuple[Rows, PerRow | None, list[PerRow]]:
    """The rows that have what an index needs. Says how many do not.

    `judge` is a metric's name, or the result whose columns they are judged in.
    """
    measurable = (metric_class(judge) if isinstance(judge, str) else judge).measurable
    kept = rows.map(partial(_complete, measurable), *labels)
    some, weights, *judged = rows.where(kept, weights, *labels)
    if not some.n:
        raise ValueError("every row lacks a label or a value. Leave out the columns with gaps")
    if some.n < rows.n:
        notify(f"Not judged: {counted(rows.n - some.n, 'row')} with a missing value or label.")
    return some, weights, judged


def unseen_answers(table: Table, rows: Rows) -> dict[str, int]:
    """For each column with levels, how many of its cells match none of them."""
    columns = enumerate(rows.schema.columns or ())
    worded = {at: c for at, c in columns if c.levels and at not in rows.schema.absent}
    if not worded:
        return {}
    names = [column.name for column in worded.values()]
    counts = rows.fold(partial(_unseen, worded), add, table.frames(names))
    return {name: int(count) for name, count in zip(names, counts, strict=True) if count}


def _roles_of(table: Table, choosing: Choosing, labels: Collection[str], words: bool) -> Roles:
    reserved = dict.fromkeys(labels, "the labels")
    reserved |= dict.fromkeys(_named(table, choosing.describe), "for describing")
    if choosing.name_by:
        reserved[choosing.name_by] = "the rows' names"
    if choosing.weights:
        reserved[choosing.weights] = "the weights"
    chosen = _named(table, choosing.columns) if choosing.columns else None
    excluded, metric = _named(table, choosing.exclude), metric_class(choosing.metric)
    if chosen is None and metric.is_matrix:
        # Distances can look like anything, and only an index column comes before them.
        taken = {*reserved, *excluded}
        chosen = [name for name in table.plan.numeric if name not in taken][-len(table) :]
    if chosen is None and metric.geographic and (places := coordinates_among(table.columns)):
        chosen = [table.columns[at] for at in places]
    choices = {"columns": chosen, "exclude": excluded, "reserved": reserved}
    given = opened(table.values())
    return given.roles(choosing.roles, answers=metric.takes_mixed or words, **choices)


def _named(table: Table, typed: list[str] | None) -> list[str]:
    """A column of vectors stands for all its places."""
    plan, names = table.plan, listed(typed, table.plan.origins)
    return [each for n in names for each in (plan.places(n) if n in plan.vectors else [n])]


def _dtype(table: Table, name: str) -> pl.DataType:
    return table.plan.origins[one_of("column", name, table.plan.origins)].dtype


def _mapped(table: Table, name: str, convert: Any) -> PerRow:
    return source_of(table.frames([name])).map(convert, blank=np.empty(0))


def _numbers(frame: pl.DataFrame) -> Array:
    return frame.to_series().alias("").cast(pl.Float64).to_numpy()


def _words(frame: pl.DataFrame) -> set[str]:
    return set(frame.to_series().alias("").cast(pl.String).drop_nulls().unique())


def _coded(codes: dict[str, int], frame: pl.DataFrame) -> Array:
    words = frame.to_series().alias("").cast(pl.String)
    return words.replace_strict(codes, default=None, return_dtype=pl.Float64).to_numpy()


def _if_placed(values: Array, weights: Array) -> Array:
    return np.where(rows_with_values(values), weights, 0)


def _complete(measurable: Any, values: Array, *labels: Array) -> Array:
    return np.asarray(measurable(values) & ~np.isnan(sum(labels, 0.0)))


def _unseen(worded: dict[int, Any], values: Array, frame: pl.DataFrame) -> Array:
    def count(at: int, cells: pl.Series) -> int:
        no_answer = cells.cast(pl.String).is_in(list(worded[at].missing)).fill_null(True)
        return int((~no_answer.to_numpy() & ~(values[:, at] >= 0)).sum())

    return np.array([count(at, cells.alias("")) for at, cells in zip(worded, frame, strict=True)])

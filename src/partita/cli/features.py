"""The rows, weights and labels that a command works on."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.cli.source import Choosing, listed
from partita.cli.terminal import some, tell
from partita.data.labels import NOISE
from partita.data.roles import Roles, assign_roles
from partita.data.rows import Rows, as_rows, blank_rows
from partita.report.words import counted, grouped_by_reason, grouped_by_role


class Features(NamedTuple):
    rows: Rows
    roles: Roles
    weights: Array | None

    def as_json(self) -> dict[str, Any]:
        return {
            "columns": self.rows.schema.names,
            "roles": {column.name: column.role for column in self.roles.columns},
            "left_out": self.roles.left_out,
        }

    def as_lines(self) -> list[str]:
        used = grouped_by_role(self.roles.columns)
        lines = [f"Used as {role}: {some(names)}" for role, names in used.items()]
        reasons = grouped_by_reason(self.roles.columns)
        return lines + [f"Left out ({reason}): {some(names)}" for reason, names in reasons.items()]


def features_of(frame: pl.DataFrame, choosing: Choosing, labels: Collection[str] = ()) -> Features:
    roles = roles_of(frame, choosing, labels)
    rows = as_rows(frame, like=roles.schema, allow_missing=True, name="the table")
    if not choosing.weights:
        return Features(rows, roles, None)
    weights = frame[choosing.weights].cast(pl.Float64).to_numpy()
    return Features(rows, roles, np.where(rows_with_values(rows), weights, 0))


def roles_of(
    frame: pl.DataFrame,
    choosing: Choosing,
    labels: Collection[str],
    left_out: Mapping[str, str] | None = None,
) -> Roles:
    names = set(frame.columns)
    reserved = dict(left_out or {}) | dict.fromkeys(labels, "the labels")
    if choosing.weights:
        reserved[choosing.weights] = "the weights"
    chosen = listed(choosing.columns, names) if choosing.columns else None
    excluded = listed(choosing.exclude, names)
    if chosen is None and choosing.metric == "precomputed":
        # Distances can look like anything, and only an index column comes before them.
        barred = {*reserved, *excluded}
        chosen = [c.name for c in frame if c.dtype.is_numeric() and c.name not in barred]
        chosen = chosen[-frame.height :]
    roles = assign_roles(
        frame,
        choosing.overrides(),
        columns=chosen,
        exclude=excluded,
        reserved=reserved,
        answers=True if choosing.metric == "gower" else None,
    )
    if choosing.weights and not frame[choosing.weights].dtype.is_numeric():
        raise ValueError(f"the weights in column {choosing.weights!r} must be numbers")
    return roles


def rows_with_values(rows: Rows) -> Array:
    known = ~rows.incomplete()
    known[~known] = ~blank_rows(rows.values[~known])
    return known


def judgeable(features: Features, labels: Collection[pl.Series], metric: str) -> Array:
    """Which rows have what an index needs. Says how many do not."""
    rows = features.rows
    kept = rows_with_values(rows) if metric == "gower" else ~rows.incomplete()
    for column in labels:
        kept &= column.is_not_null().to_numpy()
    if not kept.any():
        raise ValueError("every row lacks a label or a value. Leave out the columns with gaps")
    if lacking := int((~kept).sum()):
        tell(f"note: Not judged: {counted(lacking, 'row')} with a missing value or label.")
    return kept


def narrowed(features: Features, kept: Array) -> Features:
    if kept.all():
        return features
    weights = None if features.weights is None else features.weights[kept]
    return Features(features.rows.take(np.flatnonzero(kept)), features.roles, weights)


def label_column(frame: pl.DataFrame, name: str) -> pl.Series:
    """Numbers as they are, and words as codes, with null for a missing label."""
    column = frame[name].alias("")
    if column.dtype.is_numeric():
        return column.fill_nan(None) if column.dtype.is_float() else column
    if column.dtype.is_nested():
        raise ValueError(f"column {name!r} holds lists or records, not labels")
    words = column.cast(pl.String)
    return words.rank("dense").cast(pl.Int64).set((words == str(NOISE)).fill_null(False), NOISE)

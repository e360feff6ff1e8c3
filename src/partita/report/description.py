"""Describes a result's clusters by every column, within what may be disclosed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.arguments import one_of
from partita.data.frames import Series, encode, named_series, present, spelled
from partita.data.labels import cluster_sums
from partita.data.roles import ColumnRole, Roles, assign_roles
from partita.data.roles.guess import MOST_LEVELS
from partita.data.roles.words import levels_of
from partita.data.rows import Rows, is_frame
from partita.data.schema import Column, Schema
from partita.measures.haversine import Haversine
from partita.report.marks import Portrait, default_names, portraits
from partita.report.profiles import LEAST_ROWS, Grouping, Profile, profiles
from partita.report.significance import holm
from partita.report.terms import of_words
from partita.selection.result import Result

_MOST_NUMBERS, _MOST_MEANS = 1000, 100_000
_MOST_DESCRIBING_COLUMNS, _MOST_ASKED_LEVELS = 300, 1000
_WORDS_IN_FREE_TEXT = 3
#: Columns that were left out for these reasons say nothing about the clusters.
_NO_DESCRIPTION = ("the weights", "an earlier result", "constant", "empty", "the rows' names")


@dataclass(eq=False)
class Description:
    """Each part is computed when first read. `data` is a frame of the rows with more columns."""

    result: Result
    data: Any = None
    #: Whether to show what could reveal single rows.
    details: bool = False
    given_roles: Roles | None = None
    #: Columns of `data` that are wanted in the profile, whatever they seem to hold.
    describe: Collection[str] = ()
    #: Whether to profile every column, however wide the table.
    unabridged: bool = False
    #: `result` becomes its excerpt, and this is the result on all rows.
    whole: Result = field(init=False)

    def __post_init__(self) -> None:
        if self.result.rows is None:
            raise ValueError("a loaded model holds no rows to report on: use the fitted result")
        self.whole, self.result = self.result, self.result.excerpt.result
        self.rows, self.metric = self.result.clustered_rows(), self.result.metric_class
        if self.data is not None and not is_frame(self.data):
            raise TypeError("data must be a frame in memory, with named columns")
        if self.describe and self.data is None:
            raise ValueError("describe names columns of data, so pass the frame as data")
        if self.data is not None and len(self.data) != self.rows.n:
            raise ValueError(f"data has {len(self.data)} rows, but {self.rows.n} were clustered")
        for name in self.describe:
            one_of("column", name, self.series)

    @cached_property
    def series(self) -> dict[str, Series]:
        return {} if self.data is None else named_series(self.data)

    @cached_property
    def columns(self) -> tuple[ColumnRole, ...]:
        """The features, then what was left out."""
        if self.given_roles is not None:
            return self.given_roles.columns
        known = self.rows.schema.shown_columns
        columns = {c.name: ColumnRole(c.name, c.role, c.levels, c.missing) for c in known}
        reasons = self.result.settings["left_out"]
        for other in () if self.data is None else _roles_in(self.data):
            if other.name not in columns and not self._is_clustered(other):
                reason = reasons.get(other.name) or other.left_out or "not chosen"
                columns[other.name] = replace(other, left_out=reason)
        return tuple(columns.values())

    @cached_property
    def withheld(self) -> list[str]:
        """The columns whose levels are kept back, in case they name people."""
        hidden = (c.name for c in self.columns if c.name not in self.describe and c.personal)
        return [] if self.details else list(hidden)

    @cached_property
    def grouping(self) -> Grouping:
        result = self.result
        least_rows = 1 if self.details else LEAST_ROWS
        return Grouping(frozen(result.labels), result.k, result.weights, least_rows)

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        """The columns that separate the clusters most come first."""
        most = None if self.unabridged else self.most_numbers
        found = (
            [] if self.metric.is_matrix else profiles(self.shown_rows, self.grouping, True, most)
        )
        others = [each for each in self._others() if each.name not in self.withheld]
        found = [each for each in found if each.name not in self.withheld] + _adjusted(others)
        return tuple(sorted(found, key=lambda profile: -profile.separation))

    @property
    def most_numbers(self) -> int:
        return max(20, min(_MOST_NUMBERS, _MOST_MEANS // self.result.k))

    @cached_property
    def shown_rows(self) -> Rows:
        """Longitudes run on past 180, where that keeps neighbours together."""
        if not self.metric.geographic:
            return self.rows
        cells = np.array(self.rows.array, np.float64)
        east = cells[:, Haversine.fitted(self.rows, None).longitude]
        ordered = np.sort(east[~np.isnan(east)])
        gaps = np.diff(ordered, prepend=ordered[-1] - 360)
        east[east < ordered[gaps.argmax()]] += 360
        return replace(self.rows, values=frozen(cells))

    @cached_property
    def weighted_shares(self) -> Array | None:
        whole, k = self.whole, self.whole.k
        if whole.weights is None:
            return None
        beside = whole.row_labels, whole.weights
        masses = whole.clustered_rows().fold(
            lambda _, own, w: cluster_sums(own, k, w), add, *beside
        )
        return masses / masses.sum()

    @cached_property
    def portraits(self) -> list[Portrait]:
        shares, sizes = self.weighted_shares, np.array(self.whole.sizes)
        shares = sizes / sizes.sum() if shares is None else shares
        return portraits(self.profiles, shares, self.carrying)

    @cached_property
    def carrying(self) -> dict[str, int]:
        """The names and positions of the columns that have a say in a row's cluster."""
        columns = self.rows.schema.shown_columns
        return {columns[at].name: at for at in self.result.model.sources().tolist()}

    def names(self, given: Mapping[int, str] | None = None) -> tuple[str, ...]:
        found = default_names(self.portraits)
        return tuple((given or {}).get(label, name) for label, name in enumerate(found))

    def _is_clustered(self, column: ColumnRole) -> bool:
        """Rows without names may be these same numbers."""
        cells = self.series[column.name]
        if self.rows.schema.columns or self.rows.sparse or not cells.dtype.is_numeric():
            return False
        first = encode(cells[:50], Column(column.name))[:, None]
        same = np.isclose(self.rows.array[:50], first, rtol=1e-6, atol=0, equal_nan=True)
        return bool(same.all(axis=0).any())

    def _others(self) -> list[Profile]:
        left_out = [c for c in self.columns if c.left_out and c.name in self.series]
        asked = [c for c in left_out if c.name in self.describe]
        usual = [c for c in left_out if c not in asked and _describes(c, self.series[c.name])]
        usual = usual if self.unabridged else usual[:_MOST_DESCRIBING_COLUMNS]
        found, plain = [], [*usual]
        for column in left_out if self.unabridged else asked:
            if not column.levels and _is_free_text(cells := self.series[column.name]):
                texts = [cell if isinstance(cell, str) else None for cell in cells.to_list()]
                found.append(of_words(column.name, texts, self.grouping))
            elif column in asked or (
                column not in usual and _has_few_values(self.series[column.name])
            ):
                plain.append(_insisted(column, self.series[column.name]))
        for column in (_as_shown(each, self.series[each.name]) for each in plain):
            numbers = np.asarray(encode(self.series[column.name], column), np.float64)
            numbers = np.where(np.isfinite(numbers), numbers, np.nan)[:, None]
            found += profiles(Rows(frozen(numbers), Schema(1, (column,))), self.grouping, False)
        return [profile for profile in found if profile.lines]


def _roles_in(frame: Any) -> Iterable[ColumnRole]:
    """Unlike a table to cluster, this one need have no feature."""
    spare = nw.from_native(frame, eager_only=True)
    spare = spare.with_row_index(name := "\0row")
    return assign_roles(spare.to_native(), {name: "number"}, answers=True).columns[1:]


def _describes(column: ColumnRole, cells: Series) -> bool:
    if column.left_out in _NO_DESCRIPTION or column.role in ("code", "date"):
        return False
    return len(column.levels) > 1 if column.levels else cells.dtype.is_numeric()


def _as_shown(column: ColumnRole, cells: Series) -> ColumnRole:
    """Two numbers other than 0 and 1 are codes, such as 1 and 2 for sex, and have no mean."""
    if column.levels or column.missing or present(cells[:1000]).n_unique() > 2:
        return column
    if present(cells).n_unique() != 2 or (levels := levels_of(cells)) == ("0", "1"):
        return column
    return replace(column, role="category", levels=levels)


def _has_few_values(cells: Series) -> bool:
    return not cells.dtype.is_nested() and 1 < cells.n_unique() <= min(MOST_LEVELS, len(cells) / 2)


def _insisted(column: ColumnRole, cells: Series) -> ColumnRole:
    if column.levels or cells.dtype.is_numeric():
        return column
    if cells.dtype.is_nested() or (distinct := cells.n_unique()) > _MOST_ASKED_LEVELS:
        what = "lists" if cells.dtype.is_nested() else f"{distinct:,} distinct values"
        raise ValueError(
            f"column {column.name!r} holds {what}, so it cannot describe the clusters. "
            f"That takes numbers, free text, or up to {_MOST_ASKED_LEVELS:,} categories"
        )
    return replace(column, role="category", levels=levels_of(cells))


def _is_free_text(cells: Series) -> bool:
    if cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype.is_nested():
        return False
    texts = [spelled(cell) for cell in present(cells)[:500].to_list()]
    # Scripts without spaces have about two characters to the word.
    words = (len(t.split()) + sum(char >= "\u3040" for char in t[:40]) // 2 for t in texts)
    return bool(texts) and sum(words) >= _WORDS_IN_FREE_TEXT * len(texts)


def _adjusted(found: list[Profile]) -> list[Profile]:
    """With p-values that allow for the number of tests in all of them."""
    tested = [line.p_values for each in found for line in each.lines if line.p_values is not None]
    adjusted = iter(holm(np.array(tested)))
    return [
        profile._replace(
            lines=tuple(
                line if line.p_values is None else line._replace(p_values=next(adjusted))
                for line in profile.lines
            )
        )
        for profile in found
    ]

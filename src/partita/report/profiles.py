"""What each cluster is like in each column, in the original units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.labels import cluster_sums
from partita.data.rows import Matrix, Rows, dense
from partita.data.schema import Column
from partita.models.central import weighted_medians
from partita.report.significance import rank_test, share_test
from partita.summaries.moments import Moments, moments
from partita.summaries.space import members_of_clusters

#: The mean of fewer rows than this, or an answer that fewer gave, comes too near to a raw row.
LEAST_ROWS = 5
MEAN, MEDIAN, SHARE, TOP_TWO = "mean", "median", "share", "top-two share"
RARER = "(rarer answers)"
_GLANCE_ROWS, _MOST_LINES = 4000, 12
_SKEWED = 1.0
_SCALES = {(low, high) for low in (0, 1) for high in (4, 5, 6, 7, 10)} | {(-2, 2), (-3, 3), (-5, 5)}

#: An amount is a skewed number, a flag is 0 or 1, and a scale has a few ordered points.
Kind = Literal["number", "amount", "flag", "scale", "category", "words"]


class Line(NamedTuple):
    """One statistic of one column. Arrays have an entry per cluster, NaN if withheld or unknown."""

    statistic: str
    #: The answer or word whose share this is.
    level: str
    values: Array
    overall: float
    #: How far each cluster lies from the whole, in overall standard deviations.
    departures: Array
    #: Of each cluster against the rest. None for a column that was clustered.
    p_values: Array | None = None

    @property
    def is_share(self) -> bool:
        return self.statistic in (SHARE, TOP_TWO)

    @property
    def indexed(self) -> Array:
        """100 is the whole. It means nothing for a statistic that can be negative."""
        defined = self.overall > 0 and not (self.values < 0).any()
        return self.values * (100 / self.overall if defined else np.nan)


class Profile(NamedTuple):
    name: str
    kind: Kind
    #: The one that says most comes first.
    lines: tuple[Line, ...]
    #: How many of each cluster's rows have a value.
    counts: Array
    #: The share of the column's variation that lies between the clusters. An amount's is in logs.
    separation: float
    #: Whether the column was clustered, or only describes the result.
    used: bool
    #: Standard deviations of a numeric column: within each cluster, and overall.
    spreads: Array | None = None
    spread: float = 0.0

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(line.level for line in self.lines if line.level)

    @property
    def commonest(self) -> list[Line]:
        """The lines that a table has room for, in their own order."""
        least = sorted((line.overall for line in self.lines), reverse=True)[:_MOST_LINES][-1]
        return [line for line in self.lines if line.overall >= least][:_MOST_LINES]

    def line(self, statistic: str) -> Line:
        return next(line for line in self.lines if line.statistic == statistic)


@dataclass(frozen=True, eq=False)
class Grouping:
    labels: Array
    k: int
    weights: Array | None
    least_rows: int

    @cached_property
    def members(self) -> list[Array]:
        return members_of_clusters(self.labels, self.k)

    def where(self, known: Array) -> Array:
        """The labels, with -1 for the other rows."""
        return frozen(np.where(known, self.labels, -1), np.int32)

    def shown(self, counts: Array) -> Array:
        """1 for the clusters that may be described, and NaN for the others."""
        return np.where(counts >= self.least_rows, 1, np.nan)


def profiles(rows: Rows, grouping: Grouping, used: bool, most: int | None = None) -> list[Profile]:
    """Of every column with levels, and of the `most` numeric ones that separate most."""
    columns = rows.schema.shown_columns
    cells = partial(column_of, rows.values)
    whole = moments(rows.values, grouping.labels, grouping.k, grouping.weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        separation = whole.column_between_ss / whole.column_total_ss
    with_gaps = {}
    for at in np.flatnonzero(np.isnan(whole.column_total_ss)).tolist():
        if (part := _moments_of(cells(at), grouping)).n:
            with_gaps[at], separation[at] = part, part.between_ss / (part.total_ss or np.inf)
    ranked = (at for at in np.argsort(-separation, kind="stable") if separation[at] >= 0)
    numeric = [at for at in ranked if not columns[at].levels][:most]
    glance, found = rows.sample(_GLANCE_ROWS), []
    for at in numeric:
        sums, place = (with_gaps[at], 0) if at in with_gaps else (whole, at)
        profile = _of_means(columns[at].name, sums, place, grouping, used)
        kind = "number" if rows.sparse else _kind_of(column_of(glance.values, at))
        plain = kind == "number" and used
        found.append(profile if plain else _in_full(profile, kind, cells(at), grouping))
    worded = [(at, column) for at, column in enumerate(columns) if column.levels]
    return found + [_of_levels(column, cells(at), grouping, used) for at, column in worded]


def _of_levels(column: Column, positions: Array, grouping: Grouping, used: bool) -> Profile:
    """Its separation is Goodman and Kruskal's tau: η², of the levels' indicators."""
    k, weights, labels = grouping.k, grouping.weights, grouping.where(positions >= 0)
    known, size = labels >= 0, len(column.levels) * k
    cells = positions[known].astype(np.int64) * k + labels[known]
    counts = np.bincount(cells, minlength=size).reshape(-1, k)
    table = counts if weights is None else np.bincount(cells, weights[known], size).reshape(-1, k)
    sizes, counted = table.sum(axis=0), counts.sum(axis=0)
    levels, pooled = _pooled(column.levels, table, counts.sum(axis=1), grouping.least_rows)
    named = [(SHARE, level, masses) for level, masses in zip(levels, pooled, strict=True)]
    if is_scale := column.role == "ordinal" and len(column.levels) > 3:
        named.insert(0, (TOP_TWO, "", table[-2:].sum(axis=0)))
    lines = [share_line(*each, sizes, grouping.shown(counted)) for each in named]
    if not used:
        lines = [
            line._replace(p_values=share_test(line.values, line.overall, labels, weights))
            for line in lines
        ]
    total = sizes.sum() or 1
    overall = pooled.sum(axis=1, keepdims=True) / total
    between = ((pooled / np.where(sizes > 0, sizes, 1) - overall) ** 2 @ sizes).sum() / total
    separation = float(between / ((overall * (1 - overall)).sum() or np.inf))
    kind: Kind = "scale" if is_scale else "category"
    return Profile(column.name, kind, tuple(lines), counted, separation, used)


def share_line(statistic: str, level: str, masses: Array, sizes: Array, shown: Array) -> Line:
    shares = masses / np.where(sizes > 0, sizes, np.nan) * shown
    overall = float(masses.sum() / (sizes.sum() or 1))
    spread = np.sqrt(max(overall * (1 - overall), 0)) or np.inf
    return Line(statistic, level, shares, overall, (shares - overall) / spread)


def column_of(values: Matrix, at: int) -> Array:
    return np.asarray(dense(values[:, at : at + 1])[:, 0], np.float64)


def _moments_of(cells: Array, grouping: Grouping) -> Moments:
    labels = grouping.where(~np.isnan(cells))
    return moments(frozen(cells[:, None]), labels, grouping.k, grouping.weights)


def _kind_of(cells: Array) -> Kind:
    cells = cells[~np.isnan(cells)]
    if not len(cells) or (low := cells.min()) == (high := cells.max()):
        return "number"
    whole = bool((cells == np.floor(cells)).all())
    if whole and (low, high) == (0, 1):
        return "flag"
    centred = (cells - cells.mean()) / (high - low)
    skewed = low >= 0 and (centred**2 @ centred) / len(cells) > _SKEWED * centred.std() ** 3
    # Counts of children start at 0 and tail off, and are no scale.
    if whole and (low, high) in _SCALES and not (skewed and low == 0):
        return "scale"
    return "amount" if skewed else "number"


def _of_means(name: str, sums: Moments, at: int, grouping: Grouping, used: bool) -> Profile:
    shown, total = grouping.shown(sums.counts), sums.column_total_ss[at]
    spread = float(np.sqrt(total / sums.n))
    overall = float(sums.grand_mean[at] * grouping.shown(sums.counts.sum()))
    means = (sums.anchors[:, at] + sums.shifts[:, at]) * shown
    line = Line(MEAN, "", means, overall, sums.centred_means[:, at] * shown / (spread or np.inf))
    spreads = np.sqrt(sums.squares[:, at] / np.where(sums.sizes > 0, sums.sizes, 1)) * shown
    separation = float(sums.column_between_ss[at] / total) if total else 0.0
    return Profile(name, "number", (line,), sums.counts, separation, used, spreads, spread)


def _in_full(profile: Profile, kind: Kind, cells: Array, grouping: Grouping) -> Profile:
    """Adds what means alone do not say."""
    (mean,), labels = profile.lines, grouping.where(~np.isnan(cells))
    shown, weights, k = grouping.shown(profile.counts), grouping.weights, grouping.k
    lines = [mean._replace(statistic=SHARE) if kind == "flag" else mean]
    if kind == "scale":
        top = grouping.where(cells >= np.nanmax(cells) - 1)
        masses, sizes = cluster_sums(top, k, weights), cluster_sums(labels, k, weights)
        lines.append(share_line(TOP_TWO, "", masses, sizes, shown))
    if kind == "amount":
        # A long tail would swell the standard deviation, and hide every other difference.
        logs = np.arcsinh(cells / np.median(cells[cells > 0][:_GLANCE_ROWS]))
        logged = _of_means("", _moments_of(logs, grouping), 0, grouping, profile.used)
        mean = mean._replace(departures=logged.lines[0].departures)
        profile = profile._replace(separation=logged.separation)
        medians = np.array([_median(cells, weights, own) for own in grouping.members]) * shown
        overall = _median(cells, weights, np.flatnonzero(labels >= 0))
        median = Line(MEDIAN, "", medians, overall + 0 * mean.overall, mean.departures)
        # Where most rows have none of it, most medians are 0 too.
        lines = [median, mean] if overall > np.nanmin(cells) else [mean, median]
    if not profile.used:
        first = lines[0]
        p_values = (
            share_test(first.values, first.overall, labels, weights)
            if kind == "flag"
            else rank_test(cells, labels, k, weights) * shown
        )
        lines[0] = first._replace(p_values=p_values)
    return profile._replace(kind=kind, lines=tuple(lines))


def _median(cells: Array, weights: Array | None, among: Array) -> float:
    weights = np.ones(len(among)) if weights is None else weights[among]
    kept = ~np.isnan(cells := cells[among]) & (weights > 0)
    return float(weighted_medians(cells[None, kept], weights[kept])[0]) if kept.any() else np.nan


def _pooled(
    levels: Sequence[str], table: Array, counts: Array, least_rows: int
) -> tuple[tuple[str, ...], Array]:
    """Keeps the levels that enough rows have, in their own order, and joins the rest."""
    kept = counts >= least_rows
    names = tuple(levels[at] for at in np.flatnonzero(kept).tolist())
    rest = table[~kept].sum(axis=0)
    if names and not rest.any():
        return names, table[kept]
    return (*names, RARER), np.vstack([table[kept], rest])

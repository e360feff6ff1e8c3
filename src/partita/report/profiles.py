"""What each cluster is like in each column, in the original units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows, dense
from partita.data.schema import Column
from partita.summaries.moments import Moments, moments

#: The mean of fewer rows than this, or an answer that fewer gave, comes too near to a raw row.
LEAST_ROWS = 5
_MOST_NUMBERS = 60
_MOST_LEVELS = 10


class Profile(NamedTuple):
    """One line for a numeric column (its mean), or one for each level (its share).

    `means` and `spreads` are lines × clusters, with NaN where withheld or unknown.
    """

    name: str
    #: Empty for a numeric column.
    levels: tuple[str, ...]
    means: Array
    spreads: Array
    overall: Array
    overall_spread: Array
    #: The share of the column's variation that lies between the clusters.
    separation: float
    #: Whether the column was clustered, or only describes the result.
    used: bool = True

    @property
    def departures(self) -> Array:
        """How far each mean lies from the overall one, in overall standard deviations."""
        spread = np.where(self.overall_spread > 0, self.overall_spread, np.inf)
        return (self.means - self.overall[:, None]) / spread[:, None]


class Grouping(NamedTuple):
    labels: Array
    k: int
    weights: Array | None
    least_rows: int


def profiles(rows: Rows, grouping: Grouping) -> list[Profile]:
    """Of every column with levels, and of the numeric columns that separate the clusters most."""
    columns = rows.schema.columns or [Column(f"column {at}") for at in range(rows.d)]
    labels, k, weights, least_rows = grouping
    whole = moments(rows.values, labels, k, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        separation = whole.column_between_ss / whole.column_total_ss
    sources = {}
    for at in np.flatnonzero(np.isnan(whole.column_total_ss)):
        cells = dense(rows.values[:, at : at + 1])
        known = np.where(np.isnan(cells[:, 0]), -1, labels).astype(np.int32)
        if (known >= 0).any():
            sources[at] = part = moments(frozen(cells), known, k, weights)
            separation[at] = part.between_ss / (part.total_ss or np.inf)
    ranked = (at for at in np.argsort(-separation, kind="stable") if separation[at] >= 0)
    numeric = [at for at in ranked if not columns[at].levels][:_MOST_NUMBERS]
    found = [
        _of_numbers(
            columns[at].name, sources.get(at, whole), 0 if at in sources else at, least_rows
        )
        for at in numeric
    ]
    worded = [(at, column) for at, column in enumerate(columns) if column.levels]
    return found + [of_levels(column, dense(rows.values[:, at]), grouping) for at, column in worded]


def _of_numbers(name: str, sums: Moments, at: int, least_rows: int) -> Profile:
    shown = np.where(sums.counts >= least_rows, 1, np.nan)
    sizes = np.where(sums.sizes > 0, sums.sizes, 1)
    total = sums.column_total_ss[at]
    return Profile(
        name,
        (),
        ((sums.anchors[:, at] + sums.shifts[:, at]) * shown)[None],
        (np.sqrt(sums.squares[:, at] / sizes) * shown)[None],
        sums.grand_mean[at : at + 1] * (1 if sums.counts.sum() >= least_rows else np.nan),
        np.sqrt([total / sums.n]),
        float(sums.column_between_ss[at] / total) if total else 0.0,
    )


def of_levels(column: Column, positions: Array, grouping: Grouping) -> Profile:
    """Its separation is Goodman and Kruskal's tau: the same ratio, of the levels' indicators."""
    labels, k, weights, least_rows = grouping
    known = (positions >= 0) & (labels >= 0)
    shape = len(column.levels), k
    cells = positions[known].astype(np.int64) * k + labels[known]
    counts = np.bincount(cells, minlength=shape[0] * k).reshape(shape)
    table = counts if weights is None else np.bincount(cells, weights[known], counts.size)
    levels, table = _pooled(column.levels, table.reshape(shape), counts.sum(axis=1), least_rows)
    sizes = table.sum(axis=0)
    shares = table / np.where(sizes > 0, sizes, 1)
    overall = table.sum(axis=1) / (sizes.sum() or 1)
    variation = overall * (1 - overall)
    between = ((shares - overall[:, None]) ** 2 @ sizes).sum() / (sizes.sum() or 1)
    shares[:, counts.sum(axis=0) < least_rows] = np.nan
    spreads = np.sqrt(shares * (1 - shares))
    separation = float(between / variation.sum()) if variation.any() else 0.0
    return Profile(column.name, levels, shares, spreads, overall, np.sqrt(variation), separation)


def _pooled(
    levels: Sequence[str], table: Array, counts: Array, least_rows: int
) -> tuple[tuple[str, ...], Array]:
    """Keeps the commonest levels, in their own order, and joins the rest."""
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    kept = np.sort(commonest[counts[commonest] >= least_rows])
    names, rest = tuple(levels[at] for at in kept), np.delete(table, kept, axis=0).sum(axis=0)
    if len(kept) and not rest.any():
        return names, table[kept]
    return (*names, "(rarer answers)"), np.vstack([table[kept], rest])

"""Chooses the view of the rows that shows their clusters as they are."""

from itertools import combinations

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Rows, dense
from partita.report.layout import nearest, neighbour_layout
from partita.report.projection import Projection, standardised
from partita.summaries.pca import pca

_PROBED_ROWS, _QUERIES = 1500, 400
_BINS, _LEADING_COLUMNS, _MOST_BINNED_COLUMNS = 8, 5, 200
_MOST_AXES, _LEAST_LAID_OUT = 40, 60
#: A view is faithful if this share of the rows have a nearest neighbour in their own cluster.
_FAITHFUL, _CLEARLY_BETTER = 0.95, 0.03
#: A flat view gives way to the layout if it keeps less than this of the fidelity of all columns.
_KEPT = 0.8


def best_view(rows: Rows | None, values: Array, flat: Projection, curved: bool) -> Projection:
    """`rows` are as given, `values` as clustered, and `flat` is a linear view of those.

    `curved` says that the clusters were free to take any shape.
    """
    labels = flat.labels
    if len(labels) < _LEAST_LAID_OUT or labels.max() < 1:
        return flat
    probe = _Probe(labels)
    plain = probe.fidelity(flat.points)
    if plain >= 1 - _CLEARLY_BETTER and not curved:
        return flat
    columns = None if rows is None else _in_columns(rows, probe)
    if columns and (curved or probe.fidelity(columns.points) > plain + _CLEARLY_BETTER):
        return columns
    if values.shape[1] > _MOST_AXES:
        values = pca(values, _MOST_AXES).scores(values)
    if values.shape[1] <= 2 or plain >= (_FAITHFUL if curved else _KEPT) * probe.fidelity(values):
        return flat
    places = neighbour_layout(values, pca(values, 2).scores(values))
    if probe.fidelity(places) <= plain + _CLEARLY_BETTER:
        return flat
    return Projection(places, labels, ("", ""), "neighbours")


class _Probe:
    def __init__(self, labels: Array) -> None:
        order = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
        self.all_labels, self.rows = labels, order[: max(_PROBED_ROWS, 15 * labels.max())]
        self.labels = labels[self.rows]
        self.queries = np.arange(min(_QUERIES, len(self.rows)))

    def fidelity(self, points: Array) -> float:
        """The share of the rows whose nearest neighbour here is in their own cluster."""
        found = nearest(points[self.rows], self.queries, 1)[:, 0]
        return float((self.labels[found] == self.labels[self.queries]).mean())

    def chi_squared(self, column: Array) -> float:
        """Of the binned column and the labels, up to scale. It sees one ring inside another."""
        cells, k = column[self.rows], self.labels.max() + 1
        bins = np.sort(cells).searchsorted(cells) * _BINS // len(cells)
        table = np.bincount(bins * k + self.labels, minlength=_BINS * k).reshape(_BINS, k)
        margins = np.outer(table.sum(axis=1), table.sum(axis=0))
        return float((table**2 / np.maximum(margins, 1)).sum())


def _in_columns(rows: Rows, probe: _Probe) -> Projection | None:
    """The two columns that carry the clusters, or three seen from the best angle."""
    if rows.d > _MOST_BINNED_COLUMNS:
        return None
    cells = np.array(dense(rows.values), np.float64)
    columns = rows.schema.shown_columns
    names = [column.name for column in columns]
    numeric = [at for at in range(rows.d) if not columns[at].levels]
    numeric = [at for at in numeric if not np.isnan(cells[:, at]).any()]
    leading = sorted(
        sorted(numeric, key=lambda at: -probe.chi_squared(cells[:, at]))[:_LEADING_COLUMNS]
    )
    logged = [at for at in leading if _has_long_tail(cells[:, at])]
    for at in logged:
        cells[:, at] = np.arcsinh(cells[:, at] / np.quantile(cells[cells[:, at] > 0, at], 0.1))
        names[at] += " (log)"
    scaled = standardised(cells - cells.mean(axis=0))
    pair, triple = (
        max(
            ((probe.fidelity(scaled[:, each]), each) for each in combinations(leading, size)),
            key=lambda found: found[0],
            default=(0.0, ()),
        )
        for size in (2, 3)
    )
    if pair[0] >= max(_FAITHFUL, triple[0] - _CLEARLY_BETTER / 2):
        x, y = pair[1]
        kind = "logged columns" if x in logged or y in logged else "columns"
        return Projection(cells[:, pair[1]], probe.all_labels, (names[x], names[y]), kind)
    if triple[0] < _FAITHFUL:
        return None
    solid = scaled[:, triple[1]]
    view = max(_views(), key=lambda axes: probe.fidelity(solid @ axes))
    arrows = tuple(zip((names[at] for at in triple[1]), view, strict=True))
    return Projection(solid @ view, probe.all_labels, ("", ""), "three columns", arrows=arrows)


def _has_long_tail(cells: Array) -> bool:
    """So long that most rows would be drawn in one corner."""
    return bool(cells.min() >= 0 and np.quantile(cells, 0.9) - cells.min() < np.ptp(cells) / 4)


def _views() -> list[Array]:
    """Each is where the three columns' unit vectors fall on the page."""
    angles = [
        (turn, tilt)
        for tilt in (0.5, 0.9)
        for turn in np.radians([30, 60, 120, 150, 210, 240, 300, 330])
    ]
    return [
        np.array(
            [
                [np.cos(a), -np.sin(a) * np.sin(b)],
                [np.sin(a), np.cos(a) * np.sin(b)],
                [0, np.cos(b)],
            ]
        )
        for a, b in angles
    ]

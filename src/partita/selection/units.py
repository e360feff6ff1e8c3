"""The columns' units: standardising them on request, and saying when they mislead."""

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.data.advice import Advice, Option
from partita.data.rows import Matrix, Rows, dense
from partita.measures.haversine import coordinates_among
from partita.measures.metric import Metric
from partita.models.transforms import Standardise
from partita.summaries.moments import moments

_RUNS, _RUN_ROWS, _MOST_GLANCED_COLUMNS = 32, 4, 256
_DECIDING_SHARE = 0.9


def standardiser(rows: Rows, weights: PerRow | None, metric: type[Metric]) -> Standardise | None:
    """Gives each column mean 0 and variance 1. None if the metric scales the columns itself.

    Sparse rows are not centred, which would fill them.
    """
    if not metric.takes_standardised:
        fault = f" has no meaning under the metric {metric.name!r}. Leave it out"
        raise ValueError(Advice(Option("standardise", True), fault))
    if metric.takes_mixed:
        return None
    _, means, variances = rows.fold(_column_moments, _pooled, weights)
    return Standardise(means * (not rows.sparse), np.where(variances > 0, np.sqrt(variances), 1))


def standardised(rows: Rows, step: Standardise | None) -> Rows:
    return rows if step is None else rows.changed(step.apply)


def advice_on_units(rows: Rows, metric: type[Metric], in_raw_units: bool) -> tuple[str, ...]:
    """From a glance at a few short runs of rows, so that few chunks are read."""
    if not 1 < rows.d <= _MOST_GLANCED_COLUMNS or rows.sparse:
        return ()
    places = None if metric.geographic else coordinates_among(rows.schema.names)
    in_raw_units = in_raw_units and metric.in_units
    if not places and not in_raw_units:
        return ()
    starts = np.arange(_RUNS) * rows.n // _RUNS
    glanced = np.unique(np.minimum(starts[:, None] + np.arange(_RUN_ROWS), rows.n - 1))
    cells = frozen(rows.take(glanced).array, np.float64)
    if places and not (np.abs(cells[:, places]) > [90, 360]).any():
        both = " and ".join(repr((rows.schema.names or [])[at]) for at in places)
        said = f"{both} are taken as flat numbers. For places on a globe, use these two with "
        return (Advice(said, Option("metric", "haversine"), "."),)
    spreads = _column_moments(cells, None)[2]
    widest, total = int(spreads.argmax()), spreads.sum()
    if not in_raw_units or spreads[widest] <= _DECIDING_SHARE * total:
        return ()
    name = rows.schema.describe(widest)
    said = f"In its own units, {name} has over nine tenths of the variance, so it all but decides "
    return (
        Advice(said, "alone. To weigh the columns alike, use ", Option("standardise", True), "."),
    )


def _column_moments(values: Matrix, weights: Array | None) -> Array:
    """Each column's total weight, mean and variance, over the cells that it has."""
    n, d = values.shape
    found = np.zeros((3, d))

    def measure(columns: slice, cells: Matrix, codes: Array) -> None:
        sums = moments(cells, frozen(codes, np.int32), 1, weights)
        found[0, columns] = sums.n
        found[1:, columns] = sums.means[0], sums.squares[0] / (sums.n or 1)

    measure(slice(None), values, np.zeros(n))
    for at in np.flatnonzero(np.isnan(found[1])):
        cells = frozen(dense(values)[:, at : at + 1])
        measure(slice(at, at + 1), cells, np.where(np.isnan(cells[:, 0]), -1, 0))
    return found


def _pooled(first: Array, second: Array) -> Array:
    total, step = first[0] + second[0], second[1] - first[1]
    share = second[0] / np.where(total > 0, total, 1)
    variance = (1 - share) * (first[2] + share * step**2) + share * second[2]
    return np.array([total, first[1] + share * step, variance])

"""How new rows differ from those that a model was fitted on."""

from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums
from partita.data.rows import Rows
from partita.data.schema import Schema
from partita.models.baseline import LEAST_ROWS, OTHER_UNIT, Baseline, Shift
from partita.report.figures import percent, rounded
from partita.selection.result import Result

_SAMPLE_ROWS, _GLANCE_ROWS = 3000, 200
_MOST_COLUMNS, _MOST_GLANCED_COLUMNS = 2000, 200
_LEAST_MOVED_SHARE = 0.1
_MOST_NOTICES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """How new rows differ from the fitted ones, as `Clustering.drift` gives it.

    It is true if anything has changed.

    Attributes
    ----------
    before, now : ndarray of shape (k,)
        Each cluster's share of the fitted rows, and of the new ones.
    columns : dict
        From each changed column's name or position to "blank", "scale" or "shift".
    notices : tuple of str
        The same in words, and whether the shares have moved by more than chance.

    Examples
    --------
    >>> import numpy as np, partita as pt
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> result = pt.cluster(X, 2, "kmeans")
    >>> bool(result.drift(X)), bool(result.drift(X + 5))
    (False, True)
    """

    before: Array
    now: Array
    columns: dict[str | int, str]
    notices: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.notices)

    def __repr__(self) -> str:
        pairs = zip(self.before, self.now, strict=True)
        shares = ", ".join(f"{percent(before)} → {percent(now)}" for before, now in pairs)
        return "\n".join([f"Drift: {shares}", *self.notices])


def baseline_of(result: Result) -> Baseline | None:
    rows = result.rows
    if rows is None or rows.n < LEAST_ROWS or not _is_comparable(result, rows):
        return None
    part = result.excerpt.result
    if part is result:
        return Baseline.of(rows.sample(_SAMPLE_ROWS).array)
    # An excerpt favours small clusters.
    rates = cluster_sums(part.labels, result.k) / np.maximum(result.sizes, 1)
    chances = np.where(
        part.labels < 0, 0, rates[rates > 0].min() / np.maximum(rates, 1e-300)[part.labels]
    )
    kept = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    return Baseline.of(part.clustered_rows().take(kept).sample(_SAMPLE_ROWS).array)


def drift_of(result: Result, baseline: Baseline | None, rows: Rows, sizes: Array) -> Drift:
    """`sizes` counts the new rows in each cluster."""
    schema, shifts = result.model.schema, []
    if baseline and rows.n and _is_comparable(result, rows):
        shifts = _shifts(baseline, rows.sample(_SAMPLE_ROWS).array, rows.schema)
    old, n = np.array(result.sizes), max(int(sizes.sum()), 1)
    before, now = old / old.sum(), sizes / n
    shifts.sort(key=lambda shift: shift.kind == "shift")
    notices = [_said(shift, schema) for shift in shifts[:_MOST_NOTICES]]
    if more := len(shifts) - len(notices):
        notices.append(f"{more:,} more columns have changed too.")
    # Chance moves about 0.4 of the sum of the shares' standard errors, and seldom much more.
    errors, moved = np.sqrt(before * (1 - before) / n), np.abs(now - before).sum() / 2
    if sizes.any() and moved > max(_LEAST_MOVED_SHARE, 0.4 * errors.sum() + 1.5 / np.sqrt(n)):
        most = int(np.abs(now - before).argmax())
        notices.append(
            f"The clusters' shares have moved: cluster {most} has {percent(now[most])} of these "
            f"rows, and had {percent(before[most])}."
        )
    names = schema.names or range(schema.width)
    return Drift(before, now, {names[s.position]: s.kind for s in shifts}, tuple(notices))


def can_glance(result: Result, rows: Rows) -> bool:
    """Whether `faults_in` is cheap beside labelling the rows."""
    both = rows, result.rows or rows
    at_hand = all(each.source.in_memory and not each.sparse for each in both)
    small = rows.d <= _MOST_GLANCED_COLUMNS and not result.metric_class.angular
    return at_hand and small and rows is not result.rows and rows.n >= LEAST_ROWS


def faults_in(rows: Rows, baseline: Baseline | None) -> list[str]:
    """Only what no choice of rows would explain: a column gone blank, or in another unit."""
    cells = rows.array[:: 1 + rows.n // _GLANCE_ROWS]
    if not (baseline and baseline.may_be_broken(cells)):
        return []
    return [
        _said(shift, rows.schema)
        for shift in _shifts(baseline, cells, rows.schema)
        if shift.kind == "blank"
        or (shift.kind == "scale" and not 1 / OTHER_UNIT < shift.now / shift.before < OTHER_UNIT)
    ][:_MOST_NOTICES]


def _shifts(baseline: Baseline, cells: Array, schema: Schema) -> list[Shift]:
    return [each for each in baseline.shifts(cells, schema) if each.position not in schema.absent]


def _is_comparable(result: Result, rows: Rows) -> bool:
    return not (result.metric_class.is_matrix or rows.sparse or rows.d > _MOST_COLUMNS)


def _said(shift: Shift, schema: Schema) -> str:
    name, before, now = schema.describe(shift.position), shift.before, shift.now
    name = name[0].upper() + name[1:]
    if shift.kind == "blank":
        return f"{name} has gone blank: in {percent(now)} of these rows, against {percent(before)}."
    if shift.kind == "scale":
        factor = float(f"{max(now / before, before / now):.2g}")
        how = f"{factor:,g} times {'larger' if now > before else 'smaller'}"
        return f"{name} has changed scale: its values are about {how}. Is it in another unit?"
    if schema.columns and schema.columns[shift.position].levels:
        return f"{name} has shifted: its answers come in other shares."
    typical = (rounded(each, abs(now - before) or None) for each in (now, before))
    return "{} has shifted: it is spread around {}, against {}.".format(name, *typical)

"""Lloyd's algorithm from given centres, step for step as scikit-learn takes it."""

from collections.abc import Callable
from operator import add
from typing import NamedTuple

import numpy as np

from partita.blocks.copying import taken
from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint, run
from partita.blocks.runner import fold, per_row, spans
from partita.data.rows import Matrix, dense, is_sparse
from partita.models.centres import NearestCentre, dense_if_cheap, squared_lengths
from partita.models.nearest import Targets, nearest, pass_cost
from partita.models.tiles import lens_for
from partita.summaries.moments import kernel_weights, moments
from partita.summaries.residuals import add_distances

# Beyond this share of the rows, picking some out costs more than a pass over all.
_FEW = 0.25


class Fit(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    steps: int


def lloyd(
    values: Matrix,
    weights: Array | None,
    centres: Array,
    most_steps: int,
    least_shift: float,
    log: Callable[[str], None] | None = None,
) -> Fit:
    """Steps until no label changes, or the centres' squared shifts sum to `least_shift` or less."""
    values = dense_if_cheap(values)
    rows = _Assignment(values, weights, centres)
    if log:
        log("Initialization complete")
    for step in range(most_steps):
        checkpoint()
        if log:
            log(f"Iteration {step}, inertia {inertia(values, weights, rows.labels, centres)}.")
        before, centres = centres, rows.means()
        shift, unchanged = squared_lengths(centres - before).sum(), rows.unchanged
        rows.reassign(centres)
        if unchanged or shift <= least_shift:
            if log:
                why = f"center shift {shift} within tolerance {least_shift}"
                log(f"Converged at iteration {step}: {'strict convergence' if unchanged else why}.")
            break
    return Fit(centres, rows.labels, inertia(values, weights, rows.labels, centres), step + 1)


def inertia(values: Matrix, weights: Array | None, labels: Array, centres: Array) -> float:
    """The sum of squared distances from rows to their centres, which need not be their means."""
    if is_sparse(values):
        summary = moments(values, frozen(labels), len(centres), weights)
        shifts = (summary.anchors - centres) + summary.shifts
        return float(summary.within_ss + summary.sizes @ squared_lengths(shifts))
    means = frozen(centres, np.float64), frozen(np.zeros(centres.shape))

    def task(block: Array, labels: Array, weights: Array | None) -> float:
        totals, arrays = np.zeros(len(centres)), (frozen(block), frozen(labels))
        add_distances(*arrays, kernel_weights(weights), means, True, 0.0, totals)
        return float(totals.sum())

    return fold(task, [values, labels, weights], add, values.shape[1])


class _Assignment:
    """Each row's nearest centre, and the clusters' moments. Only rows that move cost anything."""

    def __init__(self, values: Matrix, weights: Array | None, centres: Array) -> None:
        self._values, self._weights, self._centres = values, weights, centres
        self._lens = None if is_sparse(values) else lens_for(values)
        self.labels, self._margins = self._nearest(values)
        self.unchanged = False
        self._add_up()

    def means(self) -> Array:
        """An empty cluster takes the row that lies farthest from its centre."""
        masses, offsets = self._masses.copy(), self._offsets.copy()
        centres, empty = self._centres.copy(), np.flatnonzero(self._counts == 0)
        filled = self._counts.copy()
        for j, row in zip(empty, self._farthest(len(empty)), strict=False):
            own, weight = self.labels[row], 1 if self._weights is None else self._weights[row]
            centres[j] = dense(self._values[row : row + 1])[0]
            offsets[own] -= weight * (centres[j] - self._anchors[own])
            masses[own] -= weight
            filled[own] -= 1
        kept = filled > 0
        centres[kept] = self._anchors[kept] + offsets[kept] / masses[kept, None]
        return centres

    def reassign(self, centres: Array) -> None:
        shifts, self._centres = np.sqrt(squared_lengths(centres - self._centres)), centres
        if self._lens:
            # Hamerly's bound: a row whose margin outlasts the centres' moves need not be measured.
            loss = (shifts + shifts.max()) * (self._lens.scale * (1 + 1e-4))
            self._margins *= np.float32(1 - 1e-6)
            self._margins -= loss.astype(np.float32).take(self.labels)
        unsure = np.flatnonzero(self._margins <= 0)
        if len(unsure) > _FEW * len(self.labels):
            labels, self._margins = self._nearest(self._values)
            moved = np.flatnonzero(labels != self.labels)
            joined = labels[moved]
        else:
            labels, self._margins[unsure] = self._nearest(taken(self._values, unsure))
            differ = np.flatnonzero(labels != self.labels[unsure])
            moved, joined = unsure[differ], labels[differ]
        self.unchanged = not len(moved)
        left, self.labels[moved] = self.labels[moved], joined
        if len(moved) > _FEW * len(self.labels) or not self._counts.all():
            self._add_up()
        elif len(moved):
            self._transfer(moved, left, joined)

    def _nearest(self, values: Matrix) -> tuple[Array, Array]:
        """Also gives how much farther each row's second centre is, or 0 if that is unknown."""
        n, cost = values.shape[0], pass_cost(*self._centres.shape)
        labels, margins = np.empty(n, np.int32), np.zeros(n, np.float32)
        if not self._lens:
            rule = NearestCentre(self._centres)
            return per_row(rule.assign, [values], rule.row_cost() / 16), margins
        targets = Targets.of(self._lens, self._lens.seen(self._centres))

        def measure(span: slice) -> None:
            labels[span], _, margins[span] = nearest(dense(values[span]), targets)

        run(measure, spans(n, cost) if n else [])
        return labels, margins

    def _add_up(self) -> None:
        found = moments(self._values, frozen(self.labels), len(self._centres), self._weights)
        self._counts, self._masses, self._anchors = found.counts, found.sizes, found.anchors
        self._offsets = found.shifts * found.sizes[:, None]

    def _transfer(self, rows: Array, left: Array, joined: Array) -> None:
        values, before = taken(self._values, rows), self._masses
        weights = None if self._weights is None else frozen(self._weights[rows])
        for sign, labels in ((1, joined), (-1, left)):
            found = moments(values, frozen(labels), len(before), weights)
            self._counts = self._counts + sign * found.counts
            self._masses = self._masses + sign * found.sizes
            gaps = (found.anchors - self._anchors) + found.shifts
            self._offsets += sign * found.sizes[:, None] * gaps
        if (self._masses < before / 2).any():
            self._add_up()  # What heavy rows leave behind could be lost to rounding.

    def _farthest(self, count: int) -> Array:
        if not count:
            return np.empty(0, np.intp)
        rule = NearestCentre(self._centres)
        distances = per_row(
            lambda block: rule.distances(block).min(axis=1), [self._values], rule.row_cost() / 4
        )
        if self._weights is not None:
            distances = distances * (self._weights > 0)
        rows = np.argsort(-distances, kind="stable")[:count]
        return rows[distances[rows] > 0]

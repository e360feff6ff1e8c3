"""Splits off any group, however small, that an empty gap parts from the rest of its cluster."""

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.search.mixture.fit import FULL, Fit, Sample, best_fit
from partita.search.mixture.starts import first_axis
from partita.selection.auto.gaps import separations, valleys
from partita.summaries.proximity.graph import FEW_COLUMNS
from partita.summaries.proximity.knn import knn, knn_among
from partita.summaries.proximity.mst import CORE_NEIGHBOUR

_LEAST_ROWS, _LEAST_SHARE = 12, 0.001
_EMPTY_GAP = 0.35
_FAR_APART, _SPACINGS_APART = 6.0, 2.0
_MOST_FRINGE_ROWS = 600
_ROWS_BESIDE_A_VOID, _VOIDS_TRIED = 30, 16


def with_segments(sample: Sample, labels: Array, continuous: Array, least: int) -> Array:
    """The labels, with a new one for each group that is split off."""
    least = max(least, _LEAST_ROWS, int(_LEAST_SHARE * sample.n))
    labels, k = labels.copy(), int(labels.max()) + 1
    pending = list(range(k))

    def segment_of(cluster: int) -> Array:
        members = np.flatnonzero(labels == cluster)
        if len(members) < 2 * least:
            return members[:0]
        part = Sample(sample.rows[members], sample.weights[members])
        return members[_segment(part, continuous, least)]

    while pending:
        found = dict(zip(pending, run(segment_of, pending), strict=True))
        pending = []
        for cluster, rows in found.items():
            if len(rows):
                labels[rows] = k
                pending += [cluster, k]
                k += 1
    return labels


def _segment(part: Sample, continuous: Array, least: int) -> Array:
    whole = best_fit(part, FULL, [np.zeros(part.n, np.intp)], 1)
    for start in (first_axis(part.rows) > 0, _knot_in_fringe(part, whole, least)):
        split = best_fit(part, FULL, [start.astype(np.intp)], 2)
        if (
            split.smallest >= least
            and split.bic > whole.bic
            and separations(split.mixture)[0] > _FAR_APART
            and valleys(part.rows, split.labels, split.mixture, continuous)[0, 1] < _EMPTY_GAP
            and _is_parted(part.rows, split.labels == 1)
        ):
            return split.labels == 1
    return _beyond_a_void(part.rows[:, continuous], least)


def _is_parted(rows: Array, second: Array) -> bool:
    """In few columns, two sides of a ring pass the other tests, though their ends meet."""
    if rows.shape[1] > FEW_COLUMNS:
        return True
    cores = knn(rows, CORE_NEIGHBOUR).distances[:, -1]
    spacing = min(np.median(cores[second]), np.median(cores[~second]))
    gaps = np.sort(knn_among(rows[~second], rows[second], 1).distances[:, 0])
    return bool(gaps[min(2, len(gaps) // 10)] > _SPACINGS_APART * spacing)


def _beyond_a_void(rows: Array, least: int) -> Array:
    """The rows past the plainest empty stretch of a column or of the first principal axis.

    This parts a string of clusters, whose two halves would not seem far apart for their length.
    """
    beyond, plainest = np.zeros(len(rows), bool), max(least, _ROWS_BESIDE_A_VOID) - 1
    for places in [*rows.T, first_axis(rows)] if rows.shape[1] else []:
        ordered = np.sort(places)
        widest = np.argsort(np.diff(ordered))[-_VOIDS_TRIED:]
        low, high = ordered[widest], ordered[widest + 1]
        # Were there one peak, the void would hold as many rows as one of the stretches beside it.
        before = widest + 1 - np.searchsorted(ordered, 2 * low - high)
        after = np.searchsorted(ordered, 2 * high - low) - widest - 1
        beside = np.minimum(before, after)
        if beside.max() > plainest:
            beyond, plainest = places > low[beside.argmax()], beside.max()
    return beyond


def _knot_in_fringe(part: Sample, whole: Fit, size: int) -> Array:
    """The outlying rows that lie closest together, for how far out they are."""
    whitened = (part.rows - whole.mixture.means[0]) @ whole.mixture.whiteners[0].T
    reaches = np.einsum("ij,ij->i", whitened, whitened)
    fringe = np.argsort(-reaches)[: max(min(part.n // 10, _MOST_FRINGE_ROWS), 2 * size)]
    squares = reaches[fringe, None] + reaches[fringe] - 2 * whitened[fringe] @ whitened[fringe].T
    radii = np.partition(squares, size - 1, axis=1)[:, size - 1]
    seed = (radii / reaches[fringe].clip(1e-300)).argmin()
    knot = np.zeros(part.n, bool)
    knot[fringe[squares[seed] <= radii[seed]]] = True
    return knot

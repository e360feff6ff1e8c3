"""Splits off any group, however small, that an empty gap parts from the rest of its cluster."""

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.search.mixture.fit import FREE, Fit, Sample, best_fit
from partita.search.mixture.ladder import far_half
from partita.selection.auto.gaps import separations, valleys

_LEAST_ROWS, _LEAST_SHARE = 12, 0.001
_EMPTY_GAP = 0.35
_FAR_APART = 6.0
_MOST_FRINGE_ROWS = 600


def with_segments(sample: Sample, fit: Fit, continuous: Array, least: int, most_k: int) -> Array:
    """The fit's labels, with a new one for each group that is split off."""
    least = max(least, _LEAST_ROWS, int(_LEAST_SHARE * sample.n))
    labels, k = fit.labels.copy(), fit.k
    pending = list(range(k))

    def segment_of(cluster: int) -> Array:
        members = np.flatnonzero(labels == cluster)
        if len(members) < 2 * least:
            return members[:0]
        part = Sample(sample.rows[members], sample.weights[members])
        return members[_segment(part, continuous, least)]

    while pending and k < most_k:
        found = dict(zip(pending, run(segment_of, pending), strict=True))
        pending = []
        for cluster, rows in found.items():
            if len(rows) and k < most_k:
                labels[rows] = k
                pending += [cluster, k]
                k += 1
    return labels


def _segment(part: Sample, continuous: Array, least: int) -> Array:
    whole = best_fit(part, FREE, [np.zeros(part.n, np.intp)], 1)
    for start in (far_half(part.rows), _knot_in_fringe(part, whole, least)):
        split = best_fit(part, FREE, [start.astype(np.intp)], 2)
        if (
            split.smallest >= least
            and split.evidence > whole.evidence
            and separations(split.mixture)[0] > _FAR_APART
            and valleys(part.rows, split.labels, split.mixture, continuous)[0, 1] < _EMPTY_GAP
        ):
            return split.labels == 1
    return np.zeros(part.n, bool)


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

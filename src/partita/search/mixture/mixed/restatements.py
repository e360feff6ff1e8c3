"""Leaves out a column that only repeats another: a town's county, or a band of ages.

A mixture would explain their agreement by a cluster for each county.
"""

import numpy as np

from partita.blocks.kernel import Array
from partita.search.mixture.mixed.columns import Feature

# One column restates another if it leaves this share of the errors of guessing without it.
_SLIPS = 0.04
_ROWS_PER_LEVEL, _IN_COMMON = 4, 0.9
_GLANCE = 200
# So many columns that nearly agree are the marks of clean clusters.
_WITNESSES = 3


def without_restatements(features: list[Feature]) -> list[Feature]:
    coarse = [feature for feature in features if feature.is_coarse]
    if not coarse:
        return features
    places = np.column_stack([feature.places for feature in coarse])
    dropped: set[Feature] = set()
    heard: set[Feature] = set()
    for fine in sorted(features, key=lambda feature: -len(feature.values)):
        if fine in dropped:
            continue
        heard.add(fine)
        suspects = (coarse[at] for at in _suspects(fine, places) if coarse[at] not in heard)
        slips = {feature: _slips(feature, fine) for feature in suspects}
        if sum(0 < share <= 4 * _SLIPS for share in slips.values()) < _WITNESSES:
            dropped |= {feature for feature, share in slips.items() if share <= _SLIPS}
    return [feature for feature in features if feature not in dropped]


def _suspects(fine: Feature, places: Array) -> Array:
    """The columns that seldom change between rows that are next to each other in `fine`."""
    rows = np.flatnonzero(fine.places >= 0)
    rows = rows[:: 1 + len(rows) // _GLANCE]

    def changes(cells: Array) -> Array:
        return ((cells[1:] != cells[:-1]) & (cells[1:] >= 0) & (cells[:-1] >= 0)).sum(axis=0)

    glance = places[rows]
    ordered = glance[np.argsort(fine.places[rows], kind="stable")]
    forced = min(len(fine.values), len(rows)) if fine.is_coarse else glance.max(axis=0)
    return np.flatnonzero(changes(ordered) <= forced + 0.3 * changes(glance))


def _slips(coarse: Feature, fine: Feature) -> float:
    """The errors in guessing `coarse` from `fine`, over those without it. 1 if it can't be told."""
    width = len(coarse.values) + 1
    pairs = (fine.places + 1) * width + coarse.places + 1
    table = np.bincount(pairs, minlength=(len(fine.values) + 1) * width).reshape(-1, width)[1:, 1:]
    table = table[table.any(axis=1)]
    n = table.sum()
    guessing = n - table.sum(axis=0).max()
    if n < _IN_COMMON * coarse.counts.sum() or guessing < _ROWS_PER_LEVEL:
        return 1.0
    if fine.is_coarse:
        plausible = n >= _ROWS_PER_LEVEL * len(table)
    else:
        plausible = np.count_nonzero(np.diff(table.argmax(axis=1))) < len(coarse.values)
    return float((n - table.max(axis=1).sum()) / guessing) if plausible else 1.0

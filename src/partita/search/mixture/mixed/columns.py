"""Settles from its cells how each column is modelled, so that its spelling does not matter.

Yes/no and 0/1 are both two levels; worded answers and their codes are both a short scale.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from partita.blocks.kernel import Array
from partita.data.hashing import splitmix64
from partita.data.scales import is_scale

Kind = Literal["category", "scale", "number", "amount"]

# A value that this share of the rows have, in a column of many values, is a level of its own.
_PILE, _LEAST_BESIDE_A_PILE = 0.3, 10
_hashed = partial(splitmix64, increment=0)


@dataclass(frozen=True, eq=False)
class Feature:
    """A column that varies. `places` holds each cell's place among `values`, or -1 in a gap."""

    position: int
    kind: Kind
    values: Array
    counts: Array
    places: Array
    #: A hash for each value, of nothing that depends on order, spelling or units.
    keys: Array

    @property
    def is_coarse(self) -> bool:
        return self.kind in ("category", "scale")

    @property
    def pile(self) -> int:
        return int(self.counts.argmax())


def features_of(values: Array, categories: list[int]) -> tuple[list[Feature], Array]:
    """The columns that vary, and an order of the rows, both settled by the cells alone.

    Random starts then pick the same rows however the table was sorted. The hashes are refined
    as in the Weisfeiler-Leman test: a row's from its cells', and a value's from its rows'.
    """
    found = [_feature(at, cells, at in categories) for at, cells in enumerate(values.T)]
    features = [feature for feature in found if len(feature.values) > 1]
    for _ in range(3):
        rows = np.zeros(len(values), np.uint64)
        for feature in features:
            by_value = _hashed(feature.keys + feature.keys.sum())
            rows += np.append(by_value, np.uint64(0))[feature.places]
        rows = _hashed(rows)
        for feature in features:
            sums = np.zeros(len(feature.keys) + 1, np.uint64)
            np.add.at(sums, feature.places, rows)
            feature.keys[:] = _hashed(feature.keys + sums[:-1])
    return sorted(features, key=lambda feature: feature.keys.sum()), rows


def _feature(position: int, cells: Array, is_category: bool) -> Feature:
    known = cells >= 0 if is_category else ~np.isnan(cells)
    places = np.full(len(cells), -1)
    values, places[known], counts = np.unique(cells[known], return_inverse=True, return_counts=True)
    kind: Kind = "number"
    if is_category or len(values) <= 2:
        kind = "category"
    elif is_scale(values, counts):
        kind = "scale"
    elif counts.max() >= _PILE * counts.sum() and len(values) > _LEAST_BESIDE_A_PILE:
        kind = "amount"
    below = np.cumsum(counts) - counts
    depth = np.minimum(below, counts.sum() - counts - below) * (kind != "category")
    keys = _hashed((counts + (depth << 32)).astype(np.uint64))
    return Feature(position, kind, values, counts, places, keys)

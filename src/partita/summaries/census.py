"""What one pass tells of labelled rows that come in chunks, before their labels are even known."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import NOISE, as_labels
from partita.summaries.moments import Moments, moments
from partita.summaries.scatter import Scatter

#: Which scatter sums to take along: none, W, or each cluster's own.
Grams = Literal["none", "pooled", "each"]


@dataclass(frozen=True)
class Census:
    names: list[Any]
    moments: Moments
    #: W as d×d, each cluster's as k×d×d, or None.
    grams: Array | None
    #: The weight of all rows, and of those labelled as noise.
    weight: float
    noise: float
    fractional: bool

    @property
    def coverage(self) -> float:
        return 1 - self.noise / self.weight if self.weight else np.nan

    def merged(self, other: "Census") -> "Census":
        names = list(dict.fromkeys(self.names + other.names))
        a, b = self._for(names), other._for(names)
        grams = None
        if a.grams is not None:
            grams = a.grams + b.grams + _between(a.moments, b.moments, a.grams.ndim == 3)
        totals = a.weight + b.weight, a.noise + b.noise, a.fractional or b.fractional
        return Census(names, a.moments.merged(b.moments), grams, *totals)

    def without(self, other: "Census") -> "Census":
        """Takes the other's weight out of the sums. Its rows are still counted."""
        summary = replace(other.moments, sizes=-other.moments.sizes, squares=-other.moments.squares)
        grams = None if other.grams is None else -other.grams
        return self.merged(replace(other, moments=summary, grams=grams))

    def settled(self) -> "Census":
        """Only the clusters that have weight, sorted if their names can be."""
        names = [name for name, rows in zip(self.names, self.moments.counts, strict=True) if rows]
        with suppress(TypeError):
            names = sorted(names)
        return self._for(names)

    def _for(self, names: list[Any]) -> "Census":
        """With a line for each of these names, which is empty if no row has that name."""
        if names == self.names:
            return self
        places = {name: at for at, name in enumerate(self.names)}
        lines = np.array([places.get(name, -1) for name in names], np.intp)

        def arranged(table: Array) -> Array:
            return np.concatenate([table, np.zeros((1, *table.shape[1:]), table.dtype)])[lines]

        m, grams = self.moments, self.grams
        summary = Moments(*map(arranged, (m.counts, m.sizes, m.anchors, m.shifts, m.squares)))
        grams = arranged(grams) if grams is not None and grams.ndim == 3 else grams
        return replace(self, names=names, moments=summary, grams=grams)


def census_of(
    values: Array, labels: Any, weights: Array | None, grams: Grams, drop_noise: bool = True
) -> Census:
    """Of one chunk."""
    named = as_labels(labels, noise=drop_noise)
    codes = named.codes
    summary = moments(values, codes, max(named.k, 1), weights)
    sums = Scatter(values, codes, summary, weights)
    tables = None if grams == "none" else sums.within if grams == "pooled" else sums.per_cluster
    is_noise = codes == (named.names.index(NOISE) if NOISE in named.names else NOISE)
    if weights is None:
        totals = float(len(codes)), float(np.count_nonzero(is_noise)), False
    else:
        totals = weights.sum(), weights[is_noise].sum(), bool((weights[codes >= 0] % 1).any())
    return Census(named.names or [NOISE], summary, tables, *totals)


def _between(a: Moments, b: Moments, each: bool) -> Array:
    """What the gap between a cluster's two means adds to its scatter."""
    steps = (b.anchors - a.anchors) + (b.shifts - a.shifts)
    sizes = a.sizes + b.sizes
    pulls = steps * (a.sizes * (b.sizes / np.where(sizes > 0, sizes, 1)))[:, None]
    products = pulls[:, :, None] * steps[:, None] if each else pulls.T @ steps
    return (products + products.swapaxes(-1, -2)) / 2

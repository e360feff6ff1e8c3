"""Labelled rows, and every summary of them: each is computed once, when first read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Rows
from partita.summaries.moments import Moments, moments
from partita.summaries.scatter import Scatter


@dataclass(eq=False)
class Partition:
    """`codes` are int32. Rows with code -1 take no part; no other has weight 0, and each of the
    k clusters has a row."""

    rows: Rows
    codes: Array
    k: int
    weights: Array | None = None
    #: The share of the weight that is not noise, and the share that takes part.
    coverage: float = 1.0
    share_kept: float = 1.0

    @cached_property
    def counts(self) -> Array:
        """The rows in each cluster."""
        if "moments" in vars(self):
            return self.moments.counts
        return np.bincount(self.codes + 1, minlength=self.k + 1)[1:]

    @cached_property
    def sizes(self) -> Array:
        """The weight of each cluster."""
        if self.weights is None:
            return self.counts.astype(np.float64)
        return np.bincount(self.codes + 1, self.weights, self.k + 1)[1:]

    @cached_property
    def n(self) -> float:
        return self.sizes.sum()

    @property
    def only_singletons(self) -> bool:
        return bool((self.counts == 1).all() and (self.sizes <= 1).all())

    @cached_property
    def rows_are_equal(self) -> bool:
        values = self.rows.values
        some = np.flatnonzero(self.codes[:256] >= 0)
        if len(some) and abs(values[some[:1]] - values[some[-1:]]).max() > 0:
            return False
        return bool(moments(values, np.minimum(self.codes, 0), 1).total_ss == 0)

    @cached_property
    def moments(self) -> Moments:
        return moments(self.rows.values, self.codes, self.k, self.weights)

    @cached_property
    def scatter(self) -> Scatter:
        return Scatter(self.rows.values, self.codes, self.moments, self.weights)

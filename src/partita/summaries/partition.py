"""Labelled rows, and every summary of them: each is computed once, when first read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums
from partita.data.positions import subsample
from partita.data.rows import Matrix, Rows, dense
from partita.measures.geometric import Euclidean
from partita.measures.metric import Metric
from partita.summaries import centres
from partita.summaries.moments import Moments, moments
from partita.summaries.neighbours import Neighbours, find_neighbours
from partita.summaries.noise import without_gaps
from partita.summaries.pairs import Labelling, PairSums, Widths, pair_sums, pair_widths
from partita.summaries.ranks import Ranks, rank_pairs
from partita.summaries.rivals import widths_by_rivals
from partita.summaries.scatter import Scatter
from partita.summaries.space import Space, members_of_clusters


@dataclass(eq=False)
class Partition:
    """`codes` are int32. Rows with code -1 take no part; no other has weight 0, and each of the
    k clusters has a row."""

    space: Space
    codes: Array
    k: int
    #: The share of the weight that is not labelled as noise.
    coverage: float = 1.0
    #: Whether any two rows can be measured at will.
    holds_rows: ClassVar[bool] = True

    @cached_property
    def rows(self) -> int:
        """How many take part."""
        if "moments" in vars(self):
            return int(self.moments.counts.sum())
        return int(np.count_nonzero(self.codes >= 0))

    @cached_property
    def counts(self) -> Array:
        """The rows in each cluster."""
        if "moments" in vars(self):
            return self.moments.counts
        return cluster_sums(self.codes, self.k)

    @cached_property
    def sizes(self) -> Array:
        """The weight of each cluster."""
        if self.space.weights is None:
            return self.counts.astype(np.float64)
        return cluster_sums(self.codes, self.k, self.space.weights)

    @cached_property
    def n(self) -> float:
        return self.sizes.sum()

    @cached_property
    def weights(self) -> Array:
        """Each row's weight, or 0 if it takes no part."""
        return self.space.row_weights * (self.codes >= 0)

    @cached_property
    def has_fractional_weights(self) -> bool:
        return self.space.weights is not None and bool((self.weights % 1).any())

    @cached_property
    def singletons(self) -> Array:
        """Which clusters are one row that has no copies."""
        return (self.counts == 1) & (self.sizes <= 1)

    @cached_property
    def rows_are_equal(self) -> bool:
        values, step = self.space.rows.values, len(self.codes) // 16 + 1
        at = (self.codes[::step] >= 0).nonzero()[0]
        if len(at):
            first, last = int(at[0]) * step, int(at[-1]) * step
            if (dense(values[first : first + 1]) != dense(values[last : last + 1])).any():
                return False
        return bool(moments(values, np.minimum(self.codes, 0), 1).total_ss == 0)

    @property
    def labelling(self) -> Labelling:
        return Labelling(self.codes, self.sizes)

    @cached_property
    def members(self) -> list[Array]:
        return members_of_clusters(self.codes, self.k)

    @cached_property
    def moments(self) -> Moments:
        return moments(self.space.rows.values, self.codes, self.k, self.space.weights)

    @cached_property
    def scatter(self) -> Scatter:
        return Scatter(self.space.rows.values, self.codes, self.moments, self.space.weights)

    @cached_property
    def means(self) -> centres.Means:
        return centres.Means(self.moments)

    def summed(self, term: "Term", widths: bool = False) -> Any:
        """`term(self)`, a sum over rows, which a partition in chunks adds up chunk by chunk.

        `widths` says that the term reads them.
        """
        return term(self)

    def glimpse(self) -> Matrix:
        """A few of the rows, at no cost."""
        return self.space.rows.head()

    def prepare(self, terms: Iterable["Term"], widths: bool = False) -> None:
        """Says which terms will be `summed`, so that one pass over chunks can serve them all."""

    @cached_property
    def spreads(self) -> Array:
        """Each cluster's mean distance from its rows to its mean."""
        return self.summed(distances_to_own_mean) / self.moments.sizes

    @cached_property
    def to_means(self) -> Widths:
        """Each row's distance to its own mean, and to the nearest other."""
        return centres.to_own_and_nearest_mean(self.space, self.codes, self.means)

    @cached_property
    def widths(self) -> Widths:
        if self.space.metric.squared_scale:
            return Widths(*centres.widths_from_means(self.space, self.labelling).T)
        found = widths_by_rivals(self.space, self.labelling)
        return found or pair_widths(self.space, [self.labelling])[0]

    def drawn(self, wanted: Array, rng: np.random.Generator) -> "Drawn":
        """So many random rows of each cluster, measured against all rows."""
        by_weight = (wanted < self.counts) & (self.space.weights is not None)
        members = [
            rng.choice(rows, count, p=self.weights[rows] / self.weights[rows].sum())
            if weighted
            else rows[subsample(len(rows), count, rng)]
            for rows, count, weighted in zip(self.members, wanted, by_weight, strict=True)
        ]
        measured = np.unique(np.concatenate(members))
        return Drawn(
            self, pair_widths(self.space, [self.labelling], measured)[0], members, by_weight
        )

    @cached_property
    def pairs(self) -> PairSums:
        return pair_sums(self.space, [self.labelling], [False])[0]

    @property
    def has_pair_pass(self) -> bool:
        return "pairs" in vars(self)

    @cached_property
    def ranks(self) -> Ranks:
        return rank_pairs(self.space, self.codes, self.k)

    @cached_property
    def neighbours(self) -> Neighbours:
        return find_neighbours(self.space, self.codes, self.k)


Term = Callable[[Partition], Any]


def distances_to_own_mean(p: Partition) -> Array:
    return centres.summed_to_own_mean(p.space, p.codes, p.means)


class Drawn(NamedTuple):
    """Random rows of a partition: their positions in `part`, by cluster, and their widths there."""

    part: Partition
    widths: Widths
    members: list[Array]
    #: The clusters whose rows were drawn by weight and with replacement, and so count alike.
    by_weight: Array


def partition_of(
    rows: Rows, codes: Array, k: int, weights: Array | None = None, metric: Metric | None = None
) -> Partition:
    """From checked rows with positive weights. Empty clusters are dropped from the numbering."""
    return Partition(Space(rows, metric or Euclidean(), weights), *without_gaps(codes, k))


def share_widths(partitions: Sequence[Partition]) -> None:
    """Finds `widths` for partitions of one space, in one pass."""
    if len(partitions) > 1 and not partitions[0].space.metric.squared_scale:
        found = pair_widths(partitions[0].space, [each.labelling for each in partitions])
        for partition, widths in zip(partitions, found, strict=True):
            partition.widths = widths


def share_pairs(partitions: Sequence[Partition], by_clusters: Sequence[bool]) -> None:
    """Finds `pairs` and `widths` for partitions of one space, in one pass."""
    found = pair_sums(partitions[0].space, [each.labelling for each in partitions], by_clusters)
    for partition, sums in zip(partitions, found, strict=True):
        partition.pairs, partition.widths = sums, sums.widths

"""The rule for clusters of any shape: a row joins the cluster of its nearest prototype."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.data.rows import Matrix, dense
from partita.models.centres import NearestCentre
from partita.models.parts import Rule
from partita.summaries.moments import moments
from partita.summaries.proximity.knn import Knn, knn
from partita.summaries.space import members_of_clusters

_LEAST_ROWS, _USUAL_PROTOTYPES = 3, 2500


def neighbours_for_prototypes(n: int) -> int:
    return min(2 * _group_size(n), n - 1)


def _group_size(n: int) -> int:
    return max(_LEAST_ROWS, -(-n // _USUAL_PROTOTYPES))


@dataclass(frozen=True, eq=False)
class NearestPrototype(Rule):
    """Each prototype is the mean of at least three rows, unless its cluster has fewer."""

    kind = "prototypes"
    shapes = {"prototypes": "pd", "owners": "p"}

    prototypes: Array
    #: Each prototype's cluster, ascending.
    owners: Array

    @classmethod
    def of(
        cls, rows: Array, labels: Array, weights: Array | None = None, near: Knn | None = None
    ) -> Self:
        """From rows that cover every cluster, and their nearest neighbours if they are known."""
        n, size = len(rows), _group_size(len(rows))
        near = near or knn(rows, neighbours_for_prototypes(n))
        labels, groups = frozen(labels, np.int32), np.full(n, -1, np.int32)
        # Dense places first, so that stray rows join groups instead of founding them.
        order = np.argsort(near.distances[:, :size][:, -1], kind="stable")
        _group(frozen(near.indices), labels, order, size, groups)
        for cluster in np.unique(labels[groups < 0]):
            members = labels == cluster
            strays, placed = np.flatnonzero(members & (groups < 0)), members & (groups >= 0)
            groups[strays] = strays[0]
            if placed.any():
                groups[strays] = groups[placed][NearestCentre(rows[placed]).assign(rows[strays])]
        founders, places = np.unique(labels.astype(np.int64) * n + groups, return_inverse=True)
        means = moments(frozen(rows), frozen(places, np.int32), len(founders), weights).means
        return cls(means, (founders // n).astype(np.int32))

    def assign(self, block: Matrix) -> Array:
        return self.owners[self._centres.assign(dense(block))]

    def distances(self, block: Matrix) -> Array:
        block = dense(block)
        return np.column_stack([_to_nearest(own, block) for own in self._by_cluster])

    def own_distances(self, block: Matrix, labels: Array) -> Array:
        block, distances = dense(block), np.full(len(labels), np.nan)
        clusters = members_of_clusters(labels, len(self._by_cluster))
        for own, members in zip(self._by_cluster, clusters, strict=True):
            if len(members):
                distances[members] = _to_nearest(own, block.take(members, axis=0))
        return distances

    def reordered(self, order: Array) -> Self:
        owners = np.argsort(order).astype(np.int32)[self.owners]
        places = np.argsort(owners, kind="stable")
        return replace(self, prototypes=self.prototypes[places], owners=owners[places])

    def check(self, k: int, d: int) -> None:
        super().check(k, d)
        ascending = self.owners.dtype == np.int32 and (np.diff(self.owners) >= 0).all()
        if not (ascending and np.array_equal(np.unique(self.owners), np.arange(k))):
            raise ValueError("its prototypes do not match its clusters")

    @cached_property
    def _centres(self) -> NearestCentre:
        return NearestCentre(self.prototypes)

    @cached_property
    def _by_cluster(self) -> list[NearestCentre]:
        starts = 1 + np.flatnonzero(np.diff(self.owners))
        return [*map(NearestCentre, np.split(self.prototypes, starts))]


def _to_nearest(prototypes: NearestCentre, block: Array) -> Array:
    """Finding the nearest is far cheaper than writing out the distances to all."""
    steps = block - prototypes.centres[prototypes.assign(block)]
    steps[np.isnan(steps)] = 0
    return np.sqrt(np.einsum("ij,ij->i", steps, steps))


@kernel
def _group(neighbours: Array, labels: Array, order: Array, size: int, groups: Array) -> None:
    """A free row founds a group with its nearest free neighbours, if enough are of its cluster."""
    for row in order:
        count, last = 1, 0
        while groups[row] < 0 and count < size and last < min(neighbours.shape[1], 2 * size):
            other = neighbours[row, last]
            count, last = count + (groups[other] < 0 and labels[other] == labels[row]), last + 1
        for rank in range(last if count >= _LEAST_ROWS else 0):
            other = neighbours[row, rank]
            if groups[other] < 0 and labels[other] == labels[row]:
                groups[other] = groups[row] = row
    for row in order[::-1]:
        for other in neighbours[row]:
            if groups[row] < 0 and labels[other] == labels[row]:
                groups[row] = groups[other]

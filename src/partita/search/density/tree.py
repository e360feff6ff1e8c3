"""Ranks the edges of a mutual-reachability tree by how much they part, and cuts the best."""

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.summaries.proximity.mst import Mst, log_reaches
from partita.summaries.proximity.union_find import find_root

# Below this, the masses of two splits differ by chance alone.
_CHANCE_MASS = 0.3
_LEAST_SHARE_OF_MEAN_SIZE, _LEAST_MEAN_SIZE = 0.25, 5
# A k is evident if its last cut has this many times the mass of the next, no later step is as large
# as this, and that mass times the rows' dimension is beyond what one population gives.
_EVIDENT_STEP, _LATER_STEP, _EVIDENT_MASS = 3.0, 1.8, 6.0
_RUNNERS_UP = 3


class DensityTree:
    """An edge joins two groups of rows that lesser edges hold together.

    A group's *depth* is the mean log ratio of the edge to its rows' core distances. Its *mass* is
    that times the root of its size, like a z-score. An edge has the mass of its weaker side.
    """

    def __init__(self, tree: Mst, cores: Array, weights: Array | None = None) -> None:
        self._edges, n = frozen(tree.edges), len(cores)
        heights, self.log_cores = log_reaches(tree, cores)
        groups = np.empty((n, 2))
        groups[:, 0] = 1 if weights is None else weights / weights.mean()
        groups[:, 1] = groups[:, 0] * self.log_cores
        self.masses, self._sizes = np.empty((2, n - 1))
        _weigh(self._edges, heights, np.arange(n, dtype=np.int32), groups, self.masses, self._sizes)

    def cut(self, k: int, min_size: float = 0) -> Array:
        """At the k - 1 edges of most mass, among those with `min_size` on both sides if they do."""
        return self._without(np.where(self._sizes >= min_size, self.masses, -1 / self._sizes), k)

    def cut_longest(self, k: int) -> Array:
        """At the k - 1 longest edges that leave no small piece."""
        n = len(self.log_cores)
        large = self._sizes >= _LEAST_SHARE_OF_MEAN_SIZE * n / k
        return self._without(np.where(large, n + np.arange(n - 1), self._sizes), k)

    def plateaus(self, min_size: float = 0) -> Array:
        """By k: the log ratio of the least mass that is cut to the greatest that is not."""
        logs = np.log(self._greatest_masses(min_size) + _CHANCE_MASS)
        return np.concatenate([[0, 0], logs[:-1] - logs[1:]])

    def evident_counts(self, dimension: float, min_size: float) -> dict[int, float]:
        """The few k with the widest plateaus, best first. Empty unless that one is beyond doubt."""
        plateaus = self.plateaus(min_size)
        k, *others = np.argsort(-plateaus, kind="stable")[: 1 + _RUNNERS_UP].tolist()
        evident = (
            plateaus[k] > np.log(_EVIDENT_STEP)
            and plateaus[k + 1 :].max(initial=0) < np.log(_LATER_STEP)
            and dimension * self._greatest_masses(min_size)[k - 2] > _EVIDENT_MASS
        )
        return {each: float(plateaus[each]) for each in (k, *others) if evident and each > 1}

    def _greatest_masses(self, min_size: float) -> Array:
        masses = self.masses * (self._sizes >= min_size) if min_size > 1 else self.masses
        return np.sort(masses)[::-1][: len(self.log_cores) // _LEAST_MEAN_SIZE]

    def _without(self, merits: Array, k: int) -> Array:
        kept, labels = np.ones(len(merits), bool), np.arange(len(merits) + 1, dtype=np.int32)
        kept[np.argpartition(-merits, max(k - 2, 0))[: k - 1]] = False
        _components(self._edges, kept, labels)
        return labels


@kernel
def _weigh(
    edges: Array, heights: Array, parents: Array, groups: Array, masses: Array, sizes: Array
) -> None:
    """`groups` has each root's size, and its sum of log core distances."""
    for edge in range(len(edges)):
        small, large = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
        if groups[small, 0] > groups[large, 0]:
            small, large = large, small
        masses[edge], sizes[edge] = np.inf, groups[small, 0]
        for root in (small, large):
            depth = max(heights[edge] - groups[root, 1] / groups[root, 0], 0.0)
            masses[edge] = min(masses[edge], depth * np.sqrt(max(groups[root, 0] - 1, 0.0)))
        parents[small] = large
        groups[large, 0] += groups[small, 0]
        groups[large, 1] += groups[small, 1]


@kernel
def _components(edges: Array, kept: Array, labels: Array) -> None:
    """Parents come before their children, so one pass turns them into labels."""
    for edge in range(len(edges)):
        if kept[edge]:
            first, second = find_root(labels, edges[edge, 0]), find_root(labels, edges[edge, 1])
            labels[max(first, second)] = min(first, second)
    count = 0
    for row in range(len(labels)):
        is_root = labels[row] == row
        labels[row] = count if is_root else labels[labels[row]]
        count += is_root

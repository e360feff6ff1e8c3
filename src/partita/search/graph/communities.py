"""A hierarchy over a graph's small communities, which can be cut at any k."""

from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows
from partita.search.graph.moves import NORMALISED_CUT, compacted, louvain, moved
from partita.search.kmeans import J_W
from partita.search.problem import Problem
from partita.search.solve import solve
from partita.summaries.proximity.graph import Graph

# A resolution of n / 30 gives communities of a few dozen rows.
_ROWS_PER_COMMUNITY, _USUAL_RESOLUTION, _MOST_LEAVES = 30, 120, 300
# Links below this share of what chance gives all count as none.
_NO_LINK = 0.05


class Communities:
    """Merges the two whose link most exceeds chance, again and again (Bonald et al., 2018)."""

    def __init__(self, graph: Graph, most_k: int) -> None:
        """`most_k` is the greatest k that it will be cut at."""
        resolution = max(min(graph.n / _ROWS_PER_COMMUNITY, _USUAL_RESOLUTION), 2.0 * most_k)
        self.graph, (self.leaves, self.count) = graph, louvain(graph, resolution)
        # In many columns neighbours share few neighbours, and the communities come out tiny.
        while (
            self.count > max(_MOST_LEAVES, 4 * most_k) and (resolution := resolution / 2) > most_k
        ):
            merged, self.count = louvain(graph.coarsened(self.leaves, self.count), resolution)
            self.leaves = merged[self.leaves]
        if self.count < most_k:
            self.leaves, self.count = np.arange(graph.n, dtype=np.int32), graph.n
        self.coarse = coarse = graph.coarsened(self.leaves, self.count)
        once = (sources := coarse.sources()) < coarse.ends
        edges = np.column_stack([sources[once], coarse.ends[once]])
        self._merges, self._links = np.empty((self.count - 1, 2), np.intp), np.zeros(self.count - 1)
        volumes, places = coarse.volumes.copy(), np.empty(self.count, np.intp)
        _merge(edges, coarse.weights[once], volumes, places, self._merges, self._links)

    def cut(self, k: int) -> Array:
        """k clusters, after moving communities and then rows to lower the normalised cut."""
        roots = np.arange(self.count)
        kept, gone = self._merges[: self.count - k].T
        roots[gone] = kept
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        merged = moved(self.coarse, compacted(roots)[0], k, NORMALISED_CUT)
        return moved(self.graph, merged[self.leaves], k, NORMALISED_CUT)

    def spectral(self, k: int, seed: int) -> Array:
        """k-means on the leading eigenvectors of the communities' graph (Ng et al., 2001)."""
        points = self._eigenvectors[:, :k]
        points = frozen(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
        if distinct_rows(Rows.of(points), k) < k:
            return self.cut(k)
        found = solve(Problem(Rows.of(points), k, J_W, effort="quick", seed=seed))
        return moved(self.graph, found.labels[self.leaves], k, NORMALISED_CUT)

    @cached_property
    def _eigenvectors(self) -> Array:
        coarse, links = self.coarse, np.diag(self.coarse.inner)
        links[coarse.sources(), coarse.ends] = coarse.weights
        return np.linalg.eigh(links / np.sqrt(np.outer(coarse.volumes, coarse.volumes)))[1][:, ::-1]

    def plateaus(self) -> Array:
        """By k: over how wide a range of resolutions, as a logarithm, modularity keeps that k."""
        resolutions = self._links[::-1] * self.graph.volumes.sum()
        return np.r_[0, 0, np.diff(np.log(resolutions + _NO_LINK))]


@kernel
def _merge(
    edges: Array, weights: Array, volumes: Array, places: Array, merges: Array, links: Array
) -> None:
    count = len(edges)
    for step in range(len(merges)):
        kept, gone = -1, -1
        for edge in range(count):
            link = weights[edge] / (volumes[edges[edge, 0]] * volumes[edges[edge, 1]])
            if link > links[step]:
                links[step], kept, gone = link, int(edges[edge, 0]), int(edges[edge, 1])
        # Once no edges are left, the two smallest parts are joined.
        for node in range(len(volumes) if count == 0 else 0):
            if gone < 0 or volumes[node] < volumes[gone]:
                kept, gone = gone, node
            elif kept < 0 or volumes[node] < volumes[kept]:
                kept = node
        merges[step, 0], merges[step, 1] = kept, gone
        volumes[kept], volumes[gone] = volumes[kept] + volumes[gone], np.inf
        for node in range(len(places)):
            places[node] = -1
        before, count = count, 0
        for edge in range(before):
            first, second = int(edges[edge, 0]), int(edges[edge, 1])
            if second in (kept, gone):
                first, second = second, first
            if first in (kept, gone):
                if second in (kept, gone):
                    continue
                if places[second] >= 0:
                    weights[places[second]] += weights[edge]
                    continue
                first, places[second] = kept, count
            edges[count, 0], edges[count, 1], weights[count] = first, second, weights[edge]
            count += 1

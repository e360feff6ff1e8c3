"""The sample of directions, its neighbour graph, and the rows smoothed along that graph."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from partita.blocks.kernel import Array, frozen
from partita.models.centres import NearestCentre
from partita.models.directions import unit
from partita.search.graph.moves import compacted, louvain
from partita.selection.auto.sample import Drawn
from partita.selection.auto.survey import Scene, Survey
from partita.selection.auto.topics.sample import Embedded
from partita.selection.auto.views import View, Views
from partita.summaries.proximity.graph import Graph, Neighbourhood, knn_graph

KIND = "embeddings"
_NEIGHBOURHOOD = Neighbourhood(15, 15, 1 / 8)
_BORDER_AXES, _LEADING_AXES = 10, 32
_ROWS_PER_LEAF, LEAST_ROWS = (24, 12, 6), 3
FEW_HOPS, MANY_HOPS = 3, 10


class Leaves(NamedTuple):
    #: The resolution, as a number of rows.
    rows: int
    labels: Array
    total: int


class Diffusion:
    """A random walk on the kNN graph. Topics draw apart as it averages rows with neighbours."""

    def __init__(self, scene: Scene, graph: Graph) -> None:
        self.scene, self.graph = scene, graph
        shares = (graph.weights / graph.volumes[graph.sources()]).astype(np.float32)
        self._walk = csr_array((shares, graph.ends, graph.starts), shape=(graph.n, graph.n))

    def smoothed(self, hops: int) -> Array:
        def walked() -> Array:
            cells = self.scene.cells
            for _ in range(hops):
                cells = unit(self._walk @ cells)
            return cells

        return self.scene.once(("smoothed", hops), walked)

    def leaves(self, k: int = 2) -> Leaves:
        """The graph's small communities, of which there are at least k."""
        for rows in _ROWS_PER_LEAF:
            found = self.scene.once(("leaves", rows), partial(self._leaves, rows))
            if found.total >= k:
                return found
        return Leaves(1, np.arange(self.graph.n, dtype=np.int32), self.graph.n)

    def _leaves(self, rows: int) -> Leaves:
        """A row of a tiny community joins the nearest other."""
        (labels, k), cells = louvain(self.graph, self.graph.n / rows), self.smoothed(FEW_HOPS)
        large = np.bincount(labels) >= LEAST_ROWS
        if large.any() and not large.all():
            means = unit(sums_by(labels, k, cells, self.scene.weights)[large])
            strays = ~large[labels]
            labels[strays] = np.flatnonzero(large)[NearestCentre(means).assign(cells[strays])]
        return Leaves(rows, *compacted(labels))


class TopicSurvey(Survey):
    """Its drawn rows are the embedded cells."""

    def __init__(self, sample: Embedded, share: float, effort: str, seed: int) -> None:
        cells, d = sample.cells, sample.cells.shape[1]
        drawn = Drawn(cells, sample.weights, sample.positions, np.arange(d), share)
        centred = sample.steps[-1].contents()["means"].any()
        description = f"the rows' directions{f' in {d} principal axes' * int(centred)}"
        main = View(description, sample.steps, np.ones(d, bool))
        few = View("", (), np.ones(min(d, _BORDER_AXES), bool))
        self._cells = {main: cells, few: cells[:, : few.d].astype(np.float64)}
        super().__init__(drawn, Views((few,), (main,)), effort, seed)
        self.kind, self.embedded = KIND, sample

    def _cells_in(self, view: View) -> Array:
        return self._cells[view]

    @cached_property
    def diffusion(self) -> Diffusion:
        return diffusion_of(self.main)

    @cached_property
    def second_diffusion(self) -> Diffusion:
        """Fewer axes and fewer neighbours, so that its mistakes are other ones."""
        cells = frozen(unit(self.main.cells[:, :_LEADING_AXES]))
        scene = Scene(self.main.view, cells, self.main.weights)
        return Diffusion(scene, scene.graph(wide=False))


def diffusion_of(scene: Scene) -> Diffusion:
    count = _NEIGHBOURHOOD.size(*scene.cells.shape)
    return Diffusion(scene, knn_graph(scene.knn, count, scene.weights))


def sums_by(labels: Array, k: int, cells: Array, weights: Array) -> Array:
    n = len(labels)
    members = csr_array((weights.astype(cells.dtype), labels, np.arange(n + 1)), shape=(n, k))
    return members.T @ cells

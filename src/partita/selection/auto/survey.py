"""What the families share: the sample in each view, its neighbours, and the proposals so far."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

from partita.blocks.kernel import Array, frozen
from partita.models.parts import Rule
from partita.search.density.tree import DensityTree
from partita.search.graph.communities import Communities
from partita.search.mixture.fit import Sample, effective_weights
from partita.selection.auto.sample import Drawn, jittered
from partita.selection.auto.views import View, Views
from partita.summaries.proximity.graph import (
    NEAR_NEIGHBOURHOOD,
    WIDE_NEIGHBOURHOOD,
    Graph,
    knn_graph,
)
from partita.summaries.proximity.knn import Knn, knn
from partita.summaries.proximity.mst import CORE_NEIGHBOUR, mst

Made = TypeVar("Made")
#: Gives the rule that assigns rows, from some rows in a view, their weights and their labels.
Fitter: TypeAlias = Callable[[Array, Array, Array], Rule]
Task: TypeAlias = Callable[[], list["Proposal"]]


class _Remembering:
    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """No lock: two threads may both make it, and then make the same."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


class Scene(_Remembering):
    """The sample in one view. Each part is made when it is first read."""

    def __init__(self, view: View, cells: Array, weights: Array) -> None:
        super().__init__()
        self.view, self.cells, self.weights = view, frozen(cells), frozen(weights)

    @property
    def knn(self) -> Knn:
        return self.once(Knn, lambda: knn(self.cells, WIDE_NEIGHBOURHOOD.size(*self.cells.shape)))

    def graph(self, wide: bool) -> Graph:
        count = (WIDE_NEIGHBOURHOOD if wide else NEAR_NEIGHBOURHOOD).size(*self.cells.shape)
        return self.once((Graph, wide), lambda: knn_graph(self.knn, count, self.weights))

    def communities(self, wide: bool, k: int = 2) -> Communities:
        """A hierarchy that can be cut at k."""
        usual = self.once((Communities, wide), lambda: Communities(self.graph(wide), 2))
        if k <= usual.count:
            return usual
        most = min(1 << k.bit_length(), len(self.cells))
        return self.once((Communities, wide, most), lambda: Communities(self.graph(wide), most))

    @property
    def tree(self) -> DensityTree:
        def grown() -> DensityTree:
            cores = frozen(self.knn.distances[:, :CORE_NEIGHBOUR][:, -1])
            return DensityTree(mst(self.cells, cores, self.knn), cores, self.weights)

        return self.once(DensityTree, grown)

    def nearest(self, centres: Array) -> Array:
        """Each row's nearest centre, in this view. The centres are in the original columns."""
        centres = self.view.apply(centres)
        return ((centres**2).sum(axis=1) - 2 * self.cells @ centres.T).argmin(axis=1)

    def sample(self, size: int) -> Sample:
        """Its first rows, laid out for EM."""
        cells, weights = self.cells[:size], self.weights[:size]
        return self.once(
            (Sample, len(cells)), lambda: Sample(cells, effective_weights(weights, len(cells)))
        )


@dataclass(frozen=True, eq=False)
class Proposal:
    family: "Family"
    #: Which of the family's ways made it. A way gives at most one proposal for each k.
    way: str
    scene: Scene
    labels: Array
    k: int
    #: What its clusters are like, to follow their number.
    description: str
    fit: Fitter
    #: The model that gave the labels, if one did, and how many rows that was fitted to.
    rule: Rule | None = None
    rows_seen: int = 0

    @property
    def described(self) -> str:
        return f"{self.description}, on {self.scene.view.description}"


class Survey(_Remembering):
    def __init__(self, drawn: Drawn, views: Views, effort: str, seed: int) -> None:
        super().__init__()
        self.drawn, self.kind, self.effort, self.seed = drawn, views.kind, effort, seed
        self.proposals: list[Proposal] = []
        #: A large number of clusters that the rows seem to have, or 0.
        self.hinted_k = 0
        self.for_mixtures = [*map(self.scene, views.mixtures)]
        self.for_neighbours = [*map(self.scene, views.neighbours)]

    @property
    def n(self) -> int:
        return len(self.drawn.rows)

    @property
    def main(self) -> Scene:
        return self.for_neighbours[0]

    def scene(self, view: View) -> Scene:
        return self.once(view, lambda: Scene(view, self._cells_in(view), self.drawn.weights))

    def _cells_in(self, view: View) -> Array:
        return jittered(view.apply(self.drawn.rows))

    def made(self, k: int, *ways: str) -> list[Proposal]:
        """The proposals for this k that were made in these ways."""
        return [each for each in self.proposals if each.k == k and each.way in ways]


class Family(NamedTuple):
    """One kind of cluster. It may start from the proposals of those that come before it."""

    #: The criterion that it goes by.
    name: str
    #: Separate pieces of work, each of which gives proposals for these k.
    tasks: Callable[[Survey, Sequence[int]], list[Task]]
    #: By k, how far each stands out: a cheap look at far more k than are tried.
    hints: Callable[[Survey], list[Array]] = lambda _: []
    #: For clusters that a proposal's own kind of rule cannot describe.
    fallbacks: tuple[Fitter, ...] = ()

"""Partitions of directions, from two clusters to a tenth of the rows."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint, run
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows
from partita.measures.geometric import Euclidean
from partita.models.centres import NearestCentre
from partita.models.directions import unit
from partita.models.sets import LINKAGES
from partita.search.graph.moves import louvain
from partita.search.hierarchy.trees import cut, tree
from partita.search.kmeans import J_W
from partita.search.problem import Problem
from partita.search.solve import solve
from partita.selection.auto.survey import Family, Proposal
from partita.selection.auto.topics.survey import (
    FEW_HOPS,
    LEAST_ROWS,
    MANY_HOPS,
    Diffusion,
    TopicSurvey,
    sums_by,
)
from partita.selection.choice import Counts
from partita.summaries.space import Space

_EVERY_K_UP_TO, _RUNG, _LEAST_MEAN_SIZE = 8, 1.25, 6
_RESOLUTIONS, _ROWS_PER_RESOLUTION = 2.0 ** np.arange(-2, 10), 100
# In a large sample the ladder ends early, since so many clusters would make the sample grow.
_USUAL_TOP, _ROWS_PER_TOP = 250, 48
_STEPS, _STEEP, _LEAST_HEIGHT = 3, 0.3, 0.3
_PASSES = 3
ROUND = Family("j_w", lambda *_: []), "round clusters"
LINKED = Family("graph", lambda *_: []), "groups of close neighbours"


def explore(survey: TopicSurvey, counts: Counts, least: int = 2) -> None:
    """A ladder of k from `least` up, and the k at which the graph falls apart by itself."""
    diffusion, n = survey.diffusion, survey.n
    resolutions = [each for each in _RESOLUTIONS if each <= max(survey.n / _ROWS_PER_RESOLUTION, 2)]
    found = run(partial(louvain, diffusion.graph), resolutions, "trying partitions")
    natural = {k: labels for labels, k in found if k > 1}
    survey.proposals += [_proposal(survey, LINKED, "modularity", x) for x in natural.values()]
    top = max(
        min(diffusion.leaves().total, n // _LEAST_MEAN_SIZE, max(_USUAL_TOP, n // _ROWS_PER_TOP)), 2
    )
    rungs = np.rint(_EVERY_K_UP_TO * _RUNG ** np.arange(40)).astype(int).tolist()
    ladder = [k for k in [*range(2, _EVERY_K_UP_TO), *rungs] if least <= k <= top]
    trees = run(lambda method: _merges(diffusion, FEW_HOPS, method, 2), ["average", "ward"])
    propose(survey, [*ladder, *(k for merges in trees for k in _steepest(merges))])
    if not counts.open_ended:
        propose(survey, counts.ks)


def propose(survey: TopicSurvey, ks: Iterable[int]) -> None:
    tried: set[int] = survey.once(propose, set)
    new = sorted({k for k in ks if 1 < k < survey.n} - tried)
    tried.update(new)
    main, second = survey.diffusion, survey.second_diffusion
    ways: list[tuple[tuple[Family, str], str, Callable[[int], Array]]] = [
        (ROUND, "k-means", partial(_kmeans, main, survey.seed)),
        (ROUND, "ward", partial(_merged, main, FEW_HOPS, "ward")),
        (ROUND, "ward, smoother", partial(_merged, main, MANY_HOPS, "ward")),
        (LINKED, "average", partial(_merged, main, FEW_HOPS, "average")),
        (ROUND, "ward, second view", partial(_merged, second, FEW_HOPS, "ward")),
        (LINKED, "average, second view", partial(_merged, second, FEW_HOPS, "average")),
    ]

    def made(at: int) -> list[Proposal]:
        kind, way, labels_for = ways[at]
        return [_proposal(survey, kind, way, labels_for(k)) for k in new]

    # Made here, or two ways would both make them.
    run(lambda each: (each.smoothed(FEW_HOPS), [*map(each.leaves, new)]), [main, second])
    for found in run(made, range(len(ways)), "trying partitions"):
        survey.proposals += found


def steepness(survey: TopicSurvey, ks: Array) -> Array:
    return _rises(_merges(survey.diffusion, FEW_HOPS, "average", 2)).take(ks, mode="clip")


def one_cluster(survey: TopicSurvey) -> Proposal:
    return _proposal(survey, ROUND, "one", np.zeros(survey.n, np.int32))


def nearest_direction(cells: Array, weights: Array, labels: Array) -> NearestCentre:
    sums = sums_by(labels, int(labels.max()) + 1, cells, weights)
    return NearestCentre(unit(sums.astype(np.float64)))


def _proposal(survey: TopicSurvey, kind: tuple[Family, str], way: str, labels: Array) -> Proposal:
    family, description = kind
    k = int(labels.max()) + 1
    return Proposal(family, way, survey.main, labels, k, description, nearest_direction)


def _leaf_means(diffusion: Diffusion, hops: int, k: int) -> Array:
    """The mean direction of each of the graph's small communities."""
    found, weights = diffusion.leaves(k), diffusion.scene.weights
    return diffusion.scene.once(
        (found.rows, hops),
        lambda: frozen(unit(sums_by(found.labels, found.total, diffusion.smoothed(hops), weights))),
    )


def _merges(diffusion: Diffusion, hops: int, method: str, k: int) -> Array:
    def grown() -> Array:
        return tree(Space(Rows.of(_leaf_means(diffusion, hops, k)), Euclidean()), LINKAGES[method])

    return diffusion.scene.once((diffusion.leaves(k).rows, hops, method), grown)


def _rises(merges: Array) -> Array:
    """By k: how much dearer the next merge is than the last, as a logarithm."""
    return np.r_[0, 0, np.diff(np.log(merges[:, 2] + _LEAST_HEIGHT))[::-1], 0]


def _steepest(merges: Array) -> list[int]:
    rises = _rises(merges)
    steepest = np.argsort(-rises, kind="stable")[:_STEPS]
    return steepest[rises[steepest] > _STEEP * rises.max()].tolist()


def _merged(diffusion: Diffusion, hops: int, method: str, k: int) -> Array:
    labels = cut(_merges(diffusion, hops, method, k), k)[diffusion.leaves(k).labels]
    return _lloyd(diffusion.smoothed(hops), diffusion.scene.weights, labels, k)


def _kmeans(diffusion: Diffusion, seed: int, k: int) -> Array:
    rows, leaves = Rows.of(_leaf_means(diffusion, FEW_HOPS, k)), diffusion.leaves(k).labels
    if distinct_rows(rows, k) < k:
        return _merged(diffusion, FEW_HOPS, "ward", k)
    sizes = frozen(np.bincount(leaves, diffusion.scene.weights))
    found = solve(Problem(rows, k, J_W, sizes, effort="quick", seed=seed))
    return _lloyd(diffusion.smoothed(FEW_HOPS), diffusion.scene.weights, found.labels[leaves], k)


def _lloyd(cells: Array, weights: Array, labels: Array, k: int) -> Array:
    """A few passes of spherical k-means, in which no cluster wastes away."""
    for _ in range(_PASSES):
        checkpoint()
        moved = nearest_direction(cells, weights, labels).assign(cells)
        staying = np.bincount(labels[moved == labels], minlength=k)
        moved = np.where(staying[labels] < LEAST_ROWS, labels, moved)
        if np.array_equal(moved, labels):
            break
        labels = moved
    return labels

"""k-means, started from Ward's tree over the graph's small communities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import fastcluster
import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows
from partita.models.parts import Rule
from partita.search.hierarchy.trees import cut
from partita.search.kmeans import J_W
from partita.search.problem import Problem, Solution
from partita.search.solve import solve
from partita.selection.auto.survey import Family, Proposal, Scene, Survey, Task
from partita.summaries.agreement import adjusted_rand_matrix
from partita.summaries.moments import moments

WAY, SECOND = "k-means", "k-means, second view"
_PASSES = 12
_MOST_SLICES, _HALVED_ROWS = 6, 3000


class _Ward(NamedTuple):
    merges: Array
    #: Each row's leaf, and roughly j_w by k.
    leaves: Array
    errors: Array


def _ward(scene: Scene, k: int = 2) -> _Ward:
    communities = scene.communities(False, k)

    def grown() -> _Ward:
        sums = moments(scene.cells, frozen(communities.leaves), communities.count)
        merges = fastcluster.linkage(sums.means, "ward")
        rises = np.cumsum(np.append(0, merges[:, 2] ** 2))
        errors = sums.within_ss + rises * sums.between_ss / max(rises[-1], 1e-300)
        return _Ward(merges, communities.leaves, np.append(np.inf, errors[::-1]))

    return scene.once((_Ward, communities), grown)


def _solved(cells: Array, weights: Array, start: Array) -> Solution:
    k, start = int(start.max()) + 1, frozen(start, np.int32)
    rows, weights = Rows.of(frozen(cells)), frozen(weights)
    return solve(Problem(rows, k, J_W, weights, start_labels=start, max_passes=_PASSES))


def _fit(cells: Array, weights: Array, labels: Array) -> Rule:
    return _solved(cells, weights, labels).rule


def _propose(survey: Survey, way: str, scene: Scene, ks: Sequence[int]) -> list[Proposal]:
    found = []
    for k in ks:
        merges, leaves, _ = _ward(scene, k)
        best = _solved(scene.cells, scene.weights, cut(merges, k)[leaves])
        description = "round clusters"
        found.append(
            Proposal(KMEANS, way, scene, best.labels, k, description, _fit, best.rule, survey.n)
        )
    return found


def searched_in_full(survey: Survey, proposal: Proposal) -> Proposal:
    """One population has many slicings of nearly the same j_w. Only the best one comes back."""
    scene = proposal.scene
    search = Problem(
        Rows.of(scene.cells), proposal.k, J_W, scene.weights, effort=survey.effort, seed=survey.seed
    )
    best = solve(search)
    return replace(proposal, labels=best.labels, rule=best.rule)


def most_repeatable(survey: Survey, proposals: list[Proposal]) -> list[Proposal]:
    """Those with few clusters, by how well fresh searches of each half of the rows match them."""

    def repeatability(proposal: Proposal) -> float:
        cells, labellings = proposal.scene.cells, [proposal.labels]
        for half in (0, 1):
            rows = Rows.of(frozen(cells[half:_HALVED_ROWS:2]))
            found = solve(Problem(rows, proposal.k, J_W, effort="quick", seed=survey.seed + half))
            labellings.append(found.rule.assign(cells))
        return float(adjusted_rand_matrix(labellings)[0, 1:].mean())

    few = [each for each in proposals if each.k <= min(_MOST_SLICES, survey.n // 4)]
    return sorted(few, key=repeatability, reverse=True)


def _tasks(survey: Survey, ks: Sequence[int]) -> list[Task]:
    _ward(survey.main)
    ways = zip((WAY, SECOND), survey.for_neighbours, strict=False)
    return [partial(_propose, survey, *way, ks[turn::2]) for way in ways for turn in range(2)]


def _hints(survey: Survey) -> list[Array]:
    """Caliński and Harabasz's ratio, and how much dearer the next merge is than the last."""
    errors = np.maximum(_ward(survey.main).errors, 1e-300)
    ks = np.arange(2, len(errors))
    ratios = (errors[1] / errors[2:] - 1) * (survey.n - ks) / (ks - 1)
    steps = np.log(np.maximum(-np.diff(errors[1:]), 1e-300))
    return [np.r_[0, 0, ratios], np.r_[0, 0, -np.diff(steps)]]


KMEANS = Family("j_w", _tasks, _hints)

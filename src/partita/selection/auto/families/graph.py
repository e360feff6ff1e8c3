"""Cuts of the neighbour graph."""

from collections.abc import Sequence
from functools import partial

from partita.blocks.kernel import Array
from partita.selection.auto.families.neighbours import prototypes_in, sphered_scenes
from partita.selection.auto.survey import Family, Proposal, Scene, Survey, Task

WIDE, NEAR, SECOND = "graph, wide", "graph, near", "graph, second view"
_DESCRIPTION = "groups of close neighbours"


def _cuts(way: str, scene: Scene, wide: bool, ks: Sequence[int]) -> list[Proposal]:
    fit = prototypes_in(scene)
    return [
        Proposal(GRAPH, way, scene, scene.communities(wide, k).cut(k), k, _DESCRIPTION, fit)
        for k in ks
    ]


def _spectral(scene: Scene, seed: int, ks: Sequence[int]) -> list[Proposal]:
    fit, communities = prototypes_in(scene), scene.communities(True)
    return [
        Proposal(
            GRAPH, "graph, spectral", scene, communities.spectral(k, seed), k, _DESCRIPTION, fit
        )
        for k in ks
        if k <= min(12, communities.count // 2)
    ]


def _tasks(survey: Survey, ks: Sequence[int]) -> list[Task]:
    main, *others = survey.for_neighbours
    main.graph(wide=True)  # On all cores, before the tasks share them out.
    ways = [(WIDE, main, True), (NEAR, main, False)]
    ways += [(SECOND, scene, True) for scene in others]
    return [*(partial(_cuts, *way, ks) for way in ways), partial(_spectral, main, survey.seed, ks)]


def _sphered_tasks(survey: Survey, ks: Sequence[int]) -> list[Task]:
    return [partial(_cuts, "graph, sphered", scene, True, ks) for scene in sphered_scenes(survey)]


def _hints(survey: Survey) -> list[Array]:
    return [survey.main.communities(wide).plateaus() for wide in (False, True)]


GRAPH = Family("graph", _tasks, _hints)
SPHERED = Family("graph", _sphered_tasks)

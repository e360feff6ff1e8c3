"""Cuts of the mutual-reachability tree."""

from collections.abc import Sequence
from functools import partial

from partita.blocks.kernel import Array
from partita.selection.auto.families.neighbours import prototypes_in, sphered_scenes
from partita.selection.auto.survey import Family, Proposal, Scene, Survey, Task
from partita.summaries.proximity.graph import FEW_COLUMNS

BY_MASS = "density, by mass"
_DESCRIPTION = "dense regions"


def _cuts(way: str, scene: Scene, by_mass: bool, ks: Sequence[int]) -> list[Proposal]:
    cut, fit = scene.tree.cut if by_mass else scene.tree.cut_longest, prototypes_in(scene)
    return [Proposal(DENSITY, way, scene, cut(k), k, _DESCRIPTION, fit) for k in ks]


def _both(scene: Scene, ks: Sequence[int]) -> list[Proposal]:
    return _cuts(BY_MASS, scene, True, ks) + _cuts("density, by length", scene, False, ks)


def _tasks(survey: Survey, ks: Sequence[int]) -> list[Task]:
    return [partial(_both, survey.main, ks)]


def _sphered_tasks(survey: Survey, ks: Sequence[int]) -> list[Task]:
    scenes = sphered_scenes(survey) if survey.main.view.d <= FEW_COLUMNS else []
    return [partial(_cuts, "density, sphered", scene, False, ks) for scene in scenes]


def _hints(survey: Survey) -> list[Array]:
    return [survey.main.tree.plateaus()]


DENSITY = Family("density", _tasks, _hints)
SPHERED = Family("density", _sphered_tasks)

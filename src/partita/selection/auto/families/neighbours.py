"""What the families that go by neighbours have in common."""

from functools import partial

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.models.mixture import Mixture
from partita.models.parts import Rule
from partita.models.prototypes import NearestPrototype
from partita.models.transforms import Project
from partita.selection.auto.survey import Fitter, Scene, Survey

#: The way of the mixtures whose shape defines the sphered columns.
TIED_WAY = "mixture, tied"


def prototypes_in(scene: Scene) -> Fitter:
    def fit(cells: Array, weights: Array, labels: Array) -> Rule:
        near = scene.knn if cells is scene.cells else None
        return NearestPrototype.of(cells, labels, frozen(weights), near)

    return fit


def sphered_scenes(survey: Survey) -> list[Scene]:
    """The columns in which small clusters are round, once a mixture of them has been fitted."""
    return survey.once("sphered", partial(_sphered, survey))


def _sphered(survey: Survey) -> list[Scene]:
    base = survey.for_mixtures[0]
    tied = [p.rule for p in survey.proposals if p.way == TIED_WAY and isinstance(p.rule, Mixture)]
    if not tied or base.view.d == 1:
        return []
    axes = tied[-1].whiteners[0].T
    axes = axes / np.sqrt((base.cells @ axes).var(axis=0).mean())
    description = f"{base.view.description}, sphered by the scatter within clusters"
    view = base.view.then(Project(np.zeros(base.view.d), axes), description)
    scene = Scene(view, base.cells @ axes, base.weights)
    scene.graph(wide=True)  # On all cores, before the families share them out.
    return [scene]

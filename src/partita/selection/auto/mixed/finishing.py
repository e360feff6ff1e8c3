"""Improves a mixed table's chosen partition on more rows."""

import numpy as np

from partita.blocks.kernel import Array
from partita.search.problem import Problem
from partita.selection.auto.mixed.survey import MixedSurvey
from partita.selection.auto.refine import (
    Draft,
    Finishing,
    adding_remote_groups,
    on_more_rows,
    relearnt,
    splitting_segments,
)
from partita.selection.auto.sample import Drawn, jittered
from partita.selection.auto.survey import Scene

# A model of the numbers alone can take this share of gaps as if they were average.
_FEW_GAPS = 0.02


class MixedFinishing(Finishing):
    """Small groups are looked for in the numbers alone, since every level lies across a gap."""

    def __init__(self, problem: Problem, drawn: Drawn, survey: MixedSurvey) -> None:
        super().__init__(problem, drawn, survey.numbers or survey)
        self._given = survey.given
        gaps = np.isnan(drawn.rows).mean(axis=0)
        worst = gaps[survey.numbers.drawn.useful].max() if survey.numbers else 0
        self.keeping = [_mixture_on_more_rows, *[on_more_rows] * int(worst < _FEW_GAPS)]
        self.steps = [*self.keeping]
        if survey.numbers and not worst:
            self.steps += [splitting_segments, *[adding_remote_groups] * (not gaps.any())]

    def _cells_of(self, scene: Scene) -> Array:
        cells = scene.view.apply(self.drawn.rows)
        return cells if scene is self._given else jittered(np.nan_to_num(cells))


def _mixture_on_more_rows(draft: Draft, finishing: Finishing) -> Draft:
    scene = draft.proposal.scene
    if not draft.rule.space or finishing.n == finishing.survey.n:
        return draft
    return relearnt(draft, finishing.cells(scene), finishing.drawn.weights, finishing.labels(draft))

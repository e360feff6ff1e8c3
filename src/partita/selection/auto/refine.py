"""The steps that improve the chosen partition, on more rows than it was chosen on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from partita.blocks.kernel import Array
from partita.models.parts import Rule
from partita.search.mixture.fit import Sample, effective_weights
from partita.search.problem import Problem
from partita.selection.auto.remote import remote_groups
from partita.selection.auto.sample import Drawn, jittered
from partita.selection.auto.segments import with_segments
from partita.selection.auto.survey import Proposal, Scene, Survey

# The share of the rows that must keep their clusters under a new rule.
_KEPT = 0.85


@dataclass(frozen=True)
class Draft:
    """A proposal with a rule, and `added` more clusters that the steps have found."""

    proposal: Proposal
    rule: Rule
    added: int = 0

    @classmethod
    def of(cls, proposal: Proposal) -> "Draft":
        scene = proposal.scene
        return cls(
            proposal, proposal.rule or proposal.fit(scene.cells, scene.weights, proposal.labels)
        )

    @property
    def k(self) -> int:
        return self.proposal.k + self.added


class Finishing:
    """The larger sample, whose first rows were surveyed."""

    def __init__(self, problem: Problem, drawn: Drawn, survey: Survey) -> None:
        self.problem, self.drawn, self.survey = problem, drawn, survey
        self.n = len(drawn.rows)
        self.least_rows = math.ceil(problem.min_size * len(drawn.rows) / problem.rows.n)
        self._cells: dict[Scene, Array] = {}
        #: In order: all the steps, and those that keep the number of clusters.
        self.steps: Sequence[Refinement] = STEPS
        self.keeping: Sequence[Refinement] = [on_more_rows]

    def cells(self, scene: Scene) -> Array:
        if len(self.drawn.rows) == self.survey.n:
            return scene.cells
        if scene not in self._cells:
            self._cells[scene] = self._cells_of(scene)
        return self._cells[scene]

    def labels(self, draft: Draft) -> Array:
        return draft.rule.assign(self.cells(draft.proposal.scene))

    def smallest(self, draft: Draft) -> int:
        return int(np.bincount(self.labels(draft), minlength=draft.k).min())

    def _cells_of(self, scene: Scene) -> Array:
        return jittered(scene.view.apply(self.drawn.rows))


Refinement = Callable[[Draft, Finishing], Draft]


def on_more_rows(draft: Draft, finishing: Finishing) -> Draft:
    """Fits a model of the clusters again. Prototypes have nothing more to learn."""
    proposal = draft.proposal
    if proposal.rule is None or proposal.rows_seen >= len(finishing.drawn.rows):
        return draft
    cells = finishing.cells(proposal.scene)
    return relearnt(draft, cells, finishing.drawn.weights, finishing.labels(draft))


def splitting_segments(draft: Draft, finishing: Finishing) -> Draft:
    """Adds a cluster for any group, however small, that an empty gap parts from its own."""
    scene, weights = finishing.survey.for_mixtures[0], finishing.drawn.weights
    sample = Sample(finishing.cells(scene), effective_weights(weights, len(weights)))
    labels = with_segments(
        sample, finishing.labels(draft), scene.view.continuous, finishing.least_rows
    )
    if labels.max() < draft.k:
        return draft
    return relearnt(draft, finishing.cells(draft.proposal.scene), weights, labels)


def adding_remote_groups(draft: Draft, finishing: Finishing) -> Draft:
    """Adds a cluster for each far group that is too rare to show in the sample."""
    problem, drawn, scene = finishing.problem, finishing.drawn, draft.proposal.scene
    if drawn.share == 1:
        return draft
    labels = finishing.labels(draft)
    rows, groups, share = remote_groups(problem, drawn.rows, labels)
    if not len(groups) or np.bincount(groups).min() * share * problem.rows.n < problem.min_size:
        return draft
    # Each counts as a whole row, or a mixture's background would take it.
    weights = np.append(drawn.weights, np.full(len(rows), drawn.weights.mean()))
    cells = np.concatenate([finishing.cells(scene), scene.view.apply(rows)])
    return relearnt(draft, cells, weights, np.append(labels, draft.k + groups), first_held=draft.k)


#: In order.
STEPS: list[Refinement] = [
    on_more_rows,
    splitting_segments,
    adding_remote_groups,
]


def refined(proposal: Proposal, finishing: Finishing, adding: bool = True) -> Draft:
    """Without `adding`, only the steps that keep the number of clusters."""
    draft = Draft.of(proposal)
    for step in finishing.steps if adding else finishing.keeping:
        draft = step(draft, finishing)
    return draft


def relearnt(
    draft: Draft, cells: Array, weights: Array, labels: Array, first_held: int = 0
) -> Draft:
    """With a rule for these labels, if one can be fitted that keeps most of every cluster.

    Clusters before `first_held` may trade rows, as slices of one group do when fitted again.
    """
    sizes, proposal = np.bincount(labels), draft.proposal
    for fit in (proposal.fit, *proposal.family.fallbacks) if sizes.all() else ():
        rule = fit(cells, weights, labels)
        assigned = rule.assign(cells)
        kept = np.bincount(labels, assigned == labels)
        held, wanted = kept[first_held:], sizes[first_held:]
        # A small new cluster could keep its own rows, and still swallow part of another.
        swollen = (np.bincount(assigned, minlength=len(sizes)) > 2 * kept)[draft.k :]
        holds = held.sum() >= _KEPT * wanted.sum() and (2 * held > wanted).all()
        if kept.all() and holds and not swollen.any():
            return replace(draft, rule=rule, added=len(sizes) - proposal.k)
    return draft

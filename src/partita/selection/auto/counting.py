"""The number of clusters for `density` or `graph` by name. The other families are witnesses."""

from dataclasses import replace

import numpy as np

from partita.models.transforms import Project
from partita.search.problem import Problem
from partita.selection.auto.columns import continuous_columns
from partita.selection.auto.families import density, graph
from partita.selection.auto.plain import plain_choice
from partita.selection.auto.refine import Draft
from partita.selection.auto.rule import decided, finishing_sample, usual_views
from partita.selection.auto.sample import Drawn
from partita.selection.auto.survey import Proposal
from partita.selection.auto.views import View, Views
from partita.selection.auto.words import described, explanation
from partita.selection.choice import Candidate, Counts

# The ways that the criteria's own searches go.
_WAYS = (density.BY_MASS, graph.WIDE, graph.NEAR)


def count_for(problem: Problem, counts: Counts) -> tuple[int, tuple[Candidate, ...], str]:
    """k, what was tried, and why."""
    name, drawn = problem.criterion.name, finishing_sample(problem, 0)

    def eligible(proposal: Proposal) -> bool:
        return proposal.family.name == name and proposal.way in _WAYS

    if plain := plain_choice(replace(problem, outliers=False), counts, drawn):
        return plain.k, (), plain.explanation
    decision = decided(problem, counts, drawn, eligible, _as_given)[0]
    if decision.winner is None:
        return counts.least, (), ""
    draft = Draft.of(decision.winner)
    first, *rest = decision.candidates(draft.proposal, described(draft), draft.k)
    return draft.k, (replace(first, criterion=name), *rest), explanation(draft, decision)


def _as_given(drawn: Drawn, least_k: int) -> Views:
    views, rows = usual_views(drawn, least_k), drawn.rows
    scaled = Project(rows.mean(axis=0), np.eye(rows.shape[1]) / np.sqrt(rows.var(axis=0).mean()))
    view = View("the columns as given", (scaled,), continuous_columns(np.sort(rows, axis=0)))
    return views._replace(neighbours=(view, views.neighbours[0]))

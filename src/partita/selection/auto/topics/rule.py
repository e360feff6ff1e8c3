"""Propose, choose and refine for directions."""

from dataclasses import replace

import numpy as np

from partita.models.centres import NearestCentre
from partita.models.parts import Rule, Step
from partita.models.prototypes import NearestPrototype
from partita.search.problem import Problem
from partita.selection.auto.refine import Draft
from partita.selection.auto.survey import Proposal
from partita.selection.auto.topics import outliers
from partita.selection.auto.topics.all_rows import carried_over
from partita.selection.auto.topics.decision import TopicDecision
from partita.selection.auto.topics.proposals import LINKED, ROUND, explore, nearest_direction
from partita.selection.auto.topics.sample import embedded
from partita.selection.auto.topics.survey import TopicSurvey
from partita.selection.auto.words import described, explanation
from partita.selection.choice import Choice, Counts, Outline

# A seventh of the rows, within these bounds.
_SURVEY_ROWS = {"quick": (3000, 6000), "normal": (6000, 15_000), "thorough": (15_000, 40_000)}
_ROWS_PER_CLUSTER, _GROWTH, _MOST_SURVEY_ROWS = 25, 2.5, 100_000
_LEAST_ROWS, _LEAST_MEAN_SIZE = 16, 4
# Centres stand for the clusters if they keep this share of the rows in them.
_KEPT = 0.99
# The share of the rows for which one step, from a neighbour to the next, makes most of the way.
_CLUMPED, _STEP, _GAP, _NEIGHBOURS = 0.4, 0.4, 0.15, 15
# In fewer, such steps come by chance.
_FEW_AXES = 4


def choose(problem: Problem, counts: Counts, first: tuple[Step, ...]) -> Choice | None:
    """None if there are too few distinct rows for neighbours to tell anything."""
    decision = decided(problem, counts, first)
    if not (decision and decision.winner):
        return None
    draft = _refined(decision.winner, problem)
    others = [_refined(each, problem) for each in decision.alternatives(draft.k)]
    return replace(
        carried_over(_outline(draft, decision), problem),
        candidates=decision.candidates(decision.winner, described(draft), draft.k),
        alternatives={each.k: _outline(each, decision) for each in others},
        one_population=not decision.has_clusters,
    )


def decided(problem: Problem, counts: Counts, first: tuple[Step, ...]) -> TopicDecision | None:
    """The sample grows for as long as the clusters in it are too many for its rows."""
    usual = int(np.clip(problem.rows.n // 7, *_SURVEY_ROWS[problem.effort]))
    size, least = max(usual, _ROWS_PER_CLUSTER * counts.most), 2
    while survey := sampled(problem, counts, first, size):
        last = survey.embedded.complete or size >= _MOST_SURVEY_ROWS
        if last or not _has_small_clumps(survey):
            explore(survey, counts, least)
            least_rows = problem.min_size * survey.n / problem.rows.n
            decision = TopicDecision(survey, counts, least_rows, lambda _: True)
            if last or not counts.open_ended or _ROWS_PER_CLUSTER * decision.leading_k <= size:
                return decision
            least = decision.leading_k // 8
        size = min(int(_GROWTH * size), _MOST_SURVEY_ROWS)
    return None


def sampled(
    problem: Problem, counts: Counts, first: tuple[Step, ...], size: int
) -> TopicSurvey | None:
    sample = embedded(problem, first, size)
    if len(sample.cells) < max(_LEAST_ROWS, _LEAST_MEAN_SIZE * counts.least):
        return None
    share = 1 if sample.complete else size / problem.rows.n
    sample = outliers.without_strays(sample, problem.rows) if problem.outliers else sample
    return TopicSurvey(sample, share, problem.effort, problem.seed)


def _has_small_clumps(survey: TopicSurvey) -> bool:
    """Whether rows lie in groups smaller than a neighbourhood, which more rows might fill."""
    distances = survey.main.knn.distances[:, :_NEIGHBOURS]
    steps = np.diff(distances, axis=1).max(axis=1)
    wide = (steps > _STEP * np.ptp(distances, axis=1)) & (steps > _GAP * distances[:, -1])
    return bool(wide.mean() > _CLUMPED and survey.main.view.d > _FEW_AXES)


def _refined(proposal: Proposal, problem: Problem) -> Draft:
    """With the simplest rule that keeps its clusters: their centres, or else prototypes."""
    scene, labels, spherical = proposal.scene, proposal.labels, problem.metric_class.spherical
    centres = NearestCentre(
        nearest_direction(scene.cells, scene.weights, labels).centres, spherical
    )
    kept = np.bincount(labels, centres.assign(scene.cells) == labels)
    rule: Rule = outliers.trimmed(centres, scene) if problem.outliers else centres
    if problem.outliers or (kept.sum() >= _KEPT * len(labels) and kept.all()):
        return Draft(proposal, rule)
    return Draft(proposal, NearestPrototype.of(scene.cells, labels, scene.weights, scene.knn))


def _outline(draft: Draft, decision: TopicDecision) -> Outline:
    family = (LINKED if isinstance(draft.rule, NearestPrototype) else ROUND)[0]
    steps, why = draft.proposal.scene.view.steps, explanation(draft, decision)
    return Outline(draft.k, family.name, steps, draft.rule, why)

"""The automatic rule from end to end: propose on a sample, choose, then refine on more rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array
from partita.models.directions import Directions
from partita.models.model import Model
from partita.search.problem import Problem
from partita.selection.auto.all_rows import on_all_rows
from partita.selection.auto.decision import Decision, Eligible
from partita.selection.auto.exploring import ROWS_PER_CLUSTER, explore, has_small_clumps
from partita.selection.auto.families import fills_every_cluster, mixture
from partita.selection.auto.handling import Handling
from partita.selection.auto.plain import plain_choice
from partita.selection.auto.refine import Draft, Finishing, refined
from partita.selection.auto.sample import Drawn, drawn_from
from partita.selection.auto.survey import Survey
from partita.selection.auto.views import Views, views_of
from partita.selection.auto.words import columns_at_work, described, explanation
from partita.selection.choice import Choice, Counts, Outline
from partita.summaries.proximity.graph import FEW_COLUMNS

# In few columns neighbours are cheap to find, and thin gaps need many rows to show.
_SURVEY_ROWS = {"quick": (4000, 1500), "normal": (10_000, 3000), "thorough": (20_000, 8000)}
_FINISHING_ROWS, _FINISHING_CELLS, _VIEWED_ROWS = 20_000, 20_000_000, 3000
_GROWTH, _MOST_SURVEY_ROWS = 4, 200_000
_TINY_SHARE = 0.03

Viewer = Callable[[Drawn, int], Views]


def choose(problem: Problem, counts: Counts, eligible: Eligible = lambda _: True) -> Choice:
    how, drawn = handling_of(problem), finishing_sample(problem, ROWS_PER_CLUSTER * counts.most)
    if choice := how.plain_choice(problem, counts, drawn):
        return choice
    decision, drawn = decided(problem, counts, drawn, eligible)
    if decision.winner is None:
        return how.plain_choice(problem, counts, drawn, needed=True)  # type: ignore[return-value]
    draft = _refined(decision, how.finishing(problem, drawn, decision.survey), counts)
    outlines = {
        each.k: outline_of(Draft.of(each), decision) for each in decision.alternatives(draft.k)
    }
    view = draft.proposal.scene.view
    notices = [f"There are many columns for the rows, so it clustered {view.description}."]
    return replace(
        carried_over(outline_of(draft, decision), problem),
        candidates=decision.candidates(draft.proposal, described(draft), draft.k),
        notices=tuple(notices * view.reduced),
        alternatives=outlines,
        one_population=not (draft.added or decision.has_clusters),
    )


def choose_mixture(problem: Problem, counts: Counts) -> Choice:
    return choose(problem, counts, lambda proposal: proposal.family.name == "mixture")


def handling_of(problem: Problem) -> Handling:
    if not problem.mixed:
        return Handling(drawn_from, plain_choice, surveyed, Decision, Finishing, on_all_rows)
    # The import waits, so that a table of numbers loads none of it.
    from partita.selection.auto.mixed.handling import MIXED

    return MIXED


def outline_of(draft: Draft, decision: Decision) -> Outline:
    proposal = draft.proposal
    why = explanation(draft, decision)
    return Outline(draft.k, proposal.family.name, proposal.scene.view.steps, draft.rule, why)


def carried_over(outline: Outline, problem: Problem) -> Choice:
    if outline.steps and isinstance(outline.steps[-1], Directions):
        from partita.selection.auto.topics import all_rows

        return all_rows.carried_over(outline, problem)
    k, criterion, steps, rule, why = outline
    model = Model(k, problem.rows.schema, steps, rule)
    solution = handling_of(problem).on_all_rows(problem, model, criterion)
    if problem.mixed and k > 1:
        why += f" {columns_at_work(model)}"
    return Choice(k, criterion, "euclidean", solution, steps, explanation=why)


def usual_views(drawn: Drawn, least_k: int) -> Views:
    return views_of(drawn.rows[:_VIEWED_ROWS], drawn.useful, least_axes=max(2, least_k - 1))


def decided(
    problem: Problem, counts: Counts, drawn: Drawn, eligible: Eligible, viewer: Viewer = usual_views
) -> tuple[Decision, Drawn]:
    """The sample grows for as long as the clusters in it are too many for its rows."""
    size, how = ROWS_PER_CLUSTER * counts.most, handling_of(problem)
    while True:
        survey = how.surveyed(problem, counts, drawn, size, viewer)
        least_rows = problem.min_size * survey.n / problem.rows.n
        decision = how.decision(survey, counts, least_rows, eligible)
        if survey.drawn.share == 1 or not counts.open_ended or size >= _MOST_SURVEY_ROWS:
            return decision, drawn
        k = max(decision.leading_k, survey.hinted_k)
        if ROWS_PER_CLUSTER * k <= survey.n and (problem.mixed or not has_small_clumps(survey)):
            return decision, drawn
        size = _GROWTH * max(size, survey.n)
        drawn = (
            finishing_sample(problem, size) if size > len(drawn.rows) and drawn.share < 1 else drawn
        )


def surveyed(
    problem: Problem, counts: Counts, drawn: Drawn, least: int = 0, viewer: Viewer = usual_views
) -> Survey:
    views = viewer(drawn, counts.least)
    size = max(_SURVEY_ROWS[problem.effort][views.neighbours[0].d > FEW_COLUMNS], least)
    survey = Survey(drawn.first(size), views, problem.effort, problem.seed)
    if problem.start_labels is None and problem.start_centres is None:
        explore(survey, counts)
    else:
        started = mixture.from_labels(survey, _start(problem, survey), counts.least)
        survey.proposals += filter(fills_every_cluster, started)
    return survey


def finishing_sample(problem: Problem, least: int) -> Drawn:
    usual = max(min(_FINISHING_ROWS, _FINISHING_CELLS // problem.rows.d), _VIEWED_ROWS)
    return handling_of(problem).drawn_from(problem, max(usual, least))


def _start(problem: Problem, survey: Survey) -> Array:
    if problem.start_labels is not None:
        return problem.start_labels[survey.drawn.positions]
    return survey.for_mixtures[0].nearest(np.asarray(problem.start_centres))


def _refined(decision: Decision, finishing: Finishing, counts: Counts) -> Draft:
    """Where k is limited, small groups that stand apart come first, and the rest share the rest."""
    assert decision.winner
    if counts.open_ended:
        return refined(decision.winner, finishing)
    free = refined(decision.best(range(1, counts.most + 1)) or decision.winner, finishing)
    if free.added and finishing.smallest(free) < _TINY_SHARE * finishing.n:
        fewer = decision.best([k - free.added for k in counts.ks])
        draft = free if fewer in (None, free.proposal) else refined(fewer, finishing)
        if draft.k in counts.ks:
            return draft
    if free.proposal is decision.winner and free.k in counts.ks:
        return free
    return refined(decision.winner, finishing, adding=False)

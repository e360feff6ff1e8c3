"""The automatic rule for rows that are directions: embeddings, TF-IDF and principal scores."""

from dataclasses import replace

from partita.search.kmeans import J_W
from partita.search.problem import Problem
from partita.selection import plan
from partita.selection.auto import only_directions
from partita.selection.auto.topics.recognise import steps_to_directions
from partita.selection.choice import Choice, Counts


def choose(problem: Problem, counts: Counts) -> Choice:
    """For any numbers. The imports wait, so that a table loads none of this rule."""
    refining = problem.start_labels is not None or problem.start_centres is not None
    choice, first = None, steps_to_directions(problem)
    if first is not None and not refining and problem.max_passes is None:
        from partita.selection.auto.topics import rule

        choice = rule.choose(problem, counts, first)
    if choice:
        return choice
    if only_directions(problem.rows, problem.metric):
        return plan.choose(replace(problem, criterion=J_W), counts)
    from partita.selection.auto import rule as for_tables

    return for_tables.choose(problem, counts)

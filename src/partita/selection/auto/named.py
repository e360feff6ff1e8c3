"""`density` and `graph` by name: on the columns as given, with k from the automatic rule."""

from dataclasses import replace

from partita.blocks.kernel import frozen
from partita.models.transforms import Normalise
from partita.search.problem import Problem
from partita.search.solve import solve
from partita.selection.choice import Candidate, Choice, Counts
from partita.selection.plan import on_all_rows

# In more columns a kd-tree no longer helps, so finding neighbours takes time quadratic in the rows.
_MOST_INDEXED_COLUMNS, _MOST_UNINDEXED_ROWS = 10, 50_000


def choose(problem: Problem, counts: Counts) -> Choice:
    if problem.metric_class.spherical:
        rows = problem.rows.changed(lambda cells: frozen(Normalise().apply(cells)), renamed=True)
        choice = choose(replace(problem, rows=rows, metric="euclidean"), counts)
        solution = replace(choice.solution, centres=None)
        return replace(choice, solution=solution, steps=(Normalise(), *choice.steps))
    if problem.rows.d > _MOST_INDEXED_COLUMNS and problem.rows.n > _MOST_UNINDEXED_ROWS:
        return on_all_rows(problem, choose(problem.sample(_MOST_UNINDEXED_ROWS), counts))
    k, candidates, why = counts.least, tuple[Candidate, ...](), ""
    if len(counts.ks) > 1:
        # The import waits, so that a search for a given k loads none of the rule.
        from partita.selection.auto.counting import count_for

        k, candidates, why = count_for(problem, counts)
    solution = solve(replace(problem, k=k))
    return Choice(k, problem.criterion.name, problem.metric, solution, (), candidates, why)

"""`density` and `graph` by name: on the columns as given, with k from the automatic rule.

`density` asks the rule only if its own tree leaves k in doubt.
"""

from collections.abc import Callable
from dataclasses import replace

from partita.blocks.kernel import frozen
from partita.models.transforms import Normalise
from partita.search.density import Terrain
from partita.search.problem import Problem
from partita.search.prototyped import points_of
from partita.search.solve import solve
from partita.selection.choice import Candidate, Choice, Counts
from partita.selection.evident import evident_count
from partita.selection.plan import on_all_rows

# In more columns a kd-tree no longer helps, so finding neighbours takes time quadratic in the rows.
_MOST_INDEXED_COLUMNS, _MOST_UNINDEXED_ROWS = 10, 50_000


def choose_graph(problem: Problem, counts: Counts) -> Choice:
    return _on_affordable_points(_by_the_rule, problem, counts)


def choose_density(problem: Problem, counts: Counts) -> Choice:
    return _on_affordable_points(_by_the_tree, problem, counts)


def _on_affordable_points(
    choose: Callable[[Problem, Counts], Choice], problem: Problem, counts: Counts
) -> Choice:
    if problem.metric_class.spherical:
        rows = problem.rows.changed(lambda cells: frozen(Normalise().apply(cells)), renamed=True)
        plain = replace(problem, rows=rows, metric="euclidean")
        choice = _on_affordable_points(choose, plain, counts)
        solution = replace(choice.solution, centres=None)
        return replace(choice, solution=solution, steps=(Normalise(), *choice.steps))
    if problem.rows.d > _MOST_INDEXED_COLUMNS and problem.rows.n > _MOST_UNINDEXED_ROWS:
        return on_all_rows(problem, choose(problem.sample(_MOST_UNINDEXED_ROWS), counts))
    return choose(problem, counts)


def _by_the_tree(problem: Problem, counts: Counts) -> Choice:
    terrain = Terrain(points_of(problem), problem.weights)
    evident = evident_count(terrain, problem, counts) if len(counts.ks) > 1 else None
    k, candidates, why = evident or _count_for(problem, counts)
    solution = terrain.solve(replace(problem, k=k))
    return Choice(k, problem.criterion.name, problem.metric, solution, (), candidates, why)


def _by_the_rule(problem: Problem, counts: Counts) -> Choice:
    k, candidates, why = _count_for(problem, counts)
    solution = solve(replace(problem, k=k))
    return Choice(k, problem.criterion.name, problem.metric, solution, (), candidates, why)


def _count_for(problem: Problem, counts: Counts) -> tuple[int, tuple[Candidate, ...], str]:
    if len(counts.ks) == 1:
        return counts.least, (), ""
    # The import waits, so that a search for a given k loads none of the rule.
    from partita.selection.auto.counting import count_for

    return count_for(problem, counts)

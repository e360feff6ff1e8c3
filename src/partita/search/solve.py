"""Solves a problem for its k, with what every search shares: outliers, and rows in chunks."""

from partita.search.problem import Problem, Solution


def solve(problem: Problem) -> Solution:
    criterion = problem.criterion
    assert criterion.search, "a criterion without a search is reached through its `choose`"
    # The imports wait, so that a plain search loads none of this.
    if not problem.rows.source.in_memory:
        from partita.search.streamed import refined_by_passes

        return refined_by_passes(problem, solve)
    if problem.outliers and not criterion.finds_outliers:
        from partita.search.outliers import trimmed

        return trimmed(criterion.search, problem)
    return criterion.search(problem)

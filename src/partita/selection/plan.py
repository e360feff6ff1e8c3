"""Sends a request to the rule that suits its criterion, metric and columns."""

from dataclasses import replace

from partita.data.rows import Rows
from partita.search.criteria import solve
from partita.search.problem import Problem
from partita.selection.choice import Choice, Counts

# Sparse rows with more columns than this are not made dense, even a sample at a time.
_MOST_DENSE_COLUMNS = 2000


def resolved(criterion: str, metric: str, rows: Rows) -> tuple[str, str]:
    """The criterion and metric to use. Only dense Euclidean numbers stay with `auto`."""
    if criterion != "auto":
        return criterion, metric
    columns = rows.schema.columns
    if (
        metric == "euclidean"
        and columns
        and (rows.schema.categories or all(c.levels for c in columns))
    ):
        return "medoid", "gower"
    if metric == "cosine" or (
        metric == "euclidean" and rows.sparse and rows.d > _MOST_DENSE_COLUMNS
    ):
        return "j_w", metric
    return ("auto" if metric == "euclidean" else "medoid"), metric


def choose(problem: Problem, counts: Counts) -> Choice:
    # The imports wait, so that a plain search loads none of the automatic rule.
    if problem.criterion == "auto":
        from partita.selection.auto.rule import choose as choose_automatically

        return choose_automatically(problem, counts)
    if len(counts.ks) > 1:
        from partita.selection.count import choose_count

        return choose_count(problem, counts)
    solution = solve(replace(problem, k=counts.least))
    return Choice(counts.least, problem.criterion, problem.metric, solution)

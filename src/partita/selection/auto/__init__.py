"""Chooses the criterion, the columns' transform and k from the data."""

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import NOISE
from partita.data.rows import Rows, dense
from partita.measures.registry import metric_class
from partita.models.mixture import Mixture
from partita.models.parts import Rule
from partita.search.problem import Criterion, Problem
from partita.selection.choice import Choice, Counts
from partita.selection.criteria import criterion_named

# Sparse rows with more columns than this are not made dense, even a sample at a time.
_MOST_DENSE_COLUMNS = 2000


def _resolve(rows: Rows, metric: str) -> tuple[Criterion, str]:
    """Only dense Euclidean numbers stay with `auto`."""
    columns, kind = rows.schema.columns, metric_class(metric)
    if kind.is_euclidean and columns and (rows.schema.categories or all(c.levels for c in columns)):
        return criterion_named("medoid"), "gower"
    if kind.spherical or (kind.is_euclidean and rows.sparse and rows.d > _MOST_DENSE_COLUMNS):
        return criterion_named("j_w"), metric
    return AUTO if kind.is_euclidean else criterion_named("medoid"), metric


def _choose(problem: Problem, counts: Counts) -> Choice:
    from partita.selection.auto.rule import choose

    return choose(problem, counts)


def _refit(problem: Problem, rule: Rule) -> Array:
    from partita.selection.auto.refit import refitted_labels
    from partita.selection.plan import solved_again

    mixture, values = getattr(rule, "rule", rule), problem.rows.values
    if not isinstance(mixture, Mixture):
        return solved_again(problem, rule)
    found = refitted_labels(dense(values), problem.weights, mixture, problem.seed)
    return found if mixture is rule else np.where(rule.assign(values) == NOISE, NOISE, found)


AUTO = Criterion(
    "auto",
    choose=_choose,
    resolve=_resolve,
    no_max_passes="is not a named criterion with a descent to limit",
    unit_free=True,
    takes_chunks=True,
    refit=_refit,
)
CRITERIA = [AUTO]

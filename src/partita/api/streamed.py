"""The steps of `cluster` that differ when the rows come in chunks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from partita.api.clustering import Clustering, Origin
from partita.blocks.kernel import Array, frozen
from partita.data.chunked import alongside, delivered, vetted
from partita.data.labels import Headcount
from partita.data.rows import is_dask, rows_with_gaps
from partita.measures.geometric import Cosine, Euclidean
from partita.models.model import Model
from partita.search.criteria import SYNONYMS
from partita.search.problem import Problem
from partita.selection.choice import Choice
from partita.summaries.space import Space
from partita.summaries.streamed import streamed_partition

CRITERIA = ("auto", "j_w", "j1", "j2", "j3", "j4", "j5", "j6", "scott_symons")
# No more than a search would draw as its sample.
_FEW_ROWS, _FEW_CELLS = 50_000, 1 << 22


def can_search(criterion: str, metric: str) -> bool:
    known = SYNONYMS.get(criterion, criterion) in CRITERIA
    return known and (criterion != "auto" or metric in ("euclidean", "cosine"))


def require_searchable(criterion: str, metric: str) -> None:
    if criterion not in CRITERIA:
        under = "" if metric == "euclidean" else f" under the metric {metric!r}"
        raise ValueError(
            f"the criterion {criterion!r}{under} needs all rows in memory, and these come in "
            f"chunks. Choose from {', '.join(CRITERIA)}, or cluster a sample and predict the rest"
        )


def prepared(problem: Problem, init: Any) -> tuple[Problem, Any]:
    """A few rows are searched in memory. For more, labels to refine become their means."""
    rows = problem.rows
    weights: Any = problem.weights
    if rows.n <= _FEW_ROWS and rows.n * rows.d <= _FEW_CELLS:
        rows = replace(rows, values=frozen(rows.values.gathered()))
        weights = None if weights is None else frozen(weights.gathered())
        init = np.asarray(init) if is_dask(init) else init
        return replace(problem, rows=rows, weights=weights), init
    if np.ndim(init) != 1 or (rows.d == 1 and not is_dask(init) and len(init) != rows.n):
        return problem, init
    labels = alongside(init, rows.values, "init")
    partition = streamed_partition(Space(rows, Euclidean(), weights), labels, "none")
    if not partition.k:
        raise ValueError("init puts no row in a cluster")
    return problem, partition.moments.means


def to_learn_from(whole: Problem, may_have_gaps: bool) -> Problem:
    """The complete rows that have weight. It takes a pass to count them, if any may not."""
    values = whole.rows.values
    weights: Any = whole.weights
    if whole.metric == "cosine":
        values = vetted(values, Cosine().check, weights)
    if weights is not None or may_have_gaps:
        usable = values.map(_usable, weights)
        counts = iter(usable.each(np.count_nonzero, stage="counting rows"))
        lengths = [int(next(counts)) if length else 0 for length in values.lengths]
        if sum(lengths) < len(values):
            values = values.where(usable, lengths)
            weights = None if weights is None else weights.where(usable, lengths)
    return replace(whole, rows=replace(whole.rows, values=values), weights=weights)


def numbered(choice: Choice, problem: Problem, whole: Problem) -> tuple[Choice, Any, Array, Array]:
    """As `numbered_by_size`, once the rows that the search did not see have labels too."""
    solution: Any = choice.solution
    labels, counts, rows = solution.labels, solution.headcount, whole.rows
    if problem.rows.n < rows.n:
        labels = Model(choice.k, rows.schema, choice.steps, solution.placing).assign(rows)
        counts = labels.fold(partial(_headcount, choice.k), Headcount.merged, labels.first_rows())
    if 2 * problem.rows.n < rows.n:
        notice = f"It learnt from only {problem.rows.n:,} rows: the others have gaps or no weight."
        choice = replace(choice, notices=(*choice.notices, notice))
    labels = labels.map(partial(np.take, counts.numbers), blank=labels.blank)
    return choice, labels, counts.order, counts.sizes[counts.order]


def with_lazy_labels(result: Clustering, given: Problem, X: Any) -> Clustering:
    values = given.rows.values
    chunks = alongside(result.labels, values, "labels")
    labels = delivered(chunks)
    # Labels that are on disk need not be assigned again by each later pass.
    origin = Origin(X, chunks if values.on_dask else alongside(labels, values, "labels"))
    return replace(result, labels=labels, rows=given.rows, weights=given.weights, origin=origin)


def _headcount(k: int, labels: Array, start: int) -> Headcount:
    return Headcount.of(labels, k, start)


def _usable(values: Array, weights: Array | None) -> Array:
    return ~rows_with_gaps(values) & (True if weights is None else weights > 0)

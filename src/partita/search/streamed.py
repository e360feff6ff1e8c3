"""Searches rows that come in chunks: on a weighted sample, then in a few passes over all rows.

One pass draws the sample. Each chunk is sampled by itself, and samples that grow too large as they
merge are sampled again, so far and small clusters stay in view wherever their rows lie.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.data.advice import Advice
from partita.data.labels import Headcount
from partita.data.rows import Rows, as_rows, dense
from partita.indices.evaluate import value_named
from partita.indices.registry import by_name
from partita.measures.geometric import Euclidean, unit_rows
from partita.models.model import Model
from partita.models.parts import Rule
from partita.search.kmeans import mean_directions
from partita.search.problem import Passes, Problem, Search, Solution
from partita.search.sampling import sample_of
from partita.summaries.census import Census, Grams, census_of
from partita.summaries.moments import moments
from partita.summaries.partition import Partition, partition_of
from partita.summaries.scatter import WELL_CONDITIONED, span_of
from partita.summaries.space import Space
from partita.summaries.streamed import StreamedPartition

_SAMPLE_ROWS, _SAMPLE_CELLS, _ROWS_PER_CLUSTER = 1 << 17, 1 << 22, 256
# With this many, a group that is large enough to pass for normal in its chunk is still drawn.
_LEAST_ROWS_PER_CHUNK = 768
_MOST_TRIES, _AGREEMENT = {"quick": 1, "normal": 6, "thorough": 6}, 1e-4
_MOST_REHEARSALS, _STILL_SHARE = 30, 1e-4
_MOST_PASSES = {"quick": 1, "normal": 4, "thorough": 16}
# A pass gains about the square of the share of the rows that it moves.
_SETTLED_SHARE = {"quick": 1.0, "normal": 2e-3, "thorough": 1e-4}


class _Weighted(NamedTuple):
    values: Array
    weights: Array


def refined_by_passes(problem: Problem, solve: Search) -> Solution:
    """`solve` searches the sample."""
    how = problem.criterion.passes
    assert how, "only a criterion that has passes is solved on chunks"
    if problem.start_labels is not None:
        means = moments(problem.rows.values, problem.start_labels, problem.k, problem.weights).means
        problem = replace(problem, start_labels=None, start_centres=frozen(means))
    sample = _sample(problem)
    found = _best_of_tries(sample, solve)
    placing = found.rule
    if how.predicting and problem.k > 1 and not problem.outliers:
        drawn = partition_of(sample.rows, found.labels, problem.k, sample.weights)
        placing = how.placing(problem, drawn)
    passes = problem.max_passes or _MOST_PASSES[problem.effort]
    best, partition = _assigned(problem, how, placing)
    require_sizes(problem, partition.counts)
    # Outliers are defined by the limits of the sample's rule, so that rule stays.
    history, settled = [best.value], problem.outliers or problem.k == 1
    while not settled:
        rule, moved = _rehearsed(sample, how, placing, partition)
        settled = moved <= _SETTLED_SHARE[problem.effort]
        if settled or len(history) >= passes:
            break
        trial, partition = _assigned(problem, how, rule)
        allowed = partition.k == problem.k and problem.sizes.allow(partition.counts)
        settled = not (allowed and _cost(problem, trial) < _cost(problem, best))
        if not settled:
            best, placing = trial, rule
            history.append(trial.value)
    return replace(best, history=tuple(history), converged=settled or problem.max_passes is None)


def taken_stock(
    problem: Problem, model: Model, measured: Rows, labels: PerRow, grams: Grams
) -> tuple[Solution, StreamedPartition]:
    """One pass: the sums of the labels in the `measured` rows, and a solution without a value."""
    rows, k = problem.rows, model.k
    if problem.metric_class.spherical:
        measured = measured.changed(unit_rows, renamed=True)
    given = cast(PerRow, rows.values) if model.steps else None
    others = given, labels, problem.weights, rows.source.first_rows()
    census, original, counts = measured.fold(
        partial(_take_stock, k, grams), _merged, *others, stage="finishing on all rows"
    )
    partition = StreamedPartition(Space(measured, Euclidean(), problem.weights), labels, census)
    means, lazy = original.settled().moments.means, cast(Array, labels)
    return Solution(lazy, math.nan, model.rule, centres=means, headcount=counts), partition


def require_sizes(problem: Problem, sizes: Array) -> None:
    """`sizes` are those of the clusters that have rows."""
    if broken := problem.broken_limit(sizes if len(sizes) == problem.k else np.zeros(1)):
        raise ValueError(
            Advice(
                f"one of {problem.k} clusters has {broken[0]} rows, which breaks ",
                broken[1],
                ", and rows that come in chunks cannot be moved one by one. "
                "Ask for another number of clusters, or loosen the limit",
            )
        )


def value_of(criterion: str, partition: Partition) -> float:
    return value_named(criterion, partition)


def _assigned(problem: Problem, how: Passes, rule: Rule) -> tuple[Solution, StreamedPartition]:
    model = Model(problem.k, problem.rows.schema, (), rule)
    labels = model.assign(problem.rows, complete=True)
    found, partition = taken_stock(problem, model, problem.rows, labels, how.grams)
    if problem.metric_class.spherical:
        centres, value = mean_directions(partition.moments)
        return replace(found, centres=centres, value=value), partition
    if how.predicting and not problem.outliers:
        found = replace(found, rule=how.predicting(problem, partition))
    return replace(found, value=value_of(problem.criterion.name, partition)), partition


def _cost(problem: Problem, solution: Solution) -> float:
    maximised = by_name()[problem.criterion.name].direction == "max"
    return -solution.value if maximised else solution.value


def _best_of_tries(sample: Problem, solve: Search) -> Solution:
    """Next to a pass, a search is cheap. It is repeated until its best value comes up twice."""
    best = solve(sample)
    open_search = sample.start_centres is None and not sample.outliers and sample.k > 1
    for turn in range(1, _MOST_TRIES[sample.effort] if open_search else 1):
        other = solve(replace(sample, seed=sample.seed + turn))
        agree = math.isclose(other.value, best.value, rel_tol=_AGREEMENT)
        best = min(best, other, key=partial(_cost, sample))
        if agree:
            break
    return best


def _rehearsed(
    sample: Problem, how: Passes, rule: Rule, partition: StreamedPartition
) -> tuple[Rule, float]:
    """The rule that many more passes would lead to, and the share of the rows that it moves.

    The sums over all rows are known, and the sample's moves show how they would change.
    """
    weights: Any = sample.weights
    values = sample.rows.array
    values = unit_rows(values) if sample.metric_class.spherical else values

    def labels_by(rule: Rule) -> Array:
        return Model(sample.k, sample.rows.schema, (), rule).assign(sample.rows, complete=True)

    start = labels = labels_by(rule)
    grams, expected = how.grams, partition
    for _ in range(_MOST_REHEARSALS):
        rule = how.placing(sample, expected)
        earlier, labels = labels, labels_by(rule)
        at = np.flatnonzero(labels != start)
        # Nearly collinear columns are whitened from the rows themselves, which takes a pass.
        from_sums = grams == "none" or partition.scatter.span.independence > WELL_CONDITIONED
        if np.mean(labels != earlier) <= _STILL_SHARE or not len(at) or not from_sums:
            break
        joined, left = (
            census_of(values[at], own[at], weights[at], grams) for own in (labels, start)
        )
        census = partition.census.merged(joined).without(left)
        if census.moments.sizes.min() <= 0:
            break
        expected = StreamedPartition(partition.space, partition.codes, census)
    return rule, float(np.average(labels != start, weights=weights))


def _take_stock(
    k: int,
    grams: Grams,
    values: Array,
    original: Array | None,
    labels: Array,
    weights: Array | None,
    start: int,
) -> tuple[Census, Census, Headcount]:
    census = census_of(values, labels, weights, grams)
    given = census if original is None else census_of(original, labels, weights, "none")
    return census, replace(given, grams=None), Headcount.of(k, labels, start)


def _merged(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a.merged(b) for a, b in zip(first, second, strict=True))


def _sample(problem: Problem) -> Problem:
    n, d = problem.rows.n, problem.rows.d
    size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // d), _ROWS_PER_CLUSTER * problem.k)
    if problem.outliers:
        # Far rows are then to be left out, not sought out.
        return problem.sample(size)
    # Tasks carry the problem to the workers, so it must not hold the rows.
    plain = replace(problem, rows=Rows.of(np.empty((0, d))), weights=None)
    task, merge = partial(_of_chunk, plain, size / n), partial(_joined, plain, size)
    cells, weights = problem.rows.fold(task, merge, problem.weights, stage="sampling")
    rows, least = Rows(frozen(cells), problem.rows.schema), problem.min_size * len(cells) / n
    # The sample overdraws far clusters, so only a pass can tell if one is too large.
    problem = replace(problem, min_size=math.ceil(least), max_size=None)
    return replace(problem, rows=rows, weights=frozen(weights))


def _of_chunk(problem: Problem, share: float, values: Array, weights: Array | None) -> _Weighted:
    return _drawn(problem, max(int(share * len(values)), _LEAST_ROWS_PER_CHUNK), values, weights)


def _joined(problem: Problem, size: int, first: _Weighted, second: _Weighted) -> _Weighted:
    both = _Weighted(*map(np.concatenate, zip(first, second, strict=True)))
    return both if len(both.values) < 1.25 * size else _drawn(problem, 3 * size // 4, *both)


def _drawn(problem: Problem, size: int, values: Array, weights: Array | None) -> _Weighted:
    if len(values) <= size:
        return _Weighted(np.array(values), np.ones(len(values)) if weights is None else weights)
    view = dense
    if problem.criterion.unit_free and (span := span_of(frozen(values), weights)).rank:
        view = span.whiten
    rows = as_rows(values, check=False)
    return _Weighted(*sample_of(replace(problem, rows=rows, weights=weights), size, view)[:2])

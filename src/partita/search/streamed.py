"""Searches rows that come in chunks: on a weighted sample, then in a few passes over all rows.

One pass draws the sample. Each chunk is sampled by itself, and samples that grow too large as they
merge are sampled again, so far and small clusters stay in view wherever their rows lie.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array, frozen
from partita.data.labels import Headcount
from partita.data.rows import Rows, as_rows, dense
from partita.indices.evaluate import evaluate
from partita.indices.registry import by_name
from partita.measures.geometric import Euclidean, unit_rows
from partita.models.centres import NearestCentre
from partita.models.mahalanobis import NearestMahalanobis
from partita.models.model import Model
from partita.models.parts import Rule
from partita.search.criteria import solve
from partita.search.kmeans import mean_directions
from partita.search.problem import Problem, Solution
from partita.search.sampling import sample_of
from partita.search.scatter.outcome import rule_of
from partita.summaries.census import Census, Grams, census_of
from partita.summaries.partition import Partition, partition_of
from partita.summaries.scatter import WELL_CONDITIONED, span_of
from partita.summaries.space import Space
from partita.summaries.streamed import StreamedPartition

_SAMPLE_ROWS, _SAMPLE_CELLS, _ROWS_PER_CLUSTER = 1 << 17, 1 << 22, 256
# With this many, a group that is large enough to pass for normal in its chunk is still drawn.
_LEAST_ROWS_PER_CHUNK = 768
_MOST_TRIES, _AGREEMENT = {"quick": 1, "normal": 6, "thorough": 6}, 1e-4
_GRAMS: dict[str, Grams] = {"j_w": "none", "scott_symons": "each"}
_MOST_REHEARSALS, _STILL_SHARE = 30, 1e-4
_MOST_PASSES = {"quick": 1, "normal": 4, "thorough": 16}
# A pass gains about the square of the share of the rows that it moves.
_SETTLED_SHARE = {"quick": 1.0, "normal": 2e-3, "thorough": 1e-4}


@dataclass(frozen=True, kw_only=True)
class StreamedSolution(Solution):
    """Its `labels` are lazy, so it brings along the rule that gives them, and their count."""

    placing: Rule
    headcount: Headcount


class _Weighted(NamedTuple):
    values: Array
    weights: Array


def search(problem: Problem) -> StreamedSolution:
    sample = _sample(problem)
    found = _best_of_tries(sample)
    rule = found.rule
    if problem.criterion in ("j1", "j2") and problem.k > 1 and not problem.outliers:
        rule = _placing(problem, partition_of(sample.rows, found.labels, problem.k, sample.weights))
    passes = problem.max_passes or _MOST_PASSES[problem.effort]
    best, partition = _assigned(problem, rule)
    require_sizes(problem, best)
    # Outliers are defined by the limits of the sample's rule, so that rule stays.
    history, settled = [best.value], problem.outliers or problem.k == 1
    while not settled:
        rule, moved = _rehearsed(sample, best.placing, partition)
        settled = moved <= _SETTLED_SHARE[problem.effort]
        if settled or len(history) >= passes:
            break
        trial, partition = _assigned(problem, rule)
        allowed = trial.headcount.sizes.min() >= problem.min_size
        settled = not (allowed and _cost(problem, trial) < _cost(problem, best))
        if not settled:
            best = trial
            history.append(trial.value)
    return replace(best, history=tuple(history), converged=settled or problem.max_passes is None)


def labelled(
    problem: Problem, model: Model, criterion: str
) -> tuple[StreamedSolution, StreamedPartition]:
    """The model's labels, as yet without a value, and what the criterion needs: in one pass."""
    rows, k = problem.rows, model.k
    measured = model.transformed_rows(rows)
    labels = Model(k, measured.schema, (), model.rule).assign(measured, complete=True)
    if problem.metric == "cosine":
        measured = as_rows(rows.values.map(unit_rows, blank=np.empty((0, rows.d))))
    task = partial(_take_stock, k, _GRAMS.get(criterion, "pooled"))
    others = rows.values if model.steps else None, labels, problem.weights, labels.first_rows()
    census, original, counts = measured.values.fold(
        task, _merged, *others, stage="finishing on all rows"
    )
    partition = StreamedPartition(Space(measured, Euclidean(), problem.weights), labels, census)
    means, rule = original.settled().moments.means, model.rule
    found = StreamedSolution(labels, math.nan, rule, centres=means, placing=rule, headcount=counts)
    return found, partition


def require_sizes(problem: Problem, solution: StreamedSolution) -> None:
    sizes = solution.headcount.sizes
    if (least := int(sizes.min())) < problem.min_size:
        raise ValueError(
            f"the smallest of {len(sizes)} clusters has {least} rows, fewer than "
            f"min_size={problem.min_size}, and rows that come in chunks cannot be moved one by "
            "one. Ask for fewer clusters or a lower min_size"
        )


def value_of(criterion: str, partition: Partition) -> float:
    return evaluate(partition, {criterion: by_name()[criterion]})[criterion]


def _assigned(problem: Problem, rule: Rule) -> tuple[StreamedSolution, StreamedPartition]:
    name = problem.criterion
    found, partition = labelled(problem, Model(problem.k, problem.rows.schema, (), rule), name)
    if problem.metric == "cosine":
        centres, value = mean_directions(partition.moments)
        return replace(found, centres=centres, value=value), partition
    if name in ("j1", "j2") and not problem.outliers:
        found = replace(found, rule=rule_of(name, partition, partition.scatter))
    return replace(found, value=value_of(name, partition)), partition


def _placing(problem: Problem, partition: Partition) -> Rule:
    """The rule that puts each row where, to first order, it does the criterion most good."""
    if problem.criterion == "j_w":
        return NearestCentre(partition.moments.means, problem.metric == "cosine")
    rule = rule_of(problem.criterion, partition, partition.scatter)
    if problem.criterion not in ("j1", "j2") or not isinstance(rule, NearestMahalanobis):
        return rule
    # The gradient of tr W⁻¹T is W⁻¹TW⁻¹, and T is diagonal along the rule's own axes.
    axes = rule.spherings[0]
    stretches = np.sqrt(np.einsum("ar,ab,br->r", axes, partition.scatter.total, axes))
    return replace(rule, spherings=rule.spherings * stretches, loadings=rule.loadings / stretches)


def _cost(problem: Problem, solution: Solution) -> float:
    return -solution.value if by_name()[problem.criterion].direction == "max" else solution.value


def _best_of_tries(sample: Problem) -> Solution:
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


def _rehearsed(sample: Problem, rule: Rule, partition: StreamedPartition) -> tuple[Rule, float]:
    """The rule that many more passes would lead to, and the share of the rows that it moves.

    The sums over all rows are known, and the sample's moves show how they would change.
    """
    weights: Any = sample.weights
    values = sample.rows.values
    values = unit_rows(values) if sample.metric == "cosine" else values

    def labels_by(rule: Rule) -> Array:
        return Model(sample.k, sample.rows.schema, (), rule).assign(sample.rows, complete=True)

    start = labels = labels_by(rule)
    grams, expected = _GRAMS.get(sample.criterion, "pooled"), partition
    for _ in range(_MOST_REHEARSALS):
        rule = _placing(sample, expected)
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
        expected = StreamedPartition(partition.space, partition.codes, census)  # type: ignore[arg-type]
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
    return census, replace(given, grams=None), Headcount.of(labels, k, start)


def _merged(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a.merged(b) for a, b in zip(first, second, strict=True))


def _sample(problem: Problem) -> Problem:
    values: Chunked = problem.rows.values
    n, d = problem.rows.n, problem.rows.d
    size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // d), _ROWS_PER_CLUSTER * problem.k)
    if problem.outliers:
        # Far rows are then to be left out, not sought out.
        drawn = np.random.default_rng(problem.seed).choice(n, min(n, size), replace=False)
        sample = problem.among(np.sort(drawn))
    else:
        # Tasks carry the problem to the workers, so it must not hold the rows.
        plain = replace(problem, rows=as_rows(values.blank), weights=None)
        task, merge = partial(_of_chunk, plain, size / n), partial(_joined, plain, size)
        cells, weights = values.fold(task, merge, problem.weights, stage="sampling")
        rows = Rows(frozen(cells), problem.rows.schema)
        sample = replace(problem, rows=rows, weights=frozen(weights))
    return replace(sample, min_size=math.ceil(problem.min_size * sample.rows.n / n))


def _of_chunk(problem: Problem, share: float, values: Array, weights: Array | None) -> _Weighted:
    return _drawn(problem, max(int(share * len(values)), _LEAST_ROWS_PER_CHUNK), values, weights)


def _joined(problem: Problem, size: int, first: _Weighted, second: _Weighted) -> _Weighted:
    both = _Weighted(*map(np.concatenate, zip(first, second, strict=True)))
    return both if len(both.values) < 1.25 * size else _drawn(problem, 3 * size // 4, *both)


def _drawn(problem: Problem, size: int, values: Array, weights: Array | None) -> _Weighted:
    if len(values) <= size:
        return _Weighted(np.array(values), np.ones(len(values)) if weights is None else weights)
    view = dense
    if problem.criterion != "j_w" and (span := span_of(frozen(values), weights)).rank:
        view = span.whiten
    rows = as_rows(values, check=False)
    return _Weighted(*sample_of(replace(problem, rows=rows, weights=weights), size, view)[:2])

"""From a request on all rows to a labelled result, by whatever the criterion's record offers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.data.advice import Advice, Option
from partita.data.chunked import vetted
from partita.data.distinct import distinct_rows
from partita.data.gaps import learnable
from partita.data.labels import Headcount, cluster_sums
from partita.data.magnitude import SQUARABLE, exponents_for
from partita.data.rows import Matrix, Rows, blank_rows, dense, rows_with_gaps
from partita.measures.registry import fit_metric
from partita.models.model import Model
from partita.models.parts import Rule
from partita.models.transforms import Magnify, Select
from partita.search.problem import Problem
from partita.search.sizes import Sizes, transported
from partita.search.solve import solve
from partita.selection.choice import Choice, Counts
from partita.selection.units import standardised, standardiser
from partita.summaries.moments import moments


def partitioned(whole: Problem, counts: Counts, may_have_gaps: bool) -> tuple[Choice, Headcount]:
    """A choice that has centres and a label for every row, learnt from or not."""
    if whole.standardise and not whole.mixed:
        return _standardised(replace(whole, standardise=False), counts, may_have_gaps)
    rows, by_column = whole.rows, whole.criterion.unit_free
    exponents = (
        None
        if whole.metric_class.takes_categories or whole.mixed
        else exponents_for(rows, rows.head(), SQUARABLE, by_column)
    )
    if exponents is None:
        return _partitioned(whole, counts, may_have_gaps)
    step = Magnify(exponents)
    rows = rows.changed(step.apply)
    starts = None if whole.start_centres is None else np.ldexp(whole.start_centres, exponents)
    larger = replace(whole, rows=rows, start_centres=starts)
    choice, headcount = _partitioned(larger, counts, may_have_gaps)
    solution = choice.solution
    if solution.centre_rows is not None or not whole.metric_class.spherical:
        centres = np.ldexp(np.asarray(solution.centres), -step.exponents)
        solution = replace(solution, centres=centres)
    notice = (
        "Some cells are too small to square, so the value and distances are in units up to "
        f"2**{step.exponents.max()} times smaller."
    )
    steps, notices = (step, *choice.steps), (*choice.notices, notice)
    return replace(choice, solution=solution, steps=steps, notices=notices), headcount


def _standardised(whole: Problem, counts: Counts, may_have_gaps: bool) -> tuple[Choice, Headcount]:
    step = standardiser(whole.rows, whole.weights, whole.metric_class)
    if step is None or (whole.criterion.own_columns and whole.metric_class.is_euclidean):
        return partitioned(whole, counts, may_have_gaps)
    starts = None if whole.start_centres is None else dense(step.apply(whole.start_centres))
    scaled = replace(whole, rows=standardised(whole.rows, step), start_centres=starts)
    choice, headcount = partitioned(scaled, counts, may_have_gaps)
    solution = replace(
        choice.solution, centres=choice.solution.centres * step.scales + step.centres
    )
    return replace(choice, solution=solution, steps=(step, *choice.steps)), headcount


def _partitioned(whole: Problem, counts: Counts, may_have_gaps: bool) -> tuple[Choice, Headcount]:
    problem, used = _to_learn_from(whole, may_have_gaps)
    choice = _within_max_size(problem, counts, whole.rows.n)
    solution, rows = choice.solution, whole.rows
    if solution.centres is None:
        means = moments(problem.rows.values, solution.labels, choice.k, problem.weights).means
        solution = replace(solution, centres=means)
    if used is not None and problem.rows.n < rows.n:
        if whole.metric_class.is_matrix:
            choice = replace(choice, steps=(Select(np.flatnonzero(used)), *choice.steps))
        if solution.centre_rows is not None:
            solution = replace(solution, centre_rows=np.flatnonzero(used)[solution.centre_rows])
        model = Model(choice.k, rows.schema, choice.steps, solution.rule)
        task = partial(_with_the_rest, model, whole.max_size)
        labels: Any = rows.source.map(task, used, solution.labels, blank=np.empty(0, np.int32))
        solution = replace(solution, labels=labels, headcount=None)
    if 2 * problem.rows.n < rows.n:
        notice = f"It learnt from only {problem.rows.n:,} rows: the others have gaps or no weight."
        choice = replace(choice, notices=(*choice.notices, notice))
    headcount = solution.headcount or Headcount.of_all(solution.labels, choice.k)
    if headcount.sizes.max() > whole.sizes.most:
        from partita.search.streamed import require_sizes

        require_sizes(replace(whole, k=choice.k), headcount.sizes)
    return choice if solution is choice.solution else replace(choice, solution=solution), headcount


def _within_max_size(problem: Problem, counts: Counts, n: int) -> Choice:
    """Chooses among the counts that can hold n rows. An open k is as many as the clusters need."""
    if not (most := problem.max_size):
        return choose(problem, counts)
    fewest, limit = -(-n // most), Option("max_size", most)
    if not counts.open_ended:
        if counts.most < fewest:
            fault = f" hold {counts.most * most} rows, and there are {n}"
            raise ValueError(Advice(Option("k", counts.most), " clusters of ", limit, fault))
        return choose(problem, Counts(tuple(k for k in counts.ks if k >= fewest), False))
    free = choose(replace(problem, max_size=None), counts)
    sizes = Headcount.of_all(free.solution.labels, free.k).sizes
    if sizes.max() <= most and free.k >= fewest:
        return free
    k = max(min(int(np.ceil(sizes / most).sum()), problem.rows.n // problem.min_size), fewest)
    choice = choose(problem, Counts((k,), False))
    notice = f"It would have chosen k = {free.k}, but clusters of at most {most:,} rows need {k}."
    return replace(choice, notices=(*choice.notices, notice)) if k != free.k else choice


def choose(problem: Problem, counts: Counts) -> Choice:
    """For rows that can all be learnt from."""
    criterion, counts = problem.criterion, _feasible(counts, problem)
    if criterion.sample_rows and not problem.rows.source.in_memory:
        return on_all_rows(problem, choose(problem.sample(criterion.sample_rows), counts))
    if criterion.choose:
        return criterion.choose(problem, counts)
    if len(counts.ks) > 1:
        # The import waits, so that a plain search loads none of the judges.
        from partita.selection.count import choose_count

        return choose_count(problem, counts)
    solution = solve(replace(problem, k=counts.least))
    return Choice(counts.least, criterion.name, problem.metric, solution)


def on_all_rows(problem: Problem, choice: Choice) -> Choice:
    """Carries a choice that was made on a sample over to the problem's rows, by its rule."""
    found, value = choice.solution, choice.solution.value
    model = Model(choice.k, problem.rows.schema, choice.steps, found.rule)
    labels = model.assign(problem.rows, complete=True)
    if problem.criterion.value:
        seen = replace(problem, rows=model.transformed_rows(problem.rows), k=choice.k)
        value = problem.criterion.value(seen, labels, found.rule)
    centres = found.centres if found.centre_rows is not None else None
    solution = replace(found, labels=labels, value=value, history=(value,), centres=centres)
    return replace(choice, solution=replace(solution, centre_rows=None, headcount=None))


def solved_again(problem: Problem, rule: Rule) -> Array:
    """The default `refit`: labels for as many clusters, from a fresh start."""
    problem = replace(problem, effort=problem.criterion.refit_effort)
    k = distinct_rows(problem.rows, problem.k)
    return choose(problem, Counts((k,), False)).solution.labels


def _to_learn_from(whole: Problem, may_have_gaps: bool) -> tuple[Problem, PerRow | None]:
    """The problem that a search sees, and which rows it has. None stands for all."""
    rows, metric, usable = whole.rows, whole.metric_class, None
    if whole.weights is not None or may_have_gaps:
        usable = rows.map(_has_weight, whole.weights)
    if metric.takes_mixed:
        metric.require_dense(rows)
        usable &= metric.measurable(rows.values)
    elif may_have_gaps and whole.mixed:
        usable = rows.map(_has_cells, usable)
    elif may_have_gaps and not metric.is_matrix:
        # Rows with gaps count towards the sizes, so then the search must see them.
        assert usable is not None
        rows, usable = learnable(rows, usable, fill=whole.sizes != Sizes())
    # Here an error can still name a row by its place in X.
    if not (metric.is_euclidean or metric.takes_mixed or (metric.is_matrix and usable is None)):
        rows = vetted(rows, partial(_check, whole.metric, whole.metric_options), usable)
    problem = whole if rows is whole.rows else replace(whole, rows=rows)
    return problem if usable is None else problem.where(usable), usable


def _has_weight(values: Matrix, weights: Array | None) -> Array:
    return np.ones(values.shape[0], bool) if weights is None else weights > 0


def _has_cells(values: Array, usable: Array) -> Array:
    incomplete = np.flatnonzero(np.isnan(values[:, 0]))
    usable = usable.copy()
    usable[incomplete] &= ~blank_rows(values[incomplete])
    return usable


def _check(metric: str, options: Mapping[str, Any], rows: Rows, usable: Array | None) -> None:
    if usable is not None and rows_with_gaps(rows.values).any():
        rows = replace(rows, values=frozen(np.nan_to_num(rows.array)))
    if usable is None or usable.any():
        fit_metric(metric, rows, None if usable is None else 1.0 * usable, options)


def _with_the_rest(
    model: Model, most: int | None, values: Matrix, used: Array, found: Array
) -> Array:
    labels, rest = np.empty(len(used), np.int32), np.flatnonzero(~used)
    labels[used] = found
    if len(rest):
        labels[rest] = model.assign(Rows(values, model.schema).take(rest))
    if most and cluster_sums(labels, model.k).max() > most:
        rest = rest[labels[rest] >= 0]
        costs = np.nan_to_num(model.distances(Rows(values, model.schema).take(rest)))
        room = most - cluster_sums(found, model.k)
        labels[rest] = transported(costs, 0, room)
    return labels


def _feasible(counts: Counts, problem: Problem) -> Counts:
    """The counts that the rows can hold."""
    n, least = problem.rows.n, counts.least
    if n < 2:
        raise ValueError(f"too few rows: clustering needs at least 2 that it can use, and has {n}")
    distinct = distinct_rows(problem.rows, min(counts.most, n))
    if distinct < least:
        fault = f" asks for more clusters than the {distinct} distinct rows"
        raise ValueError(Advice(Option("k", least), fault))
    if least * problem.min_size > n:
        size = Option("min_size", problem.min_size)
        fault = f" need {least * problem.min_size} rows, and there are {n}"
        raise ValueError(Advice(Option("k", least), " clusters of ", size, fault))
    starts = problem.start_labels
    if starts is not None and not Headcount.of_all(starts, least).sizes.all():
        raise ValueError("a cluster of init has only rows with weight 0 or missing cells")
    most = min(distinct, n // problem.min_size)
    ks = tuple(k for k in counts.ks if k <= most)
    return Counts(ks, counts.open_ended)

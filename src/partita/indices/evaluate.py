"""Applies formulas to partitions, so that an undefined index never spoils the others."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np

from partita.blocks.kernel import Array
from partita.data.advice import Advice, Option
from partita.data.chunked import NEEDS_MEMORY
from partita.data.rows import Rows
from partita.indices.registry import ZERO_OVER_ZERO, Index, Pass, Undefined, by_name
from partita.indices.sampled import SAMPLED, sampled_silhouettes
from partita.indices.scores import Scores
from partita.indices.streamed import can_stream, grams_for
from partita.measures.metric import Metric
from partita.summaries.contingency import Contingency
from partita.summaries.labelled import labelled
from partita.summaries.partition import (
    Partition,
    Term,
    distances_to_own_mean,
    partition_of,
    share_pairs,
    share_widths,
)

MOST_RANKED_ROWS = 25_000
MOST_TABLED_CLUSTERS = 4_000
MOST_SCATTER_COLUMNS, MOST_WIDE_ROWS = 4_000, 2_000

_PAIR_PASS = Pass.WIDTHS | Pass.PAIRS
_FRACTIONAL = "counts pairs of rows, so it needs whole-number weights"


def evaluate(partition: Partition, indices: Mapping[str, Index]) -> Scores:
    return evaluate_together([partition], indices)[0]


def value_named(name: str, partition: Partition) -> float:
    return evaluate(partition, {name: by_name()[name]})[name]


def evaluate_together(
    partitions: Sequence[Partition], indices: Mapping[str, Index]
) -> list[Scores]:
    """Scores partitions of one space, with one pass over its pairs of rows for all of them."""
    plan_pair_pass(partitions, indices.values())
    for each in partitions:
        each.prepare(term for e in indices.values() for term in _terms(e) if not obstacle(e, each))
    return [collect(indices, partial(value_of, p=each), each.coverage) for each in partitions]


def partition_for(
    indices: Mapping[str, Index],
    rows: Rows,
    labels: Any,
    weights: Any,
    metric: str,
    options: Mapping[str, Any],
    noise: str = "drop",
    dimensions: int | None = None,
) -> Partition:
    """As `labelled`, with the sums that these indices will read."""
    grams = grams_for(indices.values()) if rows.d <= MOST_SCATTER_COLUMNS else "none"
    return labelled(rows, labels, weights, metric, options, noise, grams, dimensions)


def _terms(entry: Index) -> tuple[Term, ...]:
    return (distances_to_own_mean, *entry.terms) if Pass.CENTRES in entry.needs else entry.terms


def evaluate_table(
    table: Contingency, indices: Mapping[str, Index], coverage: float, fractional: bool
) -> Scores:
    def compute(entry: Index) -> float:
        if (len(table.cells) == 0) if fractional else (table.n < 2):
            raise Undefined("needs at least 2 rows")
        if entry.counts_pairs and fractional:
            raise Undefined(_FRACTIONAL)
        return entry.formula(table)

    return collect(indices, compute, coverage)


def collect(
    indices: Mapping[str, Index], compute: Callable[[Index], float], coverage: float
) -> Scores:
    values, reasons = {}, {}
    # Formulas rely on IEEE arithmetic: 0/0 is NaN, positive/0 is infinite and log 0 is -inf.
    with np.errstate(all="ignore"):
        for name, entry in indices.items():
            try:
                values[name] = float(compute(entry))
                if math.isnan(values[name]):
                    raise Undefined(ZERO_OVER_ZERO)
            except Undefined as reason:
                values[name], reasons[name] = math.nan, str(reason)
    return Scores(values, reasons, coverage)


def value_of(entry: Index, p: Partition) -> float:
    if reason := obstacle(entry, p):
        raise Undefined(reason)
    return entry.formula(p)


def obstacle(entry: Index, p: Partition) -> str | None:
    """Why the index has no value, if that is plain before any pass over the rows."""
    if p.k == 0:
        return "no rows are left"
    if not (p.holds_rows or can_stream(entry)):
        return NEEDS_MEMORY
    if not entry.any_metric and not p.space.metric.is_euclidean:
        return f"rests on means, so on Euclidean distance, not {p.space.metric.name}"
    if p.k == 1 and not entry.one_cluster:
        return "needs at least 2 clusters"
    if not entry.degenerate and p.k == p.rows and p.singletons.all():
        return "every row is a cluster of its own"
    if not entry.degenerate and p.rows_are_equal:
        return "all rows are equal"
    if entry.counts_pairs and p.has_fractional_weights:
        return _FRACTIONAL
    return _past_limit(entry, p)


def _past_limit(entry: Index, p: Partition) -> str | None:
    if p.rows > MOST_RANKED_ROWS and Pass.SORTED in entry.needs:
        return f"ranks all pairs, so it takes at most {MOST_RANKED_ROWS:,} rows, not {p.rows:,}"
    if p.k > MOST_TABLED_CLUSTERS and Pass.CLUSTER_PAIRS in entry.needs:
        return f"takes at most {MOST_TABLED_CLUSTERS:,} clusters, not {p.k:,}"
    wide = p.space.rows.d > MOST_SCATTER_COLUMNS and p.rows > MOST_WIDE_ROWS
    if wide and Pass.SCATTER in entry.needs:
        return (
            f"needs scatter matrices, so beyond {MOST_WIDE_ROWS:,} rows it takes at most "
            f"{MOST_SCATTER_COLUMNS:,} columns, not {p.space.rows.d:,}"
        )
    return None


def refuse_past_limits(p: Partition, indices: Mapping[str, Index]) -> None:
    """For indices that were asked for by name."""
    for name, entry in indices.items():
        if not can_stream(entry) and obstacle(entry, p) == NEEDS_MEMORY:
            raise ValueError(f"{name} {NEEDS_MEMORY}. Score a sample, or choose another index")
        if (reason := _past_limit(entry, p)) and reason == obstacle(entry, p):
            raise ValueError(f"{name} {reason}. Score a part of the data, or choose another index")


def plan_pair_pass(partitions: Sequence[Partition], indices: Iterable[Index]) -> None:
    """Makes the one pass over pairs that gives every partition what these indices will read."""
    if not (entries := [entry for entry in indices if entry.needs & _PAIR_PASS]):
        return
    needs = {
        each: reduce(or_, wanted)
        for each in partitions
        if not each.has_pair_pass
        and (wanted := [entry.needs for entry in entries if not obstacle(entry, each)])
    }
    if any(Pass.PAIRS in wanted for wanted in needs.values()):
        share_pairs([*needs], [Pass.CLUSTER_PAIRS in wanted for wanted in needs.values()])
    else:
        share_widths([*needs])


def criterion_value(
    name: str,
    rows: Rows,
    codes: Array,
    k: int,
    weights: Array | None = None,
    metric: Metric | None = None,
) -> float:
    """One index, or NaN, for checked rows with positive weights."""
    return value_named(name, partition_of(rows, codes, k, weights, metric))


def with_estimates(
    partition: Partition, chosen: Mapping[str, Index], size: int, rng: np.random.Generator
) -> Scores:
    if not any(name in chosen for name in SAMPLED):
        fault = f" applies only to {' and '.join(SAMPLED)}: ask for one of them"
        raise ValueError(Advice(Option("sample", bare=True), fault))
    if obstacle(next(chosen[name] for name in SAMPLED if name in chosen), partition):
        return evaluate(partition, chosen)
    estimates = sampled_silhouettes(partition, size, rng)
    exact = evaluate(partition, {n: entry for n, entry in chosen.items() if n not in SAMPLED})
    values = {name: estimates[name].value if name in SAMPLED else exact[name] for name in chosen}
    intervals = {name: estimates[name].interval for name in SAMPLED if name in chosen}
    return Scores(values, exact.reasons, exact.coverage, intervals)

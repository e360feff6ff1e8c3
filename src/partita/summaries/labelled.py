"""Rows and labels as a caller gives them become a partition; two labellings, a table."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array
from partita.data.advice import THE_ROWS, Advice, Option
from partita.data.chunked import (
    NEEDS_MEMORY,
    alongside,
    checked,
    opened,
    vetted,
    weights_for,
)
from partita.data.labels import NOISE, as_labels
from partita.data.rows import Rows
from partita.data.weights import as_weights
from partita.measures.metric import Metric
from partita.measures.registry import fit_metric, learn_metric, metric_class
from partita.summaries.census import Grams
from partita.summaries.contingency import Contingency, contingency
from partita.summaries.noise import settle_noise, share_of
from partita.summaries.partition import Partition
from partita.summaries.space import Space
from partita.summaries.streamed import streamed_partition
from partita.summaries.tally import tally

_CROSSED = "reference", "labels", "weights"
_NO_SINGLETONS = Advice(Option("noise", "singletons"), f" {NEEDS_MEMORY}. Use 'drop' or 'cluster'")


class Cells(NamedTuple):
    """The weight of each pair of labels, and whether any row's weight is not a whole number."""

    weights: Counter[tuple[Any, Any]]
    fractional: bool

    def merged(self, other: "Cells") -> "Cells":
        return Cells(self.weights + other.weights, self.fractional or other.fractional)


def labelled(
    rows: Rows,
    labels: Any,
    weights: Any,
    metric: str = "euclidean",
    options: Mapping[str, Any] | None = None,
    noise: str = "drop",
    grams: Grams = "none",
    dimensions: int | None = None,
    name: str = "labels",
) -> Partition:
    """Chunks take one pass, which brings the scatter sums `grams` along."""
    weights, kind = weights_for(weights, rows.source), metric_class(metric)
    labels = alongside(labels, rows.source, name)
    if rows.source.in_memory:
        kept = settle_noise(as_labels(labels, rows.n, name=name), weights, noise)
        return Partition(
            measured(rows, weights, kept.codes >= 0, metric, options, dimensions), *kept
        )
    if not kind.streams:
        raise ValueError(f"the metric {metric!r} {NEEDS_MEMORY}. Score a sample, or use another")
    measure = learn_metric(metric, rows, None, options)
    if not rows.n:
        raise ValueError(Advice("no rows are left: ", THE_ROWS, " is empty"))
    if not kind.is_euclidean:
        rows = vetted(rows, partial(_check, measure, noise == "drop"), labels, weights)
    partition = streamed_partition(Space(rows, measure, weights), labels, grams, noise != "cluster")
    if noise == "singletons" and partition.coverage < 1:
        raise ValueError(_NO_SINGLETONS)
    return partition


def measured(
    rows: Rows,
    weights: Array | None,
    counted: Array,
    metric: str,
    options: Mapping[str, Any] | None,
    dimensions: int | None,
) -> Space:
    """The rows under a metric that has learnt from, and checked, only those that count."""
    fit_weights = weights if counted.all() else counted * (1.0 if weights is None else weights)
    return Space(rows, fit_metric(metric, rows, fit_weights, options), weights, dimensions)


def crossed(
    reference: Any, labels: Any, weights: Any, noise: str
) -> tuple[Contingency, float, bool]:
    """The table, the share of the weight that is not noise, and if any weight is fractional."""
    fractional, given = None, (reference, labels, weights)
    sources = [opened(each, "labels", noise != "singletons").source() for each in given]
    if chunked := [each for each in sources if isinstance(each, Chunked)]:
        lead = max(chunked, key=attrgetter("on_dask"))
        columns = [
            None if each is None else lead.beside(source, name)
            for each, source, name in zip(given, sources, _CROSSED, strict=True)
        ]
        reference, labels, weights, fractional = _as_cells(lead, columns, noise)
    first = as_labels(reference, name="reference")
    second = as_labels(labels, len(first.codes))
    weights = as_weights(weights, len(first.codes))
    a, b = (settle_noise(each, weights, noise) for each in (first, second))
    if fractional is None and weights is not None:
        fractional = bool((weights[np.minimum(a.codes, b.codes) != NOISE] % 1).any())
    coverage = a.coverage
    if a.coverage != 1 or b.coverage != 1:
        coverage = share_of(np.minimum(first.codes, second.codes) != NOISE, weights)
    return contingency(a.codes, b.codes, (a.k, b.k), weights), coverage, bool(fractional)


def _as_cells(rows: Chunked, columns: list[Any], noise: str) -> tuple[Any, Any, Array, bool]:
    """Each pair of labels once, with its weight; and whether rows have fractional weights."""
    first, second, third = columns
    cells = Cells(Counter(), False)
    if len(rows):
        task = partial(_cells, noise == "drop")
        cells = checked(first, task, second, weights_for(third, rows)).merged(Cells.merged)
    if noise == "singletons" and any(NOISE in pair for pair in cells.weights):
        raise ValueError(_NO_SINGLETONS)
    names = ([pair[side] for pair in cells.weights] for side in (0, 1))
    return next(names), next(names), np.array([*cells.weights.values()], float), cells.fractional


def _check(metric: Metric, drops_noise: bool, rows: Rows, labels: Array, weights: Any) -> None:
    counted = as_labels(labels, noise=drops_noise).codes != NOISE
    metric.check(rows, counted * (1.0 if weights is None else weights))


def _cells(drops_noise: bool, reference: Array, labels: Array, weights: Array | None) -> Cells:
    a, b = as_labels(reference, name="reference"), as_labels(labels)
    places, totals = tally((a.codes + 1).astype(np.int64) * (b.k + 1) + (b.codes + 1), weights)
    rows, columns = (each.tolist() for each in np.divmod(places, b.k + 1))
    first, second = [NOISE, *a.names], [NOISE, *b.names]
    pairs = ((first[row], second[column]) for row, column in zip(rows, columns, strict=True))
    if weights is not None and drops_noise:
        weights = weights[np.minimum(a.codes, b.codes) != NOISE]
    fractional = weights is not None and bool((weights % 1).any())
    return Cells(Counter(dict(zip(pairs, totals.tolist(), strict=True))), fractional)

"""The steps of `score`, `compare` and `scatter` that differ when the rows come in chunks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.chunked import alongside, checked, chunks_of, comes_in_chunks, vetted, weights_for
from partita.data.labels import NOISE, as_labels
from partita.data.rows import Rows, is_dask
from partita.indices.registry import Index
from partita.indices.streamed import NEEDS_MEMORY, can_stream
from partita.measures.metric import Metric
from partita.measures.registry import learn_metric, metric_class
from partita.summaries.census import Grams
from partita.summaries.space import Space
from partita.summaries.streamed import StreamedPartition, streamed_partition
from partita.summaries.tally import tally

#: These learn from all rows at once, or index them.
_UNSTREAMED_METRICS = ("mahalanobis", "exponential", "gower", "precomputed")
_NO_SINGLETONS = f"noise='singletons' {NEEDS_MEMORY}. Use 'drop' or 'cluster'"


class Cells(NamedTuple):
    """The weight of each pair of labels, and whether any row's weight is not a whole number."""

    weights: Counter[tuple[Any, Any]]
    fractional: bool

    def merged(self, other: "Cells") -> "Cells":
        return Cells(self.weights + other.weights, self.fractional or other.fractional)


def can_score(metric: str, indices: Mapping[str, Index], noise: str) -> bool:
    measurable = metric_class(metric).name not in _UNSTREAMED_METRICS
    return measurable and noise != "singletons" and all(map(can_stream, indices.values()))


def refuse_unstreamed(indices: Mapping[str, Index]) -> None:
    """For indices that were asked for by name."""
    for name, entry in indices.items():
        if not can_stream(entry):
            raise ValueError(f"{name} {NEEDS_MEMORY}. Score a sample, or choose another index")


def streamed_metric(name: str, rows: Rows, options: Mapping[str, Any]) -> Metric:
    if metric_class(name).name in _UNSTREAMED_METRICS:
        raise ValueError(f"the metric {name!r} {NEEDS_MEMORY}. Score a sample, or use another")
    return learn_metric(name, rows, None, options)


def partition_in_chunks(
    rows: Rows, labels: Any, weights: Any, metric: Metric, noise: str, grams: Grams
) -> StreamedPartition:
    labels, weights = alongside(labels, rows.values, "labels"), weights_for(weights, rows.values)
    if not rows.n:
        raise ValueError("no rows are left: X is empty")
    if metric.name != "euclidean":
        check = partial(_check, metric, noise == "drop")
        rows = replace(rows, values=vetted(rows.values, check, labels, weights))
    partition = streamed_partition(Space(rows, metric, weights), labels, grams, noise != "cluster")
    if noise == "singletons" and partition.coverage < 1:
        raise ValueError(_NO_SINGLETONS)
    return partition


def as_cells(reference: Any, labels: Any, weights: Any, noise: str) -> tuple[Any, Any, Array, bool]:
    """Each pair of labels once, with its weight; and whether rows have fractional weights."""
    given = [reference, labels, weights]
    lead = next(each for each in [*filter(is_dask, given), *given] if comes_in_chunks(each))
    rows = chunks_of(lead, "labels")
    first, second, third = (rows if each is lead else each for each in given)
    first, second = alongside(first, rows, "reference"), alongside(second, rows, "labels")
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

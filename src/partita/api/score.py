"""`score` and `compare`: judge any labels, from any clusterer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from partita.api import streamed_scores as streamed
from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import chunked_rows, comes_in_chunks
from partita.data.labels import NOISE, as_labels
from partita.data.mapped import is_large_map
from partita.data.rows import Rows, is_dask
from partita.data.weights import as_weights
from partita.indices.evaluate import (
    MOST_SCATTER_COLUMNS,
    evaluate,
    evaluate_table,
    obstacle,
    refuse_past_limits,
)
from partita.indices.registry import Index, requested
from partita.indices.sampled import SAMPLED, sampled_silhouettes
from partita.indices.scores import Scores
from partita.indices.streamed import grams_for
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import fit_metric, metric_class, rows_for
from partita.summaries.contingency import contingency
from partita.summaries.noise import NOISE_RULES, settle_noise, share_of
from partita.summaries.partition import Partition
from partita.summaries.space import Space

#: Up to here the exact silhouette takes about a second, so it is among the default indices.
MOST_DEFAULT_PAIR_ROWS = 50_000
_COMPARISONS = ("adjusted_rand", "adjusted_mutual_info", "normalized_mutual_info", "purity")


def score(
    X: Any,
    labels: Any,
    indices: str | Iterable[str] | None = None,
    *,
    metric: str = "euclidean",
    weights: Any = None,
    noise: str = "drop",
    sample: int | None = None,
    seed: int = 0,
    d: int | None = None,
    **metric_options: Any,
) -> Scores:
    """Internal indices of one partition of X, which is taken as given.

    `indices` is a name, a list of names, "all", or None for a short set. An undefined index is NaN,
    with the cause in `.reasons`. `noise` says what becomes of rows labelled -1: "drop",
    "singletons" or "cluster". With `sample`, the silhouettes are estimated from about that many
    rows, and `.intervals` says how closely. `d` tells `dbcv` the dimension behind a precomputed
    matrix. Further keywords go to the metric.
    """
    one_of("noise", noise, NOISE_RULES)
    rows = chunked_rows(X) if comes_in_chunks(X) else rows_for(metric, X)
    chosen = requested(
        indices, default_indices(metric, rows.n if sample is None else 0), "internal"
    )
    if is_large_map(X) and not streamed.can_score(metric, chosen, noise):
        rows = rows_for(metric, np.asarray(X))
    with single_threaded_blas():
        partition: Partition
        if rows.chunked:
            if names_its_indices(indices):
                streamed.refuse_unstreamed(chosen)
            require_precomputed_for(d, metric)
            measure = streamed.streamed_metric(metric, rows, metric_options)
            grams = grams_for(chosen.values()) if rows.d <= MOST_SCATTER_COLUMNS else "none"
            partition = streamed.partition_in_chunks(rows, labels, weights, measure, noise, grams)
        else:
            weights = as_weights(weights, rows.n)
            kept = settle_noise(as_labels(labels, rows.n), weights, noise)
            if metric != "precomputed":
                warn_if_distances(rows)
            space = measured(rows, weights, kept.codes >= 0, metric, metric_options, d)
            partition = Partition(space, *kept)
        if names_its_indices(indices):
            refuse_past_limits(partition, chosen)
        if sample is None:
            return evaluate(partition, chosen)
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        return _with_estimates(partition, chosen, whole_number("sample", sample, 2), rng)


def compare(
    reference: Any,
    labels: Any,
    indices: str | Iterable[str] | None = None,
    *,
    weights: Any = None,
    noise: str = "drop",
) -> Scores:
    """External indices: how well `labels` agree with `reference`.

    By default, rows labelled -1 in either are left out, and `.coverage` is the share that remains.
    """
    chosen = requested(indices, _COMPARISONS, "external")
    one_of("noise", noise, NOISE_RULES)
    fractional = None
    if any(map(is_dask, (reference, labels, weights))) or (
        noise != "singletons" and any(map(comes_in_chunks, (reference, labels)))
    ):
        reference, labels, weights, fractional = streamed.as_cells(
            reference, labels, weights, noise
        )
    first = as_labels(reference, name="reference")
    second = as_labels(labels, len(first.codes))
    weights = as_weights(weights, len(first.codes))
    labelled = np.minimum(first.codes, second.codes) != NOISE
    a, b = (settle_noise(each, weights, noise) for each in (first, second))
    counted = np.minimum(a.codes, b.codes) != NOISE
    if fractional is None:
        fractional = weights is not None and bool((weights[counted] % 1).any())
    with single_threaded_blas():
        table = contingency(a.codes, b.codes, b.k, weights)
        return evaluate_table(table, chosen, share_of(labelled, weights), fractional)


def measured(
    rows: Rows,
    weights: Array | None,
    counted: Array,
    metric: str,
    options: dict[str, Any],
    d: int | None,
) -> Space:
    """The rows under a metric that has learnt from, and checked, only those that count."""
    require_precomputed_for(d, metric)
    fit_weights = weights if counted.all() else counted * (1.0 if weights is None else weights)
    dimensions = None if d is None else whole_number("d", d, 1)
    return Space(rows, fit_metric(metric, rows, fit_weights, options), weights, dimensions)


def require_precomputed_for(d: int | None, metric: str) -> None:
    if d is not None and metric != "precomputed":
        raise ValueError("d is only for metric='precomputed': other rows show their dimension")


def names_its_indices(indices: str | Iterable[str] | None) -> bool:
    return indices != "all" if isinstance(indices, str) else indices is not None


def default_indices(metric: str, rows_measured: int) -> tuple[str, ...]:
    if metric_class(metric).name != "euclidean":
        return SAMPLED
    affordable = rows_measured <= MOST_DEFAULT_PAIR_ROWS
    silhouette = "silhouette" if affordable else "simplified_silhouette"
    return silhouette, "calinski_harabasz", "davies_bouldin", "j_w"


def _with_estimates(
    partition: Partition, chosen: Mapping[str, Index], size: int, rng: np.random.Generator
) -> Scores:
    if not any(name in chosen for name in SAMPLED):
        raise ValueError(f"sample applies only to {' and '.join(SAMPLED)}: ask for one of them")
    if obstacle(next(chosen[name] for name in SAMPLED if name in chosen), partition):
        return evaluate(partition, chosen)
    estimates = sampled_silhouettes(partition, size, rng)
    exact = evaluate(partition, {n: entry for n, entry in chosen.items() if n not in SAMPLED})
    values = {name: estimates[name].value if name in SAMPLED else exact[name] for name in chosen}
    intervals = {name: estimates[name].interval for name in SAMPLED if name in chosen}
    return Scores(values, exact.reasons, exact.coverage, intervals)

"""`stability`: which clusters come back when the rows are resampled."""

from typing import Any

import numpy as np

from partita.api.cluster import cluster
from partita.api.clusterers import as_clusterer
from partita.api.clustering import Clustering
from partita.blocks.kernel import Array
from partita.data.arguments import whole_number
from partita.data.chunked import comes_in_chunks
from partita.data.distinct import distinct_rows
from partita.data.labels import NOISE, as_labels
from partita.data.rows import as_rows, is_frame
from partita.models.mixture import Mixture
from partita.selection.auto.refit import refitted_labels
from partita.selection.stability import Stability, Subject, resampled

# Of rows that come in chunks, this many are resampled.
_STREAMED_ROWS = 20_000


def stability(
    X: Any,
    result_or_clusterer: Any,
    k: int | None = None,
    *,
    resamples: int = 50,
    size: int | None = 3000,
    seed: int = 0,
) -> Stability:
    """Each cluster's mean Jaccard similarity to its best match among reclustered resamples.

    Args:
        X: The rows.
        result_or_clusterer: A `Clustering`, or with `k` a criterion's name, an estimator, or a
            function `(X, k) -> labels`.
        resamples: How many bootstrap samples to recluster.
        size: The most rows to draw for each; None draws as many as X has. Fewer rows can only
            make clusters look less stable.
    """
    resamples, seed = whole_number("resamples", resamples, 1), whole_number("seed", seed, 0)
    if isinstance(result_or_clusterer, Clustering):
        if k not in (None, result_or_clusterer.k):
            raise ValueError(f"k={k}, but the result has {result_or_clusterer.k} clusters")
        subject = _of_result(X, result_or_clusterer)
    else:
        subject = _of_clusterer(X, result_or_clusterer, k)
    n = len(subject.labels)
    draws = n if size is None else min(whole_number("size", size, 2), n)
    return resampled(subject, resamples, draws, seed)


def _of_result(X: Any, result: Clustering) -> Subject:
    rows = result.rows_like(X)
    if rows.chunked:
        if rows is result.rows:
            return _of_result(result.excerpt.result.rows, result.excerpt.result)
        drawn = np.random.default_rng(0).choice(rows.n, min(rows.n, _STREAMED_ROWS), replace=False)
        rows = rows.take(np.sort(drawn))
    labels, weights = result.labels_and_weights(rows)
    usable = result.measurable(rows) & (True if weights is None else weights > 0)
    labels = np.where(usable, labels, NOISE)
    rule = getattr(result.model.rule, "rule", result.model.rule)

    def recluster(drawn: Array, seed: int) -> Array:
        found, some = np.full(len(drawn), NOISE), usable[drawn]
        if some.sum() > 1:
            found[some] = fit(drawn[some], seed)
        return found

    def fit(drawn: Array, seed: int) -> Array:
        own = None if weights is None else weights[drawn]
        if result.metric == "precomputed":
            cells = as_rows(rows.values[np.ix_(drawn, drawn)])
        else:
            cells = result.model.transformed_rows(rows.take(drawn))
        if isinstance(rule, Mixture):
            found = refitted_labels(cells.values, own, rule, seed)
            return np.where(labels[drawn] == NOISE, NOISE, found)
        k = distinct_rows(cells, result.k)
        return cluster(
            cells,
            k,
            result.criterion,
            metric=result.metric,
            weights=own,
            min_size=max(1, result.settings["min_size"] * len(drawn) // rows.n),
            outliers=result.settings["outliers"],
            effort="quick" if result.criterion in ("j_w", "medoid") else "normal",
            seed=seed,
            **result.metric_options,
        ).labels

    return Subject(labels, result.k, recluster, threadsafe=True)


def _of_clusterer(X: Any, clusterer: Any, k: int | None) -> Subject:
    run = as_clusterer(clusterer)
    if isinstance(clusterer, str) and (k is None or comes_in_chunks(X)):
        return _of_result(X, cluster(X, k, clusterer))
    rows = as_rows(X, allow_missing=True, categories=True)
    labels = as_labels(run(X, k), rows.n)
    if not labels.k:
        raise ValueError("the clusterer calls every row noise")

    def recluster(drawn: Array, seed: int) -> Array:
        if is_frame(X):
            import narwhals as nw

            some = nw.from_native(X, allow_series=True)[drawn].to_native()
        else:
            some = rows.values[drawn]
        return as_labels(run(some, k), len(drawn)).codes

    return Subject(labels.codes, labels.k, recluster, threadsafe=isinstance(clusterer, str))

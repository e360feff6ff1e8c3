"""scikit-learn's clustering metrics, under their own names and signatures.

Here -1 is a label like any other, and a trivial partition raises ValueError, as they are and do in
scikit-learn. Where scikit-learn returns a wrong value, these return the right one.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.blocks.pool import thread_limit
from partita.data.arguments import one_of, whole_number
from partita.data.labels import as_labels
from partita.data.magnitude import scaled
from partita.data.rows import as_rows, is_sparse
from partita.indices import external
from partita.indices.evaluate import evaluate
from partita.indices.registry import by_name
from partita.indices.sampled import sampled_silhouettes
from partita.indices.scaling import safe_exponent
from partita.indices.silhouettes import row_widths
from partita.measures.geometric import Euclidean
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import METRICS, SYNONYMS, fit_metric, metric_class, rows_for
from partita.summaries.contingency import Contingency, contingency, from_cells
from partita.summaries.partition import Partition
from partita.summaries.space import Space

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "completeness_score",
    "consensus_score",
    "contingency_matrix",
    "davies_bouldin_score",
    "expected_mutual_information",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
]

_AVERAGES: dict[str, external.Average] = {
    "min": min,
    "geometric": lambda a, b: math.sqrt(a * b),
    "arithmetic": external.arithmetic_mean,
    "max": max,
}


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Array:
    """Each row's silhouette width, from -1 to 1.

    A metric that partita lacks, such as a function, is left to scikit-learn.
    """
    if not _is_ours(metric):
        from sklearn import metrics

        return metrics.silhouette_samples(X, labels, metric=metric, **kwds)
    with single_threaded_blas(), _threads(kwds):
        return row_widths(_measured(X, labels, metric, kwds))


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """The mean silhouette width.

    With `sample_size`, the sample is the one that scikit-learn draws. If that loses a cluster, the
    value is the stratified estimate of `partita.score(..., sample=sample_size)` instead.
    """
    if sample_size is None:
        return float(silhouette_samples(X, labels, metric=metric, **kwds).mean())
    from sklearn.utils import check_random_state

    size, state = whole_number("sample_size", sample_size, 1), check_random_state(random_state)
    rows = rows_for(metric, X) if _is_ours(metric) else as_rows(X, check=False)
    codes = as_labels(labels, rows.n, noise=False).codes
    drawn, counts = state.permutation(rows.n)[:size], np.bincount(codes)
    kind = metric_class(metric) if _is_ours(metric) else None
    if kind and kind.is_matrix:
        fit_metric(metric, rows)
    holds_every_cluster = np.bincount(codes[drawn], minlength=len(counts)) >= np.minimum(counts, 2)
    if holds_every_cluster.all() or kind is None:
        part = kind.among(rows, drawn) if kind else rows.values[drawn]
        return silhouette_score(part, codes[drawn], metric=metric, **kwds)
    rng = np.random.default_rng(drawn[:8])
    with single_threaded_blas(), _threads(kwds):
        return sampled_silhouettes(_measured(rows, codes, metric, kwds), size, rng)["silhouette"][0]


def calinski_harabasz_score(X: Any, labels: Any) -> float:
    """Variance between clusters over variance within them; infinite if there is none within."""
    return _from_means("calinski_harabasz", X, labels)


def davies_bouldin_score(X: Any, labels: Any) -> float:
    """Lower is better; infinite if two clusters have the same mean."""
    return _from_means("davies_bouldin", X, labels)


def rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The share of pairs of rows that the two labellings treat alike."""
    table = _table(labels_true, labels_pred)
    return 1.0 if table.identical else external.rand(table)


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The Rand index, rescaled so that chance gives 0 and agreement 1."""
    return external.adjusted_rand(_table(labels_true, labels_pred))


def fowlkes_mallows_score(labels_true: Any, labels_pred: Any) -> float:
    """The geometric mean of pair precision and recall; 0 if no pair is together in both."""
    table = _table(labels_true, labels_pred)
    return external.fowlkes_mallows(table) if table.pairs.yy else 0.0


def pair_confusion_matrix(labels_true: Any, labels_pred: Any) -> Array:
    """Ordered pairs of rows, by whether each labelling parts them (0) or joins them (1)."""
    yy, yn, ny, nn = _table(labels_true, labels_pred).pairs
    return 2 * np.array([[nn, ny], [yn, yy]], np.int64)


def contingency_matrix(
    labels_true: Any,
    labels_pred: Any,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = np.int64,
) -> Any:
    """How many rows have each true label (down, sorted) and predicted label (across)."""
    if eps is not None and sparse:
        raise ValueError("Cannot set 'eps' when sparse=True")
    table = _table(labels_true, labels_pred)
    shape, places = (len(table.a), len(table.b)), (table.rows, table.columns)
    if sparse:
        from scipy.sparse import csr_matrix

        return csr_matrix((table.cells, places), shape, dtype)
    matrix = np.zeros(shape, dtype)
    matrix[places] = table.cells
    return matrix if eps is None else matrix + eps


def mutual_info_score(labels_true: Any, labels_pred: Any, *, contingency: Any = None) -> float:
    """What one labelling tells of the other, in nats. A `contingency` replaces the labels."""
    table = _table(labels_true, labels_pred) if contingency is None else _given(contingency)
    return float(table.mutual_information)


def expected_mutual_information(contingency: Any, n_samples: int) -> float:
    """The mean mutual information of labellings with this table's cluster sizes."""
    table = _given(contingency)
    if table.n != n_samples:
        raise ValueError(f"n_samples is {n_samples}, but contingency counts {table.n:.0f} rows")
    return float(table.expected_information)


def normalized_mutual_info_score(
    labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic"
) -> float:
    """Mutual information over an average of the two entropies."""
    average = _AVERAGES[one_of("average_method", average_method, _AVERAGES)]
    return float(external.normalized_mutual_info(_table(labels_true, labels_pred), average))


def adjusted_mutual_info_score(
    labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic"
) -> float:
    """Mutual information, rescaled so that chance gives 0 and agreement 1."""
    average = _AVERAGES[one_of("average_method", average_method, _AVERAGES)]
    return float(external.adjusted_mutual_info(_table(labels_true, labels_pred), average))


def homogeneity_completeness_v_measure(
    labels_true: Any, labels_pred: Any, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """The third is the harmonic mean of the first two, with completeness weighted by `beta`."""
    if not 0 <= beta < math.inf:
        raise ValueError(f"beta must be finite and not negative, not {beta}")
    table = _table(labels_true, labels_pred)
    h, c = float(external.homogeneity(table)), float(external.completeness(table))
    return h, c, (1 + beta) * h * c / (beta * h + c) if h * c else 0.0


def homogeneity_score(labels_true: Any, labels_pred: Any) -> float:
    """How nearly each cluster holds one class."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[0]


def completeness_score(labels_true: Any, labels_pred: Any) -> float:
    """How nearly each class lies in one cluster."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[1]


def v_measure_score(labels_true: Any, labels_pred: Any, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]


def consensus_score(a: Any, b: Any, *, similarity: str | Callable[..., float] = "jaccard") -> float:
    """The similarity of two sets of biclusters. partita finds none, so this is scikit-learn's."""
    from sklearn import metrics

    return metrics.consensus_score(a, b, similarity=similarity)


def _partition(space: Space, labels: Any, options: dict[str, Any] | None = None) -> Partition:
    coded = as_labels(labels, space.rows.n, noise=False)
    if not 1 < coded.k < space.rows.n:
        raise ValueError(
            f"Number of labels is {coded.k}. Valid values are 2 to n_samples - 1 (inclusive)"
        )
    warn_if_distances(space.rows, space.metric)
    partition = Partition(space, coded.codes, coded.k)
    # None of these scores depends on the rows' scale.
    if (exponent := safe_exponent(partition)) is not None:
        rows = scaled(space.rows, exponent)
        partition.space = Space(rows, fit_metric(space.metric.name, rows, None, options))
    return partition


def _from_means(name: str, X: Any, labels: Any) -> float:
    # A bad cell shows in the moments, which saves a pass over the rows.
    partition = _partition(Space(as_rows(X, check=False), Euclidean()), labels)
    with single_threaded_blas(), np.errstate(invalid="ignore"):
        if not np.isfinite(partition.moments.within_ss):
            partition.space.rows.require_finite()
        return evaluate(partition, {name: by_name()[name]})[name]


def _is_ours(metric: Any) -> bool:
    return isinstance(metric, str) and (metric in METRICS or metric in SYNONYMS)


def _threads(kwds: dict[str, Any]) -> AbstractContextManager[None]:
    """Takes scikit-learn's own settings out of the metric's options."""
    kwds.pop("working_memory", None)  # Tiles are far smaller than any such allowance.
    jobs = kwds.pop("n_jobs", None)
    return thread_limit(jobs) if jobs and jobs > 0 else nullcontext()


def _measured(X: Any, labels: Any, metric: Any, options: dict[str, Any]) -> Partition:
    rows = rows_for(metric, X)
    return _partition(Space(rows, fit_metric(metric, rows, None, options)), labels, options)


def _table(labels_true: Any, labels_pred: Any) -> Contingency:
    first = as_labels(labels_true, noise=False, name="labels_true")
    second = as_labels(labels_pred, len(first.codes), noise=False, name="labels_pred")
    return contingency(first.codes, second.codes, second.k)


def _given(matrix: Any) -> Contingency:
    counts = as_rows(matrix, name="contingency").values
    if is_sparse(counts):
        rows = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
        kept = counts.data != 0
        rows, columns, cells = rows[kept], counts.indices[kept], counts.data[kept]
    else:
        rows, columns = counts.nonzero()
        cells = counts[rows, columns]
    if (cells < 0).any():
        raise ValueError("contingency must hold counts, but has a negative cell")
    return from_cells(rows, columns, cells)

"""scikit-learn's clustering metrics, under their own names and signatures.

Here -1 is a label like any other, and a trivial partition raises ValueError, as they are and do in
scikit-learn. Where scikit-learn returns a wrong value, these return the right one.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from inspect import signature
from typing import Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.blocks.pool import thread_limit
from partita.data.arguments import one_of, whole_number
from partita.data.labels import Labels, as_labels
from partita.data.magnitude import scaled
from partita.data.rows import Rows, as_rows, is_sparse
from partita.indices import external
from partita.indices.evaluate import value_named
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
_INFINITIES = {math.inf, -math.inf}
_POWERS = {"euclidean": 2, "sqeuclidean": 2, "cosine": 2, "manhattan": 1, "cityblock": 1}


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Array:
    """Each row's silhouette width.

    It is (b - a) / max(a, b), where a is the row's mean distance to the rest of its cluster, and b
    to the nearest other cluster.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows, or their square matrix of distances if `metric` is "precomputed".
    labels : array-like of shape (n_samples,)
        Each row's cluster. There must be 2 to n_samples - 1 clusters.
    metric : str or callable, default="euclidean"
        A metric of `partita.pairwise`, such as "manhattan", "cosine" or "precomputed". Any other
        name, or a function, is left to scikit-learn.
    **kwds
        The metric's options, such as `p`, `VI` or the columns' weights `w`, and `n_jobs`. Options
        that partita lacks are left to scikit-learn.

    Returns
    -------
    ndarray of shape (n_samples,)
        From -1 to 1, and 0 for a row that is alone in its cluster.

    References
    ----------
    Rousseeuw (1987), "Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis".

    Examples
    --------
    >>> from partita.metrics import silhouette_samples
    >>> silhouette_samples([[0], [2], [10], [12]], [0, 0, 1, 1]).round(2).tolist()
    [0.82, 0.78, 0.78, 0.82]
    """
    if not _is_ours(metric, kwds):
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

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows, or their square matrix of distances if `metric` is "precomputed".
    labels : array-like of shape (n_samples,)
        Each row's cluster. There must be 2 to n_samples - 1 clusters.
    metric : str or callable, default="euclidean"
        A metric of `partita.pairwise`, such as "manhattan", "cosine" or "precomputed". Any other
        name, or a function, is left to scikit-learn.
    sample_size : int or None, default=None
        How many rows to measure. They are those that scikit-learn draws. If that loses a cluster,
        the value is the stratified estimate of `partita.score(..., sample=)` instead.
    random_state : int, RandomState or None, default=None
        Fixes the sample.
    **kwds
        The metric's options, such as `p`, `VI` or the columns' weights `w`, and `n_jobs`. Options
        that partita lacks are left to scikit-learn.

    Returns
    -------
    float
        From -1 to 1. Higher is better.

    References
    ----------
    Rousseeuw (1987), "Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis".

    Examples
    --------
    >>> from partita.metrics import silhouette_score
    >>> round(silhouette_score([[0], [2], [10], [12]], [0, 0, 1, 1]), 3)
    0.798
    """
    if sample_size is None:
        return float(silhouette_samples(X, labels, metric=metric, **kwds).mean())
    from sklearn.utils import check_random_state

    size, state = whole_number("sample_size", sample_size, 1), check_random_state(random_state)
    rows = rows_for(metric, X) if _is_ours(metric, kwds) else as_rows(X, check=False)
    codes = _coded(labels, rows.n).codes
    # Not `subsample`: the same `random_state` must draw the same rows as in scikit-learn.
    drawn, counts = state.permutation(rows.n)[:size], np.bincount(codes)
    kind = metric_class(metric) if _is_ours(metric, kwds) else None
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
    """The variance between clusters over the variance within them.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows.
    labels : array-like of shape (n_samples,)
        Each row's cluster. There must be 2 to n_samples - 1 clusters.

    Returns
    -------
    float
        Higher is better. It is infinite if no cluster has any spread, and NaN if all rows are
        equal.

    References
    ----------
    Caliński and Harabasz (1974), "A dendrite method for cluster analysis", Communications in
    Statistics.

    Examples
    --------
    >>> from partita.metrics import calinski_harabasz_score
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    return _from_means("calinski_harabasz", X, labels)


def davies_bouldin_score(X: Any, labels: Any) -> float:
    """The mean, over clusters, of the spread of a cluster and its worst rival over their distance.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows.
    labels : array-like of shape (n_samples,)
        Each row's cluster. There must be 2 to n_samples - 1 clusters.

    Returns
    -------
    float
        0 or more, and lower is better. It is infinite if two clusters have the same mean, and NaN
        if all rows are equal.

    References
    ----------
    Davies and Bouldin (1979), "A cluster separation measure", IEEE Transactions on Pattern Analysis
    and Machine Intelligence 1 (2), 224-227.

    Examples
    --------
    >>> from partita.metrics import davies_bouldin_score
    >>> round(davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1]), 3)
    0.2
    """
    return _from_means("davies_bouldin", X, labels)


def rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The share of pairs of rows that two labellings treat alike.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.

    Returns
    -------
    float
        From 0 to 1, which is full agreement.

    References
    ----------
    Hubert and Arabie (1985), "Comparing partitions", Journal of Classification 2, 193-218.

    Examples
    --------
    >>> from partita.metrics import rand_score
    >>> round(rand_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.833
    """
    table = _table(labels_true, labels_pred)
    return 1.0 if table.identical else external.rand(table)


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The Rand index, adjusted for chance.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.

    Returns
    -------
    float
        1 for full agreement, about 0 for unrelated labellings, and at least -0.5.

    References
    ----------
    Hubert and Arabie (1985), "Comparing partitions", Journal of Classification 2, 193-218.

    Examples
    --------
    >>> from partita.metrics import adjusted_rand_score
    >>> round(adjusted_rand_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.571
    """
    return external.adjusted_rand(_table(labels_true, labels_pred))


def fowlkes_mallows_score(labels_true: Any, labels_pred: Any) -> float:
    """The geometric mean of the precision and recall of pairs of rows.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.

    Returns
    -------
    float
        From 0, if no pair is together in both labellings, to 1.

    References
    ----------
    Fowlkes and Mallows (1983), "A method for comparing two hierarchical clusterings", Journal of
    the American Statistical Association.

    Examples
    --------
    >>> from partita.metrics import fowlkes_mallows_score
    >>> round(fowlkes_mallows_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.707
    """
    table = _table(labels_true, labels_pred)
    return external.fowlkes_mallows(table) if table.pairs.yy else 0.0


def pair_confusion_matrix(labels_true: Any, labels_pred: Any) -> Array:
    """Count ordered pairs of rows by whether each labelling parts or joins them.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.

    Returns
    -------
    ndarray of shape (2, 2)
        The first index is 1 where the classes join a pair, and the second where the clusters do.

    References
    ----------
    Hubert and Arabie (1985), "Comparing partitions", Journal of Classification 2, 193-218.

    Examples
    --------
    >>> from partita.metrics import pair_confusion_matrix
    >>> pair_confusion_matrix([0, 0, 1, 1], [0, 0, 1, 2]).tolist()
    [[8, 0], [2, 2]]
    """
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
    """Count the rows in each class and cluster.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.
    eps : float or None, default=None
        Added to every count. It cannot go with `sparse`.
    sparse : bool, default=False
        Whether to return a CSR matrix.
    dtype : numeric type, default=np.int64
        The type of the counts.

    Returns
    -------
    ndarray or sparse matrix of shape (n_classes, n_clusters)
        Classes and clusters are in sorted order.

    Examples
    --------
    >>> from partita.metrics import contingency_matrix
    >>> contingency_matrix([0, 0, 1, 1], [0, 0, 1, 2]).tolist()
    [[2, 0, 0], [0, 1, 1]]
    """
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
    """What one labelling tells of the other.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.
    contingency : array or sparse matrix of shape (n_classes, n_clusters), default=None
        Counts from `contingency_matrix`. The labels are then ignored.

    Returns
    -------
    float
        In nats, and not negative.

    References
    ----------
    Vinh, Epps and Bailey (2010), "Information theoretic measures for clusterings comparison",
    Journal of Machine Learning Research 11.

    Examples
    --------
    >>> from partita.metrics import mutual_info_score
    >>> round(mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.693
    """
    table = _table(labels_true, labels_pred) if contingency is None else _given(contingency)
    return float(table.mutual_information)


def expected_mutual_information(contingency: Any, n_samples: int) -> float:
    """The mean mutual information of random labellings with given cluster sizes.

    Parameters
    ----------
    contingency : array or sparse matrix of shape (n_classes, n_clusters)
        Counts from `contingency_matrix`.
    n_samples : int
        Their sum.

    Returns
    -------
    float
        In nats.

    References
    ----------
    Vinh, Epps and Bailey (2010), "Information theoretic measures for clusterings comparison",
    Journal of Machine Learning Research 11.

    Examples
    --------
    >>> from partita.metrics import expected_mutual_information
    >>> round(expected_mutual_information([[2, 0], [0, 2]], 4), 3)
    0.231
    """
    table = _given(contingency)
    if table.n != n_samples:
        raise ValueError(f"n_samples is {n_samples}, but contingency counts {table.n:.0f} rows")
    return float(table.expected_information)


def normalized_mutual_info_score(
    labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic"
) -> float:
    """Mutual information over an average of the two entropies.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.
    average_method : {"min", "geometric", "arithmetic", "max"}, default="arithmetic"
        How the two entropies are averaged.

    Returns
    -------
    float
        From 0 to 1, which is full agreement.

    References
    ----------
    Vinh, Epps and Bailey (2010), "Information theoretic measures for clusterings comparison",
    Journal of Machine Learning Research 11.

    Examples
    --------
    >>> from partita.metrics import normalized_mutual_info_score
    >>> round(normalized_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.8
    """
    average = _AVERAGES[one_of("average_method", average_method, _AVERAGES)]
    return float(external.normalized_mutual_info(_table(labels_true, labels_pred), average))


def adjusted_mutual_info_score(
    labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic"
) -> float:
    """Mutual information, adjusted for chance.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.
    average_method : {"min", "geometric", "arithmetic", "max"}, default="arithmetic"
        How the two entropies are averaged.

    Returns
    -------
    float
        1 for full agreement, and about 0 for unrelated labellings.

    References
    ----------
    Vinh, Epps and Bailey (2010), "Information theoretic measures for clusterings comparison",
    Journal of Machine Learning Research 11.

    Examples
    --------
    >>> from partita.metrics import adjusted_mutual_info_score
    >>> round(adjusted_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.571
    """
    average = _AVERAGES[one_of("average_method", average_method, _AVERAGES)]
    return float(external.adjusted_mutual_info(_table(labels_true, labels_pred), average))


def homogeneity_completeness_v_measure(
    labels_true: Any, labels_pred: Any, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Homogeneity, completeness and their weighted harmonic mean, at once.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.
    beta : float, default=1.0
        The weight of completeness beside homogeneity: finite, and not negative.

    Returns
    -------
    homogeneity : float
        From 0 to 1, where each cluster holds one class.
    completeness : float
        From 0 to 1, where each class lies in one cluster.
    v_measure : float
        From 0 to 1.

    References
    ----------
    Rosenberg and Hirschberg (2007), "V-Measure: A conditional entropy-based external cluster
    evaluation measure".

    Examples
    --------
    >>> from partita.metrics import homogeneity_completeness_v_measure
    >>> [round(each, 3) for each in homogeneity_completeness_v_measure([0, 0, 1, 1], [0, 0, 1, 2])]
    [1.0, 0.667, 0.8]
    """
    if not 0 <= beta < math.inf:
        raise ValueError(f"beta must be finite and not negative, not {beta}")
    table = _table(labels_true, labels_pred)
    h, c = float(external.homogeneity(table)), float(external.completeness(table))
    return h, c, (1 + beta) * h * c / (beta * h + c) if h * c else 0.0


def homogeneity_score(labels_true: Any, labels_pred: Any) -> float:
    """How nearly each cluster holds one class.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    Rosenberg and Hirschberg (2007), "V-Measure: A conditional entropy-based external cluster
    evaluation measure".

    Examples
    --------
    >>> from partita.metrics import homogeneity_score
    >>> round(homogeneity_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    1.0
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[0]


def completeness_score(labels_true: Any, labels_pred: Any) -> float:
    """How nearly each class lies in one cluster.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    Rosenberg and Hirschberg (2007), "V-Measure: A conditional entropy-based external cluster
    evaluation measure".

    Examples
    --------
    >>> from partita.metrics import completeness_score
    >>> round(completeness_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.667
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[1]


def v_measure_score(labels_true: Any, labels_pred: Any, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        Each row's class. Labels are any hashable values.
    labels_pred : array-like of shape (n_samples,)
        Each row's cluster.
    beta : float, default=1.0
        The weight of completeness beside homogeneity: finite, and not negative.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    Rosenberg and Hirschberg (2007), "V-Measure: A conditional entropy-based external cluster
    evaluation measure".

    Examples
    --------
    >>> from partita.metrics import v_measure_score
    >>> round(v_measure_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.8
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]


def consensus_score(a: Any, b: Any, *, similarity: str | Callable[..., float] = "jaccard") -> float:
    """The similarity of two sets of biclusters, as scikit-learn computes it.

    Parameters
    ----------
    a : tuple of (rows, columns)
        Two boolean arrays, with a line for each bicluster that marks its rows or its columns.
    b : tuple of (rows, columns)
        The other set.
    similarity : "jaccard" or callable, default="jaccard"
        A function takes the rows and columns of one bicluster, and then of another.

    Returns
    -------
    float
        From 0 to 1, over the best matching of the two sets.

    Examples
    --------
    >>> from partita.metrics import consensus_score
    >>> marks = [[True, False], [False, True]]
    >>> consensus_score((marks, marks), (marks[::-1], marks[::-1]))
    1.0
    """
    from sklearn import metrics

    return metrics.consensus_score(a, b, similarity=similarity)


def _coded(labels: Any, n: int | None, name: str = "labels") -> Labels:
    coded = as_labels(labels, n, noise=False, name=name)
    # Numbers are sorted, so an infinite one is at an end.
    if coded.names and (coded.names[0] in _INFINITIES or coded.names[-1] in _INFINITIES):
        raise ValueError(f"{name} contains infinity, which is no label")
    return coded


def _partition(space: Space, labels: Any, options: dict[str, Any] | None = None) -> Partition:
    coded = _coded(labels, space.rows.n)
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
        return value_named(name, partition)


def _is_ours(metric: Any, kwds: dict[str, Any]) -> bool:
    """Whether partita has the metric, with all of these keywords."""
    if not (isinstance(metric, str) and (metric in METRICS or metric in SYNONYMS)):
        return False
    options = kwds.keys() - {"working_memory", "n_jobs"}
    if _power(metric, kwds):
        options -= {"w"}
    return not options or options <= signature(metric_class(metric).fitted).parameters.keys()


def _power(metric: str, options: dict[str, Any]) -> float | None:
    """That of the columns' differences in a metric whose weights `w` only stretch the columns."""
    power = options.get("p", 2) if metric == "minkowski" else _POWERS.get(metric)
    return power if power and 0 < power < math.inf else None


def _stretched(rows: Rows, w: Any, power: float) -> Rows:
    w = np.asarray(w, np.float64)
    if w.shape != (rows.d,) or not (np.isfinite(w) & (w >= 0)).all():
        raise ValueError(f"w must be {rows.d} numbers that are not negative, one for each column")
    return as_rows(rows.values * w ** (1 / power))


def _threads(kwds: dict[str, Any]) -> AbstractContextManager[None]:
    """Takes scikit-learn's own settings out of the metric's options."""
    kwds.pop("working_memory", None)  # Tiles are far smaller than any such allowance.
    jobs = kwds.pop("n_jobs", None)
    return thread_limit(jobs) if jobs and jobs > 0 else nullcontext()


def _measured(X: Any, labels: Any, metric: Any, options: dict[str, Any]) -> Partition:
    rows = rows_for(metric, X)
    if (w := options.pop("w", None)) is not None and (power := _power(metric, options)):
        rows = _stretched(rows, w, power)
    return _partition(Space(rows, fit_metric(metric, rows, None, options)), labels, options)


def _table(labels_true: Any, labels_pred: Any) -> Contingency:
    first = _coded(labels_true, None, "labels_true")
    second = _coded(labels_pred, len(first.codes), "labels_pred")
    return contingency(first.codes, second.codes, (first.k, second.k))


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

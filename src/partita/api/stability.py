"""`stability`: which clusters come back when the rows are resampled."""

from typing import Any

from partita.api.cluster import cluster
from partita.api.clusterers import as_clusterer
from partita.api.clustering import Clustering
from partita.blocks.kernel import Array
from partita.data.arguments import whole_number
from partita.data.labels import as_labels
from partita.data.rows import as_rows, is_frame
from partita.selection.stability import Stability, Subject, resampled, subject_of


def stability(
    X: Any,
    result_or_clusterer: Any,
    k: int | None = None,
    *,
    resamples: int = 50,
    size: int | None = 3000,
    seed: int = 0,
) -> Stability:
    """Measures how well each cluster comes back when the rows are resampled and clustered again.

    The method and k stay fixed. `Clustering.verdict` also tests the choice of those.

    Parameters
    ----------
    X : array, list of rows, frame or sparse matrix
        The rows.
    result_or_clusterer : Clustering, str, estimator or callable
        A result of `cluster`, a criterion's name, a scikit-learn estimator, or a function
        `(X, k) -> labels`.
    k : int, optional
        The number of clusters to ask a clusterer for. Without it, an estimator keeps its own.
    resamples : int, default 50
        How many bootstrap samples to cluster.
    size : int or None, default 3000
        The most rows to draw for each. None draws as many as X has. Smaller samples make clusters
        look less stable.
    seed : int, default 0
        Fixes the samples.

    Returns
    -------
    Stability
        `per_cluster` has each cluster's mean Jaccard similarity to its best match, from 0 to 1.

    References
    ----------
    Hennig (2007), "Cluster-wise assessment of cluster stability".

    Examples
    --------
    >>> import partita as pt
    >>> X = [*range(20), *range(100, 110)]
    >>> pt.stability(X, pt.cluster(X, 2, "kmeans"))
    Stability(per_cluster=[1.0, 1.0], overall=1.000)
    """
    resamples, seed = whole_number("resamples", resamples, 1), whole_number("seed", seed, 0)
    if isinstance(result_or_clusterer, Clustering):
        if k not in (None, result_or_clusterer.k):
            raise ValueError(f"k={k}, but the result has {result_or_clusterer.k} clusters")
        subject = _of_result(X, result_or_clusterer)
    else:
        subject = _of_clusterer(X, result_or_clusterer, k)
    draws = len(subject.labels) if size is None else whole_number("size", size, 2)
    return resampled(subject, resamples, draws, seed)


def _of_result(X: Any, result: Clustering) -> Subject:
    return subject_of(result, result.rows_like(X))


def _of_clusterer(X: Any, clusterer: Any, k: int | None) -> Subject:
    run = as_clusterer(clusterer)
    if isinstance(clusterer, str):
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

    return Subject(labels.codes, labels.k, recluster, threadsafe=False)

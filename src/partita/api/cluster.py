"""`cluster`: checks the request, and hands it to the criterion's record."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from partita.api import request
from partita.api.clustering import Clustering
from partita.blocks.blas import single_threaded_blas
from partita.data.advice import Advice, Option
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import weights_for
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import metric_class
from partita.search.problem import EFFORTS, Problem
from partita.selection.alternatives import Offer
from partita.selection.criteria import criterion_named
from partita.selection.plan import partitioned


def cluster(
    X: Any,
    k: int | Iterable[int] | None = None,
    criterion: str = "auto",
    *,
    metric: str = "euclidean",
    weights: Any = None,
    min_size: int | None = None,
    max_size: int | None = None,
    outliers: bool = False,
    missing: str = "error",
    init: Any = None,
    effort: str = "normal",
    seed: int = 0,
    max_passes: int | None = None,
    roles: str | Mapping[str, str] | None = None,
    standardise: bool = False,
    **metric_options: Any,
) -> Clustering:
    """Finds the clusters in the rows of X.

    With X alone, it chooses the method and the number of clusters, whatever the columns' units.
    Name a criterion to optimise it on X exactly as given.

    Parameters
    ----------
    X : array, list of rows, frame, sparse matrix, scanned table or Dask collection
        The rows to cluster. A flat sequence is one column. X is never changed.
    k : int, range or None, default None
        The number of clusters, or up to 200 numbers to choose from. None leaves it open.
    criterion : str, default "auto"
        What makes a partition good.

        - "auto" tries mixtures, density, graphs and k-means, and takes the best answer.
        - "j_w" or "kmeans" is the sum of squared distances to the clusters' means.
        - "mixture" fits overlapping ellipses, and latent classes for categories.
        - "density" finds dense regions of any shape.
        - "graph" finds groups of near neighbours.
        - "j1", "j2", "j3", "j4", "j5" and "j6" set the scatter within clusters against that
          between them, and do not depend on units. "scott_symons" lets each have its own shape.
        - "j_b" and "j_b2" push the clusters' means apart.
        - "medoid" and "median_centre" stand for each cluster by one of its rows.
        - "hyperplane" and "hypersphere" fit lines, planes, circles and spheres.
        - "nearest" or "single", "farthest" or "complete", "average", "weighted", "rms",
          "centroid", "ward" and "median" cut the hierarchy that `linkage` builds.
    metric : str, default "euclidean"
        The distance between rows. Medoids and most hierarchies take any of these. The other
        criteria are Euclidean, but "j_w", "density" and "graph" also take "cosine".

        - For numbers: "euclidean" or "l2", "sqeuclidean", "manhattan" or "cityblock" or "l1",
          "chebyshev", "minkowski", "canberra", "mahalanobis" and "exponential".
        - For directions and profiles: "cosine" and "correlation".
        - For codes and 0/1 cells: "hamming", "jaccard" or "tanimoto", "dice" and
          "simple_matching".
        - For mixed columns: "gower". For latitudes and longitudes: "haversine".
        - If X is a square matrix of distances: "precomputed".
    weights : array of shape (n,), optional
        How much each row counts. A row of weight 0 gets a label, but is not learnt from.
    min_size : int, optional
        The fewest rows that a cluster may have.
    max_size : int, optional
        The most rows that a cluster may have. With k left open, k grows until the clusters fit.
    outliers : bool, default False
        Whether rows that fit no cluster get the label -1.
    missing : {"error", "place"}, default "error"
        Under "place", a row with missing cells is labelled by the cells that it has, and gets -1
        if it has none. Under "auto" and "mixture", a frame with words is always treated so.
    init : array of shape (n,) or (k, d), optional
        Labels or centres to refine, in place of a search from scratch.
    effort : {"quick", "normal", "thorough"}, default "normal"
        How long to search.
    seed : int, default 0
        The same data and seed give the same result, on any number of threads.
    max_passes : int, optional
        The most passes over the rows in one descent. `converged` is False if they ran out.
    roles : "auto" or mapping, optional
        "auto" picks a frame's columns as the command does, and so leaves out identifiers and
        dates. A mapping also sets some columns' roles: "number", "ordinal", "ordinal:S,M,L",
        "category", "code" or "date". Under the criteria "auto" and "mixture", a frame of numbers
        and words has its columns picked unasked.
    standardise : bool, default False
        Whether a named criterion sees each column with mean 0 and variance 1.
    **metric_options
        The metric's options, as for `pairwise`.

    Returns
    -------
    Clustering
        The labels, the evidence for them, and a model that assigns new rows.

    References
    ----------
    The manual's page of theory gives the source of each method.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_wine
    >>> pt.cluster(load_wine().data).k
    3
    >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").labels.tolist()
    [0, 0, 0, 1, 1]
    """
    record, kind = criterion_named(criterion), metric_class(metric)
    settings: dict[str, Any] = {"criterion": criterion, "metric": kind.name, "missing": missing}
    gaps = one_of("missing", missing, ("error", "place")) == "place"
    rows, left_out = request.rows_to_cluster(X, record, kind.name, gaps or kind.takes_mixed, roles)
    if request.takes_words(record, kind.name) and (
        rows.schema.has_words or (left_out and not roles)
    ):
        gaps, settings["missing"] = True, "place"
    settings["left_out"] = left_out
    record, metric = record.resolve(rows, kind.name) if record.resolve else (record, kind.name)
    kind = metric_class(metric)
    if not record.is_mixed:
        request.require_ordered_columns(rows, metric)
    warn_if_distances(rows, kind)
    if metric_options and kind.is_euclidean:
        unknown = Option(next(iter(metric_options)), bare=True)
        raise TypeError(Advice("cluster got an unknown argument '", unknown, "'"))
    weights = weights_for(weights, rows.source)
    searched, their_weights = request.searchable(rows, weights)
    whole = Problem(
        rows=searched,
        k=1,
        criterion=record,
        weights=their_weights,
        metric=metric,
        metric_options=metric_options,
        min_size=whole_number("min_size", 1 if min_size is None else min_size, 1),
        max_size=None if max_size is None else whole_number("max_size", max_size, min_size or 1),
        outliers=bool(outliers),
        effort=one_of("effort", effort, EFFORTS),
        seed=whole_number("seed", seed, 0),
        max_passes=None if max_passes is None else whole_number("max_passes", max_passes, 1),
        standardise=bool(standardise),
    )
    if max_size is not None:
        settings["max_size"] = whole.max_size
    if standardise:
        settings["standardise"] = True
    whole, started_with = (whole, None) if init is None else request.with_start(whole, init)
    record.require_accepted(whole)
    if record.is_mixed and record.is_mixed(whole.rows):
        whole = replace(whole, mixed=True)
    counts = request.counts_from(k, started_with)
    settings["k"] = None if counts.open_ended else counts.ks if counts.ks[1:] else counts.least
    settings |= {name: getattr(whole, name) for name in ("min_size", "outliers", "effort", "seed")}
    gaps = gaps or kind.takes_mixed or rows.schema.has_missing_codes
    with single_threaded_blas():
        choice, headcount = partitioned(whole, counts, gaps)
        offer = Offer.of(whole, counts, gaps, choice)
        return Clustering.of(rows, weights, choice, headcount, settings, offer)

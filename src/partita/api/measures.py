"""`pairwise`, `similarity`, `point_to_set`, `between_sets` and `linkage`."""

import math
import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.data.arguments import one_of
from partita.data.magnitude import at_any_scale
from partita.data.rows import Rows, as_rows
from partita.measures.grids import grid_of_rows
from partita.measures.matching import SIMILARITIES, Likeness
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import fit_metric, learn_metric, metric_class, rows_for
from partita.models import sets
from partita.models.geometry import GEOMETRIES
from partita.summaries.space import Space

_ONE_MINUS_A_METRIC = ("cosine", "correlation", "exponential")
_SIMILARITY_SYNONYMS = {"jaccard": "tanimoto"}


def pairwise(X: Any, Y: Any = None, metric: str = "euclidean", **metric_options: Any) -> Array:
    """Gives the distance from each row of X to each row of Y.

    Parameters
    ----------
    X : array, list of rows, frame or sparse matrix
        The rows to measure from.
    Y : array, list of rows, frame or sparse matrix, optional
        The rows to measure to. By default they are those of X.
    metric : str, default "euclidean"
        Where SciPy has the name, the value is SciPy's.

        - For numbers: "euclidean" or "l2", "sqeuclidean", "manhattan" or "cityblock" or "l1",
          "chebyshev", "minkowski", "canberra", "mahalanobis" and "exponential".
        - For directions and profiles: "cosine" and "correlation".
        - For codes and 0/1 cells: "hamming", "jaccard" or "tanimoto", "dice" and
          "simple_matching".
        - For mixed columns: "gower". For latitudes and longitudes: "haversine".
        - If X is a square matrix of distances: "precomputed".
    **metric_options
        "minkowski" takes its order `p`, which is 2 by default. "mahalanobis" takes a `covariance`
        or its inverse `VI`, and otherwise uses the covariance of X.

    Returns
    -------
    ndarray
        A row for each row of X, and a column for each row of Y. It is float64, or float32 if
        the rows are and the metric is "euclidean", "cosine" or "correlation".

    References
    ----------
    The manual's page of theory gives the source of each metric.

    Examples
    --------
    >>> import partita as pt
    >>> pt.pairwise([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    >>> pt.pairwise([[0, 0]], [[3, 4]], "minkowski", p=1)
    array([[7.]])
    """
    return _matrix(X, Y, metric, metric_options)


def similarity(X: Any, Y: Any = None, measure: str = "cosine") -> Array:
    """Gives how alike each row of X is to each row of Y.

    Parameters
    ----------
    X : array, list of rows, frame or sparse matrix
        The rows to compare.
    Y : array, list of rows, frame or sparse matrix, optional
        The rows to compare them with. By default they are those of X.
    measure : str, default "cosine"
        For numbers: "cosine", "correlation", or "exponential", which uses the variances of X's
        columns. For cells of 0 or 1: "tanimoto" or "jaccard", "dice", "simple_matching", "rao",
        "dice_half" or "kulzinsky".

    Returns
    -------
    ndarray
        A row for each row of X, and a column for each row of Y. Higher is more alike. It is
        float64, or float32 if the rows are and the measure is "cosine" or "correlation".

    Examples
    --------
    >>> import partita as pt
    >>> pt.similarity([[1, 1, 0, 1]], [[0, 1, 1, 1]], "tanimoto")
    array([[0.5]])
    """
    measure = _SIMILARITY_SYNONYMS.get(measure, measure)
    if one_of("measure", measure, [*_ONE_MINUS_A_METRIC, *SIMILARITIES]) in _ONE_MINUS_A_METRIC:
        return _matrix(X, Y, measure, {}, from_one=True)
    rows = as_rows(X)
    others = None if Y is None else as_rows(Y, like=rows.schema, name="Y")
    likeness = Likeness(rows.d, measure)
    likeness.check(rows)
    if others is not None:
        likeness.check(others, name="Y")
    return grid_of_rows(likeness, rows.values, (others or rows).values).matrix(symmetric=Y is None)


def point_to_set(
    points: Any, members: Any, model: str, *, metric: str = "euclidean", **metric_options: Any
) -> Array:
    """Gives the distance from each point to one set of rows.

    Parameters
    ----------
    points : array, list of rows, frame or sparse matrix
        The rows to measure from.
    members : array, list of rows, frame or sparse matrix
        The set. A metric that needs variances or ranges takes them from it.
    model : str
        "min", "max" and "average" sum up the distances to all the members. "mean", "medoid",
        "median_centre", "hyperplane" and "hypersphere" measure to a point or shape that is fitted
        to them.
    metric : str, default "euclidean"
        A metric of `pairwise`. Planes and spheres are Euclidean only.
    **metric_options
        The metric's options, as for `pairwise`.

    Returns
    -------
    ndarray of float64
        One distance for each point.

    Examples
    --------
    >>> import partita as pt
    >>> pt.point_to_set([[0, 4], [6, 8]], [[0, 0], [3, 4]], "min")
    array([3., 5.])
    """
    if one_of("model", model, sets.MODELS) in GEOMETRIES:
        sets.require_euclidean(model, metric)
    group = _some_rows(metric, members, "members")
    flat = isinstance(points, list | tuple | np.ndarray) and np.shape(points[:1]) == (1,)
    points = [points] if flat and group.d > 1 else points
    rows = _other_rows(metric, points, "points", group)
    if model == "mean" and (group.schema.categories or group.incomplete().any()):
        raise ValueError("members with categories or missing cells have no mean. Use medoid")

    def measure(group: Rows, rows: Rows) -> Array:
        fitted = learn_metric(metric, group, None, metric_options)
        fitted.check(group, name="members")
        fitted.check(rows, name="points")
        with single_threaded_blas():
            return sets.distances_to_set(rows, group, model, fitted)

    return _measured(metric, measure, group, rows)


def between_sets(
    A: Any, B: Any, method: str, *, metric: str = "euclidean", **metric_options: Any
) -> float:
    """Gives the distance between two sets of rows.

    Parameters
    ----------
    A, B : array, list of rows, frame or sparse matrix
        The sets. A metric that needs variances or ranges takes them from both.
    method : str
        "nearest" or "single", "farthest" or "complete", "average" and "rms" sum up the distances
        between their members. "centroid" is the distance between their means, and "ward" is the
        root of twice the rise in the sum of squares if they merge.
    metric : str, default "euclidean"
        A metric of `pairwise`. "centroid" and "ward" are Euclidean only.
    **metric_options
        The metric's options, as for `pairwise`.

    Returns
    -------
    float
        The distance.

    Examples
    --------
    >>> import partita as pt
    >>> pt.between_sets([[0, 0]], [[3, 4], [6, 8]], "average")
    7.5
    """
    how = _linkage(method, metric)
    first = _some_rows(metric, A, "A")
    second = _nonempty(_other_rows(metric, B, "B", first), "B")
    learns = bool(fields(metric_class(metric)))

    def measure(first: Rows, second: Rows) -> Array:
        both = _stacked(first, second) if learns else first
        fitted = learn_metric(metric, both, None, metric_options)
        fitted.check(first, name="A")
        fitted.check(second, name="B")
        return np.asarray(sets.distance_between_sets(first, second, how, fitted))

    return float(_measured(metric, measure, first, second))


def linkage(X: Any, method: str, metric: str = "euclidean", **metric_options: Any) -> Array:
    """Builds a hierarchy by merging the two nearest sets of rows, again and again.

    Parameters
    ----------
    X : array, list of rows, frame or sparse matrix
        The rows, or under "precomputed" their distances, square or condensed.
    method : str
        The distance between sets: "nearest" or "single", "farthest" or "complete", "average",
        "rms", "centroid" or "ward", as in `between_sets`. "median" stands for a merged set by the
        midpoint of its two parts, and "weighted" by the mean of their distances (WPGMA).
    metric : str, default "euclidean"
        A metric of `pairwise`. "centroid", "ward" and "median" are Euclidean only.
    **metric_options
        The metric's options, as for `pairwise`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        SciPy's linkage matrix, which its `dendrogram` and `fcluster` take. Each row is a merge:
        the two sets, their distance, and the number of rows in both.

    References
    ----------
    Ward (1963), "Hierarchical grouping to optimize an objective function".

    Müllner (2013), "fastcluster: fast hierarchical, agglomerative clustering routines for R and
    Python".

    Examples
    --------
    >>> import partita as pt
    >>> pt.linkage([[0], [1], [5]], "average").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.5, 3.0]]
    """
    from partita.search.hierarchy.trees import tree

    how, kind = _linkage(method, metric), metric_class(metric)
    if isinstance(X, np.ndarray) and X.ndim == 1 and _could_be_condensed(len(X)):
        if kind.is_matrix:
            from scipy.spatial.distance import squareform

            X = squareform(np.asarray(X, np.float64))
        elif len(X) >= 10 and np.min(X) >= 0:
            warnings.warn(
                f"X is being read as one column of {len(X)} rows. If it holds condensed "
                "distances, as SciPy would assume, pass metric='precomputed'",
                stacklevel=2,
            )
    rows = rows_for(metric, X)
    if rows.n < 2:
        raise ValueError(f"a hierarchy needs at least 2 rows, but X has {rows.n}")
    warn_if_distances(rows, kind)

    def measure(rows: Rows) -> Array:
        return tree(Space(rows, fit_metric(metric, rows, None, metric_options)), how)

    return _measured(metric, measure, rows)


def _could_be_condensed(length: int) -> bool:
    return math.isqrt(8 * length + 1) ** 2 == 8 * length + 1


def _linkage(method: str, metric: str) -> sets.Linkage:
    method = one_of("method", method, [*sets.LINKAGES, *sets.METHOD_SYNONYMS])
    found = sets.LINKAGES[sets.METHOD_SYNONYMS.get(method, method)]
    if found.summary is None:
        sets.require_euclidean(found.name, metric)
    return found


def _some_rows(metric: str, X: Any, name: str) -> Rows:
    return _nonempty(rows_for(metric, X, name=name), name)


def _nonempty(rows: Rows, name: str) -> Rows:
    if rows.n == 0:
        raise ValueError(f"{name} has no rows")
    return rows


def _other_rows(metric: str, X: Any, name: str, first: Rows) -> Rows:
    if metric_class(metric).is_matrix:
        raise ValueError(f"metric='precomputed' takes one square matrix, so it cannot take {name}")
    return rows_for(metric, X, like=first.schema, name=name)


def _stacked(first: Rows, second: Rows) -> Rows:
    if first.sparse or second.sparse:
        return first
    return replace(first, values=np.concatenate([first.values, second.values]))


def _measured(metric: str, measure: Callable[..., Array], *tables: Rows) -> Array:
    plain = metric_class(metric).takes_categories
    return measure(*tables) if plain else at_any_scale(measure, *tables)


def _matrix(X: Any, Y: Any, metric: str, options: dict[str, Any], from_one: bool = False) -> Array:
    def measure(rows: Rows, others: Rows | None = None) -> Array:
        fitted = fit_metric(metric, rows, None, options)
        if others is not None:
            fitted.check(others, name="Y")
            if fitted.takes_mixed:
                fitted = fit_metric(metric, _stacked(rows, others))
        grid = grid_of_rows(fitted, rows.values, (others or rows).values, dtype)
        return grid.matrix(symmetric=others is None, from_one=from_one)

    rows = _some_rows(metric, X, "X")
    others = [] if Y is None else [_other_rows(metric, Y, "Y", rows)]
    dtype = _precision(metric, (X, rows), *((Y, each) for each in others))
    return _measured(metric, measure, rows, *others)


def _precision(metric: str, *tables: tuple[Any, Rows]) -> type:
    """Float32 if the metric gains by it and the tables came as such, not as small integers."""
    single = metric_class(metric).keeps_float32 and all(
        rows.values.dtype == np.float32 and not _holds_integers(given) for given, rows in tables
    )
    return np.float32 if single else np.float64


def _holds_integers(X: Any) -> bool:
    kinds = [X.dtype] if hasattr(X, "dtype") else set(getattr(X, "dtypes", ()))
    return any("int" in str(kind).lower() for kind in kinds)

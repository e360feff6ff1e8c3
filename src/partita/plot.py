"""The report's plots, and a dendrogram. Each draws on `ax`, or a new figure, and returns it."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes

from partita.api.clustering import Clustering
from partita.data.labels import as_labels
from partita.report import plots
from partita.report.examination import Examination
from partita.report.findings import is_scored
from partita.report.lineage import lineage
from partita.report.profiles import Profile

__all__ = [
    "alternatives",
    "categories",
    "dendrogram",
    "evidence",
    "profiles",
    "projection",
    "separation",
    "silhouettes",
    "stability",
]

_Part = TypeVar("_Part")


def projection(result: Clustering, ax: Axes | None = None) -> Axes:
    """Draws the rows in two dimensions, in the view that the report would choose.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.projection(pt.cluster(X, 3, "kmeans"))
    """
    laid_out = _had(Examination(result).projection, "no row is complete enough to draw")
    plots.projection(ax := _axes(ax), laid_out)
    return ax


def evidence(result: Clustering, ax: Axes | None = None) -> Axes:
    """Draws the candidates' scores by k, and marks the chosen one and the runner-up.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`, for which k was left open or was a range.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.evidence(pt.cluster(X, range(2, 6), "kmeans"))
    """
    _had(any(map(is_scored, result.candidates)) or None, "no candidates were weighed")
    plots.evidence(ax := _axes(ax), result.candidates, result.runner_up)
    return ax


def alternatives(result: Clustering, ax: Axes | None = None) -> Axes:
    """Draws the result beside its alternatives, to show how their clusters split and nest.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`, for which k was left open or was a range.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.alternatives(pt.cluster(X, range(2, 5), "kmeans"))
    """
    answers = lineage(Examination(result), result.alternatives)
    _had(answers or None, "no other number of clusters was weighed")
    plots.lineage(ax := _axes(ax), answers)
    return ax


def profiles(result: Clustering, ax: Axes | None = None) -> Axes:
    """Draws each cluster's mean in the 40 numeric columns that separate most.

    Figures are in the original units. A skewed amount has its median instead.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.profiles(pt.cluster(X, 3, "kmeans"))
    """
    found = [each for each in Examination(result, details=True).profiles if not each.levels]
    return _table(_had(found or None, "no numeric column was clustered: use categories"), ax)


def categories(result: Clustering, ax: Axes | None = None, *, data: Any = None) -> Axes:
    """Draws each cluster's shares of the answers, in the categories that separate most.

    It shows a column's 12 commonest answers, and as many columns as fit in 40 rows.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.
    data : frame, optional
        The same rows with further columns, which are then drawn too.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris(as_frame=True)
    >>> data = iris.data.assign(species=iris.target_names[iris.target])
    >>> ax = pt.plot.categories(pt.cluster(iris.data, 3, "kmeans"), data=data)
    """
    found = [each for each in Examination(result, data, details=True).profiles if each.levels]
    return _table(_had(found or None, "there are no categories: pass some as data"), ax)


def separation(result: Clustering, ax: Axes | None = None, *, data: Any = None) -> Axes:
    """Draws the columns that separate the clusters most.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.
    data : frame, optional
        The same rows with further columns, which are then drawn too.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.separation(pt.cluster(X, 3, "kmeans"))
    """
    plots.separation(ax := _axes(ax), Examination(result, data).profiles)
    return ax


def silhouettes(result: Clustering, ax: Axes | None = None) -> Axes:
    """Draws each cluster's silhouette widths. Those of a large table come from a sample.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.silhouettes(pt.cluster(X, 3, "kmeans"))
    """
    widths = _had(Examination(result).silhouettes, "silhouettes need 2 to n - 1 clusters")
    plots.silhouettes(ax := _axes(ax), widths)
    return ax


def stability(result: Clustering, ax: Axes | None = None) -> Axes:
    """Draws each cluster's mean Jaccard similarity under resampling.

    Parameters
    ----------
    result : Clustering
        A result of `cluster`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = pt.plot.stability(pt.cluster(X, 3, "kmeans"))
    """
    jaccards = _had(Examination(result).stability, "stability cannot be measured for this result")
    plots.stability(ax := _axes(ax), jaccards)
    return ax


def dendrogram(
    tree: Any,
    ax: Axes | None = None,
    *,
    labels: Any = None,
    names: Sequence[Any] | None = None,
    branches: int | None = 40,
) -> Axes:
    """Draws the top of a hierarchy.

    Parameters
    ----------
    tree : ndarray of shape (n - 1, 4)
        A matrix from `linkage`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.
    labels : sequence, optional
        Each row's cluster, to colour the branches by.
    names : sequence, optional
        Each row's name, for the leaves.
    branches : int or None, default 40
        The most branches to draw. None draws every row.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X, species = load_iris(return_X_y=True)
    >>> ax = pt.plot.dendrogram(pt.linkage(X, "ward"), labels=species)
    """
    if np.ndim(tree) != 2 or np.shape(tree)[1] != 4:
        raise ValueError("tree must be a linkage matrix, as partita.linkage gives")
    tree = np.asarray(tree, np.float64)
    codes = None if labels is None else as_labels(labels, len(tree) + 1).codes
    plots.dendrogram(
        ax := _axes(ax), tree, codes, None if names is None else [*map(str, names)], branches
    )
    return ax


def _had(part: _Part | None, otherwise: str) -> _Part:
    if part is None:
        raise ValueError(f"there is nothing to draw: {otherwise}")
    return part


def _table(found: list[Profile], ax: Axes | None) -> Axes:
    plots.profile_table(ax := _axes(ax, len(plots.table_rows(found))), found)
    return ax


def _axes(ax: Axes | None, rows: int = 0) -> Axes:
    """A new figure is made tall enough for so many rows of text."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, height = pyplot.rcParams["figure.figsize"]
    return pyplot.subplots(figsize=(width, max(height, rows / 4)), layout="constrained")[1]

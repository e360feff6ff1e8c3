"""The report's plots, and a dendrogram. Each draws on `ax`, or a new figure, and returns it."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes

from partita.api.clustering import Clustering
from partita.data.labels import as_labels
from partita.report import plots
from partita.report.examination import Examination
from partita.report.lineage import lineage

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
    """The rows in two dimensions, in the view that the report would choose."""
    laid_out = _had(Examination(result).projection, "no row is complete enough to draw")
    plots.projection(ax := _axes(ax), laid_out, result.criterion)
    return ax


def evidence(result: Clustering, ax: Axes | None = None) -> Axes:
    """The candidates' scores by k, with the chosen one and the runner-up."""
    _had(result.candidates or None, "k was given, so no candidates were weighed")
    plots.evidence(ax := _axes(ax), result.candidates, result.runner_up)
    return ax


def alternatives(result: Clustering, ax: Axes | None = None) -> Axes:
    """The result and its alternatives, with how their clusters split and nest."""
    answers = lineage(Examination(result), result.alternatives)
    _had(answers or None, "no other number of clusters was weighed")
    plots.lineage(ax := _axes(ax), answers)
    return ax


def profiles(result: Clustering, ax: Axes | None = None) -> Axes:
    """Each cluster's mean in each numeric column, in the original units."""
    found = [
        profile for profile in Examination(result, details=True).profiles if not profile.levels
    ]
    _had(found or None, "no numeric column was clustered: use categories")
    plots.profile_table(ax := _axes(ax), found)
    return ax


def categories(result: Clustering, ax: Axes | None = None, *, data: Any = None) -> Axes:
    """Each cluster's share of each answer. `data` is a frame of the same rows with more columns."""
    found = [
        profile for profile in Examination(result, data, details=True).profiles if profile.levels
    ]
    _had(found or None, "there are no categories: pass a frame that has some as data")
    plots.profile_table(ax := _axes(ax), found)
    return ax


def separation(result: Clustering, ax: Axes | None = None, *, data: Any = None) -> Axes:
    """The columns that separate the clusters most."""
    plots.separation(ax := _axes(ax), Examination(result, data).profiles)
    return ax


def silhouettes(result: Clustering, ax: Axes | None = None) -> Axes:
    """Each cluster's silhouette widths. For a large table they come from a sample, and say so."""
    widths = _had(Examination(result).silhouettes, "silhouettes need 2 to n - 1 clusters")
    plots.silhouettes(ax := _axes(ax), widths)
    return ax


def stability(result: Clustering, ax: Axes | None = None) -> Axes:
    """Each cluster's mean Jaccard similarity under resampling."""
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
    """The top `branches` of a matrix from `linkage`, or all, coloured by `labels`, with `names`."""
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


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]

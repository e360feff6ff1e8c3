"""Gives every form of clusterer one shape: a function from rows and k to labels."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from partita.api.cluster import cluster
from partita.blocks.progress import announce
from partita.data.labels import numbered_by_size
from partita.data.rows import as_rows
from partita.measures.registry import metric_class
from partita.selection.criteria import criterion_named

Clusterer: TypeAlias = Callable[[Any, int | None], Any]

_COUNT_PARAMETERS = ("n_clusters", "n_components")


def as_clusterer(clusterer: Any, **options: Any) -> Clusterer:
    """`clusterer` is a criterion's name, an estimator or a function. `options` go to `cluster`.

    An estimator is cloned, and keeps its own number of clusters when k is None.
    """
    if isinstance(clusterer, str):
        return lambda X, k: cluster(X, k, clusterer, **options).labels
    if hasattr(clusterer, "fit_predict"):
        return lambda X, k: _with_count(clusterer, k).fit_predict(X)
    if callable(clusterer):
        return clusterer
    raise TypeError(
        "clusterer must be a criterion's name, an estimator with fit_predict, or a function "
        f"(X, k) -> labels, not {type(clusterer).__name__}"
    )


def has_own_columns(clusterer: Any) -> bool:
    """Whether it transforms the columns, so that indices in raw units would mislead."""
    return isinstance(clusterer, str) and criterion_named(clusterer).own_columns


def for_each_count(clusterer: Any, ks: Sequence[int], **options: Any) -> Callable[[Any], list[Any]]:
    """A function from rows to their labels for each k. A hierarchy's tree is built only once."""
    cuts = criterion_named(clusterer).cuts if isinstance(clusterer, str) else None
    euclidean = metric_class(options.get("metric", "euclidean")).is_euclidean
    if cuts and euclidean and options.get("weights") is None:
        return lambda X: [found[0] for found in map(numbered_by_size, cuts(as_rows(X), ks), ks)]
    run = as_clusterer(clusterer, **options)

    def each(X: Any) -> list[Any]:
        labellings = []
        for done, k in enumerate(ks):
            announce("clustering for each k", done / len(ks))
            labellings.append(np.array(run(X, k)))
        announce("clustering for each k", 1.0)
        return labellings

    return each


def _with_count(estimator: Any, k: int | None) -> Any:
    from sklearn.base import clone

    if k is None:
        return clone(estimator)
    step = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
    for name in _COUNT_PARAMETERS:
        if step + name in estimator.get_params():
            return clone(estimator).set_params(**{step + name: k})
    raise TypeError(
        f"{type(estimator).__name__} has no n_clusters or n_components to set to k={k}. "
        "Pass its labels, or a function, instead"
    )

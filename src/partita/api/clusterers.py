"""Gives every form of clusterer one shape: a function from rows and k to labels."""

from collections.abc import Callable
from typing import Any, TypeAlias

from partita.api.cluster import cluster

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

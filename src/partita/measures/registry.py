"""The metrics by name. A metric's module is imported when it is first needed."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

from partita.blocks.kernel import Array
from partita.data.advice import Advice, Option
from partita.data.arguments import one_of
from partita.data.rows import Rows, as_rows
from partita.measures.metric import Metric

METRICS = {
    "euclidean": "geometric:Euclidean",
    "sqeuclidean": "geometric:SquaredEuclidean",
    "manhattan": "geometric:Manhattan",
    "chebyshev": "columnwise:Chebyshev",
    "minkowski": "columnwise:Minkowski",
    "canberra": "columnwise:Canberra",
    "mahalanobis": "mahalanobis:Mahalanobis",
    "cosine": "geometric:Cosine",
    "correlation": "geometric:Correlation",
    "exponential": "columnwise:Exponential",
    "hamming": "matching:Hamming",
    "jaccard": "matching:Jaccard",
    "dice": "matching:Dice",
    "simple_matching": "matching:SimpleMatching",
    "gower": "gower:Gower",
    "haversine": "haversine:Haversine",
    "precomputed": "precomputed:Precomputed",
}
SYNONYMS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "tanimoto": "jaccard"}
_NAMES = METRICS | SYNONYMS
# A row is not fully like itself under these, so one minus them is no distance.
_ONLY_SIMILARITIES = ("rao", "dice_half", "kulzinsky")


def metric_class(name: str) -> type[Metric]:
    if isinstance(name, str) and name in _NAMES:
        return _imported(name)
    if name in _ONLY_SIMILARITIES:
        raise ValueError(f"{name} is only a similarity, not a metric. Try jaccard or dice")
    return _imported(one_of("metric", name, _NAMES))


@cache
def _imported(name: str) -> type[Metric]:
    module, kind = METRICS[SYNONYMS.get(name, name)].split(":")
    return getattr(import_module(f"partita.measures.{module}"), kind)


def rows_for(metric: str, X: Any, **arguments: Any) -> Rows:
    """`as_rows`, with categories and missing cells if the metric takes them."""
    mixed = metric_class(metric).takes_mixed
    return as_rows(X, allow_missing=mixed, categories=mixed, **arguments)


def fit_metric(
    name: str, rows: Rows, weights: Array | None = None, options: Mapping[str, Any] | None = None
) -> Metric:
    """The named metric, ready to measure these rows, which it has checked."""
    metric = learn_metric(name, rows, weights, options)
    metric.check(rows, weights)
    return metric


def learn_metric(
    name: str, rows: Rows, weights: Array | None, options: Mapping[str, Any] | None
) -> Metric:
    kind = metric_class(name)
    if options:
        parameters = signature(kind.fitted).parameters.values()
        known = [each.name for each in parameters if each.kind is Parameter.KEYWORD_ONLY]
        if unknown := [option for option in options if option not in known]:
            takes = f"only {', '.join(known)}" if known else "none"
            given = Option(unknown[0], bare=True)
            raise TypeError(Advice("unknown option '", given, f"': metric {name!r} takes {takes}"))
    return kind.fitted(rows, weights, **(options or {}))

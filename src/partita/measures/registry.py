"""The metrics by name. A metric's module is imported when it is first needed."""

from collections.abc import Mapping
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

from partita.blocks.kernel import Array
from partita.data.arguments import one_of
from partita.data.rows import Rows, as_rows
from partita.measures.metric import Metric

METRICS = {
    "euclidean": "geometric:Euclidean",
    "sqeuclidean": "geometric:SquaredEuclidean",
    "manhattan": "geometric:Manhattan",
    "cosine": "geometric:Cosine",
    "precomputed": "precomputed:Precomputed",
}
SYNONYMS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


def metric_class(name: str) -> type[Metric]:
    name = one_of("metric", name, METRICS | SYNONYMS)
    module, kind = METRICS[SYNONYMS.get(name, name)].split(":")
    return getattr(import_module(f"partita.measures.{module}"), kind)


def rows_for(name: str, X: Any, **arguments: Any) -> Rows:
    """`as_rows`, with categories and missing cells if the metric takes them."""
    mixed = metric_class(name).takes_mixed
    return as_rows(X, allow_missing=mixed, categories=mixed, **arguments)


def fit_metric(
    name: str, rows: Rows, weights: Array | None = None, options: Mapping[str, Any] | None = None
) -> Metric:
    """The named metric, ready to measure these rows, which it has checked."""
    kind = metric_class(name)
    if options:
        parameters = signature(kind.fitted).parameters.values()
        known = [each.name for each in parameters if each.kind is Parameter.KEYWORD_ONLY]
        if unknown := [option for option in options if option not in known]:
            takes = f"only {', '.join(known)}" if known else "none"
            raise TypeError(f"unknown option {unknown[0]!r}: metric {name!r} takes {takes}")
    metric = kind.fitted(rows, weights, **(options or {}))
    metric.check(rows, weights)
    return metric

"""The automatic rule, and its families as criteria of their own."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from partita.data.rows import Rows
from partita.measures.registry import metric_class
from partita.search.problem import Criterion
from partita.selection.criteria import criterion_named

# Sparse rows with more columns than this are not made dense, even a sample at a time.
_MOST_DENSE_COLUMNS = 2000
_STREAMED_SAMPLE = 50_000


def _resolve(rows: Rows, metric: str) -> tuple[Criterion, str]:
    """Other metrics than the Euclidean and the cosine do not stay with `auto`."""
    kind = metric_class(metric)
    if only_directions(rows, metric):
        return _FOR_DIRECTIONS, metric
    return AUTO if kind.is_euclidean else criterion_named("medoid"), metric


def only_directions(rows: Rows, metric: str) -> bool:
    """Whether the rule for ordinary tables cannot take them."""
    kind = metric_class(metric)
    return kind.spherical or (kind.is_euclidean and rows.sparse and rows.d > _MOST_DENSE_COLUMNS)


def _lazily(module: str, function: str, *arguments: Any) -> Any:
    """So that listing the criteria, or a family's plain search, loads none of the rule."""
    return getattr(import_module(f"partita.{module}"), function)(*arguments)


AUTO = Criterion(
    "auto",
    choose=partial(_lazily, "selection.auto.topics", "choose"),
    resolve=_resolve,
    no_max_passes="is not a named criterion with a descent to limit",
    unit_free=True,
    own_columns=True,
    takes_chunks=True,
    is_mixed=partial(_lazily, "selection.auto.mixed.recognise", "is_mixed"),
    refit=partial(_lazily, "selection.auto.refit", "refitted"),
)
_FOR_DIRECTIONS = replace(
    AUTO, metrics=("euclidean", "cosine"), no_max_passes="", unit_free=False, is_mixed=None
)
MIXTURE = replace(
    AUTO,
    name="mixture",
    choose=partial(_lazily, "selection.auto.rule", "choose_mixture"),
    resolve=None,
    no_max_passes="runs EM from several starts until it settles",
)
DENSITY = Criterion(
    "density",
    search=partial(_lazily, "search.density", "search"),
    choose=partial(_lazily, "selection.auto.named", "choose_density"),
    metrics=("euclidean", "cosine"),
    no_init="finds its clusters from the rows' neighbours alone",
    no_max_passes="has no descent to limit",
    finds_outliers=True,
    sample_rows=_STREAMED_SAMPLE,
)
GRAPH = replace(
    DENSITY,
    name="graph",
    search=partial(_lazily, "search.graph", "search"),
    choose=partial(_lazily, "selection.auto.named", "choose_graph"),
)
CRITERIA = [AUTO, MIXTURE, DENSITY, GRAPH]

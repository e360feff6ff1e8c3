"""Judges the labels in a file's columns."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from partita.api.clusterers import has_own_columns
from partita.api.clustering import load
from partita.api.labelling import reading_roles, rows_for
from partita.api.request import takes_words
from partita.api.score import can_score, compare, score
from partita.api.source import Choosing, Notify, Source, listed
from partita.api.sweep import Sweep, sweep
from partita.api.tables import Features, features_of, judgeable, labels_in, weights_in
from partita.blocks.chunked import source_of
from partita.blocks.kernel import Array
from partita.data.advice import Advice, Option
from partita.data.arguments import one_of
from partita.data.files.table import Table
from partita.data.roles import ColumnRole, Roles
from partita.data.rows import Rows
from partita.indices.registry import all_indices, by_name, requested
from partita.indices.scores import Scores
from partita.measures.registry import metric_class
from partita.report.figures import counted
from partita.selection.criteria import criterion_named
from partita.selection.units import advice_on_units

__all__ = ["Judged", "all_indices", "by_name", "score_file", "sweep_file"]

#: An empty list asks for nothing.
Request = str | list[str] | None

_RAW_UNITS = Advice(
    "These indices take the columns in their raw units, and a report takes them as they were "
    "clustered. For its figures, give the model.npz of that run as ",
    Option("model"),
    ".",
)


class Judged(NamedTuple):
    #: Those of `score`, then those of `compare`, if they were asked for.
    scores: list[Scores]
    features: Features | None


def score_file(
    source: Source,
    choosing: Choosing,
    labels: str,
    truth: str | None,
    indices: list[str] | None,
    model: Path | None,
    notify: Notify,
    **method: Any,
) -> Judged:
    """`method` holds keywords of `score`. With a `model`, rows are judged as it clusters them."""
    internal, external = _by_kind(_requested(indices), truth is not None)
    named = [labels, truth] if truth else [labels]
    roles, metric = choosing.reading_roles(named), choosing.metric
    if fitted := load(model) if model else None:
        if choosing._replace(weights=None) != Choosing() or method.get("standardise"):
            raise ValueError(Advice(Option("model"), " settles the columns and the metric itself"))
        roles |= reading_roles(fitted.model.schema)
        metric, method = fitted.metric, method | fitted.metric_options
    chosen = {} if internal == [] else requested(internal, ["silhouette"], "internal")
    found = source.located(can_stream=can_score(metric, chosen, method.get("noise", "drop")))
    features, scores = None, []
    # Workers must see the scratch files, as they do the current folder's results.
    with found.opened(roles, notify, Path() if source.scheduler else None) as table:
        given = [labels_in(table, name, notify) for name in named]
        weights = weights_in(table, choosing.weights)
        if internal != []:
            if fitted:
                rows = rows_for(fitted.model.for_new_rows, table, source.name)
                used = (ColumnRole(c.name, c.role, c.levels) for c in rows.schema.columns or ())
                features = Features(rows, Roles(tuple(used)), weights)
            else:
                features = features_of(table, choosing, named)
            rows, kept, (own,) = judgeable(
                features.rows, features.weights, given[:1], fitted or metric, notify
            )
            if fitted and not fitted.metric_class.is_matrix:
                rows = fitted.model.transformed_rows(rows)
            scores.append(score(rows, own, internal, metric=metric, weights=kept, **method))
            if not fitted and not method.get("standardise") and _is_our_own(table, labels):
                notify(_RAW_UNITS)
            elif not fitted:
                _advise(rows, metric, not method.get("standardise"), notify)
        if truth and external != []:
            both = source_of(given[0]).stacked(_both_known, given[1])
            narrowed = source_of(both).where(both)
            own, reference = map(narrowed, given)
            if lacking := len(table) - len(own):
                notify(
                    f"Not compared with {truth!r}: {counted(lacking, 'row')} with a missing label."
                )
            weights = None if weights is None else narrowed(weights)
            scores.append(compare(reference, own, external, weights=weights))
    return Judged(scores, features)


def sweep_file(
    source: Source,
    choosing: Choosing,
    labels: list[str] | None,
    indices: list[str] | None,
    notify: Notify,
    **method: Any,
) -> tuple[Sweep, Features]:
    """`method` holds keywords of `sweep`. Columns of `labels` take the place of its clusterer."""
    request, found = _requested(indices), source.located(can_stream=False)
    with found.opened(choosing.reading_roles(listed(labels)), notify) as table:
        names, metric = listed(labels, table.columns), choosing.metric
        own = has_own_columns(clusterer := method.get("clusterer"))
        words = own and takes_words(criterion_named(str(clusterer)), metric)
        features = features_of(table, choosing, names, words)
        given = [labels_in(table, name, notify) for name in names]
        rows, weights, given = judgeable(features.rows, features.weights, given, metric, notify)
        _advise(rows, metric, not (own or method.get("standardise")), notify)
        if given:
            method["clusterer"] = dict(zip(names, given, strict=True))
        return sweep(rows, indices=request, metric=metric, weights=weights, **method), features


def _advise(rows: Rows, metric: str, in_raw_units: bool, notify: Notify) -> None:
    for advice in advice_on_units(rows, metric_class(metric), in_raw_units):
        notify(advice)


def _requested(typed: list[str] | None) -> Request:
    names = listed(typed)
    if names == ["all"]:
        return "all"
    return [one_of("index", name, by_name()) for name in names] or None


def _by_kind(request: Request, has_truth: bool) -> tuple[Request, Request]:
    """What to ask of `score` and of `compare`."""
    if not isinstance(request, list):
        return request, request
    external = [name for name in request if by_name()[name].kind == "external"]
    if external and not has_truth:
        fault = f"{external[0]} compares two labellings: name the other with "
        raise ValueError(Advice(fault, Option("truth")))
    return [name for name in request if name not in external], external or None


def _is_our_own(table: Table, labels: str) -> bool:
    return labels == "cluster" and "certainty" in table.plan.origins


def _both_known(first: Array, second: Array) -> Array:
    return np.asarray(~np.isnan(first + second))

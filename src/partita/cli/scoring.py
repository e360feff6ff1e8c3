"""`partita score` and `partita indices`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.api.score import can_score, compare, score
from partita.cli.features import Features, features_of, judgeable, label_column, narrowed
from partita.cli.source import Choosing, Source, listed
from partita.cli.streaming import connected, streamed_features, streamed_labels, streamed_weights
from partita.cli.terminal import aligned, say, say_json, tell, working
from partita.data.arguments import one_of
from partita.data.gaps import gaps_unweighted
from partita.indices.registry import all_indices, by_name, requested
from partita.indices.scores import Scores
from partita.report.words import BETTER, counted

Request = str | list[str] | None


def requested_indices(typed: list[str] | None) -> Request:
    names = listed(typed)
    if names == ["all"]:
        return "all"
    return [one_of("index", name, by_name()) for name in names] or None


class _Task(NamedTuple):
    choosing: Choosing
    #: The column of labels, then that of the truth if there is one.
    named: list[str]
    internal: Request
    external: Request
    method: dict[str, Any]


def run_score(
    source: Source,
    choosing: Choosing,
    labels: str,
    truth: str | None,
    indices: list[str] | None,
    method: dict[str, Any],
    json: bool,
) -> None:
    internal, external = _by_kind(requested_indices(indices), truth is not None)
    named = [labels, truth] if truth else [labels]
    chosen = {} if internal == [] else requested(internal, ["silhouette"], "internal")
    source = source.located(can_stream=can_score(method["metric"], chosen, method["noise"]))
    task = _Task(choosing, named, internal, external if truth else [], method)
    with working(), connected(source.scheduler):
        features, parts = (_score_streamed if source.streamed else _score_whole)(source, task)
    lines = features.as_lines() if features else []
    if json:
        tell(*(line for line in lines if line.startswith("Left out")))
        say_json(_as_json(parts) | (features.as_json() if features else {"columns": []}))
    else:
        say(*_as_lines(parts), "", *lines)


def _score_whole(source: Source, task: _Task) -> tuple[Features | None, list[Scores]]:
    choosing, named, internal, external, method = task
    frame = source.read(choosing.reading_roles(named)).frame
    for name in named:
        one_of("column", name, frame.columns)
    features, parts = None, []
    if internal != []:
        features = features_of(frame, choosing, named)
        parts.append(_judge(features, label_column(frame, named[0]), internal, method))
    if external != []:
        parts.append(_compare(frame, named[0], named[1], external, choosing.weights))
    return features, parts


def _score_streamed(source: Source, task: _Task) -> tuple[Features | None, list[Scores]]:
    """Rows with a missing value or label get weight 0."""
    choosing, named, internal, external, method = task
    # Workers must see the scratch files, as they do the current folder's results.
    with TemporaryDirectory(prefix=".partita-", dir="." if source.scheduler else None) as scratch:
        table = source.stream(choosing.reading_roles(named), Path(scratch))
        given = streamed_weights(table, choosing.weights)
        labels, weights = streamed_labels(table, named[0], given)
        features, parts = None, []
        if internal != []:
            features = streamed_features(table, choosing, named)
            rows, kept = gaps_unweighted(features.rows, weights)
            if lacking := rows.n - int(sum(kept.each(np.count_nonzero, stage="counting rows"))):
                tell(f"note: Not judged: {counted(lacking, 'row')} with a gap or without weight.")
            parts.append(score(rows, labels, internal, weights=kept, **method))
        if external != []:
            truth, weights = streamed_labels(table, named[1], weights)
            parts.append(compare(truth, labels, external, weights=weights))
    return features, parts


def _by_kind(request: Request, has_truth: bool) -> tuple[Request, Request]:
    """What to ask of `score` and of `compare`. An empty list asks for nothing."""
    if not isinstance(request, list):
        return request, request
    external = [name for name in request if by_name()[name].kind == "external"]
    if external and not has_truth:
        raise ValueError(f"{external[0]} compares two labellings: name the other with --truth")
    return [name for name in request if name not in external], external or None


def _judge(
    features: Features, labels: pl.Series, indices: Request, method: dict[str, Any]
) -> Scores:
    kept = judgeable(features, [labels], method["metric"])
    rows, _, weights = narrowed(features, kept)
    return score(rows, labels.filter(kept).to_numpy(), indices, weights=weights, **method)


def _compare(
    frame: pl.DataFrame, labels: str, truth: str, indices: Request, weights: str | None
) -> Scores:
    pair = label_column(frame, truth), label_column(frame, labels)
    kept = pair[0].is_not_null() & pair[1].is_not_null()
    if lacking := len(kept) - int(kept.sum()):
        tell(f"note: Not compared with {truth!r}: {counted(lacking, 'row')} with a missing label.")
    reference, found = (column.filter(kept).to_numpy() for column in pair)
    row_weights = frame[weights].filter(kept).to_numpy() if weights else None
    return compare(reference, found, indices, weights=row_weights)


def _as_json(parts: list[Scores]) -> dict[str, Any]:
    return {
        "scores": {name: value for part in parts for name, value in part.items()},
        "reasons": {name: why for part in parts for name, why in part.reasons.items()},
        "intervals": {name: ends for part in parts for name, ends in part.intervals.items()},
        "coverage": parts[0].coverage,
    }


def _as_lines(parts: list[Scores]) -> list[str]:
    table = [("index", "value", "better", "")]
    for part in parts:
        for name, value in part.items():
            remark = part.reasons.get(name, "")
            if name in part.intervals:
                remark = "estimate; 95% interval {:.4g} to {:.4g}".format(*part.intervals[name])
            table.append((name, f"{value:.6g}", BETTER[by_name()[name].direction], remark))
    lines = aligned(table, "<><<")
    if parts[0].coverage < 1:
        lines.append(f"Noise (-1) is left out, so these cover {parts[0].coverage:.1%} of the rows.")
    return lines


def list_indices(json: bool) -> None:
    if json:
        traits = ("synonyms", "kind", "direction", "best", "cost", "metrics", "meaning")
        listing = {i.name: {trait: getattr(i, trait) for trait in traits} for i in all_indices()}
        say_json({"indices": listing})
        return
    for kind, title in [
        ("internal", "Judging one partition (partita score)"),
        ("several", "Choosing among several k (partita sweep)"),
        ("external", "Comparing with known classes (partita score --truth)"),
    ]:
        entries = (entry for entry in all_indices() if entry.kind == kind)
        table = [(e.name, e.best, e.cost, e.metrics, e.meaning) for e in entries]
        say(title, *aligned([("index", "best", "cost", "metric", "meaning"), *table], "<" * 5), "")

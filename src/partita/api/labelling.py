"""Labels the rows of a file, by a new fit or by a saved one, and writes a folder of results."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from partita.api.cluster import cluster
from partita.api.clustering import Clustering, load
from partita.api.request import can_search, takes_words
from partita.api.source import Choosing, Notify, Source, listed
from partita.api.tables import Features, features_of, unseen_answers
from partita.blocks.blas import single_threaded_blas
from partita.blocks.chunked import PerRow
from partita.blocks.forking import in_processes
from partita.blocks.progress import announce
from partita.data.advice import Option, as_keyword
from partita.data.chunked import rows_from
from partita.data.files.labelled import Written, write_labelled
from partita.data.files.table import Table
from partita.data.output import written_together
from partita.data.rows import Rows
from partita.data.schema import ONES, TICKS, Schema
from partita.report.drift import Drift, drift_of
from partita.report.examination import Brief, gather_findings
from partita.report.figures import counted
from partita.report.findings import Findings
from partita.report.sheets import sheets_of, write_workbook
from partita.selection.criteria import criterion_named

LABELS = "labels.csv", "labels.parquet"
REPORT, PROFILES, MODEL = "report.html", "profiles.xlsx", "model.npz"
#: All that a run can write. A new run replaces the whole of an earlier one.
_RESULTS = (*LABELS, REPORT, PROFILES, MODEL)
# On larger tables the reruns are mostly kernels, which threads serve as well.
_CELLS_TO_FORK = 250_000


class Delivery(NamedTuple):
    folder: Path | None = None
    overwrite: bool = False
    details: bool = False
    #: The command that repeats this run, and how it spells an option, for the report.
    command: str = ""
    spell: Callable[[Option], str] = as_keyword
    #: Further columns beside the labels: each cluster's probability, and the labels for other k.
    probabilities: bool = False
    keep: Sequence[int] = ()
    #: Whether the process is the command's own, and so safe to fork.
    may_fork: bool = False


class Clustered(NamedTuple):
    result: Clustering
    findings: Findings
    features: Features
    #: The labels, the report, the profiles and the model.
    files: list[Path]


class Predicted(NamedTuple):
    result: Clustering
    rows: int
    written: Written
    drift: Drift
    labels: Path


def cluster_file(
    source: Source, choosing: Choosing, delivery: Delivery, notify: Notify, **method: Any
) -> Clustered:
    """`method` holds keywords of `cluster`."""
    folder = delivery.folder or source.folder("clusters")
    criterion = method.get("criterion", "auto")
    words = takes_words(criterion_named(criterion), choosing.metric)
    found = source.located(folder, can_search(criterion, choosing.metric))
    names = found.labels_name, REPORT, PROFILES, MODEL
    with (
        written_together(folder, names, delivery.overwrite, found.identities(), _RESULTS) as drafts,
        found.opened(choosing.reading_roles(), notify, drafts) as table,
    ):
        rows, roles, weights = features = features_of(table, choosing, words=words)
        result = cluster(rows, weights=weights, missing="place", metric=choosing.metric, **method)
        kept = {k: _with_count(result, k, weights, method) for k in delivery.keep}
        announce("judging the clusters", 0)
        has_more = bool(roles.left_out)
        brief = Brief(
            data=table.rows_at(result.excerpt.positions) if has_more else None,
            roles=roles,
            title=source.name,
            command=delivery.command,
            notices=[each.text if delivery.details else each.fact for each in table.notices],
            details=delivery.details,
            describe=[
                name for name in listed(choosing.describe, table.columns) if name in roles.left_out
            ],
            name_by=choosing.name_by,
            spell=delivery.spell,
        )
        forking = delivery.may_fork and not found.streamed and rows.n * rows.d <= _CELLS_TO_FORK
        with in_processes("rerunning", _import_for_the_report) if forking else nullcontext():
            findings = gather_findings(result, brief)
        result = result._with_names((), findings.names)
        more = {f"cluster_k{k}": other.row_labels for k, other in kept.items()}
        write_outputs(drafts / found.labels_name, result, table, findings, delivery, more)
    for notice in result.notices:
        notify(notice)
    if result.model.rule.holds_rows:
        notify(f"{MODEL} holds rows of the table, because this kind of model is made of them.")
    return Clustered(result, findings, features, [folder / name for name in names])


def _import_for_the_report() -> None:
    for name in ("partita.report.page", "sklearn.tree", "xlsxwriter"):
        import_module(name)


def predict_file(model: Path, source: Source, delivery: Delivery, notify: Notify) -> Predicted:
    folder = delivery.folder or source.folder("predicted")
    found, result = source.located(folder), load(model)
    inputs, name = [model.stat(), *found.identities()], found.labels_name
    with (
        written_together(folder, [name], delivery.overwrite, inputs, _RESULTS) as drafts,
        found.opened(reading_roles(result.model.schema), notify, drafts) as table,
        single_threaded_blas(),
    ):
        rows = result.rows_like(rows_for(result.model.for_new_rows, table, source.name))
        for column, count in unseen_answers(table, rows).items():
            notify(f"Column {column!r} has {counted(count, 'answer')} new to the model.")
        results = _results(result, rows, result.model.assign(rows), delivery)
        results["far"] = result.model.beyond(rows, result.reaches)
        names = result.names if any(result.given_names) else ()
        written = write_labelled(drafts / name, table, result.k, results, names)
        drift = drift_of(result, result.baseline, rows, written.sizes)
    for notice in (*result.model.notices_for(rows), *drift.notices):
        notify(notice)
    return Predicted(result, rows.n, written, drift, folder / name)


def reading_roles(schema: Schema) -> dict[str, str]:
    """Has a model's columns read as they were for the fit."""
    return {
        c.name: c.unit if c.unit in (TICKS, ONES) else "category" if c.levels else "number"
        for c in schema.columns or ()
    }


def rows_for(schema: Schema, table: Table, name: str) -> Any:
    schema.lacking(table.plan.origins, name)
    if not len(table):
        raise ValueError(f"too few rows: {name} has none")
    # A model fitted to an array knows its columns by position alone.
    cells = table.values() if schema.columns else table.frames(table.plan.numeric)
    return rows_from(cells, allow_missing=True, like=schema, name=name)


def write_outputs(
    path: Path,
    result: Clustering,
    table: Table,
    findings: Findings,
    delivery: Delivery | None = None,
    more: Mapping[str, PerRow] | None = None,
) -> None:
    """The labels at `path`, with `more` columns, and the rest beside them."""
    from partita.report.page import render

    announce("writing", 0)
    save_quietly(result, path.with_name(MODEL))
    results = _results(result, result.clustered_rows(), result.row_labels, delivery or Delivery())
    # Drawing holds the interpreter, so it overlaps one long call into Polars, and would hold up
    # the many short ones into NumPy above.
    with ThreadPoolExecutor(1) as beside:
        page = beside.submit(render, findings)
        write_labelled(path, table, result.k, {**results, **(more or {})})
        path.with_name(REPORT).write_bytes(page.result())
    write_workbook(path.with_name(PROFILES), sheets_of(findings))


def save_quietly(result: Clustering, draft: Path) -> None:
    """The warning that a model holds rows would name the draft, and not the finished file."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*holds those rows")
        result.save(draft)


def _results(
    result: Clustering, rows: Rows, labels: PerRow, delivery: Delivery
) -> dict[str, PerRow]:
    results = {"cluster": labels, "certainty": result.model.certainty(rows, labels)}
    if delivery.probabilities:
        results["probability"] = result.model.probabilities(rows)
    return results | {"placed": rows.map(result.model.placeable)}


def _with_count(
    result: Clustering, k: int, weights: PerRow | None, method: dict[str, Any]
) -> Clustering:
    """The answer that was weighed for this k, if there was one."""
    if k == result.k or k in result.alternatives:
        return result.alternatives.get(k, result)
    given = {"weights": weights, "missing": "place", "metric": result.settings["metric"]}
    return cluster(
        result.rows, k, **{name: value for name, value in (method | given).items() if name != "k"}
    )

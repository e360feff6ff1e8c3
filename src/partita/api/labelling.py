"""Labels the rows of a file, by a new fit or by a saved one, and writes a folder of results."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from partita.api.cluster import cluster
from partita.api.clustering import Clustering, load
from partita.api.request import can_search
from partita.api.source import Choosing, Notify, Source
from partita.api.tables import Features, features_of, has_values, unseen_answers
from partita.blocks.blas import single_threaded_blas
from partita.blocks.progress import announce
from partita.data.chunked import rows_from
from partita.data.files.labelled import Written, write_labelled
from partita.data.files.table import Table
from partita.data.output import written_together
from partita.data.schema import ONES, TICKS, Schema
from partita.report.examination import gather_findings
from partita.report.findings import Findings
from partita.report.words import counted

REPORT, MODEL = "report.html", "model.npz"
#: All that a run can write. A new run replaces the whole of an earlier one.
_RESULTS = ("labels.csv", "labels.parquet", REPORT, MODEL)


class Delivery(NamedTuple):
    folder: Path | None = None
    overwrite: bool = False
    details: bool = False
    #: The command that repeats this run, for the report.
    command: str = ""


class Clustered(NamedTuple):
    result: Clustering
    findings: Findings
    features: Features
    #: The labels, the report and the model.
    files: list[Path]


class Predicted(NamedTuple):
    result: Clustering
    rows: int
    written: Written
    labels: Path


def cluster_file(
    source: Source, choosing: Choosing, delivery: Delivery, notify: Notify, **method: Any
) -> Clustered:
    """`method` holds keywords of `cluster`."""
    folder = delivery.folder or source.folder("clusters")
    found = source.located(folder, can_search(method.get("criterion", "auto"), choosing.metric))
    names = found.labels_name, REPORT, MODEL
    with (
        written_together(folder, names, delivery.overwrite, found.identities(), _RESULTS) as drafts,
        found.opened(choosing.reading_roles(), notify, drafts) as table,
    ):
        rows, roles, weights = features = features_of(table, choosing)
        result = cluster(rows, weights=weights, missing="place", metric=choosing.metric, **method)
        announce("judging the clusters", 0)
        described = any(column.left_out and column.levels for column in roles.columns)
        findings = gather_findings(
            result,
            data=table.rows_at(result.excerpt.positions) if described else None,
            roles=roles,
            title=source.name,
            command=delivery.command,
            notices=[str(each) if delivery.details else each.fact for each in table.notices],
            details=delivery.details,
        )
        write_outputs(drafts / found.labels_name, result, table, findings)
    for notice in result.notices:
        notify(notice)
    if result.model.rule.holds_rows:
        notify(f"{MODEL} holds rows of the table, because this kind of model is made of them.")
    return Clustered(result, findings, features, [folder / name for name in names])


def predict_file(model: Path, source: Source, delivery: Delivery, notify: Notify) -> Predicted:
    folder = delivery.folder or source.folder("predicted")
    found, result = source.located(folder), load(model)
    inputs, name = [model.stat(), *found.identities()], found.labels_name
    with (
        written_together(folder, [name], delivery.overwrite, inputs, _RESULTS) as drafts,
        found.opened(reading_roles(result.model.schema), notify, drafts) as table,
        single_threaded_blas(),
    ):
        rows = result.rows_like(rows_for(result.model.schema, table, source.name))
        for column, count in unseen_answers(table, rows).items():
            notify(f"Column {column!r} has {counted(count, 'answer')} new to the model.")
        labels = result.model.assign(rows)
        results = (
            labels,
            result.model.certainty(rows, labels),
            result.model.beyond(rows, result.reaches),
        )
        written = write_labelled(drafts / name, table, result.k, rows.map(has_values), *results)
    return Predicted(result, rows.n, written, folder / name)


def reading_roles(schema: Schema) -> dict[str, str]:
    """Has a model's columns read as they were for the fit."""
    return {
        c.name: c.unit if c.unit in (TICKS, ONES) else "category" if c.levels else "number"
        for c in schema.columns or ()
    }


def rows_for(schema: Schema, table: Table, name: str) -> Any:
    if absent := [column for column in schema.names or () if column not in table.plan.origins]:
        more = f" and {len(absent) - 20:,} more" * (len(absent) > 20)
        raise ValueError(
            f"{name} lacks columns that the model needs: {', '.join(absent[:20])}{more}"
        )
    if not len(table):
        raise ValueError(f"too few rows: {name} has none")
    # A model fitted to an array knows its columns by position alone.
    numeric = [each for each, origin in table.plan.origins.items() if origin.dtype.is_numeric()]
    cells = table.values() if schema.columns else table.frames(numeric)
    return rows_from(cells, allow_missing=True, like=schema, name=name)


def write_outputs(path: Path, result: Clustering, table: Table, findings: Findings) -> None:
    """The labels at `path`, and the rest beside them."""
    from partita.report.page import render

    announce("writing", 0)
    with warnings.catch_warnings():
        # The warning names the draft. A notice says the same of the finished file.
        warnings.filterwarnings("ignore", ".*holds those rows")
        result.save(path.with_name(MODEL))
    rows, labels = result.clustered_rows(), result.row_labels
    results = rows.map(has_values), labels, result.model.certainty(rows, labels)
    # Drawing holds the interpreter, so it overlaps one long call into Polars, and would hold up
    # the many short ones into NumPy above.
    with ThreadPoolExecutor(1) as beside:
        page = beside.submit(render, findings)
        write_labelled(path, table, result.k, *results)
        path.with_name(REPORT).write_bytes(page.result())

"""`partita cluster`: read, fit, write, answer."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from partita.api.cluster import cluster
from partita.api.clustering import Clustering
from partita.api.request import can_search
from partita.blocks.progress import announce
from partita.cli.features import Features, features_of
from partita.cli.results import write_results
from partita.cli.source import Choosing, Source
from partita.cli.streaming import connected, streamed_features
from partita.cli.terminal import aligned, say, say_json, tell, working
from partita.data.files.parts import StreamedTable
from partita.data.files.table import Table
from partita.data.output import written_together
from partita.report import words
from partita.report.examination import gather_findings
from partita.report.findings import Findings

REPORT, MODEL = "report.html", "model.npz"


class Delivery(NamedTuple):
    folder: Path | None
    overwrite: bool
    as_json: bool
    details: bool
    #: The command that repeats this run, for the report.
    command: str


def run_cluster(
    source: Source, choosing: Choosing, method: dict[str, Any], delivery: Delivery
) -> None:
    folder = delivery.folder or source.folder("clusters")
    source = source.located(folder, can_search(method["criterion"], method["metric"]))
    names = source.labels_name, REPORT, MODEL
    outputs = written_together(folder, names, delivery.overwrite, source.identities())
    with outputs as drafts, working(), connected(source.scheduler):
        announce("reading", 0)
        table: Table | StreamedTable
        if source.streamed:
            table = source.stream(choosing.reading_roles(), drafts)
            features = streamed_features(table, choosing)
        else:
            table = source.read(choosing.reading_roles())
            features = features_of(table.frame, choosing)
        result = cluster(features.rows, weights=features.weights, missing="place", **method)
        findings = _findings(result, table, features, source.name, delivery)
        write_outputs(drafts / source.labels_name, result, table, findings)
    tell(*(f"note: {notice}" for notice in result.notices))
    if result.model.rule.holds_rows:
        tell(f"note: {MODEL} holds rows of the table, because this kind of model is made of them.")
    if delivery.as_json:
        tell(*(line for line in features.as_lines() if line.startswith("Left out")))
        say_json(_as_json(result, findings, features, [folder / name for name in names]))
    else:
        say(*_as_lines(findings), "", *features.as_lines())
        say(f"Wrote {folder / REPORT}, with {source.labels_name} and {MODEL} beside it.")


def _findings(
    result: Clustering,
    table: Table | StreamedTable,
    features: Features,
    title: str,
    delivery: Delivery,
) -> Findings:
    announce("judging the clusters", 0)
    return gather_findings(
        result,
        data=table.frame if isinstance(table, Table) else _describing(result, table, features),
        roles=features.roles,
        title=title,
        command=delivery.command,
        notices=[str(notice) if delivery.details else notice.fact for notice in table.notices],
        details=delivery.details,
    )


def _describing(result: Clustering, table: StreamedTable, features: Features) -> Any:
    """The excerpt's rows of the table, if it has categories to describe the clusters by."""
    described = any(column.left_out and column.levels for column in features.roles.columns)
    return table.rows_at(result.excerpt.positions) if described else None


def write_outputs(
    path: Path, result: Clustering, table: Table | StreamedTable, findings: Findings
) -> None:
    """The labels at `path`, and the rest beside them."""
    from partita.report.page import render

    announce("writing", 0)
    with warnings.catch_warnings():
        # The warning names the draft. The command says the same of the finished file.
        warnings.filterwarnings("ignore", ".*holds those rows")
        result.save(path.with_name(MODEL))
    rows = result.clustered_rows()
    labels = result.labels_and_weights(rows)[0]
    certainty = result.model.certainty(rows, labels)
    # Drawing holds the interpreter, so it overlaps one long call into Polars, and would hold up
    # the many short ones into NumPy above.
    with ThreadPoolExecutor(1) as beside:
        page = beside.submit(render, findings)
        announce("writing", 0.5)
        write_results(path, table, result.k, rows, labels, certainty)
        path.with_name(REPORT).write_bytes(page.result())


def _as_lines(findings: Findings) -> list[str]:
    lines = [f"{words.headline(findings)} of {findings.title}.", *words.answer(findings)]
    if findings.k == 1:
        return lines
    table = [("cluster", "rows", "share", "stability", "marked by")]
    table += [
        (str(line.label), f"{line.size:,}", line.share, line.solidity, ", ".join(line.marks))
        for line in words.cluster_lines(findings)
    ]
    return [*lines, "", *aligned(table, ">>><<"), *words.unlisted(findings)]


def _as_json(
    result: Clustering, findings: Findings, features: Features, files: list[Path]
) -> dict[str, Any]:
    stability = findings.stability
    return {
        "k": result.k,
        "criterion": result.criterion,
        "metric": result.metric,
        "value": result.value,
        "sizes": result.sizes,
        "rows": findings.n,
        "outliers": findings.outliers,
        "unplaced": findings.unplaced,
        "explanation": result.explanation,
        "runner_up": result.runner_up and result.runner_up.k,
        "stability": stability,
        "solid": None if stability is None else stability >= words.SOLID,
        **features.as_json(),
        "notices": findings.notices,
        "files": {file.stem: str(file) for file in files},
    }

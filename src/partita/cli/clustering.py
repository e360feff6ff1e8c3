"""`partita cluster`: read, fit, write, answer."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from partita.api.cluster import cluster
from partita.api.clustering import Clustering
from partita.api.findings import gather_findings
from partita.blocks.progress import announce
from partita.cli.features import Features, features_of, rows_with_values
from partita.cli.source import Choosing, Source
from partita.cli.terminal import aligned, say, say_json, tell, working
from partita.data.files.labelled import result_columns, write_labelled
from partita.data.files.table import Table
from partita.data.output import written_together
from partita.report import words
from partita.report.findings import Findings

LABELS, REPORT, MODEL = OUTPUTS = "labels.csv", "report.html", "model.npz"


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
    outputs = written_together(folder, OUTPUTS, delivery.overwrite, source.identities())
    with outputs as drafts, working():
        announce("reading", 0)
        table = source.read(choosing.reading_roles())
        features = features_of(table.frame, choosing)
        result = cluster(features.rows, weights=features.weights, missing="place", **method)
        findings = _findings(result, table, features, source.name, delivery)
        write_outputs(drafts, result, table, findings)
    tell(*(f"note: {notice}" for notice in result.notices))
    if result.model.rule.holds_rows:
        tell(f"note: {MODEL} holds rows of the table, because this kind of model is made of them.")
    if delivery.as_json:
        tell(*(line for line in features.as_lines() if line.startswith("Left out")))
        say_json(_as_json(result, findings, features, folder))
    else:
        say(*_as_lines(findings), "", *features.as_lines())
        say(f"Wrote {folder / REPORT}, with {LABELS} and {MODEL} beside it.")


def _findings(
    result: Clustering, table: Table, features: Features, title: str, delivery: Delivery
) -> Findings:
    announce("judging the clusters", 0)
    return gather_findings(
        result,
        data=table.frame,
        roles=features.roles,
        title=title,
        command=delivery.command,
        notices=[str(notice) if delivery.details else notice.fact for notice in table.notices],
        details=delivery.details,
    )


def write_outputs(folder: Path, result: Clustering, table: Table, findings: Findings) -> None:
    from partita.report.page import render

    announce("writing", 0)
    with warnings.catch_warnings():
        # The warning names the draft. The command says the same of the finished file.
        warnings.filterwarnings("ignore", ".*holds those rows")
        result.save(folder / MODEL)
    # Drawing holds the interpreter, and kernels and Polars do not, so the two overlap.
    with ThreadPoolExecutor(1) as beside:
        page = beside.submit(render, findings)
        placed = rows_with_values(result.clustered_rows())
        columns = result_columns(result.labels, result.certainty(), placed)
        announce("writing", 0.5)
        write_labelled(folder / LABELS, table, columns)
        (folder / REPORT).write_bytes(page.result())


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
    result: Clustering, findings: Findings, features: Features, folder: Path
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
        "files": {name.partition(".")[0]: str(folder / name) for name in OUTPUTS},
    }

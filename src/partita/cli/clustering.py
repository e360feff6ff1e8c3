"""What `partita cluster` prints."""

from pathlib import Path
from typing import Any

from partita.api.clustering import Clustering
from partita.api.labelling import Delivery, cluster_file
from partita.api.source import Choosing, Source
from partita.cli.columns import say_json_with_columns, say_with_columns
from partita.cli.terminal import aligned, note, say, working
from partita.report import words
from partita.report.findings import Findings


def run_cluster(
    source: Source, choosing: Choosing, method: dict[str, Any], delivery: Delivery, json: bool
) -> None:
    with working():
        result, findings, features, files = cluster_file(source, choosing, delivery, note, **method)
    if json:
        say_json_with_columns(_as_json(result, findings, files), features)
        return
    say_with_columns(_as_lines(findings), features)
    labels, report, model = files
    say(f"Wrote {report}, with {labels.name} and {model.name} beside it.")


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


def _as_json(result: Clustering, findings: Findings, files: list[Path]) -> dict[str, Any]:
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
        "notices": findings.notices,
        "files": {file.stem: str(file) for file in files},
    }

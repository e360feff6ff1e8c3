"""What `partita cluster` prints."""

from pathlib import Path
from typing import Any

from partita.api.clustering import Clustering
from partita.api.labelling import Delivery, cluster_file
from partita.api.rehearsals import FOR_THE_COMMAND
from partita.api.source import Choosing, Source
from partita.api.warming import compiling_beside
from partita.cli.columns import say_json_with_columns, say_with_columns
from partita.cli.terminal import aligned, note, say, working
from partita.report import words
from partita.report.figures import joined
from partita.report.findings import Findings


def run_cluster(
    source: Source, choosing: Choosing, method: dict[str, Any], delivery: Delivery, json: bool
) -> None:
    with working(), compiling_beside(FOR_THE_COMMAND):
        result, findings, features, files = cluster_file(source, choosing, delivery, note, **method)
    if json:
        say_json_with_columns(_as_json(result, findings, files), features)
        return
    say_with_columns(_as_lines(findings), features)
    labels, report, *rest = files
    say(f"Wrote {report}, with {joined(file.name for file in (labels, *rest))} beside it.")


def _as_lines(findings: Findings) -> list[str]:
    lines = [f"{words.headline(findings)} of {findings.title}.", *words.answer(findings)]
    if findings.k == 1:
        return lines
    weighted, most = findings.weighted, words.MOST_CLUSTERS_SHOWN
    table = [("cluster", "rows", "share", *["weighted"] * weighted, "stability", "marked by")]
    for line in words.cluster_lines(findings, most):
        shares = line.share, *[line.weighted_share] * weighted
        marks = ", ".join(
            line.portrait.phrases[: 3 if findings.k <= 10 or line.portrait.words else 2]
        )
        table.append((str(line.label), f"{line.size:,}", *shares, line.solidity, marks))
    lines += ["", *aligned(table, f">>>{'>' * weighted}<<"), *words.unlisted(findings, most)]
    typical = (", ".join(names[:5]) for names in findings.members[:most])
    listed = [f"Typical of {label}: {names}" for label, names in enumerate(typical)]
    return [*lines, "", *listed] if listed else lines


def _as_json(result: Clustering, findings: Findings, files: list[Path]) -> dict[str, Any]:
    return {
        "k": result.k,
        "criterion": result.criterion,
        "metric": result.metric,
        "value": result.value,
        "sizes": result.sizes,
        "names": findings.names,
        "weighted_shares": findings.weighted_shares,
        "alternatives": [k for k in result.alternatives if k != result.k],
        "rules": findings.rules
        and {name: getattr(findings.rules, name) for name in ("text", "sql", "agreement")},
        "methods": findings.methods,
        "carrying": result.carrying,
        "describing": result.describing,
        "rows": findings.n,
        "outliers": findings.outliers,
        "unplaced": findings.unplaced,
        "explanation": result.explanation,
        "runner_up": result.runner_up and result.runner_up.k,
        "verdict": findings.verdict,
        "stability": findings.stability,
        "solid": words.solid(findings),
        "notices": findings.notices,
        "files": {file.stem: str(file) for file in files},
    }

"""What each command prints: lines for people, or one JSON object."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partita.cli.terminal import aligned, say, say_json, some, tell
from partita.report import words
from partita.report.figures import counted, joined, percent

if TYPE_CHECKING:
    from partita.api.clustering import Clustering
    from partita.api.judging import Judged
    from partita.api.labelling import Clustered, Predicted
    from partita.api.sweep import Sweep
    from partita.api.tables import Features
    from partita.report.findings import Findings


def say_clusters(clustered: Clustered, json: bool) -> None:
    result, findings, features, files = clustered
    if json:
        return _json_with_columns(_clusters_as_json(result, findings) | _by_stem(files), features)
    _lines_with_columns(_clusters_as_lines(findings), features)
    labels, report, *rest = files
    say(f"Wrote {report}, with {joined(file.name for file in (labels, *rest))} beside it.")


def _clusters_as_lines(findings: Findings) -> list[str]:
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


def _clusters_as_json(result: Clustering, findings: Findings) -> dict[str, Any]:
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
    }


def say_predictions(predicted: Predicted, source: str, json: bool) -> None:
    result, rows, written, drift, path = predicted
    counts = written._asdict()
    sizes = counts.pop("sizes")
    if json:
        answer = {"k": result.k, "rows": rows, "sizes": sizes, "columns": result.columns}
        answer |= {"names": result.names, "shares": drift.now, "fitted_shares": drift.before}
        answer |= {"changed_columns": drift.columns, "notices": drift.notices}
        return say_json(answer | counts | _by_stem([path]))
    say(f"Placed {counted(int(sizes.sum()), 'row')} of {source}.", "")
    lines = (
        (str(label), f"{size:,}", percent(drift.now[label]), percent(drift.before[label]), name)
        for label, (size, name) in enumerate(zip(sizes, result.names, strict=True))
        if size or result.k <= words.MOST_CLUSTERS_SHOWN
    )
    say(*aligned([("cluster", "rows", "share", "when fitted", "name"), *lines], ">>>><"), "")
    sentences = {"far": words.far, "outliers": words.outlying, "unplaced": words.unplaced}
    say(*(sentences[name](int(n)) for name, n in counts.items() if n))
    say(f"Wrote {path}.")


def say_names(result: Clustering, changed: Iterable[int], files: list[Path], json: bool) -> None:
    if json:
        return say_json({"names": result.names} | _by_stem(files))
    rows = ((str(label), result.names[label]) for label in sorted(changed))
    say(*aligned([("cluster", "name"), *rows], "><"), "")
    say(f"Rewrote {joined(file.name for file in files)} in {files[0].parent}.")


def say_scores(judged: Judged, json: bool) -> None:
    from partita.api.judging import by_name

    scores = {name: value for part in judged.scores for name, value in part.items()}
    reasons = {name: why for part in judged.scores for name, why in part.reasons.items()}
    intervals = {name: ends for part in judged.scores for name, ends in part.intervals.items()}
    coverage = judged.scores[0].coverage
    if json:
        answer = {"scores": scores, "reasons": reasons, "intervals": intervals}
        return _json_with_columns(answer | {"coverage": coverage}, judged.features)
    table = [("index", "value", "better", "")]
    for name, value in scores.items():
        remark = reasons.get(name, "")
        if name in intervals:
            remark = "estimate; 95% interval {:.4g} to {:.4g}".format(*intervals[name])
        table.append((name, f"{value:.6g}", words.BETTER[by_name()[name].direction], remark))
    lines = aligned(table, "<><<")
    if coverage < 1:
        lines.append(f"Noise (-1) is left out, so these cover {coverage:.1%} of the rows.")
    _lines_with_columns(lines, judged.features)


def say_sweep(swept: Sweep, features: Features, ready_made: bool, json: bool) -> None:
    if json:
        answer = {"k": swept.k, "votes": swept.votes, "table": swept.table}
        return _json_with_columns(answer, features)
    prefix = "" if ready_made else "k = "
    table = [("index", *(f"{prefix}{key} " for key in swept.keys))]
    for name, values in swept.table.items():
        if name != "coverage" or min(values.values()) < 1:
            vote = swept.votes.get(name)
            cells = (f"{values[key]:.4g}{'*' if key == vote else ' '}" for key in swept.keys)
            table.append((name, *cells))
    tally = Counter(swept.votes.values())
    counts = ", ".join(f"{votes} for {prefix}{key}" for key, votes in tally.most_common())
    verdict = f"The vote goes to {prefix}{swept.k} ({counts}). A star marks each index's choice."
    verdict = "No index makes a choice." if swept.k is None else verdict
    _lines_with_columns([verdict, "", *aligned(table, "<" + ">" * len(swept.keys))], features)


def say_indices(json: bool) -> None:
    from partita.api.judging import all_indices

    if json:
        traits = ("synonyms", "kind", "direction", "best", "cost", "metrics", "meaning")
        listing = {i.name: {trait: getattr(i, trait) for trait in traits} for i in all_indices()}
        return say_json({"indices": listing})
    for kind, title in [
        ("internal", "Judging one partition (partita score)"),
        ("several", "Choosing among several k (partita sweep)"),
        ("external", "Comparing with known classes (partita score --truth)"),
    ]:
        entries = (entry for entry in all_indices() if entry.kind == kind)
        table = [(e.name, e.best, e.cost, e.metrics, e.meaning) for e in entries]
        say(title, *aligned([("index", "best", "cost", "metric", "meaning"), *table], "<" * 5), "")


def _by_stem(files: Iterable[Path]) -> dict[str, Any]:
    return {"files": {file.stem: str(file) for file in files}}


def _lines_with_columns(lines: Sequence[str], features: Features | None) -> None:
    used = words.grouped_by_role(features.roles.columns) if features else {}
    say(*lines, "", *(f"Used as {role}: {some(names)}" for role, names in used.items()))
    say(*_left_out(features))


def _json_with_columns(answer: dict[str, Any], features: Features | None) -> None:
    tell(*_left_out(features))
    answer = answer | {"columns": features.rows.schema.names if features else []}
    if features:
        roles = {column.name: column.role for column in features.roles.columns}
        answer |= {"roles": roles, "left_out": features.roles.left_out}
    say_json(answer)


def _left_out(features: Features | None) -> list[str]:
    reasons = words.grouped_by_reason(features.roles.columns) if features else {}
    return [f"Left out ({reason}): {some(names)}" for reason, names in reasons.items()]

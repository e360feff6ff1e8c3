"""What `partita score` and `partita indices` print."""

from typing import Any

from partita.api.judging import Judged, Scores, all_indices, by_name
from partita.cli.columns import say_json_with_columns, say_with_columns
from partita.cli.terminal import aligned, say, say_json
from partita.report.words import BETTER


def say_scores(judged: Judged, json: bool) -> None:
    if json:
        say_json_with_columns(_as_json(judged.scores), judged.features)
    else:
        say_with_columns(_as_lines(judged.scores), judged.features)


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

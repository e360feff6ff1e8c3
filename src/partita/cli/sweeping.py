"""`partita sweep`."""

from collections import Counter
from typing import Any

from partita.api.sweep import sweep
from partita.cli.features import features_of, judgeable, label_column, narrowed
from partita.cli.scoring import requested_indices
from partita.cli.source import Choosing, Source, listed
from partita.cli.terminal import aligned, say, say_json, tell, working


def run_sweep(
    source: Source,
    choosing: Choosing,
    labels: list[str] | None,
    indices: list[str] | None,
    method: dict[str, Any],
    json: bool,
) -> None:
    request = requested_indices(indices)
    arguments = {name: value for name, value in method.items() if value is not None}
    with working():
        frame = source.read(choosing.reading_roles(listed(labels))).frame
        names = listed(labels, frame.columns)
        features = features_of(frame, choosing, names)
        given = {name: label_column(frame, name) for name in names}
        kept = judgeable(features, given.values(), choosing.metric)
        if given:
            arguments["clusterer"] = {
                n: column.filter(kept).to_numpy() for n, column in given.items()
            }
        rows, _, weights = narrowed(features, kept)
        swept = sweep(rows, indices=request, weights=weights, **arguments)
    if json:
        tell(*(line for line in features.as_lines() if line.startswith("Left out")))
        answer = {"k": swept.k, "votes": dict(swept.votes), "table": dict(swept.table)}
        say_json(answer | features.as_json())
    else:
        say(*_as_lines(swept, "" if given else "k = "), "", *features.as_lines())


def _as_lines(swept: Any, prefix: str) -> list[str]:
    table = [("index", *(f"{prefix}{key} " for key in swept.keys))]
    for name, values in swept.table.items():
        if name != "coverage" or min(values.values()) < 1:
            vote = swept.votes.get(name)
            cells = (f"{values[key]:.4g}{'*' if key == vote else ' '}" for key in swept.keys)
            table.append((name, *cells))
    tally = Counter(vote for vote in swept.votes.values() if vote is not None)
    counts = ", ".join(f"{votes} for {prefix}{key}" for key, votes in tally.most_common())
    verdict = f"The vote goes to {prefix}{swept.k} ({counts}). A star marks each index's choice."
    return [
        "No index makes a choice." if swept.k is None else verdict,
        "",
        *aligned(table, "<" + ">" * len(swept.keys)),
    ]

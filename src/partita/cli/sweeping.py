"""What `partita sweep` prints."""

from collections import Counter

from partita.api.judging import Sweep
from partita.api.tables import Features
from partita.cli.columns import say_json_with_columns, say_with_columns
from partita.cli.terminal import aligned


def say_sweep(swept: Sweep, features: Features, ready_made: bool, json: bool) -> None:
    if json:
        answer = {"k": swept.k, "votes": dict(swept.votes), "table": dict(swept.table)}
        say_json_with_columns(answer, features)
    else:
        say_with_columns(_as_lines(swept, "" if ready_made else "k = "), features)


def _as_lines(swept: Sweep, prefix: str) -> list[str]:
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

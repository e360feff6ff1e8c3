"""Writes the tables of indices in the manual: `python -m partita.indices.listing PAGE...`."""

import re
import sys
from pathlib import Path
from typing import Any

from partita.indices.registry import Index, Kind, all_indices
from partita.indices.sources import SOURCES

_MARKED = re.compile(r"(<!-- indices: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(kind: Kind) -> str:
    rows = [["Name", "Best", "Time", "Metric", "Meaning and source"], ["---"] * 5]
    for entry in all_indices(kind):
        names = ", ".join(f"`{name}`" for name in entry.names)
        meaning = f"{entry.meaning} *{source}*" if (source := cited(entry)) else entry.meaning
        rows.append([names, entry.best, entry.cost, entry.metrics, meaning])
    shown = (0, 1, 4) if kind == "external" else range(5)
    return "".join(f"| {' | '.join(row[at] for at in shown)} |\n" for row in rows)


def cited(entry: Index) -> str:
    return "; ".join(each.citation for each in SOURCES if {*each.indices.split()} & {*entry.names})


def bibliography() -> str:
    return "".join(f"- {each.citation}. {each.work}.\n" for each in SOURCES)


def with_tables(page: str) -> str:
    def fill(found: Any) -> str:
        return found[1] + (bibliography() if found[2] == "sources" else table(found[2])) + found[3]

    return _MARKED.sub(fill, page)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")

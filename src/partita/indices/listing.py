"""Writes the tables of indices in the manual: `python -m partita.indices.listing PAGE...`."""

import re
import sys
from pathlib import Path
from typing import Any

from partita.indices.registry import Kind, all_indices

_MARKED = re.compile(r"(<!-- indices: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(kind: Kind) -> str:
    rows = [["Name", "Best", "Time", "Metric", "Meaning"], ["---"] * 5]
    for entry in all_indices(kind):
        names = ", ".join(f"`{name}`" for name in entry.names)
        rows.append([names, entry.best, entry.cost, entry.metrics, entry.meaning])
    shown = (0, 1, 4) if kind == "external" else range(5)
    return "".join(f"| {' | '.join(row[at] for at in shown)} |\n" for row in rows)


def with_tables(page: str) -> str:
    def fill(found: Any) -> str:
        return found[1] + table(found[2]) + found[3]

    return _MARKED.sub(fill, page)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")

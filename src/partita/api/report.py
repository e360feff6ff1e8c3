"""A result as a page to pass on, and as a table in a notebook."""

import os
from typing import TYPE_CHECKING, Any

from partita.data.notebook import html_table
from partita.data.output import written_whole

if TYPE_CHECKING:
    from partita.api.clustering import Clustering

_MOST_CLUSTERS, _MOST_COLUMNS = 40, 12


def write_report(
    result: "Clustering",
    path: str | os.PathLike[str],
    *,
    data: Any = None,
    title: str = "",
    details: bool = False,
) -> None:
    """Writes one HTML file that works offline.

    `data` is a frame of the same rows, whose other categories then describe the clusters.
    `details` lets the page show what could reveal single rows: the scales of the picture, clusters
    of under five rows, and answers that fewer than five rows gave.
    """
    from partita.api.findings import gather_findings
    from partita.report.page import render

    if data is not None and result.origin is not None:
        raise ValueError("data cannot describe rows that come in chunks. Leave it out")
    with written_whole(path) as draft:
        draft.write_bytes(render(gather_findings(result, data=data, title=title, details=details)))


def notebook_html(result: "Clustering") -> str:
    """Sizes and centres. Nothing is computed, so it is instant, and serves a loaded model too."""
    schema = result.model.schema
    width = 0 if result.metric == "precomputed" else min(schema.width, _MOST_COLUMNS)
    names = (schema.names or [f"column {at}" for at in range(width)])[:width]

    def centre(label: int, at: int) -> object:
        value = float(result.centres[label, at])
        levels = schema.columns[at].levels if schema.columns else ()
        return levels[int(value)] if value.is_integer() and 0 <= value < len(levels) else value

    rows = [
        [label, size, *(centre(label, at) for at in range(width))]
        for label, size in enumerate(result.sizes[:_MOST_CLUSTERS])
    ]
    caption = f"k = {result.k}; {result.criterion} = {result.value:.6g}. {result.explanation}"
    if result.k > _MOST_CLUSTERS or 0 < width < schema.width:
        caption += " Only the first clusters and columns are shown: see .centres."
    return html_table(["cluster", "rows", *names], rows, caption.strip())

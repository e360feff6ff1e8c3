"""A result as a table in a notebook."""

from partita.data.notebook import html_table
from partita.selection.result import Result

_MOST_CLUSTERS, _MOST_COLUMNS = 40, 12


def notebook_html(result: Result) -> str:
    """Sizes and centres. Nothing is computed, so it is instant, and serves a loaded model too."""
    schema = result.model.schema
    width = 0 if result.metric_class.is_matrix else min(schema.width, _MOST_COLUMNS)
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

"""The report as one HTML page that needs no other file, and runs no script."""

import io
import re
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jinja2
import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partita.indices.registry import by_name
from partita.report import plots, style, words
from partita.report.findings import Findings
from partita.report.profiles import LEAST_ROWS, Profile

# Narrow enough to be read on a phone. On a wider page, two stand side by side.
_WIDTH = 4.6
_CHARACTERS_PER_LINE = 72
_MOST_NUMBERS, _MOST_CATEGORIES = 20, 10
_SETTINGS: dict[Any, Any] = {
    # Text stays text, so the reader's browser supplies glyphs that this machine may lack.
    "svg.fonttype": "none",
    "svg.hashsalt": "partita",
    "font.size": 10.5,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], style.INK),
}
_PREAMBLE = re.compile(r"\A.*?<svg[^>]*?(viewBox=\"[^\"]*\")[^>]*>", re.DOTALL)


def render(findings: Findings) -> bytes:
    shown = min(findings.k, words.MOST_CLUSTERS_SHOWN)
    numbers = [profile for profile in findings.profiles if not profile.levels][:_MOST_NUMBERS]
    page = _template().render(
        f=findings,
        lines=words.cluster_lines(findings),
        figures=_figures(findings, shown),
        batches=_batches(shown, numbers),
        numbers=numbers,
        categories=[profile for profile in findings.profiles if profile.levels][:_MOST_CATEGORIES],
        indices=by_name(),
    )
    return page.encode(errors="replace")


def _batches(clusters: int, numbers: list[Profile]) -> list[range]:
    """Splits the clusters evenly over tables that each fit the width of a sheet of paper."""
    longest = (
        words.rounded(np.abs(np.nan_to_num(p.means)).max(), p.overall_spread[0]) for p in numbers
    )
    width = 2 + max([6, *map(len, longest)])
    tables = -(-clusters // max(2, _CHARACTERS_PER_LINE // width - 1))
    return [range(clusters * at // tables, clusters * (at + 1) // tables) for at in range(tables)]


def _figures(f: Findings, shown: int) -> dict[str, Markup]:
    figures = {}
    height = 1.3 + max(0.16 * shown, min(0.35 * shown, 2))
    if f.projection is not None:
        draw = partial(plots.projection, laid_out=f.projection, criterion=f.criterion)
        left = 0.9 if f.details else 0.35
        figures["projection"] = _svg(partial(draw, scales=f.details), 3.9, left, 0.1, left / 1.6)
    if f.runner_up is not None:
        weigh = partial(plots.evidence, candidates=f.candidates, runner_up=f.runner_up)
        figures["evidence"] = _svg(weigh, 3.9, 0.85, 0.35)
    if f.silhouettes is not None:
        figures["silhouettes"] = _svg(partial(plots.silhouettes, widths=f.silhouettes), height)
    if f.stability is not None:
        figures["stability"] = _svg(partial(plots.stability, jaccards=f.stability), height)
    return figures


def _svg(
    draw: Callable[[Axes], None],
    height: float,
    left: float = 0.6,
    top: float = 0.1,
    bottom: float = 0.55,
) -> Markup:
    """Margins are in inches. Fixing them spares the second drawing that a layout engine needs."""
    defaults: dict[Any, Any] = dict(matplotlib.rcParamsDefault.items())
    del defaults["backend"]
    with matplotlib.rc_context(defaults | _SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((_WIDTH, height))
        box = left / _WIDTH, bottom / height, 0.96 - left / _WIDTH, 1 - (top + bottom) / height
        draw(figure.add_axes(box))
        text = io.StringIO()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", dpi=200, metadata=metadata, transparent=True)
    # Matplotlib has escaped the text within.
    return Markup(_PREAMBLE.sub(r'<svg \1 aria-hidden="true">', text.getvalue()))


def _shade(departure: float) -> str:
    """A class for a cell: up1 to up3 above the overall mean, down1 to down3 below it."""
    steps = sum(abs(departure) >= limit for limit in (0.25, 0.6, 1.1))
    return f"{'up' if departure > 0 else 'down'}{steps}" if steps else ""


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("partita.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, style=style, shade=_shade, least_rows=LEAST_ROWS)
    environment.filters.update(percent=words.percent, rounded=words.rounded, short=words.shortened)
    return environment.get_template("report.html")

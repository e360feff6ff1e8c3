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
from partita.report.figures import counted, joined, percent, rounded, shortened
from partita.report.findings import Findings, is_scored
from partita.report.marks import figure_of
from partita.report.naming import name_element
from partita.report.profiles import LEAST_ROWS, Profile
from partita.report.significance import ALPHA
from partita.selection.choice import Candidate

# Narrow enough to be read on a phone. On a wider page, two stand side by side.
_WIDTH = 4.6
_CHARACTERS_PER_LINE = 72
_MOST_COMPARED, _MOST_PROFILES = 16, 30
_MOST_RANKED, _MOST_CANDIDATES = 10, 8
# Rings differ in no mean, and a ranking by means would put columns of noise first.
_LEAST_RANKED = 0.02
_SETTINGS: dict[Any, Any] = {
    # Text stays text, so the reader's browser supplies glyphs that this machine may lack.
    "svg.fonttype": "none",
    "svg.hashsalt": "partita",
    "font.size": 10.5,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], style.INK),
}
_PREAMBLE = re.compile(r"\A.*?<svg[^>]*?(viewBox=\"[^\"]*\")[^>]*>", re.DOTALL)


def render(findings: Findings) -> bytes:
    shown = min(findings.k, _MOST_COMPARED)
    tabled = [profile for profile in findings.profiles if profile.kind != "words"]
    used, others = (
        [p for p in tabled if p.used == side][:_MOST_PROFILES] for side in (True, False)
    )
    page = _template().render(
        f=findings,
        lines=words.cluster_lines(findings),
        figures=_figures(findings),
        batches=_batches(shown, used + others),
        ranking=tabled[:_MOST_RANKED] * any(p.separation > _LEAST_RANKED for p in tabled),
        used=used,
        others=others,
        abridged=shown < findings.k or len(used + others) < len(tabled),
        candidates=_leading(findings),
        indices=by_name(),
    )
    return page.encode(errors="replace")


def _leading(findings: Findings) -> list[Candidate]:
    """The best at each of the leading numbers of clusters, and the best of each family."""
    worst_first = findings.candidates[::-1]
    by_count = {each.k: each for each in worst_first}
    leading = [*dict.fromkeys(each.k for each in findings.candidates)][:_MOST_CANDIDATES]
    kept = {by_count[k] for k in leading} | {*{e.criterion: e for e in worst_first}.values()}
    return [*dict.fromkeys(each for each in findings.candidates if each in kept)]


def _batches(clusters: int, profiles: list[Profile]) -> list[range]:
    """Splits the clusters evenly over tables that each fit the width of a sheet of paper."""
    longest = (
        figure_of(np.abs(np.nan_to_num(p.lines[0].values)).max(), p.lines[0], p) for p in profiles
    )
    width = 2 + max([6, *map(len, longest)])
    tables = -(-clusters // max(2, _CHARACTERS_PER_LINE // width - 1))
    return [range(clusters * at // tables, clusters * (at + 1) // tables) for at in range(tables)]


def _figures(f: Findings) -> dict[str, Markup]:
    figures, shown = {}, min(f.k, words.MOST_CLUSTERS_SHOWN)
    height = 1.3 + max(0.16 * shown, min(0.35 * shown, 2))
    if f.projection is not None:
        draw = partial(plots.projection, laid_out=f.projection, scales=f.details)
        left = 0.9 if f.details else 0.35
        width, tall = (2 * _WIDTH, 7.0) if f.k > _MOST_COMPARED else (_WIDTH, 3.9)
        figures["projection"] = _svg(draw, tall, left, 0.1, left / 1.3, width)
    if f.runner_up is not None:
        weigh = partial(plots.evidence, candidates=f.candidates, runner_up=f.runner_up)
        figures["evidence"] = _svg(weigh, 4.2, 0.85, 0.35)
    if f.silhouettes is not None:
        figures["silhouettes"] = _svg(partial(plots.silhouettes, widths=f.silhouettes), height)
    if f.stability is not None:
        figures["stability"] = _svg(partial(plots.stability, jaccards=f.stability), height)
    if f.answers:
        split = partial(plots.lineage, answers=f.answers)
        figures["lineage"] = _svg(split, 0.75 * len(f.answers), 1.05, 0.05, 0.05, 2 * _WIDTH)
    if tree := f.dendrogram:
        branches = partial(plots.dendrogram, tree=tree[0], labels=tree[1], names=tree[2], most=None)
        tall, left = (0.8 + 0.16 * len(tree.labels), 1.8) if tree.names else (4.0, 0.3)
        figures["dendrogram"] = _svg(branches, tall, left, width=2 * _WIDTH)
    return figures


def _svg(
    draw: Callable[[Axes], None],
    height: float,
    left: float = 0.6,
    top: float = 0.1,
    bottom: float = 0.55,
    width: float = _WIDTH,
) -> Markup:
    """Margins are in inches. Fixing them spares the second drawing that a layout engine needs."""
    defaults: dict[Any, Any] = dict(matplotlib.rcParamsDefault.items())
    del defaults["backend"]
    with matplotlib.rc_context(defaults | _SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height))
        box = left / width, bottom / height, 1 - (left + 0.18) / width, 1 - (top + bottom) / height
        draw(figure.add_axes(box))
        text = io.StringIO()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(
            text,
            format="svg",
            dpi=200 if width == _WIDTH else 140,
            metadata=metadata,
            transparent=True,
        )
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
    environment.globals.update(words=words, style=style, is_scored=is_scored, shade=_shade)
    environment.globals.update(figure_of=figure_of, name_element=name_element, counted=counted)
    environment.globals.update(least_rows=LEAST_ROWS, alpha=ALPHA, most_compared=_MOST_COMPARED)
    environment.filters.update(percent=percent, joined=joined, rounded=rounded, short=shortened)
    return environment.get_template("report.html")

"""Each function draws plain data on the axes that it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from partita.blocks.kernel import Array
from partita.models.shapes import Sphere
from partita.report.figures import counted
from partita.report.findings import Silhouettes, is_scored
from partita.report.lineage import Answer
from partita.report.marks import figure_of
from partita.report.profiles import MEAN, Line, Profile
from partita.report.projection import Projection
from partita.report.style import GREY, INK, LOOKS, colour, ink_on, literally, marker, plain, tidy
from partita.report.words import MOST_CLUSTERS_LISTED, MOST_CLUSTERS_SHOWN, SOLID
from partita.selection.choice import Candidate

_MOST_LINES = 20
#: The side of a cluster's number, as a share of the picture's.
_NUMBER_SIZE = 0.06


def projection(ax: Axes, laid_out: Projection, scales: bool = True) -> None:
    points, labels = laid_out.points, laid_out.labels
    many = labels.max() >= MOST_CLUSTERS_SHOWN
    size = float(np.clip(5000 / len(points), 14 if many else 5, 26))
    looks = np.where(labels < 0, -1, labels % LOOKS)
    for look in np.unique(looks).tolist():
        own, edge = points[looks == look], 0.7 * (look < 0)
        marks: dict[str, Any] = {"color": colour(look), "marker": marker(look), "linewidths": edge}
        ax.scatter(own[:, 0], own[:, 1], size, alpha=0.7, rasterized=True, label=str(look), **marks)
    clusters = np.unique(labels[labels >= 0])[:MOST_CLUSTERS_LISTED].tolist()
    reach, taken = np.ptp(points, axis=0), list[Array]()
    for label in clusters if len(clusters) > 1 else ():
        own = points[labels == label]
        taken.append(_place_of_number(own, bool(laid_out.shapes), taken, reach))
        _number(ax, label, taken[-1], len(own), len(clusters))
    _tripod(ax, laid_out)
    ax.autoscale_view()
    ax.set_autoscale_on(False)
    for label, shape in enumerate(laid_out.shapes[:MOST_CLUSTERS_SHOWN]):
        vector, length = shape
        if isinstance(shape, Sphere):
            ax.add_patch(Circle(tuple(vector), length, fill=False, color=colour(label)))
            ax.set_aspect("equal")
        else:
            middle = points.mean(axis=0)
            foot = middle - (middle @ vector + length) * vector
            along = np.array([-vector[1], vector[0]]) * np.ptp(points, axis=0).sum()
            ax.plot(*np.array([foot - along, foot + along]).T, color=colour(label), linewidth=1)
    ax.set_xlabel(plain(laid_out.axes[0], 44), **literally())
    ax.set_ylabel(plain(laid_out.axes[1]), **literally())
    in_units = scales and laid_out.kind in ("columns", "strip")
    if not in_units:
        ax.set_xticks([])
    if not in_units or laid_out.kind == "strip":
        ax.set_yticks([])
    tidy(ax)


def _tripod(ax: Axes, laid_out: Projection) -> None:
    """The three columns' directions, in a corner."""
    reach = np.ptp(laid_out.points, axis=0)
    origin = laid_out.points.min(axis=0) - 0.1 * reach
    for name, direction in laid_out.arrows:
        tip = origin + 0.16 * reach.mean() * direction
        ax.plot(*np.array([origin, tip]).T, color=GREY, linewidth=1)
        ax.text(tip[0], tip[1], plain(name, 16), size=8, va="bottom", **literally())


def _place_of_number(points: Array, on_shape: bool, taken: list[Array], reach: Array) -> Array:
    """The most central row that is clear of the other numbers, or else the clearest."""
    # The middle of a ring is off the ring, so a row stands in. Lines often cross in theirs.
    order = np.argsort(((points - np.median(points, axis=0)) ** 2).sum(axis=1))
    rows = points[order[len(points) * 3 // 4 * on_shape :]]
    gaps = np.abs(rows[:, None] - np.reshape(taken, (-1, 2))) / np.where(reach, reach, 1)
    return rows[gaps.max(axis=2).min(axis=1, initial=_NUMBER_SIZE).argmax()]


def _number(ax: Axes, label: int, middle: Array, rows: int, k: int) -> None:
    small = k > 12
    if k > MOST_CLUSTERS_SHOWN:
        ax.annotate(str(label), tuple(middle), (4, 2), textcoords="offset points", size=6.5)
        return
    badge = {"boxstyle": "round,pad=0.25", "fc": colour(label), "ec": "white", "linewidth": 1}
    look: dict[str, Any] = {
        "color": ink_on(label),
        "fontweight": "bold",
        "fontsize": 7 if small else 10,
    }
    # Many small clusters would vanish under their numbers.
    offset = (9, 7) if small or rows < 30 else (0, 0)
    where: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
    ax.annotate(str(label), tuple(middle), offset, bbox=badge, **where, **look)


def evidence(ax: Axes, candidates: Sequence[Candidate], runner_up: Candidate | None) -> None:
    """The best score at each k, over the scores of the other candidates."""
    chosen = candidates[0]
    alike = [c for c in candidates if c.scored_by == chosen.scored_by and np.isfinite(c.score)]
    alike = [*filter(is_scored, alike)]
    best = {c.k: c.score for c in sorted(alike, key=lambda c: c.score)}
    ks = sorted(best)
    ax.plot([c.k for c in alike], [c.score for c in alike], ".", color=GREY, alpha=0.4, mew=0)
    ax.plot(ks, [best[k] for k in ks], "o-", color=GREY, markersize=4, linewidth=1.2)
    if is_scored(chosen):
        ax.plot(chosen.k, chosen.score, "o", color=INK, markersize=9, label=f"chosen: {chosen.k}")
    if runner_up in alike and runner_up is not None:
        ring: dict[str, Any] = {"color": INK, "mfc": "white", "markersize": 9}
        ax.plot(runner_up.k, runner_up.score, "o", label=f"runner-up: {runner_up.k}", **ring)
    ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(5))
    ax.set_xlabel("Number of clusters")
    if min((c.score for c in alike), default=0) >= 0 > ax.get_ylim()[0]:
        ax.set_ylim(bottom=0)
    ax.set_ylabel(plain(chosen.scored_by[:1].upper() + chosen.scored_by[1:], 40), **literally())
    tidy(ax)


def silhouettes(ax: Axes, widths: Silhouettes) -> None:
    """Each cluster gets a band of the same height, in which its rows fall from best to worst."""
    curves = widths.curves[:MOST_CLUSTERS_SHOWN]
    band = np.linspace(-0.42, 0.42, curves.shape[1])
    for label, curve in enumerate(curves):
        ax.fill_betweenx(label + band, curve, color=colour(label), linewidth=0)
    ax.axvline(widths.overall, color=INK, linestyle="--", linewidth=1)
    ax.set_xlim(min(0, np.nanmin(curves) - 0.02), 1)
    ax.set_xlabel("Silhouette width" + " (from a sample)" * (widths.sample is not None))
    _clusters_down(ax, len(curves))


def stability(ax: Axes, jaccards: Array) -> None:
    labels = range(min(len(jaccards), MOST_CLUSTERS_SHOWN))
    ax.barh(labels, jaccards[: len(labels)], 0.6, color=[colour(label) for label in labels])
    ax.axvline(SOLID, color=INK, linestyle="--", linewidth=1)
    ax.set_xlim(0, 1)
    ax.set_xlabel("Stability under resampling")
    _clusters_down(ax, len(labels))


def _clusters_down(ax: Axes, k: int) -> None:
    ax.set_yticks(range(k))
    ax.set_ylim(k - 0.4, -0.6)
    ax.set_ylabel("Cluster")
    tidy(ax)


def separation(ax: Axes, profiles: Sequence[Profile]) -> None:
    shown = profiles[:_MOST_LINES]
    ax.barh(range(len(shown)), [profile.separation for profile in shown], 0.6, color=GREY)
    ax.set_yticks(range(len(shown)), [plain(profile.name) for profile in shown], **literally())
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Share of the variation that lies between clusters")
    tidy(ax)


def table_rows(profiles: Sequence[Profile]) -> list[tuple[Profile, Line | None]]:
    """As many whole columns as a table has room for. None heads a column's answers."""
    rows: list[tuple[Profile, Line | None]] = []
    for profile in profiles:
        lines = [None, *profile.commonest] if profile.levels else [profile.lines[0]]
        if len(rows) + len(lines) > 2 * _MOST_LINES:
            break
        rows += [(profile, line) for line in lines]
    return rows


def profile_table(ax: Axes, profiles: Sequence[Profile]) -> None:
    """Means, medians or shares by cluster, shaded by their departure from the whole."""
    rows, k = table_rows(profiles), min(len(profiles[0].counts), MOST_CLUSTERS_SHOWN)
    departures = np.array([line.departures[:k] if line else [np.nan] * k for _, line in rows])
    ax.imshow(departures, cmap="PuOr_r", vmin=-4, vmax=4, aspect="auto")
    size = min(9, 0.8 * 72 * ax.bbox.height / ax.figure.dpi / len(rows))
    for row, (profile, line) in enumerate(rows if k <= 10 else ()):
        for label, text in enumerate(
            [figure_of(v, line, profile) for v in line.values] if line else ()
        ):
            ink = "white" if abs(departures[row, label]) > 2.5 else INK
            ax.text(label, row, text, ha="center", va="center", color=ink, size=size)
    ticks = ax.set_yticks(
        range(len(rows)), [_row_name(*row) for row in rows], size=size, **literally()
    )
    for tick in (tick for tick, (_, line) in zip(ticks, rows, strict=True) if line is None):
        # A heading runs across its empty row, where a whole question has room.
        tick.label1.set(ha="left", weight="bold")
    ax.set_xticks(range(0, k, 1 + k // 21))
    ax.set_xlabel("Cluster")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _row_name(profile: Profile, line: Line | None) -> str:
    if line is None:
        return plain(profile.name, 52)
    if profile.levels:
        return plain(line.level or line.statistic, 30)
    return plain(profile.name, 28) + f": {line.statistic}" * (line.statistic != MEAN)


def dendrogram(
    ax: Axes, tree: Array, labels: Array | None, names: Sequence[str] | None, most: int | None
) -> None:
    """With `labels`, a branch that lies within one cluster takes that cluster's colour.

    With no limit on the branches it lies on its side, where a long list of names can be read.
    """
    from scipy.cluster import hierarchy

    n = len(tree) + 1
    owners = [-1] * n if labels is None else labels.tolist()
    for left, right in tree[:, :2].astype(int).tolist():
        owners.append(owners[left] if owners[left] == owners[right] else -1)
    cut = most or n, "lastp"
    drawn = hierarchy.dendrogram(tree, *cut, no_plot=True, labels=names)
    hierarchy.dendrogram(
        tree,
        *cut,
        ax=ax,
        orientation="top" if most else "right",
        no_labels=True,
        link_color_func=lambda link: colour(owners[link]),
    )
    leaves = [plain(leaf, 24) for leaf in drawn["ivl"]]
    places, distance = 5 + 10 * np.arange(len(leaves)), "Distance at which groups merge"
    if most:
        ax.set_xticks(places, leaves, rotation=90, size=7, **literally())
        ax.set_ylabel(distance)
    else:
        ax.set_yticks(places if names else [], leaves if names else [], size=9, **literally())
        ax.set_xlabel(distance)
    tidy(ax)


def lineage(ax: Axes, answers: Sequence[Answer]) -> None:
    """A bar for each answer, cut into its clusters, and ribbons for the rows between two bars."""
    ribbons, fills, half = [], [], 0.17
    down = np.linspace(0, 1, 16)
    bend = down**2 * (3 - 2 * down)
    for level, answer in enumerate(answers):
        starts, width = _along(answer)
        spans = list(zip(starts, answer.shares * width, strict=True))
        ax.broken_barh(spans, (level - half, 2 * half), color=[*map(colour, answer.colours)])
        for label, (start, length) in enumerate(spans):
            if length > 0.012 * len(str(label)):
                look: dict[str, Any] = {"color": ink_on(answer.colours[label]), "size": 9}
                ax.text(start + length / 2, level, str(label), ha="center", va="center", **look)
        above = answers[max(level - 1, 0)]
        tops, top_width = _along(above)
        heights = level - 1 + half + down * (1 - 2 * half)
        for source in above.order if level else ():
            for target in answer.order[answer.flows[source, answer.order] > 0]:
                ends = np.array([tops[source], starts[target]])
                sizes = answer.flows[source, target] * np.array([top_width, width])
                left, right = (a + (b - a) * bend for a, b in (ends, ends + sizes))
                ribbons.append(np.column_stack([[*left, *right[::-1]], [*heights, *heights[::-1]]]))
                fills.append(colour(above.colours[source]))
                tops[source], starts[target] = ends + sizes
    ax.add_collection(PolyCollection(ribbons, facecolors=fills, alpha=0.4, linewidths=0))
    ticks = ax.set_yticks(range(len(answers)), [counted(each.k, "cluster") for each in answers])
    for tick, answer in zip(ticks, answers, strict=True):
        tick.label1.set_fontweight("bold" if answer.chosen else "normal")
    ax.set(xlim=(0, 1), ylim=(len(answers) - 1 + 2 * half, -2 * half), xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _along(answer: Answer) -> tuple[Array, float]:
    """Where each cluster starts on a bar of length 1, and how much of the bar is not gaps."""
    gap = min(0.008, 0.2 / answer.k)
    width, starts = 1 - gap * (answer.k - 1), np.empty(answer.k)
    lengths = answer.shares[answer.order] * width + gap
    starts[answer.order] = np.cumsum(lengths) - lengths
    return starts, width

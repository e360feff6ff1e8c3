"""Unit-free views of a table: standardised, with logarithms of skewed columns, or reduced."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, dense
from partita.models.parts import Step
from partita.models.transforms import Normalise, Project, Rescale, Select, signed_log
from partita.selection.auto.columns import continuous_columns, telling_columns
from partita.summaries.pca import pca
from partita.summaries.proximity.graph import FEW_COLUMNS
from partita.summaries.skewness import LOG_UNITS, WINSORISED, skewness

_MOST_COLUMNS, _ROWS_PER_COLUMN = 32, 5
_MOST_MIXTURE_AXES, _MOST_NEIGHBOUR_AXES = 20, 40
_SKEWED, _SYMMETRIC = 0.5, 0.25


@dataclass(frozen=True, eq=False)
class View:
    description: str
    steps: tuple[Step, ...]
    #: Which of its columns have no value that many rows share.
    continuous: Array
    #: Whether its columns are principal axes.
    reduced: bool = False

    @property
    def d(self) -> int:
        return len(self.continuous)

    @property
    def has_logarithms(self) -> bool:
        return any(isinstance(step, Rescale) and step.logged.any() for step in self.steps)

    def apply(self, rows: Matrix) -> Array:
        for step in self.steps:
            rows = step.apply(rows)
        return dense(rows)

    def then(self, step: Step, description: str) -> "View":
        """With one more step, which mixes the columns."""
        continuous = np.ones(step.width_after(self.d), bool)
        return View(description, (*self.steps, step), continuous, self.reduced)


class Views(NamedTuple):
    #: Those that mixtures are fitted in. Every partition's likelihood is measured in the first.
    mixtures: tuple[View, ...]
    #: Those that neighbours are found in. Every partition's borders are measured in the first.
    neighbours: tuple[View, ...]

    @property
    def plain(self) -> View:
        """Of the mixtures' views, one without logarithms if there is one."""
        return min(self.mixtures, key=lambda view: view.has_logarithms)

    @property
    def kind(self) -> str:
        """Which of the chooser's sets of weights suits the table."""
        return "few columns" if self.neighbours[0].d <= FEW_COLUMNS else "many columns"


def views_of(rows: Array, useful: Array, least_axes: int) -> Views:
    """The views worth trying, from a sample of dense rows and the columns of it to use."""
    select = (Select(useful),) if len(useful) < rows.shape[1] else ()
    cells = rows[:, useful]
    n, d = cells.shape
    ordered = np.sort(cells, axis=0)
    plain, logged = _rescalings(ordered)
    continuous = continuous_columns(ordered)
    straight = View("standardised columns", (*select, plain), continuous)
    bent = straight
    if logged.logged.any():
        description = "standardised columns, with logarithms of the skewed ones"
        bent = View(description, (*select, logged), continuous)
    cells, telling = logged.apply(cells), np.arange(d)
    if d > 2 and n >= _ROWS_PER_COLUMN * d:
        telling = np.flatnonzero(telling_columns(cells))
    most_columns = min(_MOST_COLUMNS, max(n // _ROWS_PER_COLUMN, _ROWS_PER_COLUMN))
    if len(telling) > most_columns:
        return _reduced(bent, cells, least_axes, most_columns)
    both = (straight, bent) if len(telling) <= FEW_COLUMNS else (bent, straight)
    mixtures = tuple(dict.fromkeys(both))
    narrowed = tuple(_narrowed(view, telling) for view in mixtures)
    return Views(mixtures if d <= most_columns else narrowed, narrowed[:1])


def _narrowed(view: View, columns: Array) -> View:
    if (idle := view.d - len(columns)) == 0:
        return view
    description = f"{view.description}, less {idle} that look{'s' * (idle == 1)} like noise"
    return View(description, (*view.steps, Select(columns)), view.continuous[columns])


def _reduced(view: View, cells: Array, least: int, most: int) -> Views:
    """Principal axes, of columns with equal spreads and with equal ranges, which suits pixels."""
    n, d = cells.shape
    views = []
    for scales, words in [
        (1.0, "standardised columns"),
        (np.ptp(cells, axis=0), "rescaled columns"),
    ]:
        means, variances, axes = pca(cells / scales)
        # Noise reaches no further than the Marchenko-Pastur edge.
        aspect = min(n, d) / max(n, d)
        edge = np.median(variances) * (1 + aspect**0.5) ** 2 / (1 - aspect / 3)
        rank, signal = (variances > 1e-10 * variances[0]).sum(), (variances > 1.02 * edge).sum()
        few = min(max(signal, least), most, _MOST_MIXTURE_AXES, rank)
        many = min(
            max(2 * signal, least, 10), max(n // _ROWS_PER_COLUMN, few), _MOST_NEIGHBOUR_AXES
        )
        for count in (few, min(many, rank)):
            kept = (axes[:, :count].T / scales).T
            kept *= np.sign((((cells - means * scales) @ kept) ** 3).sum(axis=0) + 1e-300)
            project = Project(means * scales, kept / np.sqrt(variances[:count].mean()))
            description = f"{count} principal axes of the {d} {words}"
            views.append(replace(view.then(project, description), reduced=True))
    directions = views[3].then(Normalise(), f"the directions in {views[3].description}")
    return Views((views[0], views[2]), (views[1], directions))


def _rescalings(ordered: Array) -> tuple[Rescale, Rescale]:
    """Plain standardising, and the mildest logarithm that makes each skewed column symmetric.

    The logarithm starts from the column's own edge, so its zero point does not matter either.
    """
    n, d = ordered.shape
    cut = int(WINSORISED * n)
    low, high = ordered[cut], ordered[-1 - cut]
    core = np.where(low < high, np.clip(ordered, low, high), ordered)
    span = core[-1] - core[0]
    mean = core[0] + span * ((core - core[0]) / span).mean(axis=0)
    deviation = span * ((core - mean) / span).std(axis=0)
    origins, units, centres, scales = mean.copy(), deviation.copy(), np.zeros(d), np.ones(d)
    plain = Rescale(mean, deviation, np.zeros(d, bool), np.zeros(d), np.ones(d))
    skew = skewness((core - mean) / deviation, axis=0)
    edge, direction = np.where(skew > 0, core[0], core[-1]), np.sign(skew)
    left, logged = np.where(np.abs(skew) > _SKEWED, np.abs(skew), 0), np.zeros(d, bool)
    for unit in LOG_UNITS:
        at = np.flatnonzero(left > _SYMMETRIC)
        trial = (direction * deviation * unit)[at]
        bent = signed_log((core[:, at] - edge[at]) / trial)
        remaining = np.abs(skewness(bent, axis=0))
        better = remaining < left[at] - 0.02
        at, bent = at[better], bent[:, better]
        left[at], logged[at] = remaining[better], True
        origins[at], units[at] = edge[at], trial[better]
        centres[at], scales[at] = bent.mean(axis=0), direction[at] * bent.std(axis=0)
    return plain, Rescale(origins, units, logged, centres, scales)

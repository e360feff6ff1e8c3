"""Unit-free views of a table: standardised, with logarithms of skewed columns, or reduced."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Matrix, dense
from partita.models.parts import Step
from partita.models.transforms import Project, Rescale, Select, signed_log
from partita.summaries.pca import pca
from partita.summaries.scatter import span_of

_MOST_COLUMNS = 32
_MOST_AXES = 20
_ROWS_PER_COLUMN = 5
_WINSORISED = 0.02
_SKEWED, _SYMMETRIC = 0.5, 0.25
_LOG_UNITS = (2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
# Blur, as a share of the step to the nearest other value, and per share of the rows that are tied.
_STEP_BLUR, _TIE_BLUR = 0.4, 0.7
_HEAVILY_TIED = 0.25
# Kurtosis less squared skew: 3 for a Gaussian column, and 1 for one of two values.
_TWO_PEAKED = 2.3


@dataclass(frozen=True, eq=False)
class View:
    description: str
    steps: tuple[Step, ...]
    #: Which of its columns have no value that many rows share.
    continuous: Array

    def apply(self, rows: Matrix) -> Array:
        for step in self.steps:
            rows = step.apply(rows)
        return dense(rows)

    @property
    def reduced(self) -> bool:
        return isinstance(self.steps[-1], Project)


def blurred(rows: Array, rng: Generator) -> tuple[Array, float]:
    """The rows with their ties spread out, and the log of the volume that they stand for.

    Unblurred, each value of a 0/1 or rounded column would be a cluster of infinite density.
    Adding the volume makes likelihoods comparable between views.
    """
    columns, volume = np.array(rows.T, order="C"), 0.0
    for column in columns:
        values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) == 1:
            continue
        steps = np.diff(values, prepend=-np.inf, append=np.inf)
        spacing = _STEP_BLUR * np.minimum(steps[:-1], steps[1:])
        ties = _TIE_BLUR * (counts - 1) / len(column)
        volume += float(counts @ np.log(np.maximum(ties, spacing)))
        if len(values) < len(column):
            # Rounding leaves like steps side by side. Equal cells far from the rest stay far.
            beside = np.minimum(np.r_[np.inf, spacing[:-1]], np.r_[spacing[1:], np.inf])
            rounding = np.minimum(spacing, 4 * beside) * (counts > 1)
            column += np.maximum(ties, rounding)[places] * rng.standard_normal(len(column))
    return columns.T, volume


def views_of(rows: Array, least_axes: int) -> list[View]:
    """The views worth trying, from a sample of dense rows. None, if the rows are all equal."""
    useful = np.flatnonzero((rows != rows[0]).any(axis=0))
    if not len(useful):
        return []
    if len(useful) <= min(2 * _MOST_COLUMNS, len(rows) // 2):
        # A repeated column or a total would flatten every cluster, and bend under logarithms.
        useful = span_of(frozen(rows)).columns
    select = (Select(useful),) if len(useful) < rows.shape[1] else ()
    cells = rows[:, useful]
    n, d = cells.shape
    ordered = np.sort(cells, axis=0)
    plain, logged = _rescalings(ordered)
    most_columns = min(_MOST_COLUMNS, max(n // _ROWS_PER_COLUMN, _ROWS_PER_COLUMN))
    if d > most_columns and n >= _ROWS_PER_COLUMN * d:
        busy = _busy_columns(logged.apply(cells), continuous_columns(ordered))
        if 0 < len(busy) <= most_columns:
            fewer = views_of(cells[:, busy], least_axes)
            choose, others = Select(useful[busy]), f", less {d - len(busy)} that look like noise"
            return [
                View(view.description + others, (choose, *view.steps), view.continuous)
                for view in fewer
            ]
    if d > most_columns:
        project = _principal_axes(logged.apply(cells), least_axes, min(most_columns, _MOST_AXES))
        axes = project.axes.shape[1]
        description = f"{axes} principal axes of the {d} standardised columns"
        return [View(description, (*select, logged, project), np.ones(axes, bool))]
    continuous = continuous_columns(ordered)
    views = [View("standardised columns", (*select, plain), continuous)]
    if logged.logged.any():
        description = "standardised columns, with logarithms of the skewed ones"
        views.append(View(description, (*select, logged), continuous))
    return views


def continuous_columns(ordered: Array) -> Array:
    """Which of these sorted columns have no value that many rows share."""
    run = max(int(_HEAVILY_TIED * len(ordered)), 2)
    return ~(ordered[run:] == ordered[:-run]).any(axis=0)


def _rescalings(ordered: Array) -> tuple[Rescale, Rescale]:
    """Plain standardising, and the mildest logarithm that makes each skewed column symmetric.

    The logarithm starts from the column's own edge, so its zero point does not matter either.
    """
    n, d = ordered.shape
    cut = int(_WINSORISED * n)
    low, high = ordered[cut], ordered[-1 - cut]
    core = np.where(low < high, np.clip(ordered, low, high), ordered)
    span = core[-1] - core[0]
    mean = core[0] + span * ((core - core[0]) / span).mean(axis=0)
    deviation = span * ((core - mean) / span).std(axis=0)
    origins, units, centres, scales = mean.copy(), deviation.copy(), np.zeros(d), np.ones(d)
    plain = Rescale(mean, deviation, np.zeros(d, bool), np.zeros(d), np.ones(d))
    skew = _skewness((core - mean) / deviation)
    edge, direction = np.where(skew > 0, core[0], core[-1]), np.sign(skew)
    left, logged = np.where(np.abs(skew) > _SKEWED, np.abs(skew), 0), np.zeros(d, bool)
    for unit in _LOG_UNITS:
        at = np.flatnonzero(left > _SYMMETRIC)
        trial = (direction * deviation * unit)[at]
        bent = signed_log((core[:, at] - edge[at]) / trial)
        remaining = np.abs(_skewness(bent))
        better = remaining < left[at] - 0.02
        at, bent = at[better], bent[:, better]
        left[at], logged[at] = remaining[better], True
        origins[at], units[at] = edge[at], trial[better]
        centres[at], scales[at] = bent.mean(axis=0), direction[at] * bent.std(axis=0)
    return plain, Rescale(origins, units, logged, centres, scales)


def _skewness(cells: Array) -> Array:
    centred = cells - cells.mean(axis=0)
    squares = centred * centred
    return (squares * centred).mean(axis=0) / squares.mean(axis=0) ** 1.5


def _busy_columns(cells: Array, continuous: Array) -> Array:
    """The columns that go with another or may have two peaks, if the rest are plain noise.

    Principal axes would drown a few telling columns among many idle ones.
    """
    n, d = cells.shape
    scores = (cells - cells.mean(axis=0)) / cells.std(axis=0)
    correlations = scores.T @ scores / n
    by_chance = math.sqrt((4 * math.log(d) + 4) / n)
    busy = np.abs(correlations - np.eye(d)).max(axis=0) > by_chance
    busy |= continuous & ((scores**4).mean(axis=0) - _skewness(scores) ** 2 < _TWO_PEAKED)
    idle = correlations[np.ix_(~busy, ~busy)]
    edge = 1.1 * (1 + math.sqrt(len(idle) / n)) ** 2
    return np.flatnonzero(busy | (np.linalg.eigvalsh(idle).max(initial=0) > edge))


def _principal_axes(cells: Array, least: int, most: int) -> Project:
    """Keeps the axes that stand above the Marchenko-Pastur edge, the most that noise reaches."""
    (means, variances, vectors), (n, d) = pca(cells), cells.shape
    aspect = min(n, d) / max(n, d)
    edge = np.median(variances) * (1 + aspect**0.5) ** 2 / (1 - aspect / 3)
    rank = (variances > 1e-10 * variances[0]).sum()
    count = min(max((variances > 1.02 * edge).sum(), least), most, rank)
    axes = vectors[:, :count]
    axes = axes * np.sign((((cells - means) @ axes) ** 3).sum(axis=0) + 1e-300)
    return Project(means, axes / np.sqrt(variances[:count].mean()))

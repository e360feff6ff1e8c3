"""Finds far groups that are too rare to show in a sample: down to 0.01% of a long table."""

import math

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold
from partita.data.rows import Matrix, dense
from partita.models.nearest import Targets, nearest, pass_cost
from partita.models.tiles import lens_for
from partita.search.problem import Problem
from partita.selection.auto.columns import continuous_columns
from partita.summaries.moments import moments

# With this many, a group of 0.01% has 40 rows among them.
_SCREENED_ROWS = 400_000
_FRINGE_SHARE, _MOST_FRINGE_ROWS = 0.002, 2000
_LEAST_ROWS, _MOST_GROUPS = 8, 12
# A gap must be this wide, in the clusters' deviations and over the group's radius. Were the rows
# spread evenly along a line, the odds against it would be e to the power of `_SURPRISE`.
_LEAST_GAP, _LEAST_RATIO, _SURPRISE = 3.0, 1.3, 12.0


def remote_groups(problem: Problem, sample: Array, labels: Array) -> tuple[Array, Array, float]:
    """The rows with an empty gap all round, their groups, and the share that each stands for."""
    n, k = problem.rows.n, int(labels.max()) + 1
    summary = moments(frozen(sample), frozen(labels, np.int32), k)
    scales = _scales(sample, summary.squares.sum(axis=0) / len(sample))
    origin = summary.grand_mean
    centres = ((summary.means - origin) * scales)[summary.counts > 0]
    lens = lens_for((sample - origin) * scales)
    targets = Targets.of(lens, lens.seen(centres))

    def reaches(block: Matrix) -> Array:
        return nearest((dense(block) - origin) * scales, targets)[1] / lens.scale

    edge = float(np.quantile(reaches(sample), 1 - _FRINGE_SHARE))

    def beyond(block: Matrix) -> list[Array]:
        return [dense(block[np.flatnonzero(reaches(block) > edge)])]

    values: Matrix | PerRow = problem.rows.values
    rng = np.random.default_rng([problem.seed, 2])
    if n > _SCREENED_ROWS:
        drawn = np.unique(rng.integers(n, size=_SCREENED_ROWS))
        values = problem.rows.source.picked(drawn)
    cost = pass_cost(*centres.shape) + 16 * sample.shape[1]
    found = np.concatenate(fold(beyond, [values], list.__add__, cost, "looking for far groups"))
    step = 1 + len(found) // _MOST_FRINGE_ROWS
    fringe = found[::step].astype(np.float64)
    groups = _knots((fringe - origin) * scales, reaches(fringe) - edge)
    return fringe[groups >= 0], groups[groups >= 0], step / values.shape[0]


def _scales(sample: Array, variances: Array) -> Array:
    """Zero for a column of few values, where a rare one would pass for a far group."""
    usable = (variances > 0) & continuous_columns(np.sort(sample[:2000], axis=0))
    return usable / np.sqrt(np.where(usable, variances, 1))


def _knots(points: Array, clearances: Array) -> Array:
    """Each point's group, or -1. Past its clearance lie the ordinary rows, which are not given."""
    groups = np.full(len(points), -1)
    untried = np.flatnonzero(clearances > _LEAST_GAP)
    for _ in range(_MOST_GROUPS):
        if len(untried) < _LEAST_ROWS:
            break
        some = points[untried]
        lengths = np.einsum("ij,ij->i", some, some)
        squares = lengths[:, None] + lengths - 2 * some @ some.T
        seed = (np.partition(squares, _LEAST_ROWS - 1)[:, _LEAST_ROWS - 1] / lengths).argmin()
        core = untried[np.argsort(squares[seed], kind="stable")[:_LEAST_ROWS]]
        members = _inside_gap(points, points[core].mean(axis=0), clearances[core].mean())
        groups[members[groups[members] < 0]] = groups.max() + 1
        untried = np.setdiff1d(untried, np.union1d(core, members))
    return groups


def _inside_gap(points: Array, centre: Array, clearance: float) -> Array:
    distances = np.linalg.norm(points - centre, axis=1)
    order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances < clearance)]
    inner, outer = distances[order], np.append(distances[order][1:], clearance)
    counts, ratios = np.arange(1, len(order) + 1), outer / np.maximum(inner, 1e-9)
    wide = (counts >= _LEAST_ROWS) & (outer - inner > _LEAST_GAP) & (ratios > _LEAST_RATIO)
    wide &= ratios > math.e ** (_SURPRISE / counts)
    return order[: wide.argmax() + 1] if wide.any() else order[:0]

"""Which directions belong nowhere. Only distinct rows count, so copies change nothing."""

from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows, dense
from partita.measures.geometric import unit_rows
from partita.models.centres import NearestCentre
from partita.models.directions import Directions, unit
from partita.models.reach import fence, fences
from partita.models.trimmed import Trimmed
from partita.selection.auto.survey import Scene
from partita.selection.auto.topics.sample import ROWS_FOR_AXES, Embedded, through
from partita.summaries.pca import pca
from partita.summaries.proximity.knn import knn

_NEIGHBOUR, _MANY_AXES, _SHUFFLED_ROWS = 4, 16, 2000
_LUCKY_SHARE, _LEAST_KEPT = 0.25, 0.97
_FOLDS, _MOST_AXES_SHARE, _LEAST_RESIDUAL = 5, 0.75, 0.01
_TOWARD_RANDOM, _LEAST_ON_THE_AXES = 0.4, 0.95


def without_strays(sample: Embedded, rows: Rows) -> Embedded:
    """Rows with no near neighbours would gather in a cluster of their own.

    Dense rows are measured in all their columns: on the topics' axes, strays all look alike.
    """
    points = sample.cells
    if not rows.sparse:
        given = through(sample.steps[:-1], rows.values[sample.positions])
        points = frozen(unit_rows(dense(given)), np.float32)
    isolation = knn(points, min(_NEIGHBOUR, len(points) - 1)).distances[:, -1]
    kept = isolation <= fence(isolation, np.ones(len(isolation)))
    if sample.cells.shape[1] < _MOST_AXES_SHARE * points.shape[1]:
        some = points[kept][:ROWS_FOR_AXES]
        step = _without_rows_off_the_axes(some, sample.cells.shape[1])
        steps, scores = (*sample.steps[:-1], step), step.scores(some)
        sample = sample._replace(steps=steps, cells=frozen(step.apply(points)), scores=scores)
        kept &= step.residuals(points) <= step.limit
    cells, weights, positions = (each[kept] for each in sample[1:4])
    return sample._replace(cells=cells, weights=weights, positions=positions)


def _without_rows_off_the_axes(points: Array, count: int) -> Directions:
    """The axes of the usual rows, with a limit on how far from them a row may lie.

    Axes bend toward the rows that they are fitted to, so each is measured on axes fitted to others.
    """

    def fitted(kept: Array) -> Directions:
        means, _, axes = pca(points[kept], count)
        return Directions(means, frozen(axes, np.float32))

    folds, residuals = np.arange(len(points)) % _FOLDS, np.empty(len(points))
    for fold in range(_FOLDS):
        step = fitted(folds != fold)
        residuals[folds == fold] = step.residuals(points[folds == fold])
    # Among loose topics the fence may lie beyond every row. A random direction has no topic.
    at_random = step.residuals(np.random.default_rng(0).normal(size=(100, points.shape[1])))
    usual = np.median(residuals)
    nearly_random = usual + _TOWARD_RANDOM * (at_random.mean() - usual)
    nearly_random = max(nearly_random, np.quantile(residuals, _LEAST_ON_THE_AXES))
    limit = float(max(min(fence(residuals, np.ones(len(points))), nearly_random), _LEAST_RESIDUAL))
    return replace(fitted(residuals <= limit), limit=limit)


def trimmed(rule: NearestCentre, scene: Scene) -> Trimmed:
    labels: Array = rule.assign(scene.cells)
    distances = rule.own_distances(scene.cells, labels)
    limits, (k, d) = fences(distances, labels, len(rule.centres)), rule.centres.shape
    last = scene.view.steps[-1]
    if k > 1 and d >= _MANY_AXES and not (isinstance(last, Directions) and last.limit):
        # On a sphere, a loose topic's fence lies beyond every row. Shuffled cells have no topic.
        shuffled = np.random.default_rng(0).permuted(scene.cells[:_SHUFFLED_ROWS], axis=0)
        nowhere = np.quantile(rule.distances(unit(shuffled)).min(axis=1), _LUCKY_SHARE)
        limits = np.minimum(limits, max(nowhere, np.quantile(distances, _LEAST_KEPT)))
    return Trimmed(rule, limits)

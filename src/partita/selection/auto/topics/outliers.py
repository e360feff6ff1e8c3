"""Which directions belong nowhere. Only distinct rows count, so copies change nothing."""

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows, dense
from partita.measures.geometric import unit_rows
from partita.models.centres import NearestCentre
from partita.models.directions import unit
from partita.models.reach import fence, fences
from partita.models.trimmed import Trimmed
from partita.selection.auto.survey import Scene
from partita.selection.auto.topics.sample import Embedded, through
from partita.summaries.proximity.knn import knn

_NEIGHBOUR, _MANY_AXES, _SHUFFLED_ROWS = 4, 16, 2000
_LUCKY_SHARE, _LEAST_KEPT = 0.25, 0.97


def without_strays(sample: Embedded, rows: Rows) -> Embedded:
    """Rows with no near neighbours would gather in a cluster of their own.

    Dense rows are measured in all their columns: on the topics' axes, strays all look alike.
    """
    points = sample.cells
    if not rows.sparse:
        places = np.argsort(sample.positions)
        given = through(sample.steps[:-1], rows.values[sample.positions[places]])
        points = frozen(unit_rows(dense(given))[places.argsort()], np.float32)
    isolation = knn(points, min(_NEIGHBOUR, len(points) - 1)).distances[:, -1]
    kept = isolation <= fence(isolation, np.ones(len(isolation)))
    cells, weights, positions = (each[kept] for each in sample[1:4])
    return sample._replace(cells=cells, weights=weights, positions=positions)


def trimmed(rule: NearestCentre, scene: Scene) -> Trimmed:
    labels: Array = rule.assign(scene.cells)
    distances = rule.distances(scene.cells)[np.arange(len(labels)), labels]
    limits, (k, d) = fences(distances, labels, len(rule.centres)), rule.centres.shape
    if k > 1 and d >= _MANY_AXES:
        # On a sphere, a loose topic's fence lies beyond every row. Shuffled cells have no topic.
        shuffled = np.random.default_rng(0).permuted(scene.cells[:_SHUFFLED_ROWS], axis=0)
        nowhere = np.quantile(rule.distances(unit(shuffled)).min(axis=1), _LUCKY_SHARE)
        limits = np.minimum(limits, max(nowhere, np.quantile(distances, _LEAST_KEPT)))
    return Trimmed(rule, limits)

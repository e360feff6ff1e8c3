"""Which directions belong nowhere. Only distinct rows count, so copies change nothing."""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.centres import NearestCentre
from partita.models.reach import fence, fences
from partita.models.trimmed import Trimmed
from partita.selection.auto.survey import Scene
from partita.selection.auto.topics.sample import Embedded
from partita.summaries.proximity.knn import knn

_NEIGHBOUR = 4


def without_strays(sample: Embedded) -> Embedded:
    """Rows with no near neighbours would gather in a cluster of their own."""
    isolation = knn(sample.cells, min(_NEIGHBOUR, len(sample.cells) - 1)).distances[:, -1]
    kept = isolation <= fence(isolation, np.ones(len(isolation)))
    cells, weights, positions = (each[kept] for each in sample[1:4])
    return sample._replace(cells=cells, weights=weights, positions=positions)


def trimmed(rule: NearestCentre, scene: Scene) -> Trimmed:
    labels: Array = rule.assign(scene.cells)
    distances = rule.distances(scene.cells)[np.arange(len(labels)), labels]
    return Trimmed(rule, fences(distances, labels, len(rule.centres)))

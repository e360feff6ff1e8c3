"""A bounded part of a result whose rows come in chunks, for whatever needs rows in memory."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.labels import NOISE
from partita.data.rows import blank_rows

if TYPE_CHECKING:
    from partita.api.clustering import Clustering

_ROWS, _CELLS, _LEAST_PER_CLUSTER = 20_000, 1 << 22, 200


class Excerpt(NamedTuple):
    """Each cluster is sampled on its own, and its rows are weighted to stand for all of it."""

    result: "Clustering"
    positions: Array
    #: Counted over all rows: those with the label -1 because they have no values.
    unplaced: int


def excerpt_of(result: "Clustering") -> Excerpt:
    rows = result.clustered_rows()
    labels: Any = result.labels_and_weights(rows)[0]
    sizes = np.array([*result.sizes, rows.n - sum(result.sizes)])
    wanted = np.maximum(min(_ROWS, _CELLS // rows.d) * sizes / rows.n, _LEAST_PER_CLUSTER)
    rates = np.minimum(wanted / np.maximum(sizes, 1), 1)
    arrays = labels, result.weights, labels.first_rows()
    *parts, unplaced = zip(*rows.values.each(partial(_drawn, rates), *arrays), strict=True)
    values, codes, weights, positions = map(np.concatenate, parts)
    least = max(1, int(result.settings["min_size"] * rates.min()))
    part = replace(
        result,
        rows=replace(rows, values=frozen(values)),
        labels=codes,
        weights=None if (weights == 1).all() else frozen(weights),
        settings=result.settings | {"min_size": least},
        origin=None,
    )
    return Excerpt(part, positions, sum(unplaced))


def _drawn(
    rates: Array, values: Array, labels: Array, weights: Array | None, start: int
) -> tuple[Array, Array, Array, Array, int]:
    at = np.flatnonzero(np.random.default_rng(start).random(len(labels)) < rates[labels])
    unplaced = int(blank_rows(values[labels == NOISE]).sum())
    stands_for = (1 if weights is None else weights[at]) / rates[labels[at]]
    return values[at], labels[at], stands_for, start + at, unplaced

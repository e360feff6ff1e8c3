"""Kinds of start. No one view of the columns shows every kind of cluster.

Whitening shows groups that lie side by side along correlated columns, but squeezes the very
directions in which well-separated groups differ. Standardising does the opposite.
"""

from functools import partial

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.models.tiles import Lens
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.landscape import KMeansLandscape
from partita.search.sampling import Sample
from partita.search.scatter.landscape import Start
from partita.search.strategy import Plan, walk


def start_groups(rows: Sample, whitening: Array, k: int, varied: bool) -> list[list[Start]]:
    """`rows` are whitened, by this matrix."""
    colouring = np.linalg.inv(whitening)
    standardised = rows.values @ (colouring / np.linalg.norm(colouring, axis=0))
    lens = Lens(np.zeros(len(whitening)), float(np.sqrt(rows.weights.sum())), False)
    plain = KMeansLandscape(DensePool(standardised, *rows[1:], lens), k, 1, 1e-2, 20)
    whitened = partial(DensePool(*rows, lens).seeded, k)

    def by_k_means(rng: Generator) -> Array:
        plan = Plan(patience=2, relocations=k if len(rows.weights) > 1000 else 0, negligible=1e-2)
        return walk(plain, plain.start(rng), plan, rng).labels

    def at_random(rng: Generator) -> Array:
        return (rng.permutation(len(rows.weights)) % k).astype(np.int32)

    def along_one_column(rng: Generator) -> Array:
        column = standardised[:, [rng.integers(len(whitening))]]
        return DensePool(column, *rows[1:], lens._replace(origin=np.zeros(1))).seeded(k, rng)

    if not varied:
        return [[by_k_means], [whitened]]
    return [[by_k_means, partial(plain.pool.seeded, k)], [whitened, at_random, along_one_column]]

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

_MANY = 32


def start_groups(rows: Sample, whitening: Array, k: int, count: int) -> list[list[Start]]:
    """`rows` are whitened, by this matrix. There will be `count` starts."""
    colouring = np.linalg.inv(whitening)
    standardised = rows.values @ (colouring / np.linalg.norm(colouring, axis=0))
    lens = Lens(np.zeros(len(whitening)), float(np.sqrt(rows.weights.sum())), False)
    plain = KMeansLandscape(DensePool(standardised, *rows[1:], lens), k, 1, 1e-2, 20)
    seeded, whitened = partial(plain.pool.seeded, k), partial(DensePool(*rows, lens).seeded, k)

    def by_k_means(rng: Generator) -> Array:
        plan = Plan(patience=2, relocations=k if len(rows.weights) > 1000 else 0, negligible=1e-2)
        return walk(plain, plain.start(rng), plan, rng).labels

    def at_random(rng: Generator) -> Array:
        return (rng.permutation(len(rows.weights)) % k).astype(np.int32)

    def along_one_column(rng: Generator) -> Array:
        column = standardised[:, [rng.integers(len(whitening))]]
        return DensePool(column, *rows[1:], lens._replace(origin=np.zeros(1))).seeded(k, rng)

    if count < _MANY:
        return [[by_k_means], [whitened] if count == 1 else [whitened, seeded]]
    # A finished k-means tends to one optimum, and would win every comparison with rougher starts.
    return [[by_k_means, at_random, along_one_column, *2 * [seeded, whitened]]]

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
from partita.search.scatter.pursuit import parting_axes
from partita.search.sizes import Sizes
from partita.search.strategy import Plan, walk

_MANY = 32
_SLICINGS, _BEST_SIDES = 3, 2


def start_groups(
    rows: Sample, whitening: Array, k: int, count: int, one_axis: bool
) -> list[list[Start]]:
    """`rows` are whitened, by this matrix. There will be `count` starts.

    `one_axis` adds starts for optima that slice the rows across a single axis.
    """
    colouring = np.linalg.inv(whitening)
    standardised = rows.values @ (colouring / np.linalg.norm(colouring, axis=0))
    lens = Lens(np.zeros(len(whitening)), float(np.sqrt(rows.weights.sum())), False)
    plain = KMeansLandscape(DensePool(standardised, *rows[1:], lens), k, Sizes(), 1e-2, 20)
    seeded, whitened = partial(plain.pool.seeded, k), partial(DensePool(*rows, lens).seeded, k)

    def by_k_means(rng: Generator) -> Array:
        plan = Plan(patience=2, relocations=k if len(rows.weights) > 1000 else 0, negligible=1e-2)
        return walk(plain, plain.start(rng), plan, rng).labels

    def at_random(rng: Generator) -> Array:
        return (rng.permutation(len(rows.weights)) % k).astype(np.int32)

    def sliced(places: Array, rng: Generator) -> Array:
        line = DensePool(places[:, None], *rows[1:], lens._replace(origin=np.zeros(1)))
        return line.seeded(k, rng)

    def along_one_column(rng: Generator) -> Array:
        return sliced(standardised[:, rng.integers(len(whitening))], rng)

    def along_the_means(rng: Generator) -> Array:
        """Slices across the axis that best parts some of the rough clusters from the others."""
        members = np.eye(k)[by_k_means(rng)] * rows.weights[:, None]
        masses = members.sum(axis=0)
        means = members.T @ rows.values / np.maximum(masses, 1e-300)[:, None]
        axes = parting_axes(means, masses, _BEST_SIDES, rng)
        return sliced(rows.values @ axes[rng.integers(len(axes))], rng)

    if count < _MANY:
        slices: list[list[Start]] = [[along_the_means]] * (
            _SLICINGS if one_axis and count > 1 else 0
        )
        return [[by_k_means], [whitened] if count == 1 else [whitened, seeded], *slices]
    # A finished k-means tends to one optimum, and would win every comparison with rougher starts.
    kinds: list[Start] = [by_k_means, at_random, along_one_column, *2 * [seeded, whitened]]
    return [kinds + [along_the_means] * one_axis]

"""Mixtures over numbers, scales, categories and amounts that are mostly zero, with gaps.

Rows come as dense floats: a category's cells are positions among its levels, and a gap is NaN.
Results depend neither on the order of rows, columns or levels, nor on units.
"""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.data.schema import Schema
from partita.models.mixed import MixedEmbedding
from partita.search.mixture.mixed.choice import best_of, is_one_population, merits
from partita.search.mixture.mixed.em import EM
from partita.search.mixture.mixed.embedding import embedding_of
from partita.search.mixture.mixed.fit import MixedFit, finished
from partita.search.mixture.mixed.ladder import Ladder
from partita.search.mixture.mixed.sample import Table

__all__ = [
    "MixedFit",
    "best_of",
    "embed",
    "is_one_population",
    "merits",
    "propose",
    "refine",
    "refit",
]


def propose(
    values: Array,
    schema: Schema,
    weights: Array | None,
    ks: Iterable[int],
    rng: Generator,
    effort: str = "normal",
) -> list[MixedFit]:
    """Fits each form that the rows can pay for, at each k and at 1, to a few thousand rows.

    A fit that leaves a cluster empty is not offered. So where no column tells k clusters apart,
    there is no fit with that k.
    """
    table = Table(values, schema, weights)
    ks = sorted({1, *(k for k in ks if k <= len(table.values) and table.features)})
    fits = map(finished, Ladder(table, effort, rng).climb(ks))
    return [fit for fit in fits if np.bincount(fit.labels[table.rows], minlength=fit.k).all()]


def refine(
    values: Array, schema: Schema, weights: Array | None, labels: Array, k: int, form: str
) -> MixedFit:
    """The mixture that EM reaches from these labels. A label of -1 is left open."""
    table = Table(values, schema, weights)
    return finished(EM(table, form, labels[table.rows], k).advance())


def refit(fit: MixedFit, values: Array, weights: Array | None) -> MixedFit:
    """The same clusters, numbered alike, fitted to other rows. Its columns are chosen afresh."""
    return refine(values, fit.table.schema, weights, fit.rule.assign(values), fit.k, fit.form)


def embed(fit: MixedFit) -> MixedEmbedding:
    """A Euclidean space of the columns in which the fit's clusters differ, or else of all."""
    telling = fit.gains > 0
    return embedding_of(fit.table, 1.0 * (telling | ~telling.any()))

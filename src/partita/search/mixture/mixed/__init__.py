"""Mixtures over numbers, scales, categories and amounts that are mostly zero, with gaps.

Rows come as dense floats: a category's cells are positions among its levels, and a gap is NaN.
Results depend neither on the order of rows, columns or levels, nor on units.
"""

from dataclasses import replace

from partita.blocks.kernel import Array
from partita.data.schema import Schema
from partita.models.mixed import MixedMixture
from partita.search.mixture.mixed.em import EM
from partita.search.mixture.mixed.embedding import embedding_of
from partita.search.mixture.mixed.fit import MixedFit, finished
from partita.search.mixture.mixed.ladder import Ladder
from partita.search.mixture.mixed.sample import Table

__all__ = ["Ladder", "MixedFit", "Table", "embedded", "refine"]


def refine(
    values: Array, schema: Schema, weights: Array | None, labels: Array, k: int, form: str
) -> MixedFit:
    """The mixture that EM reaches from these labels. A label of -1 is left open."""
    table = Table(values, schema, weights)
    return finished(EM(table, form, labels[table.rows], k).advance())


def embedded(fit: MixedFit) -> MixedMixture:
    """The fit's rule, with a Euclidean space of the columns in which its clusters differ."""
    telling = fit.gains > 0
    return replace(fit.rule, embedding=embedding_of(fit.table, 1.0 * (telling | ~telling.any())))

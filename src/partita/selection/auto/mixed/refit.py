"""Fits a mixed mixture again, on other rows."""

import numpy as np

from partita.blocks.kernel import Array
from partita.data.schema import Column, Schema
from partita.models.mixed import MixedMixture
from partita.search.mixture.mixed import Ladder, Table
from partita.search.mixture.mixed.em import EM
from partita.search.mixture.mixed.fit import finished


def refitted_mixture(rows: Array, weights: Array | None, rule: MixedMixture, seed: int) -> Array:
    """In its own columns, from fresh starts unless they plainly miss what it finds itself."""
    k, columns = len(rule.mixture.shares), rule.sources()
    if k == 1 or not len(columns):
        return np.zeros(len(rows), np.int32)
    categories = rule.levels.columns[np.isinf(rule.levels.cuts[:, 0])]
    named = tuple(Column("", "category" if at in categories else "number") for at in columns)
    table = Table(rows[:, columns], Schema(len(columns), named), weights)
    fresh = Ladder(table, "quick", np.random.default_rng(seed)).afresh(_form_of(rule), k)
    known = EM(table, fresh.form, rule.assign(rows)[table.rows], k).advance()
    # By chance alone, moving one cluster changes the likelihood by about its parameters.
    parameters = (known.likelihood - known.bic) / known.numbers.price_each
    return finished(known if known.bic - fresh.bic > parameters / k else fresh).labels


def _form_of(rule: MixedMixture) -> str:
    whiteners = rule.mixture.whiteners
    if not np.abs(np.tril(whiteners, -1)).any():
        return "diagonal"
    return "tied" if np.allclose(whiteners, whiteners[0]) else "full"

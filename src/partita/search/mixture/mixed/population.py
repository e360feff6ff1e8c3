"""Whether a table's mixed mixtures show any more than one population would."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.search.mixture.mixed.copula import departs
from partita.search.mixture.mixed.fit import MixedFit
from partita.search.mixture.mixed.trait import trait_gain

_LEAST_GAIN = 0.02
# Per row and scale: what clusters gain by setting apart those who answer at one end.
_GAIN_FROM_A_CEILING = 0.004
_CATEGORIES_SHARE = 1 / 3
_NEARLY_ALL = 0.98
_LEAST_ITEMS, _AS_GOOD = 4, 0.9


def is_one_population(fits: Sequence[MixedFit], leader: MixedFit, rng: Generator) -> bool:
    """`fits` are of one table, and `leader` is the best of those that have clusters.

    One population's numbers and scales may be skewed and correlated in any way. Its categories are
    independent, but for two that go together, or for yes/no items that measure one trait.
    """
    alone = max(fit.bic for fit in fits if fit.k == 1)
    single = max([alone, *(fit.bic + _LEAST_GAIN for fit in fits if _is_a_pair(fit))])
    rivals = [fit for fit in fits if fit.k > 1 and fit.bic > single]
    if not rivals:
        return True
    table = leader.table
    ordered = [feature for feature in table.features if feature.kind != "category"]
    if _in_categories(leader).sum() > _CATEGORIES_SHARE * leader.gains.sum():
        items = [f for f in table.features if len(f.values) == 2 and leader.gains[f.position] > 0]
        gain = _AS_GOOD * (max(fit.bic for fit in rivals) - alone)
        return len(items) >= _LEAST_ITEMS and trait_gain(items, table.weights) > gain
    # Diagonal clusters gain from mere correlation. Others that stand apart have beaten that.
    ceilings = _GAIN_FROM_A_CEILING * sum(feature.kind == "scale" for feature in ordered)
    apart = [fit for fit in rivals if fit.icl > single + ceilings]
    if any(
        fit.form != "diagonal" or len(fit.rule.numbers.columns) == len(fit.carrying) == 1
        for fit in apart
    ):
        return False
    return len(ordered) < 2 or not departs(ordered, table.weights, rng)


def _in_categories(fit: MixedFit) -> Array:
    return fit.gains[[f.position for f in fit.table.features if f.kind == "category"]]


def _is_a_pair(fit: MixedFit) -> bool:
    """Whether the fit says no more than that two categories go together."""
    return bool(np.sort(_in_categories(fit))[-2:].sum() > _NEARLY_ALL * fit.gains.sum())

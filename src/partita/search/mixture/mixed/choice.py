"""Which of a table's mixed mixtures to believe, and whether to believe any."""

import math
from collections.abc import Sequence

from numpy.random import Generator

from partita.search.mixture.mixed.copula import departure
from partita.search.mixture.mixed.fit import MixedFit

# Real clusters never quite fit the model, so BIC goes on rising long after they are all found.
# Multiplying k by e must bring this share of all that clusters gain.
_THRIFT = 0.1
_HINGED = 0.25
_CATEGORIES_SHARE = 1 / 3
_LEAST_CATEGORIES = 3


def merits(fits: Sequence[MixedFit]) -> list[float]:
    """For all the fits of one `propose`, a score that is free of scale: more is better.

    It is BIC's shortfall from the best, as a share of what clusters gain, less 0.1 log k, and less
    1 for a fit with two clusters that only restate a category.
    """
    best = max(fits, key=lambda fit: fit.bic)
    alike = (fit for fit in fits if (fit.form == "diagonal") == (best.form == "diagonal"))
    gain = max(best.bic - max(fit.bic for fit in alike if fit.k == 1), 1e-3)
    return [
        (fit.bic - best.bic) / gain - _THRIFT * math.log(fit.k) - (fit.hinge > _HINGED)
        for fit in fits
    ]


def best_of(fits: Sequence[MixedFit], rng: Generator, k: int | None = None) -> MixedFit | None:
    """The fit to deliver: with `k` clusters, if any has, or with as many as there seem to be."""
    if k is None and is_one_population(fits, rng):
        k = 1
    if k is not None:
        return max((fit for fit in fits if fit.k == k), key=lambda fit: fit.bic, default=None)
    return _leader(fits)


def is_one_population(fits: Sequence[MixedFit], rng: Generator) -> bool:
    """Whether the fits of one `propose` show no more than one population would.

    Its numbers and scales may be skewed and correlated in any way. Its categories are independent,
    but for two that go together.
    """
    single, leader = max(fit.bic for fit in fits if fit.k == 1), _leader(fits)
    rivals = [fit for fit in fits if fit.k > 1 and fit.bic > single]
    if leader is None or not rivals:
        return True
    table = leader.table
    ordered = [feature for feature in table.features if feature.kind != "category"]
    gains = leader.gains[[f.position for f in table.features if f.kind == "category"]]
    if gains.sum() > _CATEGORIES_SHARE * leader.gains.sum():
        return leader.hinge == 1 and (gains > 0).sum() < _LEAST_CATEGORIES
    # Diagonal clusters gain from mere correlation. Others that stand apart have beaten that.
    apart = [fit for fit in rivals if fit.icl > single]
    if any(
        fit.form != "diagonal" or len(fit.rule.numbers.columns) == len(fit.carrying) == 1
        for fit in apart
    ):
        return False
    return len(ordered) < 2 or not departure(ordered, table.weights, rng)


def _leader(fits: Sequence[MixedFit]) -> MixedFit | None:
    scored = [pair for pair in zip(merits(fits), fits, strict=True) if pair[1].k > 1]
    return max(scored, key=lambda pair: pair[0])[1] if scored else None

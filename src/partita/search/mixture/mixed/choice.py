"""Which of a table's mixed mixtures to believe, and whether to believe any."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.search.mixture.mixed.copula import departure
from partita.search.mixture.mixed.fit import MixedFit
from partita.summaries.agreement import adjusted_rand_matrix

# Real clusters never quite fit the model, so BIC goes on rising long after they are all found.
# Multiplying k by e must bring this share of all that clusters gain.
_THRIFT = 0.1
_ACROSS_FORMS, _AGREEMENT = 0.2, 0.3
_LEAST_GAIN, _HINGED = 0.02, 0.25
_CATEGORIES_SHARE = 1 / 3
_NEARLY_ALL = 0.98


def merits(fits: Sequence[MixedFit]) -> list[float]:
    """For all the fits of one `propose`, a score that is free of scale: more is better.

    It starts from BIC's shortfall, from the best of the fit's own form and of all, as a share of
    what clusters gain. A fit earns by agreeing with other forms at its k. It pays for its k, for
    resting on one column, whose shape it may only be tracing, and for restating a category.
    """
    agreements = adjusted_rand_matrix([fit.labels[fit.table.rows] for fit in fits])
    ks, best = np.array([fit.k for fit in fits]), max(fits, key=lambda fit: fit.bic)

    def shortfall(fit: MixedFit, top: MixedFit) -> float:
        alike = (one for one in fits if (one.form == "diagonal") == (top.form == "diagonal"))
        gain = top.bic - max(one.bic for one in alike if one.k == 1)
        return (top.bic - fit.bic) / max(gain, _LEAST_GAIN)

    def merit(at: int, fit: MixedFit) -> float:
        top = max((one for one in fits if one.form == fit.form), key=lambda one: one.bic)
        peers = np.delete(agreements[at], at)[np.delete(ks, at) == fit.k]
        return float(
            _AGREEMENT * peers.sum() / max(len(peers), 1)
            - (1 - _ACROSS_FORMS) * shortfall(fit, top)
            - _ACROSS_FORMS * min(shortfall(fit, best), 1)
            - _THRIFT * math.log(fit.k)
            - fit.gains.max() / (fit.gains.sum() + 1e-9)
            - (fit.hinge > _HINGED)
        )

    return [merit(at, fit) for at, fit in enumerate(fits)]


def best_of(fits: Sequence[MixedFit], rng: Generator, k: int | None = None) -> MixedFit | None:
    """The fit to deliver: with `k` clusters, if any has, or with as many as there seem to be."""
    if k == 1 or (k is None and is_one_population(fits, rng)):
        return max((fit for fit in fits if fit.k == 1), key=lambda fit: fit.bic)
    return _leader(fits, k)


def is_one_population(fits: Sequence[MixedFit], rng: Generator) -> bool:
    """Whether the fits of one `propose` show no more than one population would.

    Its numbers and scales may be skewed and correlated in any way. Its categories are independent,
    but for two that go together.
    """
    single, leader = max(fit.bic for fit in fits if fit.k == 1), _leader(fits)
    single = max([single, *(fit.bic + _LEAST_GAIN for fit in fits if _is_a_pair(fit))])
    rivals = [fit for fit in fits if fit.k > 1 and fit.bic > single]
    if leader is None or not rivals:
        return True
    table = leader.table
    ordered = [feature for feature in table.features if feature.kind != "category"]
    if _in_categories(leader).sum() > _CATEGORIES_SHARE * leader.gains.sum():
        return False
    # Diagonal clusters gain from mere correlation. Others that stand apart have beaten that.
    apart = [fit for fit in rivals if fit.icl > single]
    if any(
        fit.form != "diagonal" or len(fit.rule.numbers.columns) == len(fit.carrying) == 1
        for fit in apart
    ):
        return False
    return len(ordered) < 2 or not departure(ordered, table.weights, rng)


def _in_categories(fit: MixedFit) -> Array:
    return fit.gains[[f.position for f in fit.table.features if f.kind == "category"]]


def _is_a_pair(fit: MixedFit) -> bool:
    """Whether the fit says no more than that two categories go together."""
    return bool(np.sort(_in_categories(fit))[-2:].sum() > _NEARLY_ALL * fit.gains.sum())


def _leader(fits: Sequence[MixedFit], k: int | None = None) -> MixedFit | None:
    scored = [pair for pair in zip(merits(fits), fits, strict=True) if pair[1].k > 1]
    scored = [pair for pair in scored if k in (None, pair[1].k)]
    return max(scored, key=lambda pair: pair[0])[1] if scored else None

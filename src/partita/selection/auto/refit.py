"""Fits the chosen kind of clusters again, on other rows."""

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import NOISE
from partita.models.mixed import MixedMixture
from partita.models.mixture import Mixture
from partita.models.parts import Rule
from partita.search.mixture.fit import Sample, best_fit, covariance_type_of, effective_weights
from partita.search.problem import Problem
from partita.search.seeding import seeded
from partita.selection.auto.sample import jittered
from partita.selection.plan import solved_again

_FRESH_STARTS = 2


def refitted(problem: Problem, rule: Rule) -> Array:
    """A resample's labels, by the family that won. The problem has that family's criterion."""
    mixture, values = getattr(rule, "rule", rule), problem.rows.array
    if isinstance(mixture, Mixture):
        found = _refitted_mixture(values, problem.weights, mixture, problem.seed)
    elif isinstance(mixture, MixedMixture):
        from partita.selection.auto.mixed.refit import refitted_mixture

        found = refitted_mixture(values, problem.weights, mixture, problem.seed)
    else:
        return solved_again(problem, rule)
    return found if mixture is rule else np.where(rule.assign(values) == NOISE, NOISE, found)


def _refitted_mixture(rows: Array, weights: Array | None, mixture: Mixture, seed: int) -> Array:
    """From fresh starts, unless they plainly miss what a start from the mixture itself finds.

    That keeps luck in the search out of the answer, without letting an arbitrary cut persist.
    """
    k = len(mixture.means)
    if k == 1:
        return np.zeros(len(rows), np.int32)
    rng, family = np.random.default_rng(seed), covariance_type_of(mixture)
    sample = Sample(jittered(rows), effective_weights(weights, len(rows)))
    fresh = best_fit(sample, family, [seeded(sample.rows, k, rng) for _ in range(_FRESH_STARTS)], k)
    known = best_fit(sample, family, [mixture.assign(rows)], k)
    # By chance alone, moving one cluster changes the likelihood by about its parameters.
    missed = known.likelihood - fresh.likelihood > known.parameters / k
    return (known if missed else fresh).mixture.assign(rows)

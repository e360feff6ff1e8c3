"""Fits a chosen kind of mixture again, on other rows."""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.mixture import Mixture
from partita.search.mixture.fit import SPHERES, Sample, as_evidence, best_fit, family_of
from partita.search.mixture.ladder import seeded
from partita.selection.auto.views import blurred

_FRESH_STARTS = 2


def refitted_labels(rows: Array, weights: Array | None, mixture: Mixture, seed: int) -> Array:
    """Fresh starts compete with the mixture's own, so that luck in the search plays no part."""
    k = len(mixture.means)
    if k == 1:
        return np.zeros(len(rows), np.int32)
    rng = np.random.default_rng(seed)
    sample = Sample(blurred(rows, rng)[0], as_evidence(weights, len(rows)))
    fresh = [seeded(sample.rows, k, rng) for _ in range(_FRESH_STARTS)]
    starts = [mixture.assign(rows), best_fit(sample, SPHERES, fresh, k).labels, *fresh]
    return best_fit(sample, family_of(mixture), starts, k).mixture.assign(rows)

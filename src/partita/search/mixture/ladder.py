"""Fits every family for k = 1, 2, 3, ..., each rung starting from the one below."""

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.search.mixture.fit import ALIKE, FAMILIES, SPHERES, Family, Fit, Sample, best_fit
from partita.search.seeding import seeder
from partita.summaries.pca import pca

_STARTS = {"quick": 1, "normal": 3, "thorough": 9}
# Small samples have more local optima, and their starts cost little.
_SMALL_SAMPLE = 1000


class Ladder:
    def __init__(self, sample: Sample, effort: str, rng: Generator) -> None:
        self.sample, self.rng, self.starts = sample, rng, _STARTS[effort]
        self.fits: dict[tuple[Family, int], Fit] = {}
        _, variances, axes = pca(sample.rows)
        self._seeded = seeder(sample.rows)
        self._seeded_whitened = seeder(sample.rows @ axes / np.sqrt(variances + 1e-3))

    def climb(self, k: int) -> list[Fit]:
        rung: list[Fit] = []
        for family in FAMILIES:
            starts = [fit.labels for fit in rung] + self._own_starts(family, k)
            rung.append(best_fit(self.sample, family, starts[-1:] if k == 1 else starts, k))
            self.fits[family, k] = rung[-1]
        return rung

    def _own_starts(self, family: Family, k: int) -> list[Array]:
        sample = self.sample
        if k == 1:
            return [np.zeros(sample.n, np.intp)]
        below = self.fits.get((family, k - 1))
        starts = [] if below is None else self._splits(below)
        if family is SPHERES:
            starts += [self._seeded(k, self.rng) for _ in range(self.starts)]
        if family is ALIKE:
            count = 2 * self.starts if sample.n <= _SMALL_SAMPLE else -(-self.starts // 3)
            starts += [self._seeded_whitened(k, self.rng) for _ in range(count)]
        return starts

    def _splits(self, fit: Fit) -> list[Array]:
        """The bulkiest clusters, each cut across its longest axis."""
        mixture = fit.mixture
        bulk = mixture.shares * np.exp(-2 * mixture.log_heights() / self.sample.d)
        starts = []
        for cluster in np.argsort(-bulk * self.rng.uniform(0.7, 1, fit.k))[: self.starts]:
            members = np.flatnonzero(fit.labels == cluster)
            if len(members) < 4:
                continue
            rows = self.sample.rows[members]
            if fit.family.shared and fit.k > 1:
                rows = rows @ mixture.whiteners[cluster].T
            starts.append(fit.labels.copy())
            starts[-1][members[first_axis(rows) > 0]] = fit.k
        return starts


def first_axis(rows: Array) -> Array:
    """The rows' scores on their first principal axis."""
    return pca(rows, 1).scores(rows)[:, 0]

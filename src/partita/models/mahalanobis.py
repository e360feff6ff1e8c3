"""The rule of the scatter criteria: the nearest mean, by Mahalanobis distance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.gaps import rows_by_pattern
from partita.data.rows import Matrix, dense, rows_with_gaps
from partita.models.centres import NearestCentre, squared_lengths
from partita.models.parts import Rule


@dataclass(frozen=True, eq=False)
class NearestMahalanobis(Rule):
    """One covariance for all clusters, or one each. It may span only r of the d dimensions.

    With one each, a cluster's log-determinant, less the least, is added to its squared distances,
    so that the nearest cluster is the one with the highest Gaussian density.
    """

    means: Array
    #: `(x - mean) @ sphering` has unit covariance, and `loading @ loading.T` is the covariance.
    spherings: Array
    loadings: Array

    kind = "mahalanobis"
    shapes = {"means": "kd", "spherings": "gdr", "loadings": "gdr"}

    def check(self, k: int, d: int) -> None:
        super().check(k, d)
        if len(self.spherings) not in (1, k):
            raise ValueError(f"{len(self.spherings)} covariances do not suit {k} clusters")

    def reordered(self, order: Array) -> Self:
        own = order if len(self.spherings) > 1 else [0]
        moved = super().reordered(order)
        return replace(moved, spherings=self.spherings[own], loadings=self.loadings[own])

    def assign(self, block: Matrix) -> Array:
        block = dense(block)
        if len(self.spherings) > 1 or rows_with_gaps(block).any():
            return super().assign(block)
        return self._sphered.assign((block - self.means[0]) @ self.spherings[0])

    def distances(self, block: Matrix) -> Array:
        block = dense(block)
        if not rows_with_gaps(block).any():
            return self._measured(block, slice(None), self.spherings)
        distances = np.empty((len(block), len(self.means)))
        for present, rows in rows_by_pattern(block):
            spherings = self.spherings
            if len(present) < block.shape[1]:
                present = present[self._spreads[present] > 0]
                spherings = self._marginal_spherings(present)
            distances[rows] = self._measured(block[rows], present, spherings)
        return distances

    def _marginal_spherings(self, columns: Array) -> Array:
        # At equal spreads, so that which columns count as redundant does not depend on units.
        spreads = self._spreads[columns, None]
        loadings = self.loadings[:, columns] / spreads
        return np.linalg.pinv(loadings, rtol=1e-9).swapaxes(1, 2) / spreads

    def _measured(self, block: Array, columns: Array | slice, spherings: Array) -> Array:
        block, means = block[:, columns], self.means[:, columns]
        if len(spherings) == 1:
            sphered = NearestCentre((means - means[0]) @ spherings[0])
            return sphered.distances((block - means[0]) @ spherings[0])
        squares = [squared_lengths((block - m) @ s) for m, s in zip(means, spherings, strict=True)]
        stretches = np.linalg.svd(spherings * self._spreads[columns, None], compute_uv=False)
        kept = stretches > 1e-10 * stretches[:, :1]
        log_dets = -2 * np.log(np.where(kept, stretches, 1)).sum(axis=1)
        return np.sqrt(np.stack(squares, axis=1) + (log_dets - log_dets.min()))

    @cached_property
    def _spreads(self) -> Array:
        return np.sqrt((self.loadings**2).sum(axis=(0, 2)))

    @cached_property
    def _sphered(self) -> NearestCentre:
        return NearestCentre(frozen((self.means - self.means[0]) @ self.spherings[0]))

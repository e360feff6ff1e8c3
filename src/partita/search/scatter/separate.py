"""Scott and Symons' criterion, Σ n_j·log det(W_j / n_j), on whitened rows."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.models.centres import squared_lengths
from partita.search.relocation import Standing
from partita.search.sampling import Sample
from partita.search.scatter.objective import Totals
from partita.search.sizes import Sizes
from partita.summaries.scatter import SINGULAR

# A singular cluster would win, but has no value. This keeps clear of where that begins.
_LEAST_SHARE = 10 * SINGULAR


class _State(NamedTuple):
    inverses: Array
    means: Array
    masses: Array
    sizes: Array
    #: Of each W_j / n_j.
    log_dets: Array


@dataclass(frozen=True)
class Separate:
    rank: int
    total_weight: float

    needs_products: ClassVar[bool] = True

    @property
    def least_size(self) -> int:
        return self.rank + 1

    def state(self, totals: Totals) -> tuple[_State, float]:
        shares, axes = _scatters(totals)
        inverses = (axes / shares[:, None]) @ axes.swapaxes(1, 2)
        log_dets = np.log(shares / np.maximum(totals.masses, 1e-300)[:, None]).sum(axis=1)
        state = _State(inverses, totals.means, totals.masses.copy(), totals.sizes.copy(), log_dets)
        return state, totals.masses @ log_dets if shares.min() > _LEAST_SHARE else math.inf

    def sweep(
        self, rows: Sample, visits: Array, state: _State, standing: Standing, allowed: Sizes
    ) -> float:
        return _sweep(rows, visits, state, standing, allowed, np.empty((2, *state.means.shape)))

    def placing_costs(self, values: Array, totals: Totals) -> Array:
        shares, axes = _scatters(totals)
        # A cluster too small to have a shape borrows the mean one.
        shares[shares[:, 0] <= _LEAST_SHARE] = shares.sum() / self.rank / self.total_weight
        variances = shares / np.where(shares[:, 0] == shares[:, -1], 1, totals.masses)[:, None]
        spherings = axes / np.sqrt(variances)[:, None]
        squares = [
            squared_lengths((values - m) @ s) for m, s in zip(totals.means, spherings, strict=True)
        ]
        return np.stack(squares, axis=1) + np.log(variances).sum(axis=1)

    def cost(self, level: float) -> float:
        return math.exp(level / self.total_weight / self.rank) * self.total_weight


def _scatters(totals: Totals) -> tuple[Array, Array]:
    shares, axes = np.linalg.eigh(totals.products - totals.sums[:, :, None] * totals.means[:, None])
    return np.maximum(shares, _LEAST_SHARE), axes


@kernel
def _sweep(
    rows: Sample, visits: Array, state: _State, standing: Standing, allowed: Sizes, work: Array
) -> float:
    values, weights, counts = rows
    inverses, means, masses, sizes, log_dets = state
    labels, rivals, own_cost, rival_cost = standing
    (k, r), gaps, pulls = means.shape, work[0], work[1]
    gain = 0.0
    for row in visits:
        a = b = int(labels[row])
        weight, leaving, joining = weights[row], np.inf, np.inf
        ratio_a = ratio_b = 1.0
        for j in range(k):
            for c in range(r):
                gaps[j, c] = values[row, c] - means[j, c]
            square = 0.0
            for c in range(r):
                pull = 0.0
                for other in range(r):
                    pull += inverses[j, c, other] * gaps[j, other]
                pulls[j, c] = pull
                square += pull * gaps[j, c]
            signed = -weight if j == a else weight
            ratio = 1 + signed * masses[j] / (masses[j] + signed) * square
            step = math.log(ratio) - r * math.log1p(signed / masses[j])
            change = signed * log_dets[j] + (masses[j] + signed) * step
            if j == a:
                own_cost[row], leaving, ratio_a = masses[j] * square, change, ratio
            elif change < joining:
                b, joining, ratio_b = j, change, ratio
        change = leaving + joining if math.isfinite(leaving) else 1e30 * weight
        rivals[row], rival_cost[row] = b, own_cost[row] + change / weight
        if not (change < -1e-9 * weight and ratio_a > 1e-7):
            continue
        if sizes[a] - counts[row] < allowed.least or sizes[b] + counts[row] > allowed.most:
            continue
        trace = 0.0
        for c in range(r):
            growth = weight * masses[a] / (masses[a] - weight) / ratio_a
            trace += inverses[a, c, c] + growth * pulls[a, c] * pulls[a, c]
        if not trace * _LEAST_SHARE < 0.5:
            continue

        for side in range(2):
            j, signed, ratio = (b, weight, ratio_b) if side else (a, -weight, ratio_a)
            share = signed / (masses[j] + signed)
            for c in range(r):
                means[j, c] += share * gaps[j, c]
                for other in range(r):
                    inverses[j, c, other] -= (
                        share * masses[j] / ratio * pulls[j, c] * pulls[j, other]
                    )
            log_dets[j] += math.log(ratio) - r * math.log1p(signed / masses[j])
            masses[j] += signed
            sizes[j] += counts[row] if side else -counts[row]
        labels[row], rivals[row] = b, a
        gain -= change
    return gain

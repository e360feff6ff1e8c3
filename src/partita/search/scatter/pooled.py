"""det W and tr W⁻¹, on rows whitened so that T = I.

Moving x from cluster a to b takes α·uuᵀ from W and adds β·vvᵀ, where u and v are x less the two
means. The new determinant and trace then follow from W⁻¹u and W⁻¹v. Each lane holds one cluster.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.simd import VECTOR_BYTES, fma, load, maximum, splat, store
from partita.models.tiles import rounded_up
from partita.search.relocation import Standing
from partita.search.sampling import Sample
from partita.search.scatter.objective import Totals
from partita.search.sizes import Sizes
from partita.summaries.scatter import SINGULAR

_LANES = VECTOR_BYTES // 8


class _State(NamedTuple):
    #: W⁻¹; then the means and W⁻¹ times them, one to a column. Rows are padded to whole registers.
    inverse: Array
    means: Array
    pulled: Array
    masses: Array
    sizes: Array


@dataclass(frozen=True)
class Pooled:
    """The level is log det W, or -log tr W⁻¹ if `by_trace`."""

    by_trace: bool
    #: Σ w·xxᵀ over the rows: I, but for the error of a sample.
    total: Array

    least_size = 1
    needs_products: ClassVar[bool] = False

    def state(self, totals: Totals) -> tuple[_State, float]:
        means, (shares, axes) = totals.means.T, self._within(totals)
        r, k = means.shape
        inverse, tables = (
            np.zeros((r, rounded_up(r, _LANES))),
            np.zeros((2 * r + 1, rounded_up(k, _LANES))),
        )
        inverse[:, :r] = (axes / shares) @ axes.T
        tables[:r, :k], tables[r:-1, :k], tables[-1, :k] = (
            means,
            inverse[:, :r] @ means,
            totals.masses,
        )
        state = _State(inverse, tables[:r], tables[r:-1], tables[-1], totals.sizes.copy())
        if shares[0] <= SINGULAR:
            return state, -math.inf
        return state, -math.log((1 / shares).sum()) if self.by_trace else np.log(shares).sum()

    def sweep(
        self, rows: Sample, visits: Array, state: _State, standing: Standing, allowed: Sizes
    ) -> float:
        work = np.zeros((3, max(state.inverse.shape[1], len(state.masses))))
        return _sweep(rows, visits, state, standing, allowed, self.by_trace, work)

    def placing_costs(self, values: Array, totals: Totals) -> Array:
        shares, axes = self._within(totals)
        metric = (axes / shares ** (2 if self.by_trace else 1)) @ axes.T
        pulled = totals.means @ metric
        return np.einsum("ij,ij->i", pulled, totals.means) - values @ (2 * pulled.T)

    def cost(self, level: float) -> float:
        return math.exp(level if self.by_trace else level / len(self.total))

    def _within(self, totals: Totals) -> tuple[Array, Array]:
        shares, axes = np.linalg.eigh(self.total - totals.sums.T @ totals.means)
        return np.maximum(shares, SINGULAR), axes


@kernel
def _sweep(
    rows: Sample,
    visits: Array,
    state: _State,
    standing: Standing,
    allowed: Sizes,
    by_trace: bool,
    work: Array,
) -> float:
    values, weights, counts = rows
    inverse, means, pulled, masses, sizes = state
    labels, rivals, own_cost, rival_cost = standing
    r, padded_r = inverse.shape
    padded_k, one = len(masses), splat(work, 1)
    u, g, changes = work[0], work[1], work[2]
    gain, trace = 0.0, 0.0
    for c in range(r):
        trace += inverse[c, c]
    for visit in range(len(visits)):
        row = np.uintp(visits[visit])
        a, weight = np.uintp(labels[row]), weights[row]
        for c in range(r):
            u[c] = values[row, c] - means[c, a]
        for first in range(0, padded_r, _LANES):
            total = splat(work, 0)
            for c in range(r):
                total = fma(load(inverse, c * padded_r + first), splat(work, u[c]), total)
            store(g, first, total)
        uu = gg = 0.0
        for c in range(r):
            uu, gg = uu + u[c] * g[c], gg + g[c] * g[c]
        rest = masses[a] - weight
        alpha = weight * masses[a] / rest if rest > 1e-9 * masses[a] else 0.0

        # With g = W⁻¹u and h = W⁻¹v, `uv` is uᵀW⁻¹v and `gh` is gᵀh.
        lane_weight, lane_alpha = splat(work, weight), splat(work, alpha)
        shrink = splat(work, 1 - alpha * uu)
        for first in range(0, padded_k, _LANES):
            vv = uv = hh = gh = splat(work, 0)
            for c in range(r):
                v = splat(work, values[row, c]) - load(means, c * padded_k + first)
                h = splat(work, g[c] + pulled[c, a]) - load(pulled, c * padded_k + first)
                vv, uv = fma(v, h, vv), fma(splat(work, u[c]), h, uv)
                hh, gh = fma(h, h, hh), fma(splat(work, g[c]), h, gh)
            beta = lane_weight * load(masses, first) / (load(masses, first) + lane_weight)
            grow, cross = fma(beta, vv, one), lane_alpha * beta * uv
            ratio = fma(cross, uv, shrink * grow)
            if by_trace:
                fall = fma(beta * shrink, hh, (cross + cross) * gh) - splat(work, alpha * gg) * grow
                store(
                    changes, first, fall / (maximum(ratio, splat(work, 1e-30)) * splat(work, trace))
                )
            else:
                store(changes, first, ratio - one)
        b, change = a, np.inf
        for j in range(len(sizes)):
            if changes[j] < change and j != labels[row]:
                b, change = np.uintp(j), changes[j]
        own = gg / trace if by_trace else uu
        rivals[row], own_cost[row], rival_cost[row] = b, own, own + change / weight
        if not (change < -1e-9 * weight * own and alpha > 0):
            continue
        if sizes[a] - counts[row] < allowed.least or sizes[b] + counts[row] > allowed.most:
            continue

        labels[row], rivals[row] = b, a
        sizes[a], sizes[b] = sizes[a] - counts[row], sizes[b] + counts[row]
        for side in range(2):
            # Joining comes first, so that W is never singular in between.
            if not _update(values, row, a if side else b, -weight if side else weight, state, work):
                return np.inf
        trace = 0.0
        for c in range(r):
            trace += inverse[c, c]
        gain += math.log1p(-change) if by_trace else -math.log1p(change)
    return gain


@kernel
def _update(
    values: Array, row: np.uintp, j: np.uintp, weight: float, state: _State, work: Array
) -> bool:
    """Adds a row to cluster j (Sherman and Morrison). False if that makes W singular."""
    inverse, means, pulled, masses, _ = state
    (r, padded_r), padded_k = inverse.shape, len(masses)
    h, step = work[1], weight / (masses[j] + weight)
    for first in range(0, padded_r, _LANES):
        total = splat(work, 0)
        for c in range(r):
            gap = splat(work, values[row, c] - means[c, j])
            total = fma(load(inverse, c * padded_r + first), gap, total)
        store(h, first, total)
    ratio = 1.0
    for c in range(r):
        ratio += step * masses[j] * (values[row, c] - means[c, j]) * h[c]
    scale = -step * masses[j] / ratio
    for first in range(0, padded_k, _LANES):
        along = splat(work, 0)
        for c in range(r):
            along = fma(load(means, c * padded_k + first), splat(work, scale * h[c]), along)
        for c in range(r):
            at = c * padded_k + first
            store(pulled, at, fma(along, splat(work, h[c]), load(pulled, at)))
    for c in range(r):
        for first in range(0, padded_r, _LANES):
            at = c * padded_r + first
            store(inverse, at, fma(load(h, first), splat(work, scale * h[c]), load(inverse, at)))
        means[c, j] += step * (values[row, c] - means[c, j])
        pulled[c, j] += step * h[c] / ratio
    masses[j] += weight
    return ratio > 1e-10

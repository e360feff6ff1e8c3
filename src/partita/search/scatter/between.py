"""`j_b` and `j_b2`, on centred rows: the spread of the means, whatever the clusters' sizes."""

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


class _State(NamedTuple):
    means: Array
    masses: Array
    sizes: Array


@dataclass(frozen=True)
class Between:
    """The level is minus Σ‖m_j‖², or minus ‖m_1 - m_2‖² if `as_pair`."""

    as_pair: bool

    least_size = 1
    needs_products: ClassVar[bool] = False

    def state(self, totals: Totals) -> tuple[_State, float]:
        state = _State(totals.means, totals.masses.copy(), totals.sizes.copy())
        return state, -float(np.vdot(self._slopes(totals), totals.means))

    def sweep(
        self, rows: Sample, visits: Array, state: _State, standing: Standing, allowed: Sizes
    ) -> float:
        return _sweep(rows, visits, state, standing, allowed, self.as_pair)

    def placing_costs(self, values: Array, totals: Totals) -> Array:
        slopes = self._slopes(totals) / np.maximum(totals.masses, 1e-300)[:, None]
        return np.einsum("ij,ij->i", slopes, totals.means) - values @ slopes.T

    def cost(self, level: float) -> float:
        return -1 / level if level < 0 else math.inf

    def _slopes(self, totals: Totals) -> Array:
        return totals.means - totals.means[::-1] if self.as_pair else totals.means


def outlying_labels(
    values: Array, k: int, min_size: int, blur: float, rng: np.random.Generator
) -> Array:
    """The best partitions are one large cluster and k - 1 smallest ones, as far out as can be."""
    labels, free = np.zeros(len(values), np.int32), np.ones(len(values), bool)
    lengths = squared_lengths(values) * np.exp(
        blur * rng.normal(size=len(values)) * rng.random() ** 4
    )
    for j in range(1, k):
        direction = values[np.where(free, lengths, -1).argmax()]
        for _ in range(min(min_size, 4) if min_size > 1 else 1):
            reach = np.where(free, values @ direction, -np.inf)
            members = np.argpartition(reach, -min_size)[-min_size:]
            direction = values[members].sum(axis=0)
        labels[members], free[members] = j, False
    return labels


@kernel
def _sweep(
    rows: Sample, visits: Array, state: _State, standing: Standing, allowed: Sizes, as_pair: bool
) -> float:
    values, weights, counts = rows
    means, masses, sizes = state
    labels, rivals, own_cost, rival_cost = standing
    k, d = means.shape
    gain = 0.0
    for row in visits:
        a = b = int(labels[row])
        weight, rest = weights[row], masses[a] - weights[row]
        step_a = -weight / rest if rest > 1e-9 * masses[a] else 0.0
        best, before = -np.inf, 0.0
        for j in range(k):
            if j == a:
                continue
            step, rise, length = weight / (masses[j] + weight), 0.0, 0.0
            for c in range(d):
                shift_a = step_a * (values[row, c] - means[a, c])
                shift = step * (values[row, c] - means[j, c])
                if as_pair:
                    rise += (shift - shift_a) * (2 * (means[j, c] - means[a, c]) + shift - shift_a)
                else:
                    rise += shift_a * (2 * means[a, c] + shift_a) + shift * (
                        2 * means[j, c] + shift
                    )
                length += means[a, c] * means[a, c] + means[j, c] * means[j, c]
            if rise > best:
                b, best, before = j, rise, length
        # New clusters are best grown from far rows, which a high cost of their own brings about.
        own = 0.0
        for c in range(d):
            own += values[row, c] * values[row, c] if step_a else 0.0
        rivals[row], own_cost[row], rival_cost[row] = b, own, own - best / weight
        if not (best > 1e-12 * before and step_a):
            continue
        if sizes[a] - counts[row] < allowed.least or sizes[b] + counts[row] > allowed.most:
            continue
        for c in range(d):
            means[a, c] += step_a * (values[row, c] - means[a, c])
            means[b, c] += weight / (masses[b] + weight) * (values[row, c] - means[b, c])
        masses[a], masses[b] = rest, masses[b] + weight
        sizes[a], sizes[b] = sizes[a] - counts[row], sizes[b] + counts[row]
        labels[row], rivals[row] = b, a
        gain += best
    return gain

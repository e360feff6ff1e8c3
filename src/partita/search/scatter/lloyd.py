"""Lloyd's steps with Nesterov's momentum, for the scatter criteria on many rows.

In a plain step, thin slices turn only a small share of the way towards a better axis, and single
moves stall long before they arrive.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import checkpoint
from partita.blocks.simd import fma, load, minimum, select_less, splat, store_whole
from partita.models.tiles import GROUP, LANES, TILE, Lens, packed, rounded_up
from partita.search.sampling import Sample
from partita.summaries.scatter import SINGULAR

_MOST_STEPS, _WINDOW = 200, 8
# Float32 products cannot show a smaller variance.
_LEAST_VARIANCE = 1e-5


class Fit(NamedTuple):
    """A partition, by its clusters' sums, and the linear rule that would next assign the rows."""

    #: log det W, -log tr W⁻¹ or the mean log det of the covariances, where T = I.
    level: float
    means: Array
    masses: Array
    #: A line for each cluster: its cost's slope along each feature, and then its offset.
    costs: Array

    @property
    def rule(self) -> Array:
        """The costs on a fixed scale."""
        return self.costs / (np.linalg.norm(self.costs[:, :-1]) or 1)


class Lloyd(ABC):
    """On whitened rows, or a sample of them. `scale` gives them unit variance."""

    def __init__(self, rows: Sample, k: int, scale: float) -> None:
        self.k, self.weights = k, frozen(rows.weights / rows.weights.sum())
        self.values = frozen(rows.values * scale, np.float32)
        self._features = frozen(self._lifted(self.values))
        self._tiles = packed(self._features, Lens(np.zeros(self._features.shape[1]), 1.0, False))[0]

    def _lifted(self, values: Array) -> Array:
        """The features in which a row's cost is linear."""
        return values

    @abstractmethod
    def _fit(self, sums: Array, masses: Array) -> Fit:
        """From each cluster's sums of features."""

    def fitted(self, labels: Array) -> Fit:
        sums, masses = np.zeros((self.k, self._features.shape[1])), np.zeros(self.k)
        before = np.full(len(labels), -1, np.int32)
        _follow(self._features, self.weights, labels.astype(np.int32), before, sums, masses)
        return self._fit(sums, masses)

    def labels(self, rule: Array) -> Array:
        narrow = np.zeros((rounded_up(self.k, GROUP), rule.shape[1]), np.float32)
        narrow[: self.k], narrow[self.k :, -1] = rule, np.inf
        labels = np.empty(rounded_up(len(self.values), TILE), np.int32)
        _cheapest(self._tiles, narrow, labels)
        return labels[: len(self.values)]

    def descend(self, rule: Array, tolerance: float, bar: float = math.inf) -> Fit:
        """Ends once several steps gain less than `tolerance`, or cannot hope to pass `bar`."""
        labels = np.full(len(self.values), -1, np.int32)
        sums, masses = np.zeros((self.k, self._features.shape[1])), np.zeros(self.k)
        best, last, levels, streak = None, None, [], 0
        for _ in range(_MOST_STEPS):
            checkpoint()
            moved = _follow(self._features, self.weights, self.labels(rule), labels, sums, masses)
            fit = self._fit(sums, masses)
            best = fit if best is None or fit.level < best.level else best
            levels.append(best.level)
            if not (moved and math.isfinite(fit.level)):
                break
            if len(levels) > _WINDOW:
                gain = levels[-1 - _WINDOW] - best.level
                if gain < tolerance or best.level - 6 * gain > bar:
                    break
            streak = streak // 2 if fit.level > best.level else streak
            rule = plain = fit.rule
            if last is not None:
                rule = plain + streak / (streak + 3) * (plain - last)
            last, streak = plain, streak + 1
        assert best
        return best


class PooledLloyd(Lloyd):
    def __init__(self, rows: Sample, k: int, scale: float, by_trace: bool) -> None:
        super().__init__(rows, k, scale)
        self.by_trace, rounded = by_trace, self.values.astype(np.float64)
        shares, axes = np.linalg.eigh((rounded.T * self.weights) @ rounded)
        self._whitening = axes / np.sqrt(np.maximum(shares, SINGULAR))

    def _fit(self, sums: Array, masses: Array) -> Fit:
        """B = GᵀG has the eigenvalues of GGᵀ, which is only k×k."""
        roots = np.sqrt(np.maximum(masses, 1e-14))[:, None]
        factor = sums @ self._whitening / roots
        between, axes = np.linalg.eigh(factor @ factor.T)
        shares = np.maximum(1 - between, SINGULAR)
        metric = (axes / shares ** (2 if self.by_trace else 1)) @ axes.T
        pulled = metric @ factor @ self._whitening.T / roots
        rest = sums.shape[1] - self.k
        level = -math.log((1 / shares).sum() + rest) if self.by_trace else np.log(shares).sum()
        level = math.inf if masses.min() < 1e-12 else level if shares[-1] > SINGULAR else -math.inf
        means = sums / roots**2
        costs = np.column_stack([-2 * pulled, (pulled * means).sum(axis=1)])
        return Fit(level, means, masses.copy(), costs)


class SeparateLloyd(Lloyd):
    """Each cluster has a covariance of its own, so costs are linear in the cells' products too."""

    def _lifted(self, values: Array) -> Array:
        first, second = self._pairs = np.triu_indices(values.shape[1])
        return np.hstack([values, values.take(first, axis=1) * values.take(second, axis=1)])

    def _fit(self, sums: Array, masses: Array) -> Fit:
        (first, second), d = self._pairs, self.values.shape[1]
        means, squares = np.hsplit(sums / np.maximum(masses, 1e-14)[:, None], [d])
        covariances = -means[:, :, None] * means[:, None]
        covariances[:, second, first] += squares  # Only the lower triangle is read.
        variances, axes = np.linalg.eigh(covariances)
        is_flat = variances.min() < _LEAST_VARIANCE
        variances = np.maximum(variances, _LEAST_VARIANCE)
        precisions, log_dets = (axes / variances[:, None]) @ axes.mT, np.log(variances).sum(axis=1)
        pulled = np.einsum("jab,jb->ja", precisions, means)
        bends = precisions[:, first, second] * (1 + (first != second))
        costs = np.column_stack([-2 * pulled, bends, (pulled * means).sum(axis=1) + log_dets])
        return Fit(math.inf if is_flat else masses @ log_dets, means, masses.copy(), costs)


@kernel
def _cheapest(tiles: Array, rule: Array, labels: Array) -> None:
    """Each row's cluster under a linear rule. BLAS takes thrice as long over so few clusters."""
    k, d = len(rule), rule.shape[1] - 1
    for first in range(0, len(labels), TILE):
        low = high = splat(tiles, np.inf)
        low_label = high_label = number = splat(tiles, 0)
        for j in range(0, k, GROUP):
            a0 = b0 = splat(tiles, rule[np.uintp(j), np.uintp(d)])
            a1 = b1 = splat(tiles, rule[np.uintp(j + 1), np.uintp(d)])
            a2 = b2 = splat(tiles, rule[np.uintp(j + 2), np.uintp(d)])
            a3 = b3 = splat(tiles, rule[np.uintp(j + 3), np.uintp(d)])
            for column in range(d):
                at = first * d + column * TILE
                a, b = load(tiles, at), load(tiles, at + LANES)
                slope = splat(tiles, rule[np.uintp(j), column])
                a0, b0 = fma(a, slope, a0), fma(b, slope, b0)
                slope = splat(tiles, rule[np.uintp(j + 1), column])
                a1, b1 = fma(a, slope, a1), fma(b, slope, b1)
                slope = splat(tiles, rule[np.uintp(j + 2), column])
                a2, b2 = fma(a, slope, a2), fma(b, slope, b2)
                slope = splat(tiles, rule[np.uintp(j + 3), column])
                a3, b3 = fma(a, slope, a3), fma(b, slope, b3)
            for a, b in ((a0, b0), (a1, b1), (a2, b2), (a3, b3)):
                low_label, low = select_less(a, low, number, low_label), minimum(a, low)
                high_label, high = select_less(b, high, number, high_label), minimum(b, high)
                number += splat(tiles, 1)
        store_whole(labels, first, low_label)
        store_whole(labels, first + LANES, high_label)


@kernel
def _follow(
    values: Array, weights: Array, new: Array, labels: Array, sums: Array, masses: Array
) -> int:
    """Moves the rows whose label has changed, and counts them. -1 is no cluster yet."""
    moved = 0
    for row in range(len(labels)):
        a, b = labels[row], new[row]
        if a != b:
            for j, weight in ((b, weights[row]), (a, -weights[row])):
                if j >= 0:
                    masses[j] += weight
                    for column in range(values.shape[1]):
                        sums[np.uintp(j), column] += weight * values[row, column]
            labels[row], moved = b, moved + 1
    return moved

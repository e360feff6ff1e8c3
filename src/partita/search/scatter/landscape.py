"""A scatter criterion as the global strategy sees it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.models.centres import squared_lengths
from partita.search.optimum import Optimum, rebalanced
from partita.search.relocation import Standing, blank_standing, relocated
from partita.search.sampling import Sample
from partita.search.scatter.objective import Objective, Totals, totals_of
from partita.search.sizes import Sizes, in_rows, preferring, transported

_WORK_PER_CALL = 1 << 27
_LEAST_ROWS_FOR_SHORTLIST = 400

Start = Callable[[Generator], Array]


@dataclass(frozen=True)
class Descent:
    """Passes of single-row exchanges, each followed by short ones over the closest calls."""

    objective: Objective
    rows: Sample
    k: int
    tolerance: float
    passes: int

    def run(
        self, state: Any, level: float, labels: Array, sizes: Sizes, bar: float = math.inf
    ) -> Optimum:
        """Changes `state` and `labels` in place."""
        standing, gains, everyone = blank_standing(labels), list[float](), np.arange(len(labels))
        cost, over = self.objective.cost(level), not math.isfinite(level)
        while not over and len(gains) < self.passes:
            gain = last = self.sweep(everyone, state, standing, sizes)
            if len(labels) >= _LEAST_ROWS_FOR_SHORTLIST and 0 < gain < math.inf:
                margins = standing.rival_cost - standing.own_cost
                closest = np.flatnonzero(margins <= np.sort(margins[:: len(labels) // 128])[16])
                while 0.03 * gain < last < math.inf:
                    last = self.sweep(closest, state, standing, sizes)
                    gain += last
            gains.append(gain)
            level -= gain
            before, cost = cost, self.objective.cost(level)
            hopeless = len(gains) > 2 and cost - 6 * (before - cost) > bar
            over = not 0 < gain < math.inf or before - cost < self.tolerance * cost or hopeless
        return Optimum(standing, cost, gains, over)

    def sweep(self, visits: Array, state: Any, standing: Standing, sizes: Sizes) -> float:
        d, gain = self.rows.values.shape[1], 0.0
        step = 1 + _WORK_PER_CALL // (
            d * (d * self.k if self.objective.needs_products else d + self.k)
        )
        for first in range(0, len(visits), step):
            checkpoint()
            gain += self.objective.sweep(
                self.rows, visits[first : first + step], state, standing, sizes
            )
            if gain == math.inf:
                break
        return gain


@dataclass(frozen=True)
class ScatterLandscape(Descent):
    sizes: Sizes
    #: Each start draws one kind from each of these groups, and keeps the best outcome.
    starts: Sequence[Sequence[Start]]
    #: The share of relocations that only hand a far group to another cluster.
    handovers: float = 0.0

    def start(self, rng: Generator) -> Optimum:
        kinds = [group[int(rng.integers(len(group)))] for group in self.starts]
        return min((self.settle(kind(rng)) for kind in kinds), key=lambda found: found.cost)

    def relocate(self, optimum: Optimum, count: int, rng: Generator) -> Optimum:
        if optimum.cost == math.inf:
            return self.start(rng)
        if self.handovers and rng.random() < self.handovers:
            labels = optimum.labels.copy()
            labels[far_group(self.rows.values, self.rows.weights, rng)] = rng.integers(self.k)
        else:
            labels = relocated(optimum.standing, self.rows.weights, self.k, count, rng)
        return self.settle(labels, optimum.cost)

    def separations(self, first: Optimum, second: Optimum) -> Array:
        """The share of two clusters' rows that they do not have in common."""
        pairs = first.labels * self.k + second.labels
        shared = np.bincount(pairs, minlength=self.k**2).reshape(self.k, self.k)
        return 1 - 2 * shared / (shared.sum(axis=1)[:, None] + shared.sum(axis=0) + 1)

    def combine(self, first: Optimum, kept: Array, second: Optimum, taken: Array) -> Optimum:
        a, b = self.totals(first.labels), self.totals(second.labels)
        costs = [self.objective.placing_costs(self.rows.values, totals) for totals in (a, b)]
        costs = [cost - cost.min(axis=1, keepdims=True) for cost in costs]
        mixed = np.hstack([costs[0][:, kept], costs[1][:, taken]])
        return self.settle(mixed.argmin(axis=1).astype(np.int32))

    def totals(self, labels: Array) -> Totals:
        return totals_of(self.rows, labels, self.k, self.objective.needs_products)

    @property
    def counts(self) -> Array:
        return self.rows.counts

    def settle(self, labels: Array, bar: float = math.inf) -> Optimum:
        totals, least = self.totals(labels), self.objective.least_size
        if least > 1 and totals.sizes.min() < least:
            # With rows to spare, or the cluster would keep the accidental shape of its first few.
            roomy = Sizes(min(2 * least, len(labels) // self.k))
            limits = in_rows(roomy, labels, self.counts, self.k)
            costs = preferring(self.placing_costs(labels), labels)
            labels = transported(costs, *limits)
            totals = self.totals(labels)
        if not self.sizes.are_tight(totals.sizes.sum(), self.k):
            state, level = self.objective.state(totals)
            found = self.run(state, level, labels, Sizes(least - 0.5), bar)
            if self.sizes.allow(state.sizes) or found.cost > bar:
                return found
        return rebalanced(self, labels, bar)

    def within_sizes(self, labels: Array) -> Optimum:
        return self.run(*self.objective.state(self.totals(labels)), labels, self.sizes)

    def placing_costs(self, labels: Array) -> Array:
        costs = self.objective.placing_costs(self.rows.values, self.totals(labels))
        return costs * self.rows.weights[:, None]


def far_group(values: Array, weights: Array, rng: Generator) -> Array:
    """A row that is most likely far out, and those that reach about as far its way."""
    chances = np.cumsum(weights * squared_lengths(values) ** 1.5)
    row = values[chances.searchsorted(rng.random() * chances[-1])]
    return np.flatnonzero(values @ row >= rng.uniform(0.3, 0.95) * (row @ row))

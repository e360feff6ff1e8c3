"""A local optimum of single-row exchanges, and what k-means and the scatter criteria do with it."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.search.problem import Problem
from partita.search.relocation import Standing
from partita.search.sizes import Sizes, in_rows, transported
from partita.search.strategy import Landscape, Plan, explore

#: The passes that a descent may take when the caller sets no limit.
MOST_PASSES = 1000
_EXACT = 1e-13
# A trial is given up once this many times its last gain would not bring it below the bar.
_MOST_TRANSPORTS, _HOPE = 100, 10
_MOST_TRADING_ROWS, _MOST_TRADES = 300, 32


class Optimum(NamedTuple):
    standing: Standing
    cost: float
    #: What each pass gained.
    gains: list[float]
    converged: bool

    @property
    def labels(self) -> Array:
        return self.standing.labels


class Found(NamedTuple):
    """The outcome on all rows."""

    labels: Array
    gains: list[float]
    converged: bool

    @property
    def excess(self) -> Array:
        """How much was still to be gained after each pass."""
        return np.cumsum([0.0, *self.gains[:0:-1]])[::-1]


class Exchanging(Landscape[Optimum], Protocol):
    """A landscape of partitions whose sizes are limited."""

    @property
    def k(self) -> int: ...
    @property
    def sizes(self) -> Sizes: ...
    @property
    def tolerance(self) -> float: ...
    @property
    def passes(self) -> int: ...
    @property
    def counts(self) -> Array:
        """How many rows of the data each row stands for."""

    def settle(self, labels: Array, bar: float = np.inf) -> Optimum:
        """Descends from any `labels`, which it may change, to clusters of allowed sizes."""

    def within_sizes(self, labels: Array) -> Optimum:
        """Descends from `labels`, which it changes, by single moves that the sizes allow."""

    def placing_costs(self, labels: Array) -> Array:
        """n×k: to first order, what each row would cost in each of these clusters."""


def searched(landscape: Any, plan: Plan, problem: Problem, start: Array | None) -> Found:
    """Refines `start`, or explores, on a landscape of all rows. Then no single move helps."""
    exact, k = replace(landscape, tolerance=_EXACT), problem.k
    if start is not None:
        best = exact.settle(start.astype(np.int32))
        if problem.sizes != Sizes() and problem.sizes.allow(np.bincount(start, minlength=k)):
            # Settling first ignores the limits, and so could end above the start.
            best = min(best, exact.within_sizes(start.astype(np.int32)), key=lambda o: o.cost)
        return Found(best.labels, best.gains, best.converged)
    optima = explore(landscape, plan, problem.seed)
    rough = optima[0]
    if problem.max_passes is None and _at_a_limit(rough, landscape):
        rough = min((_polished(exact, each) for each in optima), key=lambda o: o.cost)
    passes_left = landscape.passes - len(rough.gains)
    if not rough.gains or rough.gains[-1] == 0 or passes_left == 0:
        return Found(rough.labels, rough.gains, rough.converged)
    fine = replace(exact, passes=passes_left).within_sizes(rough.labels)
    return Found(fine.labels, rough.gains + fine.gains, fine.converged)


def rebalanced(landscape: Exchanging, labels: Array, bar: float) -> Optimum:
    """Assigns all rows at once within the sizes, and descends, for as long as that helps.

    This is Bradley, Bennett and Demiriz's constrained k-means (2000), for any of the criteria.
    """
    k, prices, best = landscape.k, np.zeros(landscape.k), None
    for _ in range(min(landscape.passes, _MOST_TRANSPORTS)):
        limits = in_rows(landscape.sizes, labels, landscape.counts, k)
        costs = landscape.placing_costs(labels)
        found = landscape.within_sizes(transported(costs, *limits, prices))
        gain = float(best.cost) - float(found.cost) if best else np.inf
        best = found if best is None or gain > 0 else best
        if not gain > landscape.tolerance * best.cost or best.cost - _HOPE * gain > bar:
            break
        labels = best.labels
    assert best
    return best


def _at_a_limit(optimum: Optimum, landscape: Exchanging) -> bool:
    sizes, (least, most) = np.bincount(optimum.labels), landscape.sizes
    return bool(1 < least == sizes.min() or sizes.max() == most)


def _polished(landscape: Exchanging, optimum: Optimum) -> Optimum:
    """Where no row can move alone, two may trade places. That matters only among few rows."""
    best = min(optimum, rebalanced(landscape, optimum.labels, np.inf), key=lambda o: o.cost)
    n = len(best.labels)
    while n <= _MOST_TRADING_ROWS:
        checkpoint()
        labels, costs = best.labels, landscape.placing_costs(best.labels)
        rises = costs[:, labels] - costs[np.arange(n), labels, None]
        pairs = np.argwhere(labels[:, None] < labels)
        for pair in pairs[(rises + rises.T)[tuple(pairs.T)].argsort(kind="stable")[:_MOST_TRADES]]:
            traded = labels.copy()
            traded[pair] = labels[pair[::-1]]
            if (trial := landscape.within_sizes(traded)).cost < best.cost * (1 - 1e-12):
                best = trial
                break
        else:
            break
    return best

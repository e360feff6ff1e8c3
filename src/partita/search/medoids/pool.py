"""The global search for medoids, among a pool of candidate rows.

Only the distances from the rows to the pool are held. A pass over all candidates, tile by tile,
finds those that would improve the best solution most, and they form the next pool.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint, run
from partita.data.positions import subsample
from partita.data.rows import Matrix
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.search.medoids.swaps import KICK_DRAWS, add_terms, improved
from partita.search.strategy import Plan, explore

_POOL_CELLS = 1 << 25
_SCREEN_ROWS, _SCREEN_CANDIDATES = 192, 384
_WORTH_THREADS = 40_000
# Cells that the kicks of one kernel call may visit, which keeps it to about half a second.
_CELLS_PER_CALL = 1 << 30
_MOST_SCREENINGS = 8


class Effort(NamedTuple):
    #: Rows to search among. Beyond that, a sample stands for them.
    rows: int
    #: Candidates in a pool, if memory allows.
    pool: int
    plan: Plan
    #: Kicks in one relocation: a fixed number and more for each medoid, times a boost for size.
    kicks: int
    kicks_per_medoid: float
    most_boost: float = 1
    #: Contenders for a large cluster's centre that are measured against all its rows.
    finalists: int = 256
    #: Whether rows outside the first pool are tried too.
    screens: bool = True


_ONE_WALK = Plan(patience=1, relocations=1)
EFFORTS = {
    "quick": Effort(4_000, 512, _ONE_WALK, 2, 0.2, finalists=64, screens=False),
    "normal": Effort(20_000, 1536, _ONE_WALK._replace(starts=2), 4, 0.5, most_boost=3),
    "thorough": Effort(
        30_000,
        3072,
        Plan(starts=12, population=6, generations=5, patience=2, relocations=4),
        16,
        2.0,
        finalists=1024,
    ),
}


class Medoids(NamedTuple):
    """Positions in the pool, and the sum of distances to them."""

    chosen: Array
    cost: float


@dataclass(frozen=True)
class _Pool:
    """The landscape of one pool of candidates."""

    candidates: Array
    matrix: Array
    weights: Array
    k: int
    kicks: int = 0

    def descend(self, chosen: Array, draws: Array | None = None) -> Medoids:
        draws = np.empty((0, KICK_DRAWS)) if draws is None else draws
        return Medoids(*improved(self.matrix, self.weights, chosen, draws))

    def start(self, rng: Generator) -> Medoids:
        return self.descend(rng.permutation(len(self.candidates))[: self.k])

    def relocate(self, optimum: Medoids, count: int, rng: Generator) -> Medoids:
        return self.descend(optimum.chosen, rng.random((self.kicks, KICK_DRAWS)))

    def separations(self, first: Medoids, second: Medoids) -> Array:
        return self.matrix[np.ix_(self.candidates[first.chosen], second.chosen)]

    def combine(self, first: Medoids, kept: Array, second: Medoids, taken: Array) -> Medoids:
        # Both may offer the same row. Others of `first` then fill the places left.
        offered = np.concatenate([first.chosen[kept], second.chosen[taken], first.chosen])
        return self.descend(_first_distinct(offered, self.k))


@dataclass(frozen=True)
class Swapper:
    """Searches for k medoids among some points."""

    metric: Metric
    points: Matrix
    weights: Array
    k: int
    effort: Effort

    def best(self, seed: int, start: Array | None = None) -> Array:
        """The positions of the medoids. A `start` is only descended from."""
        n, rng = len(self.weights), np.random.default_rng(seed)
        if start is None and n > (most := max(self.effort.rows, 4 * self.k)):
            sample, smaller = self._sampled(most, rng)
            return sample[smaller.best(seed)]
        size = max(min(self.effort.pool, _POOL_CELLS // n), 3 * self.k)
        if start is not None:
            return self._screened(start, size, rng)
        if n <= 1.5 * size:
            return self._explored(np.arange(n), seed)
        medoids = self._explored(self._shuffled(rng)[:size], seed)
        return self._screened(medoids, size, rng) if self.effort.screens else medoids

    def _sampled(self, size: int, rng: Generator) -> tuple[Array, "Swapper"]:
        """Priority sampling: the first priority left out gives the rest their unbiased weights."""
        chances, priorities = self._priorities(rng)
        highest = np.argpartition(priorities, -size - 1)[-size - 1 :]
        sample = np.sort(highest[1:])
        weights = self.weights[sample] * np.maximum(1, priorities[highest[0]] / chances[sample])
        return sample, replace(self, points=self.points[sample], weights=frozen(weights))

    def _explored(self, candidates: Array, seed: int) -> Array:
        pool = self._pool(candidates)
        plan = self.effort.plan._replace(threaded=pool.matrix.size > _WORTH_THREADS)
        return candidates[explore(pool, plan, seed)[0].chosen]

    def _priorities(self, rng: Generator) -> tuple[Array, Array]:
        """Each row's chance to be drawn, which is greater if it is remote, and a draw."""
        n = len(self.weights)
        landmarks = subsample(n, min(4 * self.k, 256), rng)
        remoteness = self._grid(landmarks).reduced(lambda gaps: gaps.min(axis=1))
        chances = self.weights * (
            2 + remoteness / (np.average(remoteness, weights=self.weights) or 1)
        )
        return chances, chances / (1 - rng.random(n))

    def _shuffled(self, rng: Generator) -> Array:
        return np.argsort(-self._priorities(rng)[1])

    @cached_property
    def _scale(self) -> float:
        """A power of two, so that whole distances stay exact in single precision."""
        first = Grid.of(self.metric, self.points[:1], self.points).strip(slice(0, 1))
        return math.ldexp(1, -math.frexp(first.max())[1])

    def _screened(self, medoids: Array, size: int, rng: Generator) -> Array:
        """Searches on among the most promising candidates, until no row is a better medoid."""
        for turn in range(_MOST_SCREENINGS):
            promising = self._promising(medoids)
            if promising is None:
                break
            offered = np.concatenate([medoids, promising[: size // 2], self._shuffled(rng)])
            medoids = self._improved(_first_distinct(offered, size), None if turn else rng)
            if size >= len(self.weights):
                break
        return medoids

    def _improved(self, candidates: Array, rng: Generator | None) -> Array:
        """Descends from the first k candidates. With `rng`, it also walks on from there."""
        pool = self._pool(candidates)
        best = pool.descend(np.arange(self.k))
        if rng is not None:
            walks = run(lambda rng: pool.relocate(best, 1, rng), rng.spawn(self.effort.plan.starts))
            best = min(walks, key=lambda walk: walk.cost)
        return candidates[best.chosen]

    def _promising(self, medoids: Array) -> Array | None:
        """All rows, the best replacements for each medoid first. None if no swap gains."""
        n, scale = len(self.weights), self._scale
        slots, gaps = _two_nearest(self._grid(medoids).in_single_precision(self._scale))
        blocks = [
            (rows, (self.weights[rows], slots[:, rows].copy(), gaps[:, rows].copy()))
            for rows in _stretches(n, _SCREEN_ROWS)
        ]

        def best_swaps(candidates: slice) -> tuple[Array, Array]:
            grid = self._grid(candidates)
            table = np.zeros((self.k + 1, grid.width))
            for rows, terms in blocks:
                checkpoint()
                add_terms(frozen(grid.strip(rows) * scale, np.float32), *terms, table)
            return table[-1] + table[:-1].min(axis=0), table[:-1].argmin(axis=0)

        found = run(best_swaps, _stretches(n, _SCREEN_CANDIDATES), "trying swaps")
        costs, replaced = map(np.concatenate, zip(*found, strict=True))
        if not costs.min() < (1 - 1e-7) * (gaps[0] @ self.weights):
            return None
        grouped = np.lexsort((costs, replaced))
        ranks = np.arange(n) - np.searchsorted(replaced[grouped], replaced[grouped])
        return grouped[np.lexsort((costs[grouped], ranks))]

    def _pool(self, candidates: Array) -> _Pool:
        # More rows have more local optima.
        boost = min(max(len(self.weights) / 500, 1), self.effort.most_boost)
        kicks = int(boost * (self.effort.kicks + self.effort.kicks_per_medoid * self.k))
        matrix = frozen(self._grid(candidates).in_single_precision(self._scale))
        # A kick makes several swaps, each over a few k-ths of the matrix, and scans the table.
        cells_per_kick = 32 * matrix.size // self.k + 4 * self.k * len(candidates)
        kicks = min(kicks, max(2, _CELLS_PER_CALL // cells_per_kick))
        return _Pool(candidates, matrix, self.weights, self.k, kicks)

    def _grid(self, candidates: Array | slice) -> Grid:
        return Grid.of(self.metric, self.points, self.points[candidates])


def _stretches(n: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, n)) for start in range(0, n, length)]


def _first_distinct(values: Array, count: int) -> Array:
    return values[np.sort(np.unique(values, return_index=True)[1])[:count]]


def _two_nearest(distances: Array) -> tuple[Array, Array]:
    padded = np.pad(distances, ((0, 0), (0, 1)), constant_values=np.inf)
    slots = np.argpartition(padded, 1, axis=1)[:, :2]
    return slots.T, np.take_along_axis(padded, slots, axis=1).T

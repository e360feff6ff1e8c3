"""The global search, for any family that can descend to a local optimum.

A *walk* moves clusters from where they help least to where the error is high, and descends
again after each move: several at a time at first (Fritzke's breathing k-means), then one.
Several walks form a population, whose members are *recombined* by matching their clusters and
taking one of each pair (Gribel and Vidal's HG-means).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint, run
from partita.blocks.progress import announce

# Costs that differ by a smaller share than this are the same optimum.
_SAME = 1e-8


class Costed(Protocol):
    @property
    def cost(self) -> float:
        """Not negative, and lower is better."""


Optimum = TypeVar("Optimum", bound=Costed)


class Landscape(Protocol[Optimum]):
    """Each method returns a new local optimum, changes no argument, and is safe from threads."""

    def start(self, rng: Generator) -> Optimum: ...

    def relocate(self, optimum: Optimum, count: int, rng: Generator) -> Optimum:
        """Moves up to `count` clusters. It may stop early once it cannot beat `optimum`."""

    def separations(self, first: Optimum, second: Optimum) -> Array:
        """How far each cluster of `first` (a row) is from each cluster of `second`."""

    def combine(self, first: Optimum, kept: Array, second: Optimum, taken: Array) -> Optimum:
        """Descends from the clusters `kept` of `first` and the clusters `taken` of `second`."""


class Plan(NamedTuple):
    """How much to search. It fixes the result, whatever the number of threads."""

    #: Walks from fresh starts, and how many of the best form the population.
    starts: int = 1
    population: int = 1
    #: Rounds in which each member is recombined with another, and then walks.
    generations: int = 0
    #: A walk ends after `patience` failures in a row, or after `relocations` in all.
    patience: int = 0
    relocations: int = 0
    #: How many clusters a fresh start moves at once, until that fails.
    batch: int = 1
    #: Gains below this share of the cost are kept, but count as failures.
    negligible: float = 0.0
    #: False where a descent is too short to be worth handing to a thread.
    threaded: bool = True
    #: Once this many fresh walks share the best optimum, none is recombined. 0 stands for all.
    quorum: int = 0


def explore(
    landscape: Landscape[Optimum], plan: Plan, seed: int, known: Sequence[Optimum] = ()
) -> list[Optimum]:
    """The best distinct optima found, best first. Those `known` join the first population."""

    def each(task: Callable[[Generator], Optimum], count: int, generation: int) -> list[Optimum]:
        announce("searching", generation / (plan.generations + 1))
        streams = [np.random.default_rng([seed, generation, turn]) for turn in range(count)]
        return run(task, streams) if plan.threaded else [task(rng) for rng in streams]

    def founder(rng: Generator) -> Optimum:
        return walk(landscape, landscape.start(rng), plan, rng)

    def child(rng: Generator) -> Optimum:
        first, second = rng.permutation(len(population))[:2]
        mixed = _recombined(landscape, population[first], population[second], rng)
        return walk(landscape, mixed, plan._replace(batch=1), rng)

    founders = each(founder, plan.starts, 0)
    population = _fittest([*known, *founders], plan.population)
    votes = sum(found.cost <= population[0].cost * (1 + _SAME) for found in founders)
    settled = len(population) == 1 or 0 < plan.quorum <= votes
    for generation in range(1, 1 if settled else plan.generations + 1):
        children = each(child, plan.population, generation)
        population = _fittest(population + children, plan.population)
    announce("searching", 1.0)
    return population


def walk(landscape: Landscape[Optimum], start: Optimum, plan: Plan, rng: Generator) -> Optimum:
    """The best optimum met while relocating clusters from `start`."""
    best, count, failures = start, plan.batch, 0
    for _ in range(plan.relocations):
        if failures >= plan.patience or best.cost == 0:
            break
        checkpoint()
        trial = landscape.relocate(best, count, rng)
        if trial.cost < best.cost * (1 - max(plan.negligible, _SAME)):
            failures = 0
        elif count > 1:
            count //= 2
        else:
            failures += 1
        if trial.cost < best.cost:
            best = trial
    return best


def _fittest(optima: list[Optimum], count: int) -> list[Optimum]:
    distinct: list[Optimum] = []
    for optimum in sorted(optima, key=lambda optimum: optimum.cost):
        if not distinct or optimum.cost > distinct[-1].cost * (1 + _SAME):
            distinct.append(optimum)
    return distinct[:count]


def _recombined(
    landscape: Landscape[Optimum], first: Optimum, second: Optimum, rng: Generator
) -> Optimum:
    partners = _matched(landscape.separations(first, second))
    keep = rng.random(len(partners)) < 0.5
    return landscape.combine(first, np.flatnonzero(keep), second, partners[~keep])


def _matched(separations: Array) -> Array:
    """A partner column for each row. Pairs that are each other's nearest are matched first."""
    partners = np.empty(len(separations), np.intp)
    rows = columns = np.arange(len(separations))
    while len(rows):
        left = separations[rows][:, columns]
        choices = left.argmin(axis=1)
        mutual = left.argmin(axis=0)[choices] == np.arange(len(rows))
        partners[rows[mutual]] = columns[choices[mutual]]
        rows, columns = rows[~mutual], np.delete(columns, choices[mutual])
    return partners

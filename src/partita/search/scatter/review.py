"""Searches on, among enough rows that chance does not pick the optimum.

A small sample's best slices follow its own noise. Here the optima that it gave, and slices across
promising axes, descend on many rows. The best are then mutated, and descend again.
"""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.progress import announce
from partita.blocks.runner import per_row
from partita.data.positions import subsample
from partita.data.rows import dense
from partita.measures.geometric import unit_rows
from partita.models.tiles import Lens
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.landscape import KMeansLandscape
from partita.search.problem import Problem
from partita.search.sampling import Sample, sample_of, whole
from partita.search.scatter.landscape import far_group
from partita.search.scatter.lloyd import Fit, Lloyd, PooledLloyd, SeparateLloyd
from partita.search.scatter.outcome import Form
from partita.search.scatter.pursuit import best_slices, distinct, ica_axes, parting_axes
from partita.search.sizes import Sizes
from partita.search.strategy import Plan, walk
from partita.summaries.span import Span

# In levels, which are logarithms of the criterion.
_ROUGH, _FINE, _SAME, _FLAT, _HOPELESS = 1e-3, 1e-4, 1e-3, 0.025, math.log(5)
_ICA_BATCH, _BROOD, _PATIENCE = 16, 6, 6


class Review(NamedTuple):
    """How much to search."""

    #: The rows on which all starts descend, and those on which the best of them go on.
    first_rows: int
    rows: int
    #: Axes of each kind; the optima that go on; and rounds of mutations on either set of rows.
    axes: int
    population: int
    first_generations: int
    generations: int


def reviewed(
    problem: Problem, span: Span, form: Form, sample: Sample, optima: list[Array], plan: Review
) -> tuple[Sample, Array] | None:
    """From the labels of optima on a whitened sample: more rows, and their best allowed labels.

    None if slices have no hope.
    """
    k, rng = problem.k, np.random.default_rng(problem.seed)
    scale = math.sqrt(problem.rows.n if problem.weights is None else problem.weights.sum())
    kind = SeparateLloyd if form.sphering == "each" else partial(PooledLloyd, by_trace=form.trace)
    lloyd = partial(kind, k=k, scale=scale)
    searched = lloyd(sample)
    known = [searched.fitted(labels) for labels in optima]
    if not math.isfinite(best := min(fit.level for fit in known)):
        return None
    columns = list(unit_rows(np.linalg.inv(span.whitening).T))
    sides = [parting_axes(fit.means, fit.masses, plan.axes // 8, rng) for fit in known]
    # A column of few values can be sliced far better than any axis near it.
    columns = sorted(columns, key=lambda axis: _sliced(searched, axis).level)[: plan.axes // 4]
    axes = np.concatenate([columns, distinct(np.concatenate(sides), plan.axes // 2)])
    by_determinant = form.sphering == "within" and not form.trace
    if by_determinant and min(_sliced(searched, axis).level for axis in axes) > best + _HOPELESS:
        return None

    large = _whitened(problem, span, plan.rows)
    some = subsample(len(large.values), plan.first_rows, problem.seed)
    first, second = lloyd(Sample(*(each[some] for each in large))), lloyd(large)
    natural = searched.fitted(_k_means(sample, k, scale, rng))
    pivots = unit_rows(natural.means)
    parting = parting_axes(natural.means, natural.masses, plan.axes // 2, rng)
    starts = rng.normal(size=(-(-plan.axes // _ICA_BATCH), _ICA_BATCH, span.rank))
    found = run(partial(ica_axes, second.values, second.weights), list(starts))
    ica = distinct(np.concatenate(found), plan.axes)
    known += run(partial(_sliced, first), [*axes, *parting, *ica])
    population = _winnowed(first, known, _ROUGH, 3 * plan.population)
    noisy = len(some) < len(large.values) / 2
    generations, seed = plan.first_generations, problem.seed
    population = _evolved(first, population, pivots, generations, _ROUGH, seed, noisy)
    if noisy:  # An axis that stands out only among many rows may have been lost among few.
        population += run(partial(_sliced, second), list(ica[: 2 * plan.population]))
    population = _winnowed(second, population, _FINE, plan.population)
    population = _evolved(second, population, pivots, plan.generations, _FINE, seed + 1, False)
    for fit in population:
        labels = second.labels(fit.rule)
        if problem.sizes.allow(np.bincount(labels, large.counts, k)):
            return large, labels
    return None


def _k_means(rows: Sample, k: int, scale: float, rng: Generator) -> Array:
    pool = DensePool(*rows, Lens(np.zeros(rows.values.shape[1]), scale, False))
    plain = KMeansLandscape(pool, k, Sizes(), 1e-3, 20)
    return walk(plain, plain.start(rng), Plan(patience=4, relocations=2 * k), rng).labels


def _whitened(problem: Problem, span: Span, size: int) -> Sample:
    if problem.rows.n <= size:
        rows = whole(dense(problem.rows.values), problem.weights)
    else:
        rows = sample_of(problem, size, span.whiten)
    return rows._replace(values=frozen(per_row(span.whiten, [rows.values], 8 * span.rank)))


def _winnowed(rows: Lloyd, fits: list[Fit], tolerance: float, count: int) -> list[Fit]:
    """The last steps of a descent are most of its work, so only the better fits take them."""
    for slack, kept in ((30, 2 * count), (1, count)):
        descend = partial(rows.descend, tolerance=slack * tolerance)
        fits = _fittest(run(descend, [fit.rule for fit in fits]), kept)
    return fits


def _evolved(
    rows: Lloyd,
    population: list[Fit],
    pivots: Array,
    generations: int,
    tolerance: float,
    seed: int,
    noisy: bool,
) -> list[Fit]:
    """`noisy` says that the rows are a small sample."""
    size, levels = len(population), list[float]()

    def child(turn: tuple[int, int]) -> Fit:
        rng = np.random.default_rng([seed, *turn])
        parent = population[int(len(population) * rng.random() ** 2)]
        start = _mutated(rows, parent, pivots, rng)
        return rows.descend(start.rule, tolerance, population[0].level + 50 * tolerance)

    for generation in range(generations):
        announce("searching more rows", generation / generations)
        if not population or population[0].level == -math.inf:
            break
        levels.append(population[0].level)
        # Where many optima are about equal, a search that has stalled has only noise left to fit.
        stalled = generation >= _PATIENCE and levels[-1 - _PATIENCE] - levels[-1] < _SAME
        if noisy and stalled and population[len(population) // 2].level < levels[-1] + _FLAT:
            break
        children = run(child, [(generation, turn) for turn in range(_BROOD)])
        population = _fittest(population + children, max(size, _BROOD))
    return population


def _sliced(rows: Lloyd, axis: Array) -> Fit:
    return rows.fitted(best_slices(rows.values @ axis.astype(np.float32), rows.weights, rows.k))


def _mutated(rows: Lloyd, fit: Fit, pivots: Array, rng: Generator) -> Fit:
    """Slices are cut afresh across a turned axis. Otherwise one cluster starts anew."""
    axis, dominance = _leading_axis(fit)
    if dominance > 0.9 and rng.random() < 0.85:
        # Turning towards a natural cluster shifts that one along the axis, and leaves the rest.
        towards = rng.uniform(0.2, 0.9) * rng.choice([-1, 1]) * pivots[rng.integers(len(pivots))]
        if rng.random() < 0.4:
            towards = 0.02 * 20 ** rng.random() * unit_rows(rng.normal(size=(1, len(axis))))[0]
        return _sliced(rows, unit_rows((axis + towards)[None])[0])
    gone, rule = int(rng.integers(rows.k)), fit.rule
    rule[gone, -1] = 1e30
    labels = rows.labels(rule)
    if rng.random() < 0.4:
        labels[far_group(rows.values, rows.weights, rng)] = gone
    else:
        labels[_half(rows, fit, labels, rng)] = gone
    return rows.fitted(labels)


def _half(rows: Lloyd, fit: Fit, labels: Array, rng: Generator) -> Array:
    """The rows on one side of a cluster, most likely a large one."""
    host = labels[rng.integers(len(labels))]
    members = np.flatnonzero(labels == host)
    gaps = rows.values[members] - fit.means[host].astype(np.float32)
    # A few power steps lean the cut towards the widest direction.
    across = rng.normal(size=gaps.shape[1])
    for _ in range(rng.integers(4)):
        across = (gaps @ across) @ gaps
    return members[gaps @ across > 0]


def _leading_axis(fit: Fit) -> tuple[Array, float]:
    """The axis that the rule mostly looks along, and its share of the rule."""
    slopes = fit.costs[:, : fit.means.shape[1]]
    _, lengths, axes = np.linalg.svd(slopes * np.sqrt(fit.masses)[:, None], False)
    return axes[0], lengths[0] ** 2 / (lengths @ lengths + 1e-300)


def _fittest(fits: Iterable[Fit], count: int) -> list[Fit]:
    kept: list[Fit] = []
    for fit in sorted((fit for fit in fits if fit.level < math.inf), key=lambda fit: fit.level):
        if not any(_alike(fit, other) for other in kept):
            kept.append(fit)
        if len(kept) == count:
            break
    return kept


def _alike(fit: Fit, other: Fit) -> bool:
    """Whether they are near in level, and each mean has one of the other's close by."""
    gaps = ((fit.means[:, None] - other.means) ** 2).sum(axis=2).min(axis=1)
    return not fit.level - other.level > 5 * _SAME and fit.masses @ gaps < 0.02

"""Searches on for det W and tr W⁻¹, on enough rows that chance does not pick the optimum.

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
from partita.models.centres import squared_lengths
from partita.models.tiles import Lens
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.landscape import KMeansLandscape
from partita.search.problem import Problem
from partita.search.sampling import Sample, sample_of, whole
from partita.search.scatter.lloyd import Fit, Lloyd
from partita.search.scatter.objective import Totals, totals_of
from partita.search.scatter.pooled import Pooled
from partita.search.scatter.pursuit import best_slices, distinct, ica_axes, parting_axes
from partita.search.sizes import Sizes
from partita.search.strategy import Plan, walk
from partita.summaries.span import Span

# In levels, which are logarithms of the criterion.
_ROUGH, _FINE, _SAME, _HOPELESS = 1e-3, 1e-4, 1e-3, math.log(5)
_ICA_BATCH, _BROOD = 16, 6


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
    problem: Problem, span: Span, by_trace: bool, sample: Sample, optima: list[Array], plan: Review
) -> tuple[Pooled, Totals] | None:
    """From the labels of optima on a whitened sample: the best clusters of allowed sizes.

    None if there is no call to search on.
    """
    k, rng = problem.k, np.random.default_rng(problem.seed)
    scale = math.sqrt(problem.rows.n if problem.weights is None else problem.weights.sum())
    lloyd = partial(Lloyd, k=k, by_trace=by_trace, scale=scale)
    searched = lloyd(sample)
    known = [searched.fitted(labels) for labels in optima]
    if not math.isfinite(best := min(fit.level for fit in known)):
        return None
    columns = list(unit_rows(np.linalg.inv(span.whitening).T))
    parting = [parting_axes(fit.means, fit.masses, plan.axes // 8, rng) for fit in known]
    # A column of few values can be sliced far better than any axis near it.
    columns = sorted(columns, key=lambda axis: _sliced(searched, axis).level)[: plan.axes // 4]
    axes = np.concatenate([columns, distinct(np.concatenate(parting), plan.axes // 2)])
    sliceable = by_trace or min(_sliced(searched, a).level for a in axes) < best + _HOPELESS
    if not sliceable and max(fit.level for fit in known) < best + _SAME:
        return None

    large = _whitened(problem, span, plan.rows)
    some = subsample(len(large.values), plan.first_rows, problem.seed)
    first, second = lloyd(Sample(*(each[some] for each in large))), lloyd(large)
    natural = searched.fitted(_k_means(sample, k, scale, rng))
    pivots = unit_rows(natural.means)
    if sliceable:
        axes = np.concatenate(
            [axes, parting_axes(natural.means, natural.masses, plan.axes // 2, rng)]
        )
        starts = rng.normal(size=(-(-plan.axes // _ICA_BATCH), _ICA_BATCH, span.rank))
        found = run(partial(ica_axes, second.values, second.weights), list(starts))
        axes = np.concatenate([axes, distinct(np.concatenate(found), plan.axes)])
        known += run(partial(_sliced, first), list(axes))
    population = _descended(first, known, _ROUGH, 3 * plan.population)
    population = _evolved(first, population, pivots, plan.first_generations, _ROUGH, problem.seed)
    population = _descended(second, population, _FINE, plan.population)
    # Firm clusters show on few rows, but the best axis for slices does not.
    if sliceable:
        population = _evolved(second, population, pivots, plan.generations, _FINE, problem.seed + 1)
    for fit in population:
        totals = totals_of(large, second.labels(fit.rule), k, False)
        if problem.sizes.allow(totals.sizes):
            return Pooled(by_trace, second.total * (large.weights.sum() / scale**2)), totals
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


def _descended(rows: Lloyd, starts: list[Fit], tolerance: float, count: int) -> list[Fit]:
    return _fittest(run(lambda fit: rows.descend(fit.rule, tolerance), starts), count)


def _evolved(
    rows: Lloyd, population: list[Fit], pivots: Array, generations: int, tolerance: float, seed: int
) -> list[Fit]:
    size = len(population)

    def child(turn: tuple[int, int]) -> Fit:
        rng = np.random.default_rng([seed, *turn])
        parent = population[int(len(population) * rng.random() ** 2)]
        start = _mutated(rows, parent, pivots, rng)
        return rows.descend(start.rule, tolerance, population[0].level + 50 * tolerance)

    for generation in range(generations):
        announce("searching more rows", generation / generations)
        if not population or population[0].level == -math.inf:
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
    labels[_far_group(rows, rng) if rng.random() < 0.4 else _half(rows, fit, labels, rng)] = gone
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


def _far_group(rows: Lloyd, rng: Generator) -> Array:
    """A row that is most likely far out, and those that reach about as far its way."""
    chances = np.cumsum(rows.weights * squared_lengths(rows.values) ** 1.5)
    row = rows.values[chances.searchsorted(rng.random() * chances[-1])]
    return np.flatnonzero(rows.values @ row >= rng.uniform(0.3, 0.95) * (row @ row))


def _leading_axis(fit: Fit) -> tuple[Array, float]:
    """The axis that the rule mostly looks along, and its share of the rule."""
    _, lengths, axes = np.linalg.svd(fit.pulled * np.sqrt(fit.masses)[:, None], False)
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

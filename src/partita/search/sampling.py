"""Weighted samples to search on, which keep far and small clusters in view.

A row's chance grows with its weight, and with its share of the error around rough centres. Its
weight in the sample is its own over that chance, so the sample's sums estimate those of all rows.
One pass draws it: the error is first guessed from a pilot, and any excess is thinned out after.
"""

import operator
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.copying import taken
from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.runner import fold
from partita.data.distinct import distinct_rows
from partita.data.rows import Matrix, dense
from partita.models.nearest import Targets, nearest, pass_cost
from partita.models.tiles import lens_for, packed
from partita.search.problem import Problem
from partita.search.seeding import seeded_labels
from partita.search.sizes import Sizes
from partita.summaries.moments import kernel_weights, moments

_PILOT_ROWS, _MOST_ROUGH_CENTRES = 1024, 12
# A smaller rough cluster gets no centre, so that its rows stand out by their error.
_LEAST_ROUGH_SIZE = 12
_SHARE_BY_ERROR = 0.4
_MOST_TOP_UPS = 4

View = Callable[[Matrix], Array]


class Sample(NamedTuple):
    values: Array
    weights: Array
    #: How many rows of the data each one stands for.
    counts: Array


class _Catch(NamedTuple):
    """The rows drawn from one block, with the weight, error and chance of each."""

    values: Array
    facts: Array
    block_error: float


def whole(values: Array, weights: Array | None) -> Sample:
    ones = frozen(np.ones(values.shape[0]))
    return Sample(values, ones if weights is None else frozen(weights), ones)


def sample_of(problem: Problem, size: int, view: View = dense) -> Sample:
    """About `size` dense rows. `view` gives the columns in which distance counts."""
    rng, enough = np.random.default_rng(problem.seed), 2 * problem.k
    sample, known = _drawn(problem, size, view, None, rng), 0
    # Where nearly all rows are copies of a few, the rare ones decide. Look for those still unseen.
    for _ in range(_MOST_TOP_UPS):
        before, known = known, distinct_rows(replace(problem.rows, values=sample.values), enough)
        if known in (before, enough):
            break
        more = _drawn(problem, size, view, view(np.unique(sample.values, axis=0)), rng)
        values, weights, counts = map(np.concatenate, zip(sample, more, strict=True))
        sample = Sample(values, frozen(weights / 2), frozen(np.maximum(counts / 2, 1)))
    return sample


def sized_sample(problem: Problem, size: int, view: View = dense) -> tuple[Sample, Sizes]:
    """A sample, and its limits. Rows must count alike for limits that bind to be met exactly."""
    if problem.max_size is None and not problem.sizes.are_tight(problem.rows.n / 4, problem.k):
        return sample_of(problem, size, view), problem.sizes
    some = problem.sample(size)
    return whole(dense(some.rows.values), some.weights), some.sizes


def _drawn(
    problem: Problem, size: int, view: View, centres: Array | None, rng: Generator
) -> Sample:
    weights = problem.weights
    targets, typical_error = _rough_fit(problem, view, centres, rng)
    total_weight = problem.rows.n if weights is None else float(weights.sum())
    # Half by count, so that a few heavy rows do not make up the whole sample.
    by_count, by_weight = (
        (1 - _SHARE_BY_ERROR) * size / 2 / total for total in (problem.rows.n, total_weight)
    )

    def by_error(total_error: float) -> float:
        return _SHARE_BY_ERROR * size / max(total_error, 1e-30 * total_weight)

    def catch(block: Matrix, weights: Array | None) -> list[_Catch]:
        distances = nearest(view(block), targets)[1]
        # Luck comes from the block's contents, since a task may not know its position.
        luck = np.random.default_rng([problem.seed, zlib.crc32(distances[:256].tobytes())])
        rows, facts = np.empty(len(distances), np.intp), np.empty((len(distances), 3))
        rates = by_count, by_weight, by_error(typical_error * total_weight)
        count, error = _draw(
            distances, kernel_weights(weights), rates, luck.random(256), rows, facts
        )
        return [_Catch(dense(taken(block, rows[:count])), facts[:count].copy(), error)]

    cost = pass_cost(*targets.centres.shape)
    catches = fold(catch, [problem.rows.values, weights], operator.add, cost, "sampling")
    own_weights, errors, chances = np.concatenate([caught.facts for caught in catches]).T
    total_error = sum(caught.block_error for caught in catches)
    due = np.minimum(chances, by_count + by_weight * own_weights + by_error(total_error) * errors)
    kept = np.flatnonzero(rng.random(len(due)) * chances <= due)
    values = np.concatenate([caught.values for caught in catches])
    catches.clear()
    values = values.take(kept, axis=0)
    return Sample(values, frozen((own_weights / due)[kept]), frozen(1 / due[kept]))


def thinned(sample: Sample, size: int, seed: int) -> Sample:
    """About `size` of a sample's rows. Those that were certain to be drawn still are."""
    certain = sample.counts == 1
    share = min(1.0, max(size - certain.sum(), size / 2) / len(certain))
    rows = np.flatnonzero(certain | (np.random.default_rng(seed).random(len(certain)) < share))
    growth = np.where(certain[rows], 1, 1 / share)
    weights, counts = sample.weights[rows] * growth, sample.counts[rows] * growth
    return Sample(sample.values.take(rows, axis=0), frozen(weights), frozen(counts))


def _rough_fit(
    problem: Problem, view: View, centres: Array | None, rng: Generator
) -> tuple[Targets, float]:
    """Rough centres, and the mean squared distance to them of the rows in their clusters."""
    k, rows = min(problem.k, _MOST_ROUGH_CENTRES), rng.integers(problem.rows.n, size=_PILOT_ROWS)
    pilot = frozen(view(taken(problem.rows.values, rows)))
    lens = lens_for(pilot, problem.metric_class.spherical)
    if centres is None:
        labels = seeded_labels(packed(pilot, lens)[0], np.ones(len(rows)), k, rng)
        summary = moments(pilot, labels, k)
        large = summary.counts >= _LEAST_ROUGH_SIZE
        centres, pilot = summary.means[large], pilot[large[labels]]
    targets = Targets.of(lens, lens.seen(centres))
    return targets, float(np.square(nearest(pilot, targets)[1], dtype=np.float64).mean())


@kernel
def _draw(
    distances: Array,
    weights: Array,
    rates: tuple[float, float, float],
    luck: Array,
    rows: Array,
    facts: Array,
) -> tuple[int, float]:
    """Lays the chances end to end, with one mark in each unit, and takes the rows that hold one."""
    way, passed, mark = 0.0, 0, luck[0]
    count, total_error = 0, 0.0
    for row in range(len(distances)):
        weight = weights[row] if len(weights) else 1.0
        error = weight * min(np.float64(distances[row]) * distances[row], 1e100)
        total_error += error
        chance = rates[0] + rates[1] * weight + rates[2] * error
        if chance < 0.5:
            way += chance
            if way <= mark:
                continue
            hits = 0
            while mark < way:
                passed, hits = passed + 1, hits + 1
                mark = passed + luck[passed % len(luck)]
            chance /= hits
        else:
            chance = 1.0
        rows[count] = row
        facts[count, 0], facts[count, 1], facts[count, 2] = weight, error, chance
        count += 1
    return count, total_error

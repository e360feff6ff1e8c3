"""`hyperplane` and `hypersphere`: explores a sample, then refines geometric fits on all rows."""

import math
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import per_row
from partita.data.advice import Advice, Option
from partita.data.labels import NOISE, cluster_sums
from partita.data.positions import subsample
from partita.data.rows import dense
from partita.models.geometry import GEOMETRIES, PLANE
from partita.models.shapes import NearestPlane, NearestSphere
from partita.models.trimmed import Trimmed
from partita.search.problem import Criterion, Problem, Solution
from partita.search.shapes.explore import Cloud, Trial, explore
from partita.search.sizes import Sizes, transported
from partita.summaries.likelihood import classification_bic
from partita.summaries.moments import moments

MOST_COLUMNS = 256
# Independent explorations, and the rounds of each.
_EFFORTS = {"quick": (1, 8), "normal": (2, 24), "thorough": (8, 64)}
_MOST_PASSES = 100
# On this many rows or more, passes end once one gains less than this share of the cost.
_REHEARSED_ROWS, _LEAST_GAIN = 40_000, 1e-4


class _Fit(NamedTuple):
    shapes: Array
    labels: Array
    limits: Array
    history: tuple[float, ...]
    converged: bool


def search(problem: Problem) -> Solution:
    _check(problem)
    values = dense(problem.rows.values)
    cloud, origin, unit = _cloud(problem, values)
    sizes = problem.sizes._replace(least=max(problem.min_size, cloud.rows_per_shape))
    fit = _refined(cloud, *_start(problem, cloud, origin, unit), sizes, problem.max_passes)
    nearest = _rule(cloud, fit, origin, unit)
    weight = 1.0 if problem.weights is None else float(problem.weights.mean())
    history = tuple(cost * weight * unit**2 for cost in fit.history)
    centres = nearest.centres if isinstance(nearest, NearestSphere) else nearest.means
    rule = Trimmed(nearest, fit.limits * unit) if problem.outliers else nearest
    return Solution(fit.labels, history[-1], rule, history, fit.converged, centres)


def _check(problem: Problem) -> None:
    name, n, d = problem.criterion.name, problem.rows.n, problem.rows.d
    geometry = GEOMETRIES[name]
    if d > MOST_COLUMNS:
        raise ValueError(f"{name} takes up to {MOST_COLUMNS} columns, not {d}. Reduce them first")
    if n < problem.k * (needed := d + geometry.extra_rows):
        raise ValueError(
            Advice(
                f"a {geometry.noun} in {d} columns takes {needed} rows to fix, so ",
                Option("k", problem.k),
                f" needs {problem.k * needed} rows, but there are {n}",
            )
        )


def _cloud(problem: Problem, values: Array) -> tuple[Cloud, Array, float]:
    """The rows around their median, in units of their median distance from it."""
    glimpse = values[:: 1 + len(values) // 20_000].astype(np.float64)
    origin = np.median(glimpse, axis=0)
    lengths = np.linalg.norm(glimpse - origin, axis=1)
    unit = float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
    columns = np.subtract(values.T, origin[:, None], order="C")
    columns /= unit
    weights = np.ones(len(values)) if problem.weights is None else problem.weights
    # On a grid, many rows line up exactly by chance. Rounding to it counts as noise.
    steps = np.diff(np.sort(glimpse, axis=0), axis=0)
    grid = steps[steps > 0].min() if steps.any() else 0.0
    rounding = 4 * np.finfo(values.dtype).eps * (np.abs(origin).max() + unit)
    finest = max(float(max(grid / 6, rounding)) / unit, 1e-8)
    geometry = GEOMETRIES[problem.criterion.name]
    cloud = Cloud(geometry, frozen(columns), weights / weights.mean(), problem.outliers, finest)
    return cloud, origin, unit


def _start(problem: Problem, cloud: Cloud, origin: Array, unit: float) -> tuple[Array, float]:
    """Shapes to refine, and a first limit on the distance of their rows."""
    labels = problem.start_labels
    if problem.start_centres is not None:
        centres = (problem.start_centres - origin) / unit
        labels = ((centres**2).sum(axis=1)[:, None] - 2 * centres @ cloud.columns).argmin(axis=0)
    if labels is None:
        best = _explored(problem, cloud)
        if problem.rows.n < 4 * _REHEARSED_ROWS:
            return best.shapes, best.limit
        # The many small steps that are left are taken on a sample, where they are cheap.
        some = _sample(problem, cloud, _REHEARSED_ROWS, np.random.default_rng(problem.seed))
        sizes = Sizes(cloud.rows_per_shape)
        return _refined(some, best.shapes, best.limit, sizes, None).shapes, best.limit
    members = labels == np.arange(problem.k)[:, None]
    shapes = np.array([cloud.geometry.estimate(cloud.columns, cloud.weights * m) for m in members])
    return shapes, 4 * float(np.median(cloud.distances(shapes).min(axis=0)[labels != NOISE]))


def _explored(problem: Problem, cloud: Cloud) -> Trial:
    runs, rounds = _EFFORTS[problem.effort]
    sampler, *streams = np.random.default_rng(problem.seed).spawn(runs + 1)
    size = max(2000, problem.k * max(100, 20 * cloud.rows_per_shape))
    if problem.rows.n > size:
        cloud = _sample(problem, cloud, size, sampler)
    trials = run(lambda rng: explore(cloud, problem.k, rounds, rng), streams, "fitting shapes")
    return reduce(cloud.better, trials)


def _sample(problem: Problem, cloud: Cloud, size: int, rng: np.random.Generator) -> Cloud:
    if problem.weights is None:
        chosen = subsample(problem.rows.n, size, rng)
    else:
        chosen = rng.choice(problem.rows.n, size, p=cloud.weights / cloud.weights.sum())
    return replace(cloud, columns=frozen(cloud.columns[:, chosen]), weights=np.ones(size))


def _refined(cloud: Cloud, shapes: Array, limit: float, sizes: Sizes, passes: int | None) -> _Fit:
    """Assigns and fits in turn. Each pass ends with a fit, so its cost is that of its labels."""
    fit = _Fit(shapes, np.empty(0, np.int32), np.full(len(shapes), limit), (), False)
    for _ in range(passes or _MOST_PASSES):
        labels, limits = _assigned(cloud, fit.shapes, limit, sizes)
        if np.array_equal(labels, fit.labels):
            return fit._replace(limits=limits, converged=True)
        shapes, cost = _fitted(cloud, labels, fit.shapes)
        # Rows can trade places without end at a limit, or to keep a least size.
        if cost in fit.history or (fit.history and not cloud.outliers and cost > fit.history[-1]):
            return fit._replace(converged=True)
        fit = _Fit(shapes, labels, limits, (*fit.history, cost), False)
        gain = abs(fit.history[-2] - cost) if fit.history[1:] else math.inf
        if len(labels) >= _REHEARSED_ROWS and gain < _LEAST_GAIN * cost:
            return fit._replace(converged=True)
    return fit


def _assigned(cloud: Cloud, shapes: Array, guess: float, sizes: Sizes) -> tuple[Array, Array]:
    def nearest_in(block: Array) -> Array:
        distances = cloud.geometry.distances(block.T, shapes)
        return np.column_stack([distances.argmin(axis=0), distances.min(axis=0)])

    closest, nearest = per_row(nearest_in, [cloud.columns.T], 4 * shapes.size).T
    closest = closest.astype(np.int32)
    limits = cloud.limits(closest, nearest, len(shapes), guess)
    labels = np.where(nearest > limits[closest], NOISE, closest)
    if not sizes.allow(cluster_sums(labels, len(shapes))):
        labels = _resized(cloud, shapes, limits, sizes)
    return labels, limits


def _resized(cloud: Cloud, shapes: Array, limits: Array, sizes: Sizes) -> Array:
    """Labels that give each shape an allowed size, even with rows that lie beyond the limit."""
    distances = cloud.distances(shapes)
    # Beyond the limit distance hardly counts, so that clutter takes no place from a shape's rows.
    costs = (np.minimum(distances, limits.max()) ** 2 + 1e-6 * distances**2) * cloud.weights
    labels, least = transported(costs.T, *sizes), int(sizes.least)
    for cluster in range(len(shapes)):
        members = np.flatnonzero(labels == cluster)
        spare = members[np.argsort(distances[cluster, members], kind="stable")[least:]]
        labels[spare[distances[cluster, spare] > limits[cluster]]] = NOISE
    return labels.astype(np.int32)


def _fitted(cloud: Cloud, labels: Array, starts: Array) -> tuple[Array, float]:
    def fit_one(cluster: int) -> tuple[Array, float]:
        members = np.flatnonzero(labels == cluster)
        columns, weights = cloud.columns.take(members, axis=1), cloud.weights[members]
        shape = cloud.geometry.fit(columns, weights, starts[cluster])
        return shape, float(cloud.geometry.distances(columns, shape[None])[0] ** 2 @ weights)

    shapes, costs = zip(*run(fit_one, range(len(starts))), strict=True)
    return np.array(shapes), sum(costs)


def _rule(cloud: Cloud, fit: _Fit, origin: Array, unit: float) -> NearestPlane | NearestSphere:
    """The shapes in the rows' own units."""
    vectors, scalars = fit.shapes[:, :-1], fit.shapes[:, -1] * unit
    if cloud.geometry is not PLANE:
        return NearestSphere(vectors * unit + origin, scalars)
    # A normal's sign is arbitrary, so its largest entry is made positive.
    signs = np.sign(vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)])
    members = [fit.labels == cluster for cluster in range(len(vectors))]
    means = np.array([np.average(cloud.columns[:, m], 1, cloud.weights[m]) for m in members])
    spreads = np.array([cloud.columns[:, m].std(axis=1) for m in members])
    offsets = signs * (scalars - vectors @ origin)
    return NearestPlane(signs[:, None] * vectors, offsets, means * unit + origin, spreads * unit)


def _judge(problem: Problem, solution: Solution) -> float:
    """Only the distance across a shape is modelled. An outlier may lie anywhere."""
    rows, k = problem.rows, problem.k
    weights = np.ones(rows.n) if problem.weights is None else problem.weights
    masses = np.bincount(solution.labels + 1, weights, k + 1)
    everything = moments(rows.values, np.zeros(rows.n, np.int32), 1, problem.weights)
    width = 12 * everything.total_ss / masses.sum() / rows.d
    noise = 2 * math.pi * math.e * solution.value / masses[1:].sum()
    # Exact shapes leave only rounding error, and more of them leave no less.
    log_spread = math.log(max(noise / width, 1e-20)) * masses[1:].sum() / masses.sum()
    return classification_bic(masses[masses > 0], log_spread, k * (rows.d + 2.0), rows.n)


# Shapes can lie in clutter that outnumbers them, so they find their outliers themselves.
CRITERIA = [Criterion(name, search, finds_outliers=True, judge=_judge) for name in GEOMETRIES]

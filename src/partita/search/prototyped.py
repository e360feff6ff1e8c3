"""From the labels of a search that goes by neighbours to a solution with a rule for new rows."""

from collections.abc import Callable

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.labels import NOISE
from partita.data.positions import stratified
from partita.data.rows import dense
from partita.models.parts import Rule
from partita.models.prototypes import NearestPrototype
from partita.models.reach import fences, sparing
from partita.models.trimmed import Trimmed
from partita.search.problem import Problem, Solution
from partita.search.sizes import preferring, transported
from partita.summaries.proximity.knn import Knn

PROTOTYPED_ROWS, _LEAST_PER_CLUSTER = 10_000, 30
_MOST_SPARSE_COLUMNS = 2000
_REACHED_SHARE, _SLACK = 0.998, 1.1


def points_of(problem: Problem) -> Array:
    if problem.rows.sparse and problem.rows.d > _MOST_SPARSE_COLUMNS:
        raise ValueError(
            f"{problem.criterion.name} makes sparse rows dense, so it takes up to "
            f"{_MOST_SPARSE_COLUMNS:,} columns, not {problem.rows.d:,}. Use auto, or j_w"
        )
    return frozen(dense(problem.rows.values))


def prototyped(
    problem: Problem,
    points: Array,
    labels: Array,
    cores: Array,
    value: Callable[[Array], float],
    near: Knn | None = None,
) -> Solution:
    """Honours the sizes and `outliers`. An outlier lies on far thinner ground than its cluster."""
    k, weights = problem.k, problem.weights
    if not problem.sizes.allow(np.bincount(labels)):
        rule: Rule = _prototypes(problem, points, labels, near)[0]
        costs = per_row(rule.distances, [points], rule.row_cost() / 16)
        labels = transported(preferring(costs, labels), *problem.sizes)
    if problem.outliers:
        limits = sparing(fences(cores, labels, k, weights), cores, labels, problem.min_size)
        labels = np.where(cores > limits[labels], NOISE, labels).astype(np.int32)
    rule, drawn = _prototypes(problem, points, labels, near)
    if problem.outliers:
        distances = rule.own_distances(points[drawn], own := labels[drawn])
        reaches = [np.quantile(distances[own == j], _REACHED_SHARE) for j in range(k)]
        rule = Trimmed(rule, _SLACK * np.array(reaches))
    found = value(frozen(labels))
    return Solution(labels, found, rule, (found,))


def _prototypes(
    problem: Problem, points: Array, labels: Array, near: Knn | None
) -> tuple[NearestPrototype, Array]:
    """From a sample that has every cluster. Also gives that sample's positions."""
    drawn = stratified(labels, PROTOTYPED_ROWS, problem.seed, _LEAST_PER_CLUSTER)
    if len(drawn := drawn[labels[drawn] != NOISE]) == len(labels):
        return NearestPrototype.of(points, labels, problem.weights, near), drawn
    weights = None if problem.weights is None else frozen(problem.weights[drawn])
    return NearestPrototype.of(points[drawn], labels[drawn], weights), drawn

"""The searches' quality on generated problems, for where the public ones are absent."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import shortest_path

import partita as pt
from benchmarks.suites.shapes import disguised, error


def path_lengths(rng, n=100):
    """Of a connected graph with 2n edges that cost 1 to 100, as in OR-Library's p-median sets."""
    starts = np.r_[np.arange(1, n), rng.integers(n, size=n + 1)]
    ends = np.r_[rng.integers(np.arange(1, n)), rng.integers(n, size=n + 1)]
    costs = np.zeros((n, n))
    costs[starts, ends] = rng.integers(1, 101, 2 * n)
    return shortest_path(costs, directed=False)


def proven_optimum(distances, k):
    """By integer programming. Variable (i, j) is 1 if j serves i, and (j, j) if j is a medoid."""
    n = len(distances)
    cells = sparse.eye_array(n * n, format="csr")
    medoids = cells[np.arange(n) * (n + 1)]
    constraints = [
        LinearConstraint(sparse.kron(sparse.eye_array(n), np.ones((1, n))), 1, 1),
        LinearConstraint(cells - sparse.vstack([medoids] * n), ub=0),
        LinearConstraint(medoids.sum(axis=0), k, k),
    ]
    options = {"integrality": np.eye(n).ravel(), "bounds": Bounds(0, 1)}
    return milp(
        distances.ravel(), constraints=constraints, options={"mip_rel_gap": 0}, **options
    ).fun


@pytest.mark.parametrize("k", [5, 10, 20, 33])
def test_thorough_medoids_reach_the_proven_optimum(k):
    distances = path_lengths(np.random.default_rng(k))
    result = pt.cluster(distances, k, "medoid", metric="precomputed", effort="thorough")
    assert result.value == pytest.approx(proven_optimum(distances, k))


def test_mean_gap_of_kmeans_to_the_best_known_values(iris):
    best = {2: 152.34795176, 5: 46.44618205, 10: 25.83405482, 15: 18.40832163, 20: 14.2208352}
    best |= {25: 11.59873856, 30: 9.5552868, 40: 6.74258333, 50: 4.83858333}
    assert np.mean([pt.cluster(iris[0], k, "j_w").value / best[k] - 1 for k in best]) < 0.003


def star(rng, k):
    """50 rows on each line of a star with k points, and a function of rows' distances to them."""
    angles = 2 * np.pi * np.arange(k) / k
    normals, offset = np.c_[np.cos(angles), np.sin(angles)], np.cos(np.pi * (k // 2 - (k > 5)) / k)
    along = rng.uniform(-1, 1, (k, 50, 1)) * np.sqrt(1 - offset**2)
    rows = offset * normals[:, None] + along * (normals[:, None, ::-1] * [-1, 1])
    return rows.reshape(-1, 2), lambda X: np.abs(X @ normals.T - offset)


def circles(rng, k):
    turns = 2 * np.pi * np.arange(k) / k
    centres, angles = 0.4 * np.c_[np.cos(turns), np.sin(turns)], rng.uniform(0, 2 * np.pi, (k, 50))
    rows = centres[:, None] + 0.5 * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return rows.reshape(-1, 2), lambda X: np.abs(np.linalg.norm(X[:, None] - centres, axis=2) - 0.5)


@pytest.mark.parametrize(
    ("draw", "k", "clutter"), [(star, 5, 0), (star, 11, 0), (star, 5, 250), (circles, 5, 250)]
)
def test_crossing_shapes_are_within_three_points_of_the_true_models(draw, k, clutter):
    rng = np.random.default_rng(0)
    rows, distances_of = draw(rng, k)
    X = np.r_[rows + rng.normal(0, 0.0075, rows.shape), rng.uniform(-1, 1, (clutter, 2))]
    truth = np.r_[np.arange(k).repeat(50), np.full(clutter, -1)]
    nearest, gaps = distances_of(X).argmin(axis=1), distances_of(X).min(axis=1)
    least = min(error(truth, np.where(gaps <= limit, nearest, -1)) for limit in gaps)
    X, truth = disguised(X, truth, rng)
    result = pt.cluster(X, k, "hyperplane" if draw is star else "hypersphere", outliers=clutter > 0)
    assert error(truth, result.labels) <= least + 3

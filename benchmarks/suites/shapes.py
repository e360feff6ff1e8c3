"""Lines and circles among clutter, against the error that the true models make."""

import csv
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

import partita as pt
from benchmarks.harness import blobs, data_folder, header, row, timed

TRIALS = 5


def error(truth, labels):
    """Percentage of rows misplaced under the best matching of clusters. -1 matches only -1."""
    table = np.zeros((truth.max() + 2, labels.max() + 2))
    np.add.at(table, (truth + 1, labels + 1), 1)
    matched = table[1:, 1:][linear_sum_assignment(-table[1:, 1:])].sum()
    return 100 * (1 - (matched + table[0, 0]) / len(truth))


def disguised(points, truth, rng):
    """The same rows, shuffled, rotated, rescaled by up to a million and shifted."""
    order = rng.permutation(len(points))
    rotation = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    moved = (points[order] @ rotation + rng.normal(0, 100, 2)) * 10 ** rng.uniform(-6, 6)
    return moved, truth[order]


def reference(data):
    folder = data_folder(data, "shapes")
    header("set", "true models, %", "mean error, %", "worst, %", "seconds")
    for case in csv.DictReader((folder / "reference.csv").read_text().splitlines()):
        table = np.loadtxt(folder / f"{case['dataset']}.csv", delimiter=",", skiprows=1)
        criterion = "hyperplane" if case["model"] == "line" else "hypersphere"
        options = {"k": int(case["k"]), "criterion": criterion, "outliers": case["outliers"] != "0"}
        errors, times = [], []
        for seed in range(TRIALS):
            X, truth = disguised(
                table[:, :2], table[:, 2].astype(int) - 1, np.random.default_rng(seed)
            )
            seconds, result = timed(lambda: pt.cluster(X, seed=seed, **options), 0)  # noqa: B023
            errors.append(error(truth, result.labels))
            times.append(seconds)
        floor = case["error_with_true_models"]
        row(case["dataset"], floor, np.mean(errors), max(errors), np.median(times))


def planted(criterion, n, d, k, clutter, rng):
    """Rows near k random shapes that cross one another, then uniform clutter."""
    truth = np.where(np.arange(n) < clutter * n, -1, np.arange(n) % k)
    X = rng.uniform(-1, 1, (n, d))
    for shape in range(k):
        members = truth == shape
        if criterion == "hyperplane":
            normal = np.linalg.qr(rng.normal(size=(d, 1)))[0][:, 0]
            X[members] -= np.outer(X[members] @ normal - rng.uniform(-0.3, 0.3), normal)
        else:
            rays = rng.normal(size=(members.sum(), d))
            rays *= rng.uniform(0.3, 0.5) * np.sqrt(d) / np.linalg.norm(rays, axis=1)[:, None]
            X[members] = rng.uniform(-0.4, 0.4, d) + rays
    return X + rng.normal(0, 0.005, X.shape), truth


def dimensions(data):
    header("criterion", "rows", "columns", "k", "clutter", "error, %", "seconds")
    cases = [(2000, 3, 5, 0.3), (2000, 6, 4, 0.3), (2000, 12, 3, 0)]
    for criterion in ("hyperplane", "hypersphere"):
        for n, d, k, clutter in [*cases, (1_000_000, 3, 5, 0.3)]:
            X, truth = planted(criterion, n, d, k, clutter, np.random.default_rng(0))
            seconds, result = timed(lambda: pt.cluster(X, k, criterion, outliers=clutter > 0), 0)  # noqa: B023
            row(criterion, n, d, k, clutter, error(truth, result.labels), seconds)


def shapeless(_):
    """Six Gaussian clusters, which hold no planes or spheres, so that descents are slow."""
    X = blobs(1_000_000, 3, 6, 2.0)[0]
    header("1,000,000 × 3, k = 6", "passes over all rows", "seconds")
    for kind in (pt.KPlanes, pt.KShells):
        kind(2, effort="quick").fit(X[:300])
        seconds, model = timed(partial(kind(6).fit, X), 0)
        row(kind.__name__, model.n_iter_, seconds)


PARTS = {"reference": reference, "dimensions": dimensions, "shapeless": shapeless}

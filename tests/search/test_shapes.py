import csv

import numpy as np
import pytest
from scipy.optimize import least_squares

import partita as pt
from benchmarks.suites.shapes import disguised, error, planted

CRITERIA = ["hyperplane", "hypersphere"]


def scene(criterion, clutter=0.0, n=240, d=2, k=3):
    return planted(criterion, n, d, k, clutter, np.random.default_rng(1))


def least_sum_of_squares(criterion, X):
    if criterion == "hyperplane":
        return np.linalg.svd(X - X.mean(axis=0))[1][-1] ** 2
    start = [*X.mean(axis=0), X.std()]
    fit = least_squares(lambda s: np.linalg.norm(X - s[:-1], axis=1) - s[-1], start, ftol=1e-14)
    return 2 * fit.cost


def distances_to(shape, X):
    if hasattr(shape, "normal"):
        return np.abs(X @ shape.normal + shape.offset)
    return np.abs(np.linalg.norm(X - shape.centre, axis=1) - shape.radius)


@pytest.mark.parametrize("d", [2, 3, 6])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_planted_shapes_are_found_and_fitted_geometrically(criterion, d):
    X, truth = scene(criterion, n=150 * d, d=d)
    result = pt.cluster(X, 3, criterion, effort="quick")
    groups = [X[result.labels == label] for label in range(3)]
    assert error(truth, result.labels) < 6
    assert result.value == pytest.approx(sum(least_sum_of_squares(criterion, g) for g in groups))
    gaps = map(distances_to, result.model.rule.fitted(), groups)
    assert result.value == pytest.approx(sum((gap**2).sum() for gap in gaps))
    assert list(result.history) == sorted(result.history, reverse=True)
    assert np.array_equal(result.predict(X), result.labels)


def test_a_noisy_short_arc_gets_the_geometric_circle():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 1.2, 60)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.05, (60, 2))
    fit = least_squares(lambda s: np.linalg.norm(X - s[:2], axis=1) - s[2], [0, 0, 1], ftol=1e-15)
    assert pt.cluster(X, 1, "hypersphere").value == pytest.approx(2 * fit.cost, rel=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1.7e9)])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_clutter_is_left_out_in_any_units(criterion, scale, offset):
    X, truth = scene(criterion, clutter=0.4, n=400)
    X = X * scale + offset
    result = pt.cluster(X, 3, criterion, outliers=True, effort="quick")
    assert error(truth, result.labels) < 9
    assert np.mean(result.predict(X) == result.labels) > 0.99


@pytest.mark.parametrize("criterion", CRITERIA)
def test_clean_rows_are_kept(criterion):
    X, _ = scene(criterion)
    assert np.mean(pt.cluster(X, 3, criterion, outliers=True, effort="quick").labels < 0) < 0.02


def test_exact_lines_with_a_few_wild_rows():
    t = np.arange(30.0)
    lines = np.concatenate([np.c_[t, 2 * t + 1], np.c_[t, -t - 20]])
    X = np.concatenate([lines, [[3, 40], [20, -5], [1e7, 3e6]]])
    result = pt.cluster(X, 2, "hyperplane", outliers=True)
    assert result.labels.tolist() == [0] * 30 + [1] * 30 + [-1] * 3


@pytest.mark.parametrize("criterion", CRITERIA)
def test_integer_weights_are_repeated_rows(criterion):
    X, _ = scene(criterion)
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    result = pt.cluster(X, 3, criterion, weights=weights, effort="quick")
    X, labels = X.repeat(weights, axis=0), result.labels.repeat(weights)
    expected = sum(least_sum_of_squares(criterion, X[labels == label]) for label in range(3))
    assert result.value == pytest.approx(expected)


def test_min_size_starts_and_passes_are_honoured():
    X, truth = scene("hyperplane")
    assert min(pt.cluster(X, 4, "hyperplane", min_size=55, effort="quick").sizes) >= 55
    assert error(truth, pt.cluster(X, 3, "hyperplane", init=truth).labels) < 6
    stopped = pt.cluster(X, 3, "hyperplane", init=np.arange(240) // 80, max_passes=1)
    assert len(stopped.history) == 1
    assert not stopped.converged


def test_threads_do_not_change_the_result():
    X, _ = scene("hypersphere", clutter=0.3)
    with pt.thread_limit(1):
        alone = pt.cluster(X, 3, "hypersphere", outliers=True)
    assert pt.cluster(X, 3, "hypersphere", outliers=True).value == alone.value


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_saved_model_predicts_outliers_too(criterion, tmp_path):
    X, _ = scene(criterion, clutter=0.3)
    result = pt.cluster(X, 3, criterion, outliers=True, effort="quick")
    result.save(tmp_path / "model.npz")
    labels = pt.load(tmp_path / "model.npz").predict(X)
    assert np.array_equal(labels, result.predict(X))
    assert -1 in labels


def test_rows_with_gaps_are_placed_by_the_columns_they_have():
    rng = np.random.default_rng(0)
    floors = np.c_[rng.uniform(0, 100, (90, 2)), np.repeat([0, 1], [50, 40])]
    floors[:, 2] += rng.normal(0, 0.001, 90)
    result = pt.cluster(floors, 2, "hyperplane", missing="place")
    assert result.predict([[np.nan, 3, 1], [90, np.nan, 0]]).tolist() == [1, 0]
    ring = np.c_[np.cos(np.arange(40)), np.sin(np.arange(40))]
    result = pt.cluster(np.r_[ring, ring[:30] + 5], 2, "hypersphere", missing="place")
    assert result.predict([[np.nan, 5.2], [0.1, np.nan]]).tolist() == [1, 0]


def test_what_shapes_cannot_do_is_refused():
    X, _ = scene("hyperplane")
    with pytest.raises(ValueError, match=r"hyperplane.*manhattan"):
        pt.cluster(X, 3, "hyperplane", metric="manhattan")
    with pytest.raises(ValueError, match="needs 9 rows"):
        pt.cluster(X[:8], 3, "hypersphere")


def test_reference_sets_are_within_three_points_of_the_true_models(shared):
    folder = shared / "data" / "shapes"
    for case in csv.DictReader((folder / "reference.csv").read_text().splitlines()):
        table = np.loadtxt(folder / f"{case['dataset']}.csv", delimiter=",", skiprows=1)
        X, truth = disguised(table[:, :2], table[:, 2].astype(int) - 1, np.random.default_rng(7))
        criterion = "hyperplane" if case["model"] == "line" else "hypersphere"
        labels = pt.cluster(X, int(case["k"]), criterion, outliers=case["outliers"] != "0").labels
        assert error(truth, labels) <= float(case["error_with_true_models"]) + 3, case["dataset"]


@pytest.mark.parametrize(
    ("sizes", "noises"), [((1000, 100, 30), (5, 5, 5)), ((100, 100, 100), (1, 5, 15))]
)
def test_lines_of_unequal_size_or_noise(sizes, noises):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2, -1], [*sizes, 100])
    X = rng.random((len(truth), 2))
    for line, (slope, height) in enumerate([(1, 0), (-1, 1), (-0.1, 0.3)]):
        on = truth == line
        X[on, 1] = slope * X[on, 0] + height + rng.normal(0, noises[line] / 1000, sizes[line])
    assert error(truth, pt.cluster(X, 3, "hyperplane", outliers=True).labels) < 8


@pytest.mark.parametrize("criterion", ["hyperplane", "hypersphere"])
def test_many_rows_without_shapes_take_few_passes(criterion):
    X = np.random.default_rng(0).normal(size=(160_000, 2))
    result = pt.cluster(X, 3, criterion, effort="quick")
    assert result.converged
    assert len(result.history) < 20
    own = result.distances(X)[np.arange(len(X)), result.labels]
    assert result.value == pytest.approx(own @ own)
    assert np.mean(result.predict(X) != result.labels) < 0.01


def test_start_centres_give_the_first_shapes():
    angles = np.linspace(0, 6, 50)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    result = pt.cluster(np.r_[ring, 2 * ring[:40] + 9], 2, "hypersphere", init=[[0, 1], [8, 8]])
    assert result.labels.tolist() == [0] * 50 + [1] * 40


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="up to 256 columns"):
        pt.cluster(np.eye(600)[:, :257], 2, "hyperplane")

import csv
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import partita as pt
from partita.data.rows import as_rows
from partita.search.kmeans import J_W
from partita.search.problem import EFFORTS, Problem
from partita.search.solve import solve
from tests.naive.search import best_of, criterion, gaussians, single_moves, squared_distances

A = np.array([0, 1, 2, 10, 11, 12.0])
L = [0, 0, 0, 1, 1, 1]


def k_means(X, k, **options):
    return pt.cluster(X, k, "j_w", **options)


def documents(n=120, d=600):
    rng = np.random.default_rng(0)
    likely = np.where(np.arange(d) % 3 == np.arange(n)[:, None] % 3, 0.12, 0.01)
    return sparse.csr_array((1 + rng.random((n, d))) * (rng.random((n, d)) < likely))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), (1e-9, 0), (1e-100, 0), (1e100, 0)])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_offsets_and_scales(scale, offset, container):
    X = container(A[:, None] * scale + offset)
    result = k_means(X, 2)
    assert result.labels.tolist() == result.predict(X).tolist() == L
    assert result.value == pytest.approx(4 * scale**2, rel=1e-9, abs=0)


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("gap", [1e4, 1e9])
@pytest.mark.parametrize("d", [2, 64])
def test_fine_structure_far_from_the_rest(n, gap, d):
    X, truth = gaussians(n, d, 6, 30)
    X[truth >= 3] += gap
    result = k_means(X, 6)
    assert result.value == pytest.approx(criterion("j_w", X, truth), rel=1e-6)


def test_long_float32():
    X = np.tile(np.c_[A, A].astype(np.float32) + 1000, (100_000, 1))
    result = k_means(X, 2)
    assert result.value == pytest.approx(800_000, rel=1e-9)
    assert result.centres == pytest.approx(np.array([[1001, 1001], [1011, 1011]]), rel=1e-12)


@pytest.mark.parametrize("copies", [1, 10_000])
def test_an_empty_start_cluster_is_filled(copies):
    result = k_means(np.tile(A, copies), 3, init=[[1], [11], [100]])
    assert result.value == pytest.approx(2.5 * copies)


def test_early_stop_reports_its_own_labels():
    result = k_means(A, 2, init=[[0], [1]], max_passes=1)
    assert result.value == pytest.approx(criterion("j_w", A, result.labels))
    assert not result.converged
    assert k_means(A, 2, init=[[0], [1]], max_passes=5).converged


@pytest.mark.parametrize("n", [600, 30_000])
def test_cluster_j_grows_from_centre_j(n):
    X, truth = gaussians(n, 3, 4, 20)
    problem = Problem(as_rows(X), 4, J_W, start_centres=X[[2, 0, 3, 1]])
    assert np.array_equal(np.array([2, 0, 3, 1])[solve(problem).labels], truth)


@pytest.mark.parametrize("n", [600, 30_000])
def test_start_labels_may_leave_rows_out(n):
    X, truth = gaussians(n, 3, 4, 20)
    result = k_means(X, 4, init=np.where(np.arange(n) < 40, truth, -1))
    assert np.array_equal(result.labels, truth)


def test_one_cluster_and_all_singletons():
    assert (k_means(A, 1).value, k_means(A, 6).value) == (154, 0)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("copies", [3, 40_000])
def test_as_many_clusters_as_distinct_rows(effort, copies):
    X = np.r_[np.zeros(copies), np.arange(1, 30) ** 3 * 1e-3]
    result = k_means(X, 30, effort=effort)
    assert result.value == 0
    assert result.sizes == (copies, *[1] * 29)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("as_sparse", [False, True])
def test_no_single_move_helps(seed, metric, as_sparse):
    X = documents(45, 400).toarray() if as_sparse else gaussians(45, 3, 5, 1, seed)[0]
    name = "cosine" if metric == "cosine" else "j_w"
    given = sparse.csr_array(X) if as_sparse else X
    result = k_means(given, 4, metric=metric, effort="quick", seed=seed)
    assert result.value == pytest.approx(best_of(name, X, single_moves(result.labels)), rel=1e-9)
    assert np.array_equal(result.predict(given), result.labels)


@pytest.mark.parametrize("n", [200, 50_000])
@pytest.mark.parametrize("effort", ["quick", "normal"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_value_history_and_predict_agree_with_the_labels(n, effort, metric):
    X, weights = gaussians(n, 4, 7, 1)[0], np.random.default_rng(0).lognormal(size=n)
    result = k_means(X, 7, weights=weights, effort=effort, metric=metric)
    expected = criterion("cosine" if metric == "cosine" else "j_w", X, result.labels, weights)
    assert result.value == result.history[-1] == pytest.approx(expected, rel=1e-10)
    assert list(result.history) == sorted(result.history, reverse=True)
    assert np.array_equal(result.predict(X), result.labels)


def test_integer_weights_equal_repeated_rows(blobs):
    X, weights = blobs[0], np.arange(120) % 4 + 1
    repeated = k_means(np.repeat(X, weights, axis=0), 3)
    assert k_means(X, 3, weights=weights).value == pytest.approx(repeated.value)


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_scale_of_weights_changes_nothing(n, unit):
    X, weights = gaussians(n, 2, 5, 20)[0], np.arange(n) % 7 + 1.0
    labels = k_means(X, 5, weights=weights).labels
    assert np.array_equal(k_means(X, 5, weights=weights * unit).labels, labels)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_topics_are_found(metric):
    assert k_means(documents(), 3, metric=metric).labels.tolist() == [0, 1, 2] * 40


def test_cosine_ignores_lengths_and_refuses_zero_rows(blobs):
    X = blobs[0] + 5
    stretched = X * np.logspace(-8, 8, 120)[:, None]
    assert k_means(stretched, 3, metric="cosine").value == pytest.approx(
        k_means(X, 3, metric="cosine").value
    )
    with pytest.raises(ValueError, match="row 0"):
        k_means([[0, 0], [0, 0], [1, 1], [1, 0]], 2, metric="cosine")


def test_other_metrics_are_refused():
    with pytest.raises(ValueError, match="manhattan"):
        k_means(A, 2, metric="manhattan")


@pytest.mark.parametrize(("n", "min_size"), [(90, 10), (90, 18), (30_000, 4000), (30_000, 6000)])
def test_min_size_holds(n, min_size):
    X = np.random.default_rng(0).lognormal(size=(n, 2))
    assert min(k_means(X, 5).sizes) < min_size
    assert min(k_means(X, 5, min_size=min_size, effort="quick").sizes) >= min_size


def test_equal_sizes_come_close_to_the_best_assignment():
    X = np.random.default_rng(0).lognormal(size=(120, 2))
    result = k_means(X, 6, min_size=20)
    costs = np.repeat(squared_distances(X, result.centres), 20, axis=1)
    assert result.value <= 1.005 * costs[linear_sum_assignment(costs)].sum()


@pytest.mark.parametrize("effort", ["quick", "normal"])
@pytest.mark.parametrize("seed", range(3))
def test_a_far_small_cluster_is_found(effort, seed):
    X = gaussians(200_000, 3, 4, 8)[0]
    X[777:797] += 500
    assert k_means(X, 5, effort=effort, seed=seed).sizes[-1] == 20


@pytest.mark.parametrize("n", [3000, 120_000])
def test_threads_change_nothing(n):
    X = gaussians(n, 6, 12, 1)[0]
    with pt.thread_limit(1):
        alone = k_means(X, 12)
    together = k_means(X, 12)
    assert np.array_equal(alone.labels, together.labels)
    assert alone.history == together.history


def test_float32_is_not_copied():
    X = gaussians(150_000, 32, 8, 2)[0].astype(np.float32)
    k_means(X, 8, effort="quick")
    tracemalloc.start()
    k_means(X, 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * X.nbytes


@pytest.mark.parametrize(
    ("k", "best"), [(5, 46.4461820513), (10, 25.83405482), (25, 11.5987385621)]
)
def test_best_known_values_on_iris(iris, k, best):
    assert k_means(iris[0], k).value <= best * 1.005
    assert k_means(iris[0], k, effort="thorough").value <= best * 1.0002


def test_mean_gap_to_the_best_known_values(shared):
    folder, gaps = shared / "data" / "kmeans", []
    with (folder / "best_known.csv").open() as file:
        cases = [case for case in csv.DictReader(file) if int(case["n"]) < 2000]
    for case in cases:
        X = np.loadtxt(folder / f"{case['dataset']}.csv", delimiter=",", skiprows=1)
        gaps.append(k_means(X, int(case["k"])).value / float(case["target"]) - 1)
    assert np.mean(gaps) < 0.003


def test_remembered_distances_change_nothing(monkeypatch):
    X = gaussians(700, 50, 20, 0.5)[0]
    remembering = k_means(X, 20)
    monkeypatch.setattr("partita.search.kmeans.dense._MOST_MEMO_CELLS", 0)
    assert np.array_equal(k_means(X, 20).labels, remembering.labels)


def test_sparse_rows_start_from_centres():
    X = documents()
    result = k_means(X, 3, init=[X[first::3].mean(axis=0) for first in range(3)])
    assert result.labels.tolist() == [0, 1, 2] * 40

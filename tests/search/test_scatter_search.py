import csv
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal

import partita as pt
from partita.search.sampling import whole
from partita.search.scatter.lloyd import PooledLloyd, SeparateLloyd
from partita.search.scatter.pursuit import best_slices
from tests.naive.search import (
    MAXIMISED,
    all_partitions,
    best_of,
    criterion,
    gaussians,
    single_moves,
)

NAMES = ["j_b", "j_b2", "j1", "j2", "j3", "j4", "j5", "j6", "scott_symons"]
DISTINCT = ["j1", "j4", "j5", "scott_symons"]
A = np.array([0, 1, 2, 10, 11, 12.0])


@pytest.mark.parametrize("name", [*NAMES, "j_w"])
@pytest.mark.parametrize(
    ("seed", "min_size"), [(0, 1), (1, 1), (2, 4), (3, 3), (3, 4), (2, 5), (3, 5)]
)
def test_tiny_tables_reach_the_true_optimum(name, seed, min_size):
    X = gaussians(10, 2, 2, 1, seed)[0]
    weights = np.arange(10) % 3 + 0.5 if seed % 2 else None
    # Two points in a plane have no Gaussian.
    floor = max(min_size, 3) if name == "scott_symons" else min_size
    expected = best_of(name, X, all_partitions(10, 2, floor), weights)
    result = pt.cluster(X, 2, name, weights=weights, min_size=floor)
    assert result.value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["j_b", "j1", "j4", "j5", "scott_symons"])
@pytest.mark.parametrize(("d", "k"), [(2, 3), (9, 2), (2, 9)])
def test_no_single_move_helps(name, d, k):
    X = gaussians(50, d, k, 1)[0]
    result = pt.cluster(X, k, name, effort="quick")
    moves = single_moves(result.labels, d + 1 if name == "scott_symons" else 1)
    assert result.value == pytest.approx(best_of(name, X, moves), rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [200, 5000])
def test_value_and_history_belong_to_the_labels(name, n):
    X, weights = gaussians(n, 3, 3, 1)[0], np.random.default_rng(0).lognormal(size=n)
    start = np.random.default_rng(1).permutation(n) % 2
    result = pt.cluster(X, 2, name, weights=weights, init=start)
    assert result.value == result.history[-1]
    assert result.value == pytest.approx(criterion(name, X, result.labels, weights), rel=1e-9)
    history = [criterion(name, X, start, weights), *result.history]
    assert history == sorted(history, reverse=name not in MAXIMISED)
    first = pt.cluster(X, 2, name, weights=weights, init=start, max_passes=1)
    assert not first.converged
    if (name, n) != ("j5", 5000):
        assert first.value == pytest.approx(result.history[0], rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("table", "name", "best"),
    [
        ("iris", "j1", 34.101308814),
        ("iris", "j4", 0.02203966),
        ("iris", "j5", 2.440988392),
        ("wine", "j1", 18.186869957),
        ("wine", "j4", 0.01858290),
        ("wine", "j5", 11.288372825),
    ],
)
def test_best_known_values(table, name, best, seed, request):
    X = request.getfixturevalue(table)[0]
    assert pt.cluster(X, 3, name, seed=seed).value == pytest.approx(best, rel=1e-6)


def test_best_known_j4_on_the_labelled_tables(shared):
    folder = shared / "data" / "labelled"
    with (folder / "best_known.csv").open() as file:
        cases = list(csv.DictReader(file))
    for case in cases:
        X = np.genfromtxt(folder / f"{case['dataset']}.csv", delimiter=",", skip_header=1)[:, :-1]
        assert pt.cluster(X, int(case["k"]), "j4").value <= float(case["j4_best"]) * (1 + 1e-6)


@pytest.mark.parametrize("name", DISTINCT)
def test_linear_maps_and_redundant_columns_change_nothing(name, blobs):
    X = blobs[0]
    mapped = X @ np.random.default_rng(0).normal(size=(3, 3)) * [1e-9, 1, 1e6] + [0, 1.7e9, 0]
    padded = np.c_[X, 2 * X[:, 0], np.full(120, 7)]
    plain = pt.cluster(X, 3, name, min_size=10)
    for table in (mapped, padded, sparse.csr_array(X), X.astype(np.float32)):
        result = pt.cluster(table, 3, name, min_size=10)
        assert np.array_equal(result.labels, plain.labels)
        assert np.array_equal(result.predict(table), plain.predict(X))


@pytest.mark.parametrize("name", DISTINCT)
def test_many_rows_reach_the_planted_clusters(name):
    X, truth = gaussians(25_000, 5, 4, 4)
    X = X @ np.random.default_rng(0).normal(size=(5, 5))
    result = pt.cluster(X, 4, name)
    planted = pt.cluster(X, 4, name, init=truth)
    assert result.value == pytest.approx(
        best_of(name, X, [result.labels, planted.labels]), rel=1e-5
    )
    with pt.thread_limit(1):
        assert np.array_equal(pt.cluster(X, 4, name).labels, result.labels)


@pytest.mark.parametrize("name", ["j_b", *DISTINCT])
@pytest.mark.parametrize("n", [120, 6000])
@pytest.mark.parametrize("share", [0.2, 0.25])
def test_min_size_holds(name, n, share):
    X = np.random.default_rng(0).lognormal(size=(n, 2))
    assert min(pt.cluster(X, 4, name, min_size=int(n * share), effort="quick").sizes) >= n * share


@pytest.mark.parametrize(("name", "value"), [("j4", 0), ("j1", np.inf), ("j3", np.inf)])
@pytest.mark.parametrize("n", [60, 9000])
def test_a_two_valued_column_makes_w_singular(name, value, n):
    X = np.c_[np.random.default_rng(0).normal(size=(n, 2)), np.arange(n) % 2]
    result = pt.cluster(X, 2, name)
    assert result.value == result.history[-1] == value
    assert result.labels.tolist() == result.predict(X).tolist() == [0, 1] * (n // 2)


@pytest.mark.parametrize("name", ["j1", "j4", "scott_symons"])
def test_start_centres_are_refined(name, blobs):
    X, truth = blobs
    result = pt.cluster(X, 3, name, init=X[[0, 60, 100]], min_size=25)
    assert np.array_equal(result.labels, truth)
    assert min(pt.cluster(X, 3, name, init=[X[0], X[60], [1e3] * 3]).sizes) >= 1


def test_one_cluster():
    assert [pt.cluster(A, 1, name).value for name in ("j_b", "j1", "j4")] == pytest.approx(
        [0, 0, 1]
    )


@pytest.mark.parametrize("name", ["j1", "j3", "j4", "j5", "scott_symons"])
def test_too_few_rows_are_refused(name):
    with pytest.raises(ValueError, match="too few rows for a span of 3"):
        pt.cluster(np.eye(5)[:4], 2, name)


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(ValueError, match="k=2"):
        pt.cluster(A, 3, "j_b2")
    with pytest.raises(ValueError, match="cosine"):
        pt.cluster(A + 1, 2, "j4", metric="cosine")
    with pytest.raises(ValueError, match="2,000 columns"):
        pt.cluster(sparse.eye_array(3000), 2, "j4")
    with pytest.raises(ValueError, match="no value"):
        pt.cluster([0] * 9 + [1], 2, "scott_symons")


def test_j1_finds_the_slices_that_beat_the_natural_clusters():
    rng = np.random.default_rng(0)
    classes = rng.integers(8, size=6000)
    X = 3 * rng.normal(size=(8, 16))[classes] + rng.normal(size=(6000, 16))
    assert pt.cluster(X, 8, "j1").value > 1.3 * pt.score(X, classes, "j1")["j1"]


@pytest.mark.parametrize("name", ["j1", "j4"])
def test_seeds_agree_on_overlapping_rows_whose_best_clusters_are_slices(name):
    X, truth = gaussians(8000, 6, 8, 0.5)
    X[:, 5] = np.random.default_rng(1).random(8000)
    slices = (8 * X[:, 5]).astype(int)
    X = X @ np.random.default_rng(0).normal(size=(6, 6))
    results = [pt.cluster(X, 8, name, seed=seed) for seed in range(3)]
    for result in results:
        assert result.value == pytest.approx(best_of(name, X, [result.labels, slices, truth]))
        assert result.value == pytest.approx(results[0].value, rel=0.01)


def test_a_column_of_few_values_is_sliced_where_that_is_best():
    X = gaussians(5000, 8, 5, 1)[0]
    X[:, 2] = np.arange(5000) // 7 % 5 + 0.01 * X[:, 2]
    assert pt.compare(X[:, 2].round(), pt.cluster(X, 5, "j1").labels)["adjusted_rand"] == 1


@pytest.mark.parametrize("k", [2, 3, 4])
def test_slices_are_the_best_cuts_of_a_line(k):
    rng = np.random.default_rng(k)
    places, weights = np.sort(rng.choice(np.linspace(-2, 2, 60), 14, False)), rng.random(14)
    cuts = [np.digitize(np.arange(14), at) for at in combinations(range(1, 14), k - 1)]
    found = criterion("j_w", places, best_slices(places, weights, k), weights)
    assert found == pytest.approx(best_of("j_w", places, cuts, weights))


def test_rows_without_a_start_label_join_the_nearest_mean(blobs):
    X, truth = blobs
    start = np.where(np.arange(120) % 4, -1, truth)
    assert np.array_equal(pt.cluster(X, 3, "j4", init=start).labels, truth)


def test_a_sparse_matrix_too_large_to_centre_is_refused():
    with pytest.raises(ValueError, match="fill in all 20,000 × 20,000 cells"):
        pt.cluster(sparse.eye_array(20_000), 2, "j_b")


def test_scott_symons_finds_the_slices_that_the_trace_finds():
    rng = np.random.default_rng(0)
    X = rng.standard_t(8, (6000, 6)) + rng.normal(0, 0.9, (6, 6))[rng.integers(6, size=6000)]
    from_slices = pt.cluster(X, 6, "scott_symons", init=pt.cluster(X, 6, "j1").labels)
    assert pt.cluster(X, 6, "scott_symons").value <= from_slices.value + 1e-3 * len(X)


@pytest.mark.parametrize("name", ["j1", "j4"])
def test_seeds_agree_where_a_few_far_rows_make_many_optima(name):
    a, b, c, d = np.random.default_rng(0).lognormal(sigma=1.2, size=(4, 3000))
    X = np.c_[a, b, c, d, a * b, a / b, a * b * c, a * b * d, c / d]
    values = [pt.cluster(X, 12, name, seed=seed).value for seed in range(3)]
    assert max(values) < 1.01 * min(values)


@pytest.mark.parametrize(("n", "d", "k"), [(5, 1, 2), (1001, 7, 9)])
def test_a_linear_rule_gives_each_row_its_cheapest_cluster(n, d, k):
    rng = np.random.default_rng(0)
    X, rule = rng.normal(size=(n, d)), rng.normal(size=(k, d + 1))
    labels = PooledLloyd(whole(X, None), k, 1.0, False).labels(rule)
    assert np.array_equal(labels, (X @ rule[:, :-1].T + rule[:, -1]).argmin(axis=1))


def test_lifted_rows_give_the_level_and_rule_of_separate_covariances(blobs):
    X, truth = blobs
    rows = SeparateLloyd(whole(X, None), 3, 1.0)
    fit = rows.fitted(truth)
    assert 120 * fit.level == pytest.approx(criterion("scott_symons", X, truth), abs=1e-3)
    thirds = np.arange(120) % 3
    densities = [
        multivariate_normal(g.mean(0), np.cov(g.T, bias=True)) for g in (X[j::3] for j in range(3))
    ]
    likeliest = np.argmax([each.logpdf(X) for each in densities], axis=0)
    assert np.array_equal(rows.labels(rows.fitted(thirds).rule), likeliest)


@pytest.mark.parametrize("criterion", ["j1", "j4", "scott_symons"])
def test_the_choice_of_k_survives_a_linear_map(blobs, criterion):
    X = blobs[0]
    squashed = X @ np.array([[1, 50, 0], [0, 50, 0], [0, 1, 0.01]])
    result = pt.cluster(squashed, range(2, 6), criterion)
    assert result.k == 3
    assert np.array_equal(result.labels, pt.cluster(X, range(2, 6), criterion).labels)


def test_a_review_on_samples_does_as_well_as_one_on_all_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3)) + 3 * rng.normal(size=(5, 3))[rng.integers(5, size=20_000)]
    on_all_rows = pt.cluster(X, 3, "j1").value
    monkeypatch.setattr("partita.search.scatter.effort._REVIEWED_CELLS", 1 << 16)
    assert pt.cluster(X, 3, "j1").value >= 0.99 * on_all_rows


def test_scott_symons_in_too_many_columns_for_a_review():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=5500)
    X = rng.normal(size=(5500, 31)) + 2 * labels[:, None]
    assert pt.compare(labels, pt.cluster(X, 2, "scott_symons").labels)["adjusted_rand"] == 1


@pytest.mark.parametrize("effort", ["quick", "normal"])
def test_scott_symons_has_a_value_where_a_sample_leaves_clusters_flat(effort):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(6000, 2)), 5 * rng.integers(3, size=6000)]
    result = pt.cluster(X, 3, "scott_symons", effort=effort)
    assert result.value == pytest.approx(criterion("scott_symons", X, result.labels))
    assert result.value < criterion("scott_symons", X, np.arange(6000) % 3)

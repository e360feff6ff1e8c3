"""Degenerate input, bad input and limits."""

import math
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import partita as pt
from partita.blocks.progress import listening
from partita.data.rows import as_rows
from partita.indices.registry import all_indices
from partita.summaries.partition import partition_of

A, L = np.array([0.0, 1, 2, 10, 11, 12]), [0, 0, 0, 1, 1, 1]
BASE = {"silhouette": 0.8656566, "calinski_harabasz": 150, "davies_bouldin": 2 / 15, "dunn": 4}
BASE |= {"j1": 37.5, "j3": 38.5, "j4": 2 / 77}


def defined(scores):
    return {name for name, value in scores.items() if not math.isnan(value)}


@pytest.mark.parametrize(
    ("X", "labels", "j_w"),
    [
        (A + 1.7e9, L, 4),
        (A * 1e-9, L, 4e-18),
        ((20 * A).astype(np.uint8), L, 1600),
        ([*A, -50, 60], [*L, -1, -1], 4),
        (A, list("bbbaaa"), 4),
        (A, [7, 7, 7, 900, 900, 900], 4),
        (np.column_stack([A, 2 * A, np.full(6, 7)]), L, 20),
        (sparse.csr_array(A[:, None]), L, 4),
    ],
)
def test_base_scores(X, labels, j_w):
    scores = pt.score(X, labels, [*BASE, "j_w"])
    assert dict(scores) == pytest.approx(BASE | {"j_w": j_w}, rel=1e-7, abs=0)
    assert scores.coverage == 6 / len(labels)


def test_long_float32():
    X = np.tile(np.float32(A + 1000)[:, None], (1_000_000, 2))
    scores = pt.score(X, np.tile(L, 1_000_000), ["j_w", "calinski_harabasz", "davies_bouldin"])
    assert [*scores.values()] == pytest.approx([8e6, 224_999_925, 2 / 15], rel=1e-9)


def test_weights():
    scores = pt.score(A, L, weights=[3, 1, 1, 1, 1, 2])
    assert [*scores.values()] == pytest.approx([0.8960392, 296.52941, 0.1380282, 5.95])


def test_zero_denominators():
    same_means = pt.score([-1, 1, -2, 2], [0, 0, 1, 1], "all")
    assert [same_means[name] for name in [*BASE][:3]] == [-0.25, 0, math.inf]
    assert same_means["sd_dis"] == same_means["davies_bouldin_rms"] == math.inf
    no_spread = pt.score([0, 0, 5, 5], [0, 0, 1, 1], BASE)
    assert [*no_spread.values()] == [1, math.inf, 0, math.inf, math.inf, math.inf, 0]


def test_means_that_differ_only_by_rounding_coincide():
    X = [0.1, 0.2, 0.3, -0.3, 0.7]
    assert pt.score(X, [0, 0, 0, 1, 1], "davies_bouldin")["davies_bouldin"] == math.inf


def test_trivial_partitions():
    one, each = pt.score(A, [0] * 6, "all"), pt.score(A, range(6), "all")
    assert (one["j_w"], one["j4"], one["widest_gap"], each["j_w"]) == pytest.approx((154, 1, 8, 0))
    assert defined(one) == {e.name for e in all_indices("internal") if e.one_cluster} - {"j_b2"}
    assert defined(each) == {"j_w", "j_b"}
    assert defined(pt.score(np.full(6, 0.1), L, "all")) == {"j_w", "j_b", "j_b2"}
    assert defined(pt.score(A, [-1] * 6, "all")) == set()
    assert "2 clusters" in one.reasons["silhouette"]


def test_more_columns_than_rows():
    scores = pt.score(np.eye(5)[:4], [0, 0, 1, 1], ["j_w", "j1", "j3", "j4", "j5", "ksq_detw"])
    assert [*scores.values()] == pytest.approx([2, math.inf, math.inf, 0, 2, 0], abs=0, rel=1e-12)


def test_distance_matrices():
    D = abs(A - A[:, None])
    assert pt.score(D, L, metric="precomputed")["silhouette"] == pytest.approx(BASE["silhouette"])
    with pytest.raises(ValueError, match="diagonal"):
        pt.score(D + np.eye(6), L, metric="precomputed")
    with pytest.warns(UserWarning, match="precomputed"):
        pt.score(D, L)


def test_a_row_of_zeros_has_no_cosine_unless_it_is_noise():
    X = [[0, 0], [1, 0], [2, 0], [0, 1], [0, 3]]
    with pytest.raises(ValueError, match="row 0"):
        pt.score(X, [0, 0, 0, 1, 1], metric="cosine")
    assert pt.score(X, [-1, 0, 0, 1, 1], metric="cosine")["silhouette"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [0, 1, np.nan, 10, 11, 12]}, "row 2, column 0"),
        ({"labels": ["a", "a", None, "b", "b", "b"]}, "row 2"),
        ({"labels": L[:5]}, "5 entries"),
        ({"indices": "silhouete"}, "Did you mean 'silhouette'"),
        ({"indices": "rand"}, "use compare"),
        ({"indices": "gap"}, "use sweep"),
        ({"indices": []}, "empty"),
        ({"indices": 3}, "a list of names"),
        ({"noise": "keep"}, "noise"),
        ({"weights": [1, 1, -1, 1, 1, 1]}, "row 2"),
        ({"p": 3}, "'p'"),
        ({"d": 3}, "precomputed"),
        ({"indices": "dunn", "sample": 3}, "sample applies only"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pt.score(**{"X": A, "labels": L} | arguments)


def test_scores_list_an_index_once_and_find_it_by_any_name():
    scores = pickle.loads(pickle.dumps(pt.score(A, L, ["rubin", "j3", "wcnn"])))
    assert list(scores) == ["rubin", "wcnn"]
    assert scores["det_ratio"] == scores.get("j3") == pytest.approx(38.5)
    assert "j3" in scores
    assert "j4" not in scores
    assert scores.reasons["wcnn"] in repr(scores)
    assert "38.5" in scores._repr_html_()


def test_past_a_limit_a_name_is_refused_and_all_gives_the_reason(monkeypatch):
    with pytest.raises(ValueError, match=r"gamma .* at most 25,000 rows"):
        pt.score(np.tile(A, 100_000), np.tile(L, 100_000), ["silhouette", "gamma"])
    monkeypatch.setattr("partita.indices.evaluate.MOST_RANKED_ROWS", 5)
    scores = pt.score(A, L, "all")
    assert "at most 5 rows" in scores.reasons["c_index"]
    assert scores["dunn"] == 4


def traced(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_silhouette_takes_linear_memory_and_shows_progress():
    X, labels, shares = np.tile(A, 10_000), np.tile(L, 10_000), []
    pt.score(A, L)
    with listening(lambda _, share: shares.append(share)):
        scores, peak = traced(lambda: pt.score(X, labels, "silhouette"))
    assert scores["silhouette"] == pytest.approx(0.9104347)
    assert peak < 30e6
    assert shares[-1] == 1 > shares[1] > 0


def test_sparse_rows_are_never_densified():
    X, labels = sparse.random_array((300, 200_000), density=1e-4, rng=0), np.arange(300) % 2
    pt.score(X.tocsr()[:60, :5000], labels[:60], "all")
    scores, peak = traced(lambda: pt.score(X, labels, "all"))
    assert set(scores.reasons) <= {"scott_symons", "ccc"}
    assert peak < 300 * 200_000 * 8 / 5


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_keeps_small_clusters(seed):
    X, labels = np.repeat([0, 10], [9998, 2]), np.repeat([0, 1], [9998, 2])
    scores = pt.score(X, labels, "silhouette", sample=100, seed=seed)
    assert scores["silhouette"] == pytest.approx(1)
    assert "estimate" in repr(scores)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_s_interval_covers_the_exact_value(weighted):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1000, p=[0.8, 0.18, 0.02])
    X = rng.normal(size=(1000, 2)) + 2 * labels[:, None]
    options = {
        "indices": ["silhouette", "silhouette_w"],
        "weights": 1 + X[:, 0] ** 2 if weighted else None,
    }
    exact = pt.score(X, labels, **options)
    samples = [pt.score(X, labels, sample=200, seed=seed, **options) for seed in range(100)]
    for name, value in exact.items():
        low, high = np.transpose([sample.intervals[name] for sample in samples])
        assert 0.85 <= np.mean((low <= value) & (value <= high)) < 1
    assert dict(pt.score(X, labels, sample=1000, **options)) == pytest.approx(dict(exact))


@pytest.mark.parametrize(
    ("X", "labels", "weights", "name", "reason"),
    [
        (np.eye(4), [0, 0, 1, 1], None, "point_biserial", "all distances are equal"),
        (A, L, [0.1] * 6, "calinski_harabasz", "weights must add up"),
        (A, [0] + [-1] * 5, None, "density", "at least 2 rows"),
    ],
)
def test_an_undefined_index_says_why(X, labels, weights, name, reason):
    assert reason in pt.score(X, labels, name, weights=weights).reasons[name]


def test_too_many_clusters_or_columns_are_refused():
    with pytest.raises(ValueError, match="at most 4,000 clusters"):
        pt.score(np.arange(9000), np.arange(9000) // 2, "s_dbw")
    with pytest.raises(ValueError, match="at most 4,000 columns"):
        pt.score(sparse.eye_array(4001), np.arange(4001) % 2, "j1")


def test_a_sample_of_one_cluster_gives_the_reason():
    assert "2 clusters" in pt.score(A, [0] * 6, "silhouette", sample=3).reasons["silhouette"]


def test_pairs_are_summed_when_read_if_no_pass_was_planned():
    partition = partition_of(as_rows(A), np.int32(L), 2)
    assert partition.pairs.nearest.tolist() == [10, 9, 8, 8, 9, 10]

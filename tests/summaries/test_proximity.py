import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import partita as pt
from partita.blocks.pool import thread_limit
from partita.data.rows import as_rows
from partita.measures.registry import fit_metric
from partita.summaries.proximity.kdtree import kdtree
from partita.summaries.proximity.knn import knn, knn_among
from partita.summaries.proximity.mst import linkage_matrix, mst, mst_of, reachability_mst
from partita.summaries.space import Space
from tests.naive import proximity as naive


def whole_numbers(seed):
    """Rows whose distances are exact: all equal, mostly repeated, on a grid, or far apart."""
    rng = np.random.default_rng(seed)
    shape = rng.choice([2, 3, 9, 33, 64, 130, 300]), rng.choice([1, 2, 3, 7, 40, 130])
    X = rng.integers(0, [1, 2, 5, 1000][seed % 4], shape).astype(float)
    return X + 5000 * rng.integers(0, 1 + seed % 3, (len(X), 1)), rng


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(40))
def test_neighbours_are_the_naive_ones_ties_included(seed):
    X, rng = whole_numbers(seed)
    count = rng.integers(1, min(len(X), 40))
    assert_same(knn(X, count), naive.knn(cdist(X, X), count, skip_self=True))
    queries = X[rng.integers(len(X), size=50)] + rng.integers(-1, 2, (50, X.shape[1]))
    expected = naive.knn(cdist(queries, X), count + 1, skip_self=False)
    assert_same(knn_among(X, queries, count + 1), expected)


@pytest.mark.parametrize("seed", range(40))
def test_trees_are_kruskals_ties_included(seed):
    X, rng = whole_numbers(seed)
    D, tree = cdist(X, X), kdtree(X)
    neighbours = knn(tree, rng.integers(1, min(len(X), 12)))
    assert_same(mst(X), naive.kruskal(D, np.zeros(len(X))))
    for cores in neighbours.distances[:, -1], rng.integers(0, 4, len(X)) * np.median(D) / 2:
        expected = naive.kruskal(D, cores)
        assert_same(mst(X, cores), expected)
        assert_same(mst(tree, cores, neighbours), expected)
    fused, cores = reachability_mst(X, neighbours.indices.shape[1])
    np.testing.assert_array_equal(cores, neighbours.distances[:, -1])
    assert_same(fused, naive.kruskal(D, cores))


def test_many_tied_edges_are_sorted_as_few_are():
    X = np.random.default_rng(0).integers(0, 40, (1200, 2)).astype(float)
    cores = knn(X, 5).distances[:, -1]
    assert_same(mst(X, cores), naive.kruskal(cdist(X, X), cores))


def test_many_rows_match_scipy_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 2)) + 9 * rng.integers(0, 3, (40_000, 2))
    distances, indices = KDTree(X).query(X, 6)
    neighbours = knn(X, 5)
    assert neighbours.indices.dtype == np.int32
    np.testing.assert_array_equal(neighbours.indices, indices[:, 1:])
    np.testing.assert_allclose(neighbours.distances, distances[:, 1:], rtol=1e-14)
    np.testing.assert_array_equal(knn_among(X[:500], X, 3).indices, KDTree(X[:500]).query(X, 3)[1])
    X = X.round(1)
    cores = knn(X, 5).distances[:, -1]
    tree = mst(X, cores)
    with thread_limit(1):
        np.testing.assert_array_equal(knn(X, 5).distances[:, -1], cores)
        assert_same(mst(X, cores, knn(X, 9)), tree)


def test_copies_of_a_few_rows_hang_from_the_first_of_them():
    sites = np.arange(60_000) % 3
    tree = mst(np.column_stack([sites**2, sites * 0]))
    assert tree.edges[-2:].tolist() == [[0, 1], [1, 2]]
    assert tree.lengths[-3:].tolist() == [0, 1, 3]
    np.testing.assert_array_equal(tree.edges[:-2, 0], sites[tree.edges[:-2, 1]])


@pytest.mark.parametrize("d", [3, 130])
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-900, 0), (2.0**900, 0), (1, 2.0**50)])
def test_scale_and_offset_change_nothing(scale, offset, d):
    X = np.random.default_rng(0).integers(0, 50, (200, d)).astype(float)
    moved = X * scale + offset
    near, moved_near = knn(X, 5), knn(moved, 5)
    assert_same(moved_near, (near.indices, near.distances * scale))
    assert_same(knn_among(moved[:20], moved, 1)[:1], knn_among(X[:20], X, 1)[:1])
    tree = mst(X, near.distances[:, -1])
    expected = tree.edges, tree.reaches * scale, tree.lengths * scale
    assert_same(mst(moved, moved_near.distances[:, -1], moved_near), expected)
    assert_same(reachability_mst(moved, 5)[0], expected)


def test_the_linkage_matrix_is_scipys():
    X = np.random.default_rng(0).normal(size=(500, 3))
    tree = mst(X)
    np.testing.assert_allclose(linkage_matrix(tree.edges, tree.lengths), hierarchy.linkage(X))


def test_the_least_inputs_and_those_that_are_refused():
    X = np.arange(6.0).reshape(3, 2)
    assert mst(X[:1]).edges.shape == (0, 2)
    assert knn_among(X, X[:0], 2).indices.shape == (0, 2)
    with pytest.raises(ValueError, match="3 neighbours among 2"):
        knn(X, 3)
    with pytest.raises(ValueError, match="1 neighbours among 0"):
        knn(X[:0], 1)
    with pytest.raises(ValueError, match="0 neighbours"):
        reachability_mst(X, 0)
    with pytest.raises(ValueError, match="1 columns, not 2"):
        knn_among(X, X[:, :1], 1)
    with pytest.raises(ValueError, match="missing or infinite"):
        knn(np.where(X == 3, np.nan, X), 1)


def space_of(X, metric):
    rows = as_rows(X)
    return Space(rows, fit_metric(metric, rows, None, {}))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("metric", "scipys"), [("euclidean",) * 2, ("manhattan", "cityblock")])
def test_prim_is_kruskal_under_any_metric(metric, scipys, seed):
    X, rng = whole_numbers(seed)
    rows = rng.permutation(len(X))[: max(2, len(X) - 3)]
    D = cdist(X[rows], X[rows], scipys)
    for cores in np.zeros(len(D)), rng.integers(0, 4, len(D)) * np.median(D) / 2:
        assert_same(mst_of(space_of(X, metric), rows, cores), naive.kruskal(D, cores))


@pytest.mark.parametrize("d", [2, 5])
def test_prim_and_boruvka_agree_to_the_last_bit_on_rounded_rows(d, monkeypatch):
    rng = np.random.default_rng(d)
    X, rows = rng.normal(size=(2500, d)).round(1), np.arange(2500)
    cores, space = rng.choice([0, 0.1, 0.3, 0.5], len(X)), space_of(X, "euclidean")
    labels = np.where(rows < 2200, 0, 1)
    tree, indices = mst_of(space, rows, cores), pt.score(X, labels, ["dbcv", "widest_gap"])
    monkeypatch.setattr("partita.summaries.proximity.mst._FEW_ROWS", len(X))
    assert_same(mst_of(space, rows, cores), tree)
    assert dict(pt.score(X, labels, ["dbcv", "widest_gap"])) == dict(indices)


@pytest.mark.parametrize("seed", range(6))
def test_boxes_drawn_for_wide_gaps_lose_no_edge(seed, monkeypatch):
    monkeypatch.setattr("partita.summaries.proximity.boruvka._ROWS_PER_TASK", 256)
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (600, 4)) + rng.integers(0, 60, (5, 4))[rng.integers(5, size=600)]
    X[:30] = rng.integers(-20, 80, (30, 4))
    tree, cores = reachability_mst(X, 5)
    assert_same(tree, naive.kruskal(cdist(X, X), cores))
    assert_same(mst(X), naive.kruskal(cdist(X, X), 0 * cores))


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X,
        lambda X: X % 2,
        lambda X: X[np.arange(len(X)) % 400] + 2.0**45,
        lambda X: X[np.arange(len(X)) % 2],
        lambda X: X + 3000 * (X[:, :1] % 2),
        lambda X: X + 1e7 * (X[:, :1] % 2),
        lambda X: np.vstack([X, X[:1] * 2.0**70]),
    ],
    ids=["plain", "ties", "offset", "copies", "apart", "far apart", "outlier"],
)
def test_screening_long_rows_loses_no_neighbour(change):
    X = change(np.random.default_rng(0).integers(0, 30, (1003, 130)).astype(float))
    assert_same(knn(X, 7), naive.knn(cdist(X, X), 7, skip_self=True))
    assert_same(knn_among(X, X[:21] + 1, 3), naive.knn(cdist(X[:21] + 1, X), 3, skip_self=False))

"""Long rows go through a matrix product. Its cancellation must never show."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import partita as pt
from partita.measures import products
from partita.measures.geometric import Euclidean
from partita.measures.grids import BlockwiseGrid, grid_of_rows
from partita.measures.products import ProductGrid

TOLERANCE = {np.float32: 2e-5, np.float64: 1e-12}


@pytest.fixture(autouse=True)
def _products_on_any_processor(monkeypatch):
    monkeypatch.setitem(products._LEAST_COLUMNS, 8, 48)


def rows(n, dtype, d=67, offset=100.0, seed=0):
    """Every seventh row is a copy of the one before, and as many are all but copies."""
    rng = np.random.default_rng(seed)
    X = offset + rng.normal(size=(n, d)) + 3 * rng.normal(size=(12, d))[np.arange(n) % 12]
    for gap, first in ((0, 1), (1e-3, 3)):
        X[first::7] = X[first - 1 : -1 : 7] + gap * rng.normal(size=X[first::7].shape)
    return X.astype(dtype)


def exact(X, Y, metric):
    """SciPy's own cosine cancels."""
    if metric in ("euclidean", "sqeuclidean"):
        return cdist(X, Y, metric)
    sides = (side.astype(float) for side in (X, Y))
    centred = (side - (metric == "correlation") * side.mean(1, keepdims=True) for side in sides)
    return cdist(*(side / np.linalg.norm(side, axis=1)[:, None] for side in centred)) ** 2 / 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_near_pairs_keep_their_digits(metric, dtype):
    X = rows(803, dtype)
    assert isinstance(grid_of_rows(Euclidean(), X, X[:301], dtype), ProductGrid)
    # Rounding a row to length 1 moves it by 1e-16, which is 1e-11 of the least gap here.
    tolerance = max(TOLERANCE[dtype], 1e-10 * (metric != "euclidean"))
    for Y in (X[:301], None):
        found = pt.pairwise(X, Y, metric)
        assert found.dtype == dtype
        np.testing.assert_allclose(found, exact(X, X if Y is None else Y, metric), rtol=tolerance)
    assert np.array_equal(found, found.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_similarities_are_one_for_copies_and_never_more(dtype):
    X = rows(300, dtype, offset=0)
    found, distances = pt.similarity(X[:200], X), exact(X[:200], X, "cosine")
    np.testing.assert_allclose(found, 1 - distances, atol=20 * np.finfo(dtype).eps)
    assert found.dtype == dtype
    assert (found[distances == 0] == 1).all()
    assert found.max() == 1


def test_more_columns_than_one_block_holds():
    X = rows(1500, np.float32, d=40)
    np.testing.assert_allclose(pt.pairwise(X[:70], X), cdist(X[:70], X), rtol=2e-5)
    np.testing.assert_allclose(pt.pairwise(X), cdist(X, X), rtol=2e-5)


@pytest.mark.parametrize("scale", [1e-30, 1e-20, 1e18, 1e30])
@pytest.mark.parametrize("scaled", [slice(None), slice(5, 15)], ids=["all", "a few"])
def test_float32_rows_whose_squares_leave_its_range(scale, scaled):
    X = rows(300, np.float32, offset=0)
    X[scaled] *= np.float32(scale)
    np.testing.assert_allclose(pt.pairwise(X), cdist(X, X), rtol=2e-5)


def test_two_far_clusters_are_left_to_differences():
    X = rows(400, np.float64) + 1e6 * (np.arange(400) < 200)[:, None]
    assert not isinstance(grid_of_rows(Euclidean(), X, X), ProductGrid)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_small_integers_give_exact_float64(form):
    X = np.random.default_rng(0).integers(256, size=(200, 100), dtype=np.uint8)
    for metric in ("euclidean", "sqeuclidean"):
        assert np.array_equal(pt.pairwise(form(X), metric=metric), cdist(X, X, metric))


def test_only_float32_on_both_sides_gives_float32():
    X = rows(9, np.float32, d=3)
    assert pt.pairwise(X, X).dtype == np.float32
    assert pt.pairwise(X, X.astype(float)).dtype == np.float64
    assert pt.pairwise(X, metric="manhattan").dtype == np.float64


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 67])
def test_distances_to_many_members_are_those_of_float64(d, dtype):
    X = rows(3000, dtype, d)
    table = cdist(X, X[::7])
    for model, summary in {"min": np.min, "max": np.max, "average": np.mean}.items():
        np.testing.assert_allclose(pt.point_to_set(X, X[::7], model), summary(table, 1), rtol=1e-12)


def test_threads_change_no_bit():
    X = rows(900, np.float32)
    with pt.thread_limit(1):
        alone = pt.pairwise(X, X[:400])
    assert np.array_equal(alone, pt.pairwise(X, X[:400]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_many_rows_against_a_few_are_measured_as_a_few_are(metric, dtype):
    X = rows(70_000, dtype, d=9)
    assert isinstance(grid_of_rows(Euclidean(), X, X[:11]), BlockwiseGrid)
    found = pt.pairwise(X, X[:11], metric)
    assert np.array_equal(found[::97], pt.pairwise(X[::97], X[:11], metric))
    farthest = pt.point_to_set(X, X[:11], "max", metric=metric)
    np.testing.assert_allclose(farthest, found.max(axis=1), rtol=1e-6)


@pytest.mark.parametrize("n", [3, 70_000])
def test_no_rows_on_the_right_give_no_columns(n):
    assert pt.pairwise(np.ones((n, 9)), np.ones((0, 9))).shape == (n, 0)


@pytest.mark.parametrize("m", [128, 131])
def test_distances_written_straight_into_a_tall_matrix_are_those_of_tiles(m):
    X = rows(30_001, np.float64, d=9)
    assert grid_of_rows(Euclidean(), X, X[:m])._is_direct
    for measure in (pt.pairwise, pt.similarity):
        assert np.array_equal(measure(X, X[:m])[::100], measure(X[::100], X[:m]))
    assert (pt.similarity(X, X[:m]).diagonal() == 1).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cosine_similarities_of_long_rows(dtype):
    X = np.random.default_rng(0).normal(size=(300, 128)).astype(dtype)
    X[1] = 3 * X[0]
    expected = 1 - cdist(X, X, "cosine")
    np.testing.assert_allclose(pt.similarity(X, measure="cosine"), expected, atol=TOLERANCE[dtype])

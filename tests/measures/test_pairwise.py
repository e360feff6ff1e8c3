import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import partita as pt
from tests.naive import measures as naive

REAL = ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "canberra", "cosine", "correlation"]
MATCHING = ["tanimoto", "rao", "simple_matching", "dice", "dice_half", "kulzinsky"]


def rows(n, d, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d))
    X[:, 2:][X[:, 2:] > 1] = 0
    return X


def bits(n, d, seed=0):
    X = (np.random.default_rng(seed).random((n, d)) < 0.3).astype(int)
    X[:2] = 0
    return X


@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 3), (37, 150, 5), (301, 19, 70)])
@pytest.mark.parametrize("metric", [*REAL, "hamming"])
def test_values_are_scipys(metric, n, m, d):
    X, Y, name = rows(n, d), rows(m, d, 1), metric.replace("manhattan", "cityblock")
    assert pt.pairwise(X, Y, metric) == pytest.approx(cdist(X, Y, name), rel=1e-11, abs=1e-14)
    own = pt.pairwise(X, metric=metric)
    np.testing.assert_allclose(own, cdist(X, X, name), rtol=1e-11, atol=1e-14)
    assert np.array_equal(own, own.T)
    assert not own.diagonal().any()


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 3, 7, 20.5, np.inf])
def test_minkowski_of_any_order(p, scale):
    X = rows(40, 6) * scale
    found = pt.pairwise(X, metric="minkowski", p=p)
    np.testing.assert_allclose(found, cdist(X, X, "minkowski", p=p), rtol=1e-13)


@pytest.mark.parametrize(
    ("p", "scale"), [(200, 1e3), (200, 1e-3), (1000.5, 1), (30, 1e12), (16, 1e20), (3, 1e110)]
)
def test_minkowski_whose_powers_leave_the_range_of_floats(p, scale):
    X = rows(40, 6) * scale
    gaps, widest = np.abs(X[:, None] - X), cdist(X, X, "chebyshev")
    shares = gaps / np.where(widest > 0, widest, 1)[:, :, None]
    found = pt.pairwise(X, metric="minkowski", p=p)
    np.testing.assert_allclose(found, widest * (shares**p).sum(axis=2) ** (1 / p), rtol=1e-13)
    assert np.array_equal(found, found.T)


def test_mahalanobis_uses_the_covariance_of_x_or_the_one_given():
    X, Y = rows(50, 3) * [1e-6, 1, 1e6], rows(7, 3, 1)
    inverse = np.linalg.inv(np.cov(X.T))
    expected = cdist(X, Y, "mahalanobis", VI=inverse)
    assert pt.pairwise(X, Y, "mahalanobis") == pytest.approx(expected)
    for option in ({"covariance": np.cov(X.T)}, {"VI": inverse}):
        assert pt.pairwise(X[:2], Y, "mahalanobis", **option) == pytest.approx(expected[:2])


def test_mahalanobis_ignores_redundant_columns():
    X = rows(30, 2)
    padded = np.c_[X, 2 * X[:, 0], np.full(30, 0.7)]
    expected = pt.pairwise(X, metric="mahalanobis")
    assert pt.pairwise(padded, metric="mahalanobis") == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "mahalanobis", "gower", "exponential"]
)
def test_an_offset_costs_no_digits(metric):
    X = np.round(8 * rows(20, 3))
    assert pt.pairwise(X + 1.7e9, metric=metric) == pytest.approx(pt.pairwise(X, metric=metric))


def test_small_integers_do_not_wrap_around():
    assert pt.pairwise(np.array([0, 240], np.uint8), metric="sqeuclidean")[0, 1] == 57600


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "jaccard", "dice"])
def test_sparse_rows_give_the_same(metric):
    X = bits(40, 90)[2:]
    expected = pt.pairwise(X, metric=metric)
    assert pt.pairwise(sparse.csr_matrix(X), metric=metric) == pytest.approx(expected)
    assert pt.pairwise(X, sparse.csc_array(X), metric) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("measure", "value"), list(zip(MATCHING, [1 / 2, 1 / 3, 2 / 3, 2 / 3, 1 / 3, 1], strict=True))
)
def test_the_worked_matching_example(measure, value):
    assert pt.similarity([[0, 1, 0, 1, 1, 0]], [[0, 0, 1, 1, 1, 0]], measure).item() == value


@pytest.mark.parametrize("d", [3, 64, 130])
@pytest.mark.parametrize("measure", MATCHING)
def test_matching_measures_follow_their_definitions(measure, d):
    X = bits(21, d)
    X[2] = 1
    expected = naive.table(lambda x, y: naive.matching(measure, x, y), X, X)
    assert pt.similarity(X.astype(bool), measure=measure) == pytest.approx(expected)
    if measure in ("tanimoto", "dice", "simple_matching"):
        assert pt.pairwise(X, metric=measure) == pytest.approx(1 - expected)
    else:
        with pytest.raises(ValueError, match="only a similarity"):
            pt.pairwise(X, metric=measure)


def test_hamming_on_many_bits():
    X = bits(50, 200)
    assert pt.pairwise(X, metric="hamming") == pytest.approx(cdist(X, X, "hamming"))


def test_similarities_of_real_rows():
    X = rows(25, 4)
    assert pt.similarity(X, measure="correlation") == pytest.approx(np.corrcoef(X))
    assert pt.similarity(X) == pytest.approx(1 - cdist(X, X, "cosine"))
    Y = 3 * rows(9, 4, 1)
    expected = naive.table(lambda x, y: np.exp(-0.75 * (x - y) ** 2 / X.var(axis=0)).mean(), X, Y)
    assert pt.similarity(X, Y, "exponential") == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_gower_takes_text_booleans_and_gaps(frame, gaps):
    gap = None if gaps else 7.0
    columns = {
        "age": [20.0, 35.0, gap, 60.0, 41.0],
        "town": ["a", None if gaps else "c", "b", "a", "c"],
        "member": [True, False, True, True, False],
        "same": [1, 1, 1, 1, 1],
    }
    expected = naive.gower(list(zip(*columns.values(), strict=True)))
    table = frame(columns)
    assert pt.pairwise(table, metric="gower") == pytest.approx(expected)
    assert pt.pairwise(table[:2], table, "gower") == pytest.approx(expected[:2])


def test_gower_rows_that_share_no_column_are_unlike():
    assert pt.pairwise([[1, np.nan], [np.nan, 2]], metric="gower").tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, 1], [1, 2]], {"metric": "jaccard"}, "2 at row 1, column 1"),
        (sparse.csr_array([[0, 1], [0.5, 0]]), {"metric": "dice"}, "0.5 at row 1, column 0"),
        ([[0, 1]], {"Y": [[3, 1]], "metric": "dice"}, "Y has 3 at row 0, column 0"),
        ([[1, 1], [0, 0]], {"metric": "cosine"}, "row 1 of X is all zeros"),
        ([[1, 2], [3, 3]], {"metric": "correlation"}, "row 1 of X is constant"),
        ([[0, 1, 2], [1, 0, 2]], {"metric": "precomputed"}, "square"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "symmetric.*row 0, column 1"),
        ([[0, 1], [1, 1]], {"metric": "precomputed"}, "diagonal.*row 1, column 1"),
        ([[0, 1], [np.nan, 1]], {}, "row 1, column 0"),
        ([[0, 1]], {"Y": [[1, 2, 3]]}, "Y has 3 columns"),
        ([[0, 1]], {"metric": "minkowski", "p": 0}, "above 0"),
        ([[0, 1]], {"metric": "mahalanobis", "covariance": [[1, 2], [2, 1]]}, "eigenvalue"),
        ([[0, 1]], {"metric": "mahalanobis", "covariance": [[1]]}, "must be 2 by 2"),
        ([[0]], {"metric": "mahalanobis", "covariance": [[1]], "VI": [[1]]}, "not both"),
        ([[0, 1]], {"metric": "mahalanobis"}, "2 or more rows"),
        ([[0, 1], [-1, 0]], {"metric": "precomputed"}, "negative.*row 1, column 0"),
        ([[0, 1], [np.nan, np.nan]], {"metric": "gower"}, "row 1 of X has no cells"),
        (sparse.eye(3), {"metric": "canberra"}, "dense"),
        (np.zeros(50_000), {}, "limit"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        pt.pairwise(X, **options)


def test_an_option_of_another_metric_is_refused():
    with pytest.raises(TypeError, match="'p'"):
        pt.pairwise([[0, 1]], p=3)


@pytest.mark.parametrize(("metric", "expected"), [("jaccard", 0.75), ("dice", 5 / 6)])
def test_all_zero_rows_are_equal_rows(metric, expected):
    scores = pt.score([[0, 0], [0, 0], [1, 1], [1, 0]], [0, 0, 1, 1], "silhouette", metric=metric)
    assert scores["silhouette"] == pytest.approx(expected)


def test_haversine_keeps_its_digits_at_every_angle():
    degrees = np.concatenate([10.0 ** np.arange(-9, 0), np.linspace(0, 179, 359)])
    found = pt.pairwise([[0, 0]], np.c_[0 * degrees, degrees], "haversine")[0]
    np.testing.assert_allclose(found, 6371.0088 * np.radians(degrees), rtol=1e-13)
    antipodes = pt.pairwise([[30, 10]], [[-30, -170]], "haversine")
    assert antipodes.item() == pytest.approx(6371.0088 * np.pi)


def test_a_matching_similarity_is_named_when_it_refuses_a_cell():
    with pytest.raises(ValueError, match="rao needs cells of 0 or 1, but Y has 2"):
        pt.similarity([[0, 1]], [[2, 1]], "rao")


def test_equal_rows_are_at_mahalanobis_distance_0():
    assert not pt.pairwise(np.ones((3, 2)), metric="mahalanobis").any()


@pytest.mark.parametrize("metric", ["exponential", "simple_matching"])
def test_a_row_with_a_gap_is_measured_in_the_columns_that_it_has(metric):
    X = rows(40, 5) if metric == "exponential" else bits(40, 5).astype(float)
    result = pt.cluster(X, 2, "average", metric=metric, missing="place")
    found = result.distances(np.c_[np.full(40, np.nan), X[:, 1:]])
    pairs = pt.pairwise(X[:, 1:], metric=metric)
    expected = [pairs[:, result.labels == label].mean(axis=1) for label in (0, 1)]
    np.testing.assert_allclose(found, np.transpose(expected), rtol=1e-9)

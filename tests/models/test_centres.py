import numpy as np
import pytest
from scipy import sparse

import partita as pt
from partita.models.centres import NearestCentre
from partita.models.nearest import Targets, nearest
from partita.models.tiles import lens_for
from tests.naive.search import gaussians, mahalanobis, scatter_sum, squared_distances

SHAPES = [(1, 1), (1, 3), (3, 7), (4, 2), (5, 33), (16, 40), (17, 64), (131, 9), (200, 1)]


@pytest.mark.parametrize(("d", "k"), SHAPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 31, 205])
def test_assign_matches_float64(n, d, k, dtype):
    rng = np.random.default_rng(d)
    X, centres = rng.normal(size=(n, d)).astype(dtype), rng.normal(size=(k, d))
    expected = squared_distances(X, centres)
    rule = NearestCentre(centres)
    assert np.array_equal(rule.assign(X), expected.argmin(axis=1))
    assert rule.distances(X) == pytest.approx(np.sqrt(expected), rel=1e-12)


@pytest.mark.parametrize("d", [2, 48])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1, 1.7e9), (1e-9, 0), (1e-60, 0), (1e60, 0)]
)
@pytest.mark.parametrize("far", [0, 1e7, 1e30])
def test_near_ties_are_decided_in_float64(d, scale, offset, far):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(16, d))
    centres[-1] += far
    centres[-4:-1] += min(far, 1e7)
    pairs = centres[rng.integers(16, size=(2, 300))]
    X = pairs[0] + (pairs[1] - pairs[0]) * (0.5 + rng.choice([-1e-5, 1e-5], size=(300, 1)))
    X, centres = X * scale + offset, centres * scale + offset
    expected = squared_distances(X, centres)
    chosen = expected[np.arange(300), NearestCentre(centres).assign(X)]
    assert chosen == pytest.approx(expected.min(axis=1), rel=1e-12, abs=0)


@pytest.mark.parametrize("d", [3, 64])
def test_margins_are_close_lower_bounds(d):
    X = gaussians(500, d, 20, 1)[0]
    lens = lens_for(X)
    _, distances, margins = nearest(X, Targets.of(lens, lens.seen(X[:20] / 2)))
    exact = np.sort(np.sqrt(squared_distances(X, X[:20] / 2)), axis=1) * lens.scale
    assert distances == pytest.approx(exact[:, 0], rel=1e-3)
    shortfall = (exact[:, 1] - exact[:, 0] - margins) / exact[:, 1]
    assert -1e-7 < shortfall.min() <= shortfall.max() < 1e-2


@pytest.mark.parametrize("d", [3, 40])
def test_rows_with_gaps_go_by_their_other_columns(d):
    rng = np.random.default_rng(0)
    X, centres = rng.normal(size=(90, d)), rng.normal(size=(20, d))
    X[:, 1:][rng.random((90, d - 1)) < 0.2] = np.nan
    assert np.array_equal(NearestCentre(centres).assign(X), squared_distances(X, centres).argmin(1))
    seen = np.where(np.isnan(X)[:, None], 0, centres)
    cosines = np.nansum(X[:, None] * seen, axis=2) / np.linalg.norm(seen, axis=2)
    cosines /= np.sqrt(np.nansum(X**2, axis=1))[:, None]
    assert NearestCentre(centres, True).distances(X) == pytest.approx(1 - cosines)


@pytest.mark.parametrize("spherical", [False, True])
@pytest.mark.parametrize("share", [0.05, 1])
def test_sparse_rows_equal_dense_ones(spherical, share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70, 300)) * (rng.random((70, 300)) < share)
    rule = NearestCentre(rng.normal(size=(6, 300)), spherical)
    assert rule.distances(sparse.csr_array(X)) == pytest.approx(rule.distances(X))
    assert np.array_equal(rule.assign(sparse.csr_array(X)), rule.assign(X))


@pytest.mark.parametrize("name", ["j1", "j4", "j5"])
def test_scatter_criteria_measure_by_mahalanobis_even_across_gaps(name, wine):
    X = wine[0]
    result = pt.cluster(X, 3, name, missing="place", effort="quick")
    parts = [X] if name == "j5" else [X[result.labels == j] for j in range(3)]
    covariance = sum(scatter_sum(part, np.ones(len(part))) for part in parts) / len(X)
    rows = X[::4].copy()
    rows[::2][np.random.default_rng(0).random(rows[::2].shape) < 0.3] = np.nan
    expected = np.array([[mahalanobis(x, m, covariance) for m in result.centres] for x in rows])
    assert result.distances(rows) == pytest.approx(expected, rel=1e-7)
    assert np.array_equal(result.predict(rows), expected.argmin(axis=1))
    assert np.array_equal(result.predict(rows[1::2]), expected[1::2].argmin(axis=1))


def test_a_redundant_column_stands_in_for_a_missing_one():
    A = np.array([0, 1, 2, 10, 11, 12.0])
    result = pt.cluster(np.c_[A, 2 * A, 0 * A + 7], 2, "j4", missing="place")
    assert result.predict([[np.nan, 22, 7], [np.nan, 2, np.nan]]).tolist() == [1, 0]


def test_scott_symons_assigns_by_each_clusters_own_density(iris):
    X = iris[0]
    result = pt.cluster(X, 3, "scott_symons", min_size=20, missing="place")
    covariances = [np.cov(X[result.labels == j].T, bias=True) for j in range(3)]
    rows = X + np.random.default_rng(0).normal(size=X.shape) / 3
    rows[::2, 2] = np.nan

    def misfit(row, j):
        has = ~np.isnan(row)
        volume = np.linalg.slogdet(covariances[j][np.ix_(has, has)])[1]
        return mahalanobis(row, result.centres[j], covariances[j]) ** 2 + volume

    expected = [np.argmin([misfit(row, j) for j in range(3)]) for row in rows]
    assert result.predict(rows).tolist() == expected


@pytest.mark.parametrize(
    ("name", "metric"),
    [("j_w", "cosine"), *((name, "euclidean") for name in ("j_w", "j4", "j_b", "scott_symons"))],
)
def test_rules_survive_saving(name, metric, iris, tmp_path):
    result = pt.cluster(iris[0], 3, name, metric=metric, effort="quick")
    result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(iris[0]), result.predict(iris[0]))

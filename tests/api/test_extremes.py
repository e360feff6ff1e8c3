"""Input at the edge of what the calls take: extreme scales, gaps under a floor, and graphs."""

import dask.array as da
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import partita as pt
from partita.selection.criteria import MODULE_OF

pytestmark = pytest.mark.filterwarnings("ignore:.*holds those rows")
TINY = 2.0**-565


@pytest.mark.parametrize("scale", [TINY, 2.0**-1000, 2.0**480])
@pytest.mark.parametrize("criterion", MODULE_OF)
def test_every_criterion_at_any_scale(criterion, scale, blobs, tmp_path):
    X = blobs[0]
    plain, result = (pt.cluster(rows, 2, criterion, effort="quick") for rows in (X, X * scale))
    assert np.array_equal(result.labels, plain.labels)
    np.testing.assert_allclose(result.centres / scale, plain.centres, atol=1e-5)
    result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(X * scale), plain.predict(X))


@pytest.mark.parametrize("form", [csr_array, lambda X: da.from_array(X, chunks=(50, -1))])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_tiny_rows_in_other_forms(form, metric, blobs):
    X, labels = blobs
    result = pt.cluster(form(X * 1e-170), 3, "j_w", metric=metric)
    assert np.array_equal(np.asarray(result.labels), pt.cluster(X, 3, "j_w", metric=metric).labels)
    found, expected = (
        pt.score(A, labels, "silhouette", metric=metric) for A in (form(X * 1e-170), X)
    )
    assert dict(found) == pytest.approx(dict(expected))


@pytest.mark.parametrize("criterion", ["auto", "j4"])
def test_one_tiny_column_still_counts_where_units_do_not(criterion):
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[:80, 1] += 12
    assert pt.cluster(X * [1, 1e-170], 2, criterion).sizes == (120, 80)


@pytest.mark.parametrize("power", [-565, -300, 300, 480])
def test_every_score_at_any_scale(power, blobs):
    X, labels = blobs
    plain, found = (pt.score(rows, labels, "all") for rows in (X, X * 2.0**power))
    assert found.reasons == plain.reasons
    for name in ("silhouette", "calinski_harabasz", "dunn", "j4", "sd_scat", "s_dbw", "dbcv"):
        assert found[name] == pytest.approx(plain[name], rel=1e-9)
    assert found["j_w"] == pytest.approx(np.ldexp(plain["j_w"], 2 * power), rel=1e-9, abs=0)
    shift = 2 * X.size * power * np.log(2)
    assert found["scott_symons"] == pytest.approx(plain["scott_symons"] + shift, rel=1e-9)
    for score in (pt.metrics.silhouette_score, pt.metrics.calinski_harabasz_score):
        assert score(X * 2.0**power, labels) == pytest.approx(score(X, labels))
    assert pt.sweep(X * 2.0**power, k=range(2, 5)).votes == pt.sweep(X, k=range(2, 5)).votes


@pytest.mark.parametrize("criterion", ["j_w", "j4", "medoid", "auto"])
def test_min_size_counts_rows_with_gaps(criterion):
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:90] += 6
    X[::10, 1] = np.nan
    assert pt.cluster(X, 2, criterion, min_size=100, missing="place").sizes == (100, 100)


@pytest.mark.parametrize(
    "links",
    [
        lambda X: kneighbors_graph(X, 10, mode="distance"),
        lambda X: kneighbors_graph(X, 45, mode="distance"),
        lambda X: kneighbors_graph(X, 3),
        lambda X: radius_neighbors_graph(X, 3.0, mode="distance"),
    ],
)
def test_a_graph_of_neighbours_is_no_matrix_of_distances(links, blobs):
    X, labels = blobs
    graph = links(X).maximum(links(X).T)
    for given in (graph, graph.toarray()):
        with pytest.raises(ValueError, match="not distances"):
            pt.score(given, labels, metric="precomputed")
        with pytest.raises(ValueError, match="not distances"):
            pt.cluster(given, 3, metric="precomputed")


def test_true_zeros_are_distances(blobs):
    X, labels = blobs
    copies = cdist(X[labels], X[labels])
    assert pt.score(copies, labels, metric="precomputed")["silhouette"] == 1
    rounded = np.floor(cdist(X, X) / 3)
    assert (rounded == 0).mean() > 0.15
    assert pt.score(rounded, labels, metric="precomputed")["silhouette"] > 0.5


@pytest.mark.parametrize(
    ("metric", "power"), [("euclidean", 1), ("manhattan", 1), ("cosine", 0), ("mahalanobis", 0)]
)
def test_measures_of_tiny_rows(metric, power, blobs):
    def measures(X):
        return [
            pt.pairwise(X, metric=metric),
            pt.pairwise(X[:9], X[9:], metric),
            pt.linkage(X, "average", metric)[:, 2],
            pt.point_to_set(X[:2], X[2:], "min", metric=metric),
            pt.between_sets(X[:9], X[9:], "average", metric=metric),
        ]

    for found, plain in zip(measures(blobs[0] * TINY), measures(blobs[0]), strict=True):
        np.testing.assert_allclose(found / TINY**power, plain, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, lambda X: da.from_array(X, chunks=(50, -1))])
def test_scatter_and_trees_of_tiny_rows(form, blobs):
    X, labels = blobs
    found, plain = pt.scatter(form(X * TINY), labels), pt.scatter(X, labels)
    np.testing.assert_allclose(found.eigenvalues, plain.eigenvalues)
    np.testing.assert_allclose(found.mean / TINY, plain.mean)
    np.testing.assert_allclose(found.axes[:, :2] * TINY, plain.axes[:, :2])
    assert (
        pt.select_features(X * TINY, labels, 2).columns == pt.select_features(X, labels, 2).columns
    )
    np.testing.assert_allclose(
        pt.linkage(X * TINY, "ward") / [1, 1, TINY, 1], pt.linkage(X, "ward")
    )

"""Plain tables skip scikit-learn's validation, and are read a block at a time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import partita as pt

X = np.random.default_rng(0).normal(size=(70_000, 5))
NAMES = list("abcde")
CONTAINERS = {
    "Fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "pandas": lambda rows: pd.DataFrame(rows, columns=NAMES),
    "Polars": lambda rows: pl.DataFrame(rows, schema=NAMES),
}


@pytest.fixture(params=CONTAINERS)
def held(request):
    return CONTAINERS[request.param]


def test_kmeans_measures_every_container_alike(held):
    model = pt.KMeans(7, n_init=1, random_state=0).fit(held(X[:500]))
    expected = cdist(X, model.cluster_centers_)
    np.testing.assert_allclose(model.transform(held(X)), expected, rtol=1e-12)
    np.testing.assert_array_equal(model.predict(held(X)), expected.argmin(axis=1))
    assert model.score(held(X)) == pytest.approx(-(expected.min(axis=1) ** 2).sum())


@pytest.mark.parametrize("cell", [np.nan, np.inf])
def test_a_bad_cell_in_a_late_block_is_named_by_its_row(held, cell):
    spoilt = X.copy()
    spoilt[69_000, 3] = cell
    means = pt.KMeans(7, n_init=1, random_state=0).fit(held(X[:500]))
    axes = pt.ScatterProjection().fit(held(X[:500]), means.labels_)
    for method in (means.predict, means.transform, means.score, axes.transform):
        with pytest.raises(ValueError, match="row 69000, column 3"):
            method(held(spoilt))


def test_long_float32_rows_are_transformed_and_checked():
    rows = (np.random.default_rng(0).normal(size=(3000, 64)) + 100).astype(np.float32)
    model = pt.KMeans(50, init=rows[:50], max_iter=1).fit(rows)
    np.testing.assert_allclose(model.transform(rows), cdist(rows, model.cluster_centers_), 1e-5)
    for cell in (np.nan, np.inf):
        rows[2900, 3] = cell
        with pytest.raises(ValueError, match="row 2900, column 3"):
            model.transform(rows)


def test_centres_edited_in_place_after_a_prediction_are_used():
    model = pt.KMeans(2, random_state=0).fit(X[:500])
    before = model.predict(X[:500])
    model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
    np.testing.assert_array_equal(model.predict(X[:500]), 1 - before)


def test_other_columns_are_refused():
    frame = pd.DataFrame(X[:500], columns=NAMES)
    model = pt.KMeans(2, random_state=0).fit(frame)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[NAMES[::-1]])
    with pytest.raises(ValueError, match="expecting 5 features"):
        pt.KMeans(2).fit(X[:500]).predict(X[:500, :4])


def test_a_dask_array_is_refused_rather_than_gathered():
    lazy, labels = pytest.importorskip("dask.array").from_array(X[:500]), np.arange(500) % 2
    for kind in (pt.KMeans, pt.KMedoids, pt.ScatterSelector, pt.ScatterProjection):
        with pytest.raises(TypeError, match=r"Dask.*partita\.cluster"):
            kind().fit(lazy, labels)
    with pytest.raises(TypeError, match="Dask"):
        pt.KMeans(2).fit(X[:500]).predict(lazy)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_words_is_clustered_as_by_cluster(library):
    rng = np.random.default_rng(0)
    truth, words = rng.integers(3, size=150), np.array(["ash", "elm", "oak"])
    frame = library.DataFrame(
        {name: words[(truth + (rng.random(150) < 0.1)) % 3] for name in "abcd"}
    )
    estimator, result = pt.AutoClustering().fit(frame), pt.cluster(frame)
    assert np.array_equal(estimator.labels_, result.labels)
    assert np.array_equal(estimator.predict(frame), result.predict(frame))

import dask.array as da
import numpy as np
import polars as pl
import pytest
import scipy.sparse
from sklearn.metrics.pairwise import haversine_distances

import partita as pt


@pytest.fixture
def uneven(blobs):
    return blobs[0] * [1, 1, 500] + [0, 1e6, 0]


def z_scores(X):
    return (X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)


@pytest.mark.parametrize("criterion", ["j_w", "ward", "medoid"])
def test_standardising_is_clustering_the_z_scores(uneven, criterion, tmp_path):
    result = pt.cluster(uneven, 3, criterion, standardise=True)
    expected = pt.cluster(z_scores(uneven), 3, criterion)
    assert result.labels.tolist() == expected.labels.tolist()
    assert result.value == pytest.approx(expected.value)
    assert result.transform(uneven) == pytest.approx(z_scores(uneven))
    assert result.centres == pytest.approx(expected.centres * uneven.std(0) + uneven.mean(0))
    if criterion == "j_w":
        result.save(tmp_path / "m")
        assert pt.load(tmp_path / "m").predict(uneven).tolist() == result.labels.tolist()


def test_gaps_weights_chunks_and_sparse_rows_are_standardised(uneven):
    expected = z_scores(uneven)
    chunked = da.from_array(uneven, chunks=(17, 3))
    labels = pt.cluster(expected, 3, "j_w").labels
    value = pt.score(expected, labels, "j_w")["j_w"]
    for X in (uneven, chunked, scipy.sparse.csr_array(uneven - [0, 1e6, 0])):
        assert pt.score(X, labels, "j_w", standardise=True)["j_w"] == pytest.approx(value)
    weights = 1 + np.arange(len(uneven)) % 3
    repeated = pt.score(z_scores(uneven.repeat(weights, 0)), labels.repeat(weights), "j_w")
    weighted = pt.score(uneven, labels, "j_w", weights=weights, standardise=True)
    assert weighted["j_w"] == pytest.approx(repeated["j_w"])
    uneven[::7, 1] = np.nan
    result = pt.cluster(uneven, 3, "j_w", standardise=True, missing="place")
    assert result.transform(uneven) == pytest.approx(z_scores(uneven), nan_ok=True)


def test_a_sweep_can_be_standardised(uneven):
    swept = pt.sweep(uneven, "j_w", range(2, 5), "silhouette", standardise=True)
    expected = pt.sweep(z_scores(uneven), "j_w", range(2, 5), "silhouette")
    assert swept.table["silhouette"] == pytest.approx(expected.table["silhouette"])


def test_a_column_that_decides_alone_is_named(uneven, blobs):
    (notice,) = pt.cluster(pl.DataFrame(uneven, schema=["x", "y", "z"]), 3, "ward").notices
    assert "column 'z'" in notice
    assert "standardise=True" in notice
    assert not pt.cluster(uneven, 3, "ward", standardise=True).notices
    assert not pt.cluster(uneven, 3, "j4").notices
    assert not pt.cluster(blobs[0], 3, "ward").notices


@pytest.fixture
def towns():
    """The first lies on the 180th meridian."""
    rng = np.random.default_rng(0)
    places = np.repeat([[-16.8, 180], [-18, 175], [-14, -172]], [60, 40, 30], axis=0)
    places = places + rng.normal(0, 0.1, places.shape)
    return pl.DataFrame({"longitude": (places[:, 1] + 180) % 360 - 180, "latitude": places[:, 0]})


def test_haversine_is_scikit_learns_in_kilometres():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (70, 2))
    expected = 6371.0088 * haversine_distances(np.radians(places))
    assert pt.pairwise(places, metric="haversine") == pytest.approx(expected, abs=1e-6)


def test_a_town_on_the_180th_meridian_stays_whole(towns, tmp_path):
    assert any("metric='haversine'" in notice for notice in pt.cluster(towns, 3, "j_w").notices)
    result = pt.cluster(towns, metric="haversine", missing="place")
    assert result.labels.tolist() == [0] * 60 + [1] * 40 + [2] * 30
    new = pl.DataFrame({"latitude": [-16.8, -14.0, None], "longitude": [-179.9, None, 175.0]})
    assert result.predict(new).tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pt.pairwise([[1, 2, 3]], metric="haversine"), "two columns"),
        (lambda: pt.pairwise([[0, 0], [120, 2]], metric="haversine"), "row 1.*no latitude"),
        (lambda: pt.cluster(np.eye(2), 2, metric="haversine", standardise=True), "no meaning"),
    ],
)
def test_what_is_no_place_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("criterion", ["auto", "j_w", "j4", "medoid"])
def test_probabilities_agree_with_predictions_and_certainty(blobs, criterion):
    result = pt.cluster(blobs[0], 3, criterion, missing="place")
    new = np.random.default_rng(0).uniform(-3, 12, (50, 3))
    new[0], new[1, 0] = np.nan, np.nan
    shares = result.probabilities(new)
    assert np.isnan(shares[0]).all()
    assert shares[1:].sum(axis=1) == pytest.approx(1)
    assert shares[1:].argmax(axis=1).tolist() == result.predict(new)[1:].tolist()
    assert shares[1:].max(axis=1) == pytest.approx(result.certainty(new)[1:])
    assert result.probabilities().shape == (120, 3)

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import partita as pt


@pytest.mark.parametrize("criterion", ["auto", "j_w"])
def test_a_real_cluster_is_solid_and_the_pieces_of_a_cut_one_are_not(criterion):
    X = np.random.default_rng(0).normal(size=(300, 4))
    X[:60] += 12
    result = pt.cluster(X, 4, criterion)
    per_cluster = pt.stability(X, result, resamples=20).per_cluster
    assert per_cluster[result.labels[0]] > 0.9
    assert np.delete(per_cluster, result.labels[0]).mean() < 0.7


def test_values_follow_the_definition():
    X = np.arange(40.0) ** 2
    seen = []

    def halves(rows, k):
        seen.append(np.ravel(rows))
        return seen[-1] > seen[-1].mean()

    found = pt.stability(X, halves, 2, resamples=6)
    original = [set(X[X.mean() >= X]), set(X[X.mean() < X])]
    expected = []
    for rows in seen[1:]:
        again = [set(rows[rows <= rows.mean()]), set(rows[rows > rows.mean()])]
        drawn = [cluster & set(rows) for cluster in original]
        expected.append([max(len(a & b) / len(a | b) for b in again) for a in drawn])
    np.testing.assert_allclose(found.per_cluster, np.mean(expected, axis=0))
    assert found.overall == pytest.approx(np.mean(expected))
    assert found.overall < 1


@pytest.mark.parametrize(
    ("clusterer", "k"),
    [("j_w", 3), ("auto", None), (KMeans(3, n_init=3), None), (KMeans(n_init=3), 3)],
)
def test_every_form_of_clusterer(clusterer, k, blobs):
    found = pt.stability(pd.DataFrame(blobs[0], columns=[*"xyz"]), clusterer, k, resamples=4)
    assert found.per_cluster.tolist() == [1, 1, 1]


def test_missing_cells_and_zero_weights(blobs):
    X = blobs[0].copy()
    X[3, 2] = X[5] = np.nan
    result = pt.cluster(X, 3, missing="place", weights=np.arange(120) != 70)
    assert pt.stability(X, result, resamples=4).per_cluster.tolist() == [1, 1, 1]


def test_bad_arguments(blobs):
    with pytest.raises(TypeError, match="clusterer must be"):
        pt.stability(blobs[0], 3)
    with pytest.raises(ValueError, match="resamples"):
        pt.stability(blobs[0], "j_w", 3, resamples=0)


def test_a_mixed_mixture_is_refitted_to_the_same_clusters(blobs):
    X, labels = blobs
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=np.array(list("xyz"))[labels])
    frame.loc[::7, "kind"] = "x"
    result = pt.cluster(frame, 3, "mixture")
    assert min(pt.stability(frame, result).per_cluster) > 0.95

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import partita as pt

CRITERIA = ["j_w", "j4", "medoid", "median_centre", "nearest", "farthest", "average", "ward"]
WILD = [[60, 60, 60], [-40, 5, 0], [5, 5, -30], [300, -200, 0], [20, -25, 14], [1e6, 0, 0]]

pytestmark = pytest.mark.filterwarnings("ignore:.*holds those rows")


@pytest.mark.parametrize("scale", [1, 1e-9])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_wild_rows_get_no_cluster(criterion, scale, blobs, tmp_path):
    X = np.r_[blobs[0], WILD] * scale
    result = pt.cluster(X, 3, criterion, outliers=True)
    assert (result.labels[120:] == -1).all()
    assert adjusted_rand_score(blobs[1], result.labels[:120]) > 0.97
    kept = result.labels >= 0
    assert result.value == pytest.approx(pt.cluster(X[kept], 3, criterion).value, rel=1e-6, abs=0)
    result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(X), result.labels)


@pytest.mark.parametrize("d", [1, 2, 30])
@pytest.mark.parametrize("criterion", ["j_w", "medoid", "ward"])
def test_clean_clusters_of_unequal_spread_are_kept(criterion, d):
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(0, 1, (700, d)), rng.normal(100, 6, (100, d))]
    assert np.mean(pt.cluster(X, 2, criterion, outliers=True).labels < 0) < 0.01


def test_positions_refer_to_the_whole_matrix(blobs):
    X = np.r_[WILD, blobs[0]]
    distances = cdist(X, X)
    result = pt.cluster(distances, 3, "medoid", metric="precomputed", outliers=True)
    assert np.array_equal(result.centre_rows, pt.cluster(X, 3, "medoid", outliers=True).centre_rows)
    assert np.array_equal(result.predict(distances), result.labels)


def test_a_handful_of_rows():
    labels = pt.cluster([0, 1, 2, 3, 10, 11, 12, 500], 2, "j_w", outliers=True).labels
    assert labels.tolist() == [0, 0, 0, 0, 1, 1, 1, -1]
    assert pt.cluster([0, 0, 0, 5, 5], 2, "j_w", outliers=True).labels.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(("d", "box"), [(2, 25), (2, 300), (10, 15)])
@pytest.mark.parametrize("criterion", ["j_w", "j4", "medoid", "ward", "nearest"])
def test_even_clutter_takes_no_cluster(criterion, d, box):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2, -1], [200, 150, 100, 60])
    X = 10 * np.eye(3, d)[truth] + rng.normal(size=(510, d))
    X[truth < 0] = rng.uniform(-box, box, (60, d))
    assert adjusted_rand_score(truth, pt.cluster(X, 3, criterion, outliers=True).labels) > 0.93


@pytest.mark.parametrize("d", [1, 2, 3, 5])
@pytest.mark.parametrize("k", [None, 1, 2])
@pytest.mark.parametrize("criterion", ["j_w", "j4", "medoid", "ward", "average"])
def test_one_far_row_among_eight(criterion, k, d):
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(9, d))
        X[8, 0] += 200
        labels = pt.cluster(X, k, criterion, outliers=True).labels
        assert labels[8] == -1
        assert (labels[:8] >= 0).sum() >= 7


@pytest.mark.parametrize("copies", [400, 4000])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("criterion", ["j_w", "medoid"])
def test_copies_of_a_row_make_no_outliers(criterion, metric, copies):
    rng, topics = np.random.default_rng(0), np.arange(300) % 6
    X = rng.normal(size=(6, 40))[topics] + 0.5 * rng.normal(size=(300, 40))
    result = pt.cluster(np.r_[X, X[[0] * copies]], 6, criterion, metric=metric, outliers=True)
    assert adjusted_rand_score(topics, result.labels[:300]) == 1


@pytest.mark.parametrize("step", [1, -1])
def test_a_thin_cluster_is_kept_wherever_its_rows_stand(step):
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [1100, 700, 150])
    X = 100 * np.eye(3)[truth] + rng.normal(size=(1950, 3)) * np.array([[1], [1.5], [12]])[truth]
    labels = pt.cluster(X[::step], 3, "j_w", outliers=True).labels
    assert adjusted_rand_score(truth[::step], labels) > 0.98


def test_starting_centres_of_a_matrix_lose_the_outliers_columns(blobs):
    X = np.r_[WILD, blobs[0]]
    distances = cdist(X, X)
    starts = distances[[6, 70, 120]]
    result = pt.cluster(distances, 3, "medoid", metric="precomputed", outliers=True, init=starts)
    assert (result.labels[:6] == -1).all()
    assert adjusted_rand_score(blobs[1], result.labels[6:]) > 0.97

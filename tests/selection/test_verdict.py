import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import partita as pt
from benchmarks import tables


@pytest.fixture(scope="module")
def one_gaussian():
    return tables.NO_CLUSTERS["correlated"](np.random.default_rng(0), 1000, 6)


@pytest.mark.parametrize("criterion", ["auto", "j_w", "ward", "medoid", "density"])
@pytest.mark.parametrize("k", [None, 3])
def test_separate_groups_are_clear(blobs, criterion, k):
    result = pt.cluster(blobs[0], k, criterion)
    assert result.verdict == "clear"
    assert result.reruns.per_cluster.min() > 0.95


@pytest.mark.parametrize("criterion", ["auto", "j_w", "j4"])
@pytest.mark.parametrize("k", [4, range(4, 7)])
def test_slices_are_called_that_and_still_delivered(one_gaussian, criterion, k):
    result = pt.cluster(one_gaussian, k, criterion)
    assert result.k >= 4
    assert result.verdict == "none"
    assert criterion != "auto" or "slices of one population" in result.explanation


@pytest.mark.parametrize("k", [4, 5])
def test_slices_come_back_with_another_seed_and_fewer_rows(k):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 6)) * [2, 1.5, 1, 1, 1, 1]
    rows = rows @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    labels = pt.cluster(rows, k).labels
    kept = {seed: np.random.default_rng(seed).random(3000) < 0.8 for seed in (1, 2, 3)}
    again = ((labels[at], pt.cluster(rows[at], k, seed=seed).labels) for seed, at in kept.items())
    assert np.mean([adjusted_rand_score(*pair) for pair in again]) > 0.8


def test_slices_of_one_cloud_of_directions_are_called_that():
    X = np.random.default_rng(0).normal(size=(1000, 40)) + 2
    assert pt.cluster(X, 4, "j_w", metric="cosine").verdict == "none"


def test_with_no_clusters_the_most_repeatable_slicing_is_offered(one_gaussian):
    result = pt.cluster(one_gaussian)
    slicing = next(iter(result.alternatives.values()))
    assert (result.verdict, slicing.verdict) == ("none", "none")
    again = pt.cluster(one_gaussian[200:], slicing.k, seed=1)
    assert adjusted_rand_score(slicing.labels[200:], again.labels) > 0.8


def test_an_arbitrary_cut_of_real_groups_is_weak():
    X, _ = tables.groups(np.random.default_rng(0), 600, 6, 2, 10)
    assert pt.cluster(X, 6).verdict == "weak"


def test_the_verdict_is_saved(blobs, tmp_path):
    pt.cluster(blobs[0]).save(tmp_path / "auto.npz")
    assert pt.load(tmp_path / "auto.npz").verdict == "clear"
    pt.cluster(blobs[0], 3, "j_w").save(tmp_path / "unread.npz")
    assert pt.load(tmp_path / "unread.npz").verdict is None


def test_rows_in_chunks_have_a_verdict():
    dask_array = pytest.importorskip("dask.array")
    X, _ = tables.groups(np.random.default_rng(0), 60_000, 3, 3, 9)
    assert pt.cluster(dask_array.from_array(X, chunks=(9000, 3)), 3, "j_w").verdict == "clear"


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_rows_at_nine_tenths_are_right_nine_times_in_ten(gaps):
    sure, right = [], []
    for seed, (n, d, k) in enumerate([(2000, 2, 3), (3000, 4, 3), (2500, 8, 4), (5000, 3, 2)]):
        rng = np.random.default_rng(seed)
        X, classes = tables.groups(rng, n, d, k, 3.3)
        X[rng.random(X.shape) < gaps] = np.nan
        result = pt.cluster(X, k, missing="place")
        placed, table = result.labels >= 0, np.zeros((k, k))
        np.add.at(table, (result.labels[placed], classes[placed]), -1)
        right += [*(linear_sum_assignment(table)[1][result.labels] == classes)[placed]]
        sure += [*result.certainty()[placed]]
    near = np.abs(np.array(sure) - 0.9) < 0.05
    assert np.mean(np.array(right)[near]) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("seed", range(2))
def test_many_small_clusters_that_are_asked_for_are_not_one_population(seed):
    rng, classes = np.random.default_rng(seed), np.arange(300) % 30
    centres = 0.8 * rng.normal(size=(30, 12)) + 2 * (np.arange(30) < 15)[:, None]
    assert pt.cluster(centres[classes] + rng.normal(size=(300, 12)), 30).verdict != "none"
    assert pt.cluster(rng.normal(size=(300, 12)), 30).verdict == "none"


def test_reruns_stop_once_the_verdict_is_settled(blobs, one_gaussian):
    assert pt.cluster(blobs[0]).reruns.agreements.tolist() == [1, 1]
    slices = pt.cluster(one_gaussian, 9, "j_w").reruns.agreements
    assert len(slices) == 4
    assert slices.min() < 0.8

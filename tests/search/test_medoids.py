import tracemalloc
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import partita as pt
from benchmarks.suites.medoids import graphs
from partita.models.storage import read_model, write_model
from tests.naive.measures import centre_cost, least_medoid_cost

pytestmark = pytest.mark.filterwarnings("ignore:.*holds those rows")


def noise(n, d=2, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("k", [1, 2, 4])
def test_small_problems_are_solved_exactly(k, seed):
    X = noise(16, seed=seed)
    assert pt.cluster(X, k, "medoid").value == pytest.approx(least_medoid_cost(cdist(X, X), k))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis", "gower"])
@pytest.mark.parametrize("criterion", ["medoid", "median_centre"])
def test_the_value_is_that_of_the_labels_and_centres_are_rows(criterion, metric, tmp_path):
    X = noise(260, 3)
    result = pt.cluster(X, 4, criterion, metric=metric)
    distances = pt.pairwise(X, metric=metric)
    assert result.value == pytest.approx(
        centre_cost(distances, result.labels, criterion != "medoid")
    )
    assert np.array_equal(result.centres, X[result.centre_rows])
    assert result.labels[result.centre_rows].tolist() == [0, 1, 2, 3]
    result.save(tmp_path / "model.npz")
    loaded, nearest = pt.load(tmp_path / "model.npz"), distances[result.centre_rows].argmin(axis=0)
    assert np.array_equal(loaded.predict(X), nearest)
    assert [loaded.predict(row[None]).item() for row in X[:20]] == nearest[:20].tolist()


def test_a_matrix_and_sparse_rows_give_what_rows_give(blobs, tmp_path):
    X = blobs[0]
    plain, distances = pt.cluster(X, 3, "medoid"), cdist(X, X)
    for other, metric in ((distances, "precomputed"), (sparse.csr_array(X), "euclidean")):
        result = pt.cluster(other, 3, "medoid", metric=metric)
        assert np.array_equal(result.centre_rows, plain.centre_rows)
        result.save(tmp_path / "model.npz")
        assert np.array_equal(
            pt.load(tmp_path / "model.npz").predict(other[:70]), plain.labels[:70]
        )


def test_no_swap_improves_a_result_found_from_a_pool():
    X = noise(2600)
    result, distances = pt.cluster(X, 4, "medoid"), cdist(X, X)
    for slot in range(4):
        others = distances[np.delete(result.centre_rows, slot)].min(axis=0)
        assert np.minimum(distances, others).sum(axis=1).min() > result.value * (1 - 1e-6)
    with pt.thread_limit(1):
        assert pt.cluster(X, 4, "medoid").value == result.value


@pytest.mark.parametrize("criterion", ["medoid", "median_centre"])
def test_integer_weights_are_repeated_rows(criterion):
    X, weights = noise(60), np.random.default_rng(1).integers(1, 5, 60)
    result, repeated = pt.cluster(X, 3, criterion, weights=weights), X.repeat(weights, axis=0)
    labels = result.labels.repeat(weights)
    expected = centre_cost(cdist(repeated, repeated), labels, criterion != "medoid")
    assert result.value == pytest.approx(expected)


def test_many_rows_need_no_square_matrix():
    X = np.tile([0, 1, 2, 10, 11, 12], 10_000)
    tracemalloc.start()
    result = pt.cluster(X, 2, "medoid", effort="quick")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.centres.ravel().tolist() == [1, 11]
    assert peak < 200e6


def test_a_sample_keeps_a_small_remote_cluster():
    X = np.r_[noise(30_000), noise(5, seed=1) + 1e5]
    assert pt.cluster(X, 2, "medoid", effort="quick").sizes == (30_000, 5)


@pytest.mark.parametrize("scale", [1e-60, 1e-9, 1e60])
def test_units_do_not_matter(scale):
    X = noise(80)
    expected = pt.cluster(X, 5, "medoid").value
    assert pt.cluster(X * scale, 5, "medoid").value / scale == pytest.approx(expected)


def test_min_size_starts_and_passes_are_honoured(blobs):
    X, truth = blobs
    result = pt.cluster(np.r_[X, [[500, 0, 0]]], 3, "medoid", min_size=30)
    assert min(result.sizes) >= 30
    assert result.labels[result.centre_rows].tolist() == [0, 1, 2]
    best = pt.cluster(X, 3, "medoid").value
    for init in (truth, X[:3], [[0, 0, 0], [9, 0, 0], [900, 0, 0]]):
        assert pt.cluster(X, 3, "medoid", init=init).value == pytest.approx(best)
    stopped = pt.cluster(X, 3, "medoid", init=X[:3], max_passes=1)
    assert (len(stopped.history), stopped.converged) == (1, False)
    assert stopped.value == pytest.approx(centre_cost(cdist(X, X), stopped.labels))


def test_rows_at_distance_zero_still_fill_k_clusters():
    assert pt.cluster([[1, 0], [2, 0], [4, 0]], 3, "medoid", metric="cosine").sizes == (1, 1, 1)


@pytest.mark.parametrize("metric", ["euclidean", "canberra", "mahalanobis"])
def test_rows_with_gaps_are_measured_on_the_columns_they_have(metric, blobs):
    X = blobs[0] + 5
    result = pt.cluster(X, 3, "medoid", metric=metric, missing="place")
    options = {"VI": np.linalg.inv(np.cov(X[:, 1:].T))} if metric == "mahalanobis" else {}
    expected = cdist(X[:, 1:], result.centres[:, 1:], metric, **options).argmin(axis=1)
    assert np.array_equal(result.predict(X * [np.nan, 1, 1]), expected)


def test_a_table_of_categories():
    table = pd.DataFrame({"a": list("xxxxyyy"), "b": [*"ppp", None, *"qqq"], "c": list("uuvuwww")})
    result = pt.cluster(table, 2, "medoid", metric="gower")
    assert result.labels.tolist() == [0, 0, 0, 0, 1, 1, 1]
    assert result.predict(pd.DataFrame({"c": ["w"], "b": ["new"], "a": ["y"]})).tolist() == [1]


def test_predict_names_a_row_that_the_metric_cannot_measure():
    result = pt.cluster([[0, 1], [0, 1], [1, 0]], 2, "medoid", metric="jaccard")
    with pytest.raises(ValueError, match="row 1, column 0"):
        result.predict([[0, 1], [5, 0]])


def test_thorough_reaches_proven_optima(shared):
    for case, distances in islice(graphs(shared / "data"), 15):
        result = pt.cluster(
            distances, int(case["p"]), "medoid", metric="precomputed", effort="thorough"
        )
        assert result.value == float(case["optimum"]), case["name"]


@pytest.mark.parametrize(
    "damage",
    [
        {"members": np.zeros((3, 2))},
        {"sets": np.array([0, 1, 7])},
        {"starts": np.array([0, 2, 9])},
        {"metric_fields": {"ranges": np.ones(2)}},
        {"metric_name": "precomputed"},
    ],
)
def test_a_damaged_model_is_refused(damage, blobs, tmp_path):
    result = pt.cluster(blobs[0], 3, "medoid", metric="gower")
    model = replace(result.model, rule=replace(result.model.rule, **damage))
    write_model(tmp_path / "model.npz", model, {})
    with pytest.raises(ValueError, match="damaged"):
        read_model(tmp_path / "model.npz", lambda model, facts: model)

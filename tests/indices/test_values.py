"""Values against the definitions, and against reference figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import partita as pt
from partita.indices.registry import all_indices
from tests.naive import indices as naive


def assert_matches(scores, expected, rel=1e-9):
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=rel)


def on_distances(D, labels):
    return naive.on_pairs(D, labels) | naive.on_neighbours(D, labels)


@pytest.mark.parametrize("data", ["overlapping", "grid"])
def test_every_family_matches_its_definitions(data, request):
    X, labels = request.getfixturevalue(data)
    expected = naive.on_scatter(X, labels) | naive.on_centres(X, labels)
    expected |= on_distances(cdist(X, X), labels) | {"dbcv": naive.dbcv(cdist(X, X), labels, 3)}
    assert_matches(pt.score(X, labels, "all"), expected)


def test_many_blocks_and_long_rows_match_too():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    X = rng.normal(size=(1500, 19)) + labels[:, None] / 2
    D = cdist(X, X)
    expected = on_distances(D, labels) | naive.on_centres(X, labels) | naive.on_scatter(X, labels)
    assert_matches(pt.score(X, labels, "all"), expected | {"dbcv": naive.dbcv(D, labels, 19)})
    assert pt.score(X, labels, "silhouette")["silhouette"] == pytest.approx(expected["silhouette"])


@pytest.mark.filterwarnings("ignore:invalid value")
def test_many_small_clusters_and_singletons():
    rng = np.random.default_rng(0)
    X, labels = (
        rng.normal(size=(400, 2)),
        np.unique(rng.integers(150, size=400), return_inverse=True)[1],
    )
    expected = naive.on_pairs(cdist(X, X), labels) | naive.on_centres(X, labels)
    assert_matches(
        pt.score(X, labels, "all"), expected | {"dbcv": naive.dbcv(cdist(X, X), labels, 2)}
    )
    assert pt.score(X, labels, "silhouette")["silhouette"] == pytest.approx(expected["silhouette"])


def test_a_precomputed_matrix_gives_every_index_that_takes_any_metric(overlapping):
    X, labels = overlapping
    plain, given = (
        pt.score(X, labels, "all"),
        pt.score(cdist(X, X), labels, "all", metric="precomputed", d=3),
    )
    for entry in all_indices("internal"):
        if entry.any_metric:
            assert given[entry.name] == pytest.approx(plain[entry.name], rel=1e-9)
        else:
            assert "Euclidean" in given.reasons[entry.name]
    assert "pass d" in pt.score(cdist(X, X), labels, "dbcv", metric="precomputed").reasons["dbcv"]


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("container", [np.array, csr_array])
def test_other_metrics(metric, container, overlapping):
    X, labels = overlapping
    X = np.column_stack([np.maximum(X, 0), 1 + abs(X[:, 0])])
    expected = naive.on_pairs(cdist(X, X, metric) * (1 - np.eye(len(X))), labels)
    for names in ["silhouette", "silhouette_w", "medoid_silhouette"], ["dunn2", "point_biserial"]:
        scores = pt.score(container(X), labels, names, metric=metric)
        assert_matches(scores, {name: expected[name.replace("dunn2", "gdi32")] for name in names})


def test_the_worked_example():
    X = [[0, 0], [2, 0], [1, 3], [6, 1], [8, 1], [7, 2], [7, 4], [3, 8], [4, 10]]
    labels = [0, 0, 0, 1, 1, 1, 1, 2, 2]
    expected = {"j_w": 18.5, "j_b": 58.435185185, "j1": 20.607526882, "j2": 22.607526882}
    expected |= {"j3": 110.650537634, "j4": 0.009037461737, "j5": 0.204314659}
    assert_matches(pt.score(X, labels, "all"), expected, rel=1e-8)
    assert pt.score(X[:7], labels[:7], "j_b2")["j_b2"] == pytest.approx(37)


def test_published_figures_for_iris(iris):
    expected = {"scott": 563.01, "ccc": 3.0385, "c_index": 0.046762, "gamma": 0.87999}
    expected |= {"tau": 0.58434, "hubert_gamma": 0.90690, "s_dbw": 0.34710, "wcnn": 0.90725}
    assert_matches(pt.score(*iris, "all"), expected, rel=5e-5)


@pytest.mark.parametrize("name", ["iris", "wine", "synth", "ties"])
def test_reference_values(name, shared):
    folder = shared / "indices"
    X, labels = (pd.read_csv(folder / f"{name}{part}.csv") for part in ("", "_labels"))
    expected = pd.read_csv(folder / "expected.csv").query("dataset == @name")
    for which, rows in expected.groupby("labels"):
        columns = [labels[column] for column in which.split("|")]
        scores = pt.compare(*columns, "all") if "|" in which else pt.score(X, *columns, "all")
        for index, value, rtol in rows[["index", "value", "rtol"]].to_numpy():
            near = pytest.approx(value, rel=rtol, abs=rtol * (value == 0), nan_ok=True)
            assert scores[index] == near, (which, index)

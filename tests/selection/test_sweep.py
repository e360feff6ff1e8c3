import math

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import DBSCAN, AgglomerativeClustering

import partita as pt
from partita.indices.registry import all_indices


def ward(X, k):
    return cut_tree(linkage(X, "ward"), k)[:, 0]


@pytest.fixture(scope="module")
def iris_by_ward(iris):
    return pt.sweep(iris[0], {k: ward(iris[0], k) for k in range(1, 9)}, indices="all")


def test_figures_and_rules_for_iris(iris_by_ward):
    table, votes = iris_by_ward.table, iris_by_ward.votes
    expected = {"hartigan": 140.23876, "beale": 2.7513173, "frey": 1.7219069}
    assert {name: table[name][2] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert (votes["frey"], votes["kl"], votes["calinski_harabasz"], votes["j_w"]) == (3, 2, 3, 2)
    assert votes["duda"] == votes["pseudot2"]
    assert not {"hartigan", "gap", "size_entropy"} & votes.keys()
    assert "k=9" in iris_by_ward.scores[8].reasons["kl"]
    assert "needs a clusterer" in iris_by_ward.scores[2].reasons["gap"]


def test_reference_values(iris_by_ward, shared):
    for row in pd.read_csv(shared / "indices/expected_sweep.csv").to_dict("records"):
        found = iris_by_ward.scores[row["k"]][row["index"]]
        assert found == pytest.approx(row["value"], rel=1e-8, abs=1e-8 * (row["value"] == 0))


def test_each_index_votes_for_its_best_value_or_its_knee(iris_by_ward):
    table = pd.DataFrame(iris_by_ward.table)
    for entry in all_indices("internal"):
        column = table[entry.name]
        if entry.drifts:
            merit = column.diff().abs() - column.diff(-1).abs()
        else:
            merit = {"max": column, "min": -column}.get(entry.direction)
        assert iris_by_ward.votes.get(entry.name) == (None if merit is None else merit.idxmax())


@pytest.mark.parametrize("d", [3, 80])
@pytest.mark.parametrize("indices", ["silhouette", "all"])
def test_shared_passes_give_the_values_of_score(indices, d):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(600, d)), rng.integers(3, size=600)
    labellings = {"a": ward(X, 2), "b": np.digitize(X[:, 0], [-1, 0, 1]) - 1, "c": ward(X, 5)}
    result = pt.sweep(X, labellings, indices=indices, weights=weights)
    for key, labels in labellings.items():
        alone = pt.score(X, labels, indices, weights=weights)
        together = {name: result.table[key][name] for name in alone}
        assert together == pytest.approx(dict(alone), rel=1e-9, nan_ok=True)
        assert result.table["coverage"][key] == alone.coverage


@pytest.mark.parametrize("clusterer", [None, "ward", "medoid", ward, AgglomerativeClustering()])
def test_every_form_of_clusterer_finds_the_clusters(clusterer, blobs):
    result = pt.sweep(blobs[0], clusterer, range(1, 6), ["silhouette", "gap", "kl", "j_w"])
    assert result.k == result.votes["gap"] == 3
    assert pt.compare(blobs[1], result.labels)["adjusted_rand"] == 1
    assert "votes choose 3" in repr(result)
    assert "silhouette" in result._repr_html_()


def test_the_gap_is_seeded_and_sees_no_clusters_in_uniform_rows():
    X = np.random.default_rng(0).uniform(size=(300, 2)) * [1, 50]
    first, again, other = (pt.sweep(X, "ward", [1, 2, 3], "gap", seed=s) for s in (1, 1, 2))
    assert first.k == 1
    assert first.table == again.table != other.table
    assert first.table["gap"][1] == pytest.approx(0, abs=0.15)


def test_calling_rows_noise_wins_nothing(blobs):
    X, labels = blobs
    means = np.array([X[labels == c].mean(0) for c in range(3)])
    cores = np.where(np.linalg.norm(X - means[labels], axis=1) < 1.2, labels, -1)
    names = ["silhouette", "calinski_harabasz", "davies_bouldin", "dunn", "dbcv"]
    result = pt.sweep(X, {"cores": cores, "whole": labels}, indices=names)
    assert result.table["silhouette"]["cores"] > result.table["silhouette"]["whole"]
    assert dict(result.votes) == dict.fromkeys(names, "whole")
    assert "dbcv" in pt.sweep(X, {"cores": cores, "whole": labels}).table


def test_partitions_that_are_not_nested_have_no_split(blobs):
    result = pt.sweep(blobs[0], {2: np.arange(120) % 2, 3: blobs[1]}, indices=["duda", "hartigan"])
    assert "split" in result.scores[2].reasons["duda"]
    assert math.isfinite(result.table["hartigan"][2])
    assert result.k is result.labels is None


def test_trivial_partitions_neither_abort_nor_win():
    result = pt.sweep([0, 1, 2, 10, 11, 12], k=range(1, 11))
    assert result.keys == [1, 2, 3, 4, 5, 6]
    assert result.k == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"clusterer": {}}, "empty"),
        ({"clusterer": {"x": [0, 1]}}, "'x' has 2 entries"),
        ({"clusterer": {2: [0] * 120}, "k": [2, 3]}, "among the keys"),
        ({"clusterer": DBSCAN()}, "n_clusters"),
        ({"clusterer": "wart"}, "Did you mean"),
        ({"k": [500]}, "120 distinct rows"),
        ({"indices": "rand"}, "use compare"),
    ],
)
def test_bad_input_names_its_cause(arguments, message, blobs):
    with pytest.raises((ValueError, TypeError), match=message):
        pt.sweep(blobs[0], **arguments)


def test_noise_does_not_rescue_a_negative_dbcv():
    X, mixed = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2
    labellings = {"thinned": np.where(np.arange(200) < 150, -1, mixed), "whole": mixed}
    result = pt.sweep(X, labellings, indices="dbcv")
    assert result.table["dbcv"]["whole"] < result.table["dbcv"]["thinned"] < 0
    assert result.k == "whole"


def test_k_picks_among_ready_made_labellings(blobs):
    labellings = {k: ward(blobs[0], k) for k in range(2, 6)}
    result = pt.sweep(blobs[0], labellings, k=[3, 5])
    assert (result.keys, result.k) == ([3, 5], 3)

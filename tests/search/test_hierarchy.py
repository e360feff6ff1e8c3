import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score

import partita as pt

SCIPY_NAMES = {"nearest": "single", "farthest": "complete"}
METHODS = ["nearest", "farthest", "average", "weighted", "rms", "centroid", "ward", "median"]


def scipys(distances, method):
    if method != "rms":
        return hierarchy.linkage(distances, SCIPY_NAMES.get(method, method))
    merges = hierarchy.linkage(distances**2, "average")
    merges[:, 2] **= 0.5
    return merges


@pytest.mark.parametrize(("n", "d"), [(2, 2), (90, 3), (90, 12), (2100, 2)])
@pytest.mark.parametrize("method", METHODS)
def test_trees_are_scipys_even_far_from_the_origin(method, n, d):
    X = np.random.default_rng(0).normal(size=(n, d)) + 1e6
    merges = pt.linkage(X, method)
    assert hierarchy.is_valid_linkage(merges)
    np.testing.assert_allclose(merges, scipys(pdist(X), method), rtol=1e-9)


@pytest.mark.parametrize("method", METHODS[:5])
def test_other_metrics_and_matrices(method, blobs):
    distances = pdist(blobs[0], "cityblock")
    expected = scipys(distances, method)
    assert pt.linkage(blobs[0], method, "manhattan") == pytest.approx(expected)
    assert pt.linkage(squareform(distances), method, "precomputed") == pytest.approx(expected)
    assert pt.linkage(sparse.csr_array(blobs[0]), method, "manhattan") == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_method_is_also_a_criterion(method, blobs, tmp_path):
    X, truth = blobs
    result = pt.cluster(X, 3, method)
    assert adjusted_rand_score(truth, result.labels) == 1
    if method not in ("median", "weighted"):
        groups = [X[result.labels == label] for label in range(3)]
        least = min(pt.between_sets(groups[j], groups[j - 1], method) for j in range(3))
        assert result.value == pytest.approx(least)
    if method in METHODS[:5]:
        with pytest.warns(UserWarning, match="holds those rows"):
            result.save(tmp_path / "model.npz")
    else:
        result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(X), result.labels)


@pytest.mark.parametrize(
    ("method", "summary"), [("nearest", np.min), ("farthest", np.max), ("average", np.mean)]
)
def test_predict_measures_against_all_members(method, summary, blobs):
    X, new = blobs[0], np.random.default_rng(1).uniform(-3, 12, (300, 3))
    result = pt.cluster(X, 3, method)
    distances = [summary(cdist(new, X[result.labels == j]), axis=1) for j in range(3)]
    assert np.array_equal(result.predict(new), np.argmin(distances, axis=0))


@pytest.mark.parametrize("method", METHODS)
def test_tied_merges_still_give_k_clusters(method):
    assert set(pt.cluster([0, 1, 2, 3], 2, method).labels) == {0, 1}


def test_what_a_tree_cannot_do_is_refused(blobs):
    X, truth = blobs
    for call in (pt.linkage, lambda X, method, metric: pt.cluster(X, 2, method, metric=metric)):
        with pytest.raises(ValueError, match=r"ward.*manhattan"):
            call([[0, 0], [1, 1], [5, 0], [6, 2]], "ward", "manhattan")
    for option in ({"init": truth}, {"weights": truth + 1}, {"min_size": 30}, {"max_passes": 2}):
        with pytest.raises(ValueError, match=next(iter(option))):
            pt.cluster(X, 3, "average", **option)
    with pytest.raises(ValueError, match="65,536"):
        pt.linkage(np.arange(70_000), "average")
    with pytest.raises(ValueError, match="at least 2 rows"):
        pt.linkage([[1, 2]], "ward")


def test_condensed_distances():
    X = np.random.default_rng(0).normal(size=(20, 3))
    tree = pt.linkage(pdist(X), "average", "precomputed")
    np.testing.assert_allclose(tree, pt.linkage(X, "average"))
    with pytest.warns(UserWarning, match="condensed"):
        pt.linkage(pdist(X), "average")

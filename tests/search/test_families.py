"""`mixture`, `density` and `graph` by name, and their parts against plain versions."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import partita as pt
from partita.models.prototypes import NearestPrototype
from partita.search.density.tree import DensityTree
from partita.search.graph.communities import Communities
from partita.search.graph.moves import NORMALISED_CUT, louvain, moved
from partita.summaries.proximity.graph import knn_graph
from partita.summaries.proximity.knn import knn
from partita.summaries.proximity.mst import reachability_mst

NEIGHBOURLY = ["density", "graph"]


def cloud(seed, n=90):
    return np.random.default_rng(seed).normal(size=(n, 2))


def plain_links(X, count):
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    near = np.argsort(distances, axis=1)[:, 1 : count + 1]
    scales, links = distances[np.arange(len(X)), near[:, 2 * count // 3]], np.zeros_like(distances)
    for row, others in enumerate(near):
        links[row, others] = (
            np.exp(-(distances[row, others] ** 2) / scales[row] / scales[others]) + 1e-4
        )
    return links + links.T


def plain_normalised_cut(links, labels):
    return sum(
        links[labels == j][:, labels != j].sum() / links[labels == j].sum() for j in set(labels)
    )


def plain_modularity(links, labels):
    degrees = links.sum(axis=1)
    return ((links - np.outer(degrees, degrees) / links.sum()) * (labels[:, None] == labels)).sum()


def single_moves(labels):
    for row, cluster in np.ndindex(len(labels), labels.max() + 1):
        yield np.where(np.arange(len(labels)) == row, cluster, labels), row, cluster


@pytest.mark.parametrize("seed", range(3))
def test_the_value_of_graph_is_the_normalised_cut(seed):
    X = cloud(seed)
    result = pt.cluster(X, 4, "graph")
    assert result.value == pytest.approx(plain_normalised_cut(plain_links(X, 20), result.labels))


@pytest.mark.parametrize("seed", range(3))
def test_moves_lower_the_cut_and_keep_every_cluster(seed):
    X, start = cloud(seed), np.arange(90) % 3
    labels = moved(knn_graph(knn(X, 8), 8), start, 3, NORMALISED_CUT)
    links = plain_links(X, 8)
    assert set(labels) == {0, 1, 2}
    assert plain_normalised_cut(links, labels) < 0.5 * plain_normalised_cut(links, start)


@pytest.mark.parametrize("seed", range(3))
def test_no_single_move_adds_much_to_louvains_modularity(seed):
    X = cloud(seed, 60)
    labels, links = louvain(knn_graph(knn(X, 8), 8), 1.0)[0], plain_links(X, 8)
    best = max(plain_modularity(links, other) for other, _, _ in single_moves(labels))
    assert plain_modularity(links, labels) > 0.995 * best > 0.5 * links.sum()


def test_a_graph_in_pieces_is_cut_between_them_first():
    classes = np.repeat(np.arange(5), [60, 50, 40, 30, 20])
    X = cloud(0, 200) + 100 * classes[:, None]
    communities = Communities(knn_graph(knn(X, 8), 8), 7)
    assert adjusted_rand_score(classes, communities.cut(5)) == 1
    assert [len(set(communities.cut(k))) for k in (1, 2, 7)] == [1, 2, 7]
    assert all(len(set(communities.cut(3)[classes == j])) == 1 for j in range(5))


@pytest.mark.parametrize("seed", range(3))
def test_masses_follow_their_definition(seed):
    tree, cores = reachability_mst(cloud(seed), 5)
    groups, expected = np.arange(90), []
    for ends, reach in zip(tree.edges, tree.reaches, strict=True):
        sides = [cores[groups == groups[end]] for end in ends]
        expected.append(min(np.log(reach / side).mean() * (len(side) - 1) ** 0.5 for side in sides))
        groups[groups == groups[ends[0]]] = groups[ends[1]]
    np.testing.assert_allclose(DensityTree(tree, cores).masses, expected, atol=1e-12)


def test_the_value_of_mixture_is_a_mean_log_likelihood(blobs):
    X, labels = blobs
    scatters = [np.cov(X[labels == j].T, bias=True) * (labels == j).sum() for j in range(3)]
    total = 0.0
    for j, scatter in enumerate(scatters):
        own = X[labels == j]
        covariance = (scatter + 5 * sum(scatters) / len(X)) / (len(own) + 5)
        total += (
            multivariate_normal(own.mean(0), covariance).logpdf(own) + np.log(len(own) / len(X))
        ).sum()
    assert pt.score(X, labels, "mixture")["mixture"] == pytest.approx(total / len(X), rel=1e-5)
    assert "mixture" not in pt.score(X, labels, "all")


@pytest.mark.parametrize("seed", range(5))
def test_every_prototype_averages_three_rows_of_its_own_cluster(seed):
    X = cloud(seed, 200)
    labels = 1 * (X[:, 0] > 0.5) + 1 * (X[:, 1] > 1)
    # With a column for each row, a prototype shows which rows it averages.
    rule = NearestPrototype.of(np.c_[X, 1e-9 * np.eye(200)], labels)
    members = rule.prototypes[:, 2:] > 1e-13
    assert (members.sum(axis=0) == 1).all()
    assert members.sum(axis=1).min() >= 3
    assert all(set(labels[own]) == {owner} for own, owner in zip(members, rule.owners, strict=True))


@pytest.mark.parametrize("criterion", NEIGHBOURLY)
@pytest.mark.parametrize("k", [None, 2])
def test_moons(criterion, k, tmp_path):
    X, classes = make_moons(500, noise=0.06, random_state=0)
    result = pt.cluster(X, k, criterion)
    assert (result.criterion, adjusted_rand_score(classes, result.labels)) == (criterion, 1)
    assert result.value == pytest.approx(pt.score(X, result.labels, criterion)[criterion])
    assert np.array_equal(result.transform(X), X)
    result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(X), result.labels)
    assert result.certainty().mean() > 0.95


@pytest.mark.parametrize("criterion", [*NEIGHBOURLY, "mixture"])
def test_the_usual_arguments(criterion, blobs):
    X, classes = blobs
    assert np.array_equal(pt.cluster(X, None, criterion).labels, classes)
    assert np.array_equal(pt.cluster(sparse.csr_array(X), 3, criterion).labels, classes)
    weighted = pt.cluster(X, 3, criterion, weights=1 + np.arange(120) % 3)
    assert np.array_equal(weighted.labels, classes)
    assert pt.cluster(X, 3, criterion, min_size=38).sizes[-1] >= 38
    gapped = np.where(np.arange(360).reshape(120, 3) % 21 == 2, np.nan, X)
    assert np.array_equal(pt.cluster(gapped, 3, criterion, missing="place").labels, classes)
    assert pt.cluster(cloud(0, 300), None, criterion).k == 1


@pytest.mark.parametrize("criterion", NEIGHBOURLY)
def test_copies_share_a_cluster(criterion):
    rows = np.random.default_rng(0).integers(12, size=400)
    labels = pt.cluster(cloud(1, 12)[rows], 5, criterion).labels
    assert len(set(labels)) == 5
    assert len(set(zip(rows, labels, strict=True))) == 12


@pytest.mark.parametrize("criterion", NEIGHBOURLY)
def test_cosine_ignores_lengths(criterion, blobs):
    X, classes = blobs[0] + [0, 0, 20], blobs[1]
    stretched = X * np.random.default_rng(0).lognormal(0, 2, (120, 1))
    assert (
        adjusted_rand_score(classes, pt.cluster(stretched, 3, criterion, metric="cosine").labels)
        > 0.95
    )


@pytest.mark.parametrize("k", [None, 2])
def test_density_leaves_clutter_out(k):
    X, classes = make_moons(1500, noise=0.05, random_state=0)
    clutter = np.random.default_rng(0).uniform([-2, -1.5], [3, 2], (150, 2))
    result = pt.cluster(np.r_[X, clutter], k, "density", outliers=True)
    far = pt.pairwise(clutter, X).min(axis=1) > 0.2
    assert adjusted_rand_score(classes, result.labels[:1500]) > 0.9
    assert (result.labels[1500:][far] == -1).mean() > 0.95
    assert (result.predict(clutter[far]) == -1).mean() > 0.95


@pytest.mark.parametrize("criterion", [*NEIGHBOURLY, "mixture"])
def test_rows_in_chunks(criterion):
    dask_array = pytest.importorskip("dask.array")
    classes = np.arange(60_000) % 3
    X = cloud(0, 60_000) + 12 * classes[:, None]
    result = pt.cluster(dask_array.from_array(X, chunks=(9000, 2)), 3, criterion)
    assert adjusted_rand_score(classes, np.asarray(result.labels)) > 0.999


def test_a_graph_can_be_cut_into_nearly_as_many_clusters_as_rows(blobs):
    result = pt.cluster(blobs[0][:12], 11, "graph")
    assert result.sizes == (2, *[1] * 10)

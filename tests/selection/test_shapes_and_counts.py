"""The automatic rule on clusters of any shape and number."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import partita as pt
from benchmarks import corpus, figures, tables
from partita.selection.auto import connected


def moons(n=600):
    return make_moons(n, noise=0.06, random_state=0)


def three_spirals(n=360):
    classes, along = np.arange(n) % 3, np.linspace(0.35, 1.5, n)
    angles = 2 * np.pi * (along + classes / 3)
    noise = 0.005 * np.random.default_rng(0).normal(size=(n, 2))
    return along[:, None] * np.c_[np.cos(angles), np.sin(angles)] + noise, classes


def grid_of_blobs(k, size, d=2, gap=9):
    rng, classes = np.random.default_rng(k), np.arange(k * size) % k
    side = int(np.ceil(k ** (1 / d)))
    places = np.array(np.unravel_index(rng.permutation(side**d)[:k], [side] * d)).T
    return (gap * (places + rng.uniform(0, 0.2, (k, d))))[classes] + rng.normal(
        size=(k * size, d)
    ), classes


SHAPES = {
    "moons": moons,
    "rings": lambda: make_circles(800, noise=0.04, factor=0.5, random_state=0),
    "spirals": three_spirals,
}


@pytest.mark.parametrize("name", SHAPES)
def test_curved_clusters_are_found_whole(name):
    X, classes = SHAPES[name]()
    result = pt.cluster(X * [1e3, 1e-2])
    assert adjusted_rand_score(classes, result.labels) > 0.98
    assert result.criterion in ("density", "graph")
    assert result.score(None, result.criterion)[result.criterion] == pytest.approx(result.value)


@pytest.mark.parametrize("noise", ["normal", "uniform"])
def test_a_column_of_noise_does_not_hide_two_moons(noise):
    X, classes = moons()
    result = pt.cluster(np.c_[getattr(np.random.default_rng(0), noise)(size=len(X)), X])
    assert adjusted_rand_score(classes, result.labels) > 0.98
    assert "looks like noise" in result.explanation


@pytest.mark.parametrize(("k", "size", "d"), [(20, 60, 2), (60, 40, 2), (60, 40, 8), (300, 30, 6)])
def test_there_is_no_ceiling_on_k(k, size, d):
    X, classes = grid_of_blobs(k, size, d)
    result = pt.cluster(X)
    assert result.k == k
    assert adjusted_rand_score(classes, result.labels) > 0.98


@pytest.mark.parametrize(
    ("name", "k"), [("sipu_a1", 20), ("sipu_a3", 50), ("sipu_d31", 31), ("sipu_spiral", 3)]
)
def test_the_counts_of_public_sets(shared, name, k):
    case = next(each for each in corpus.suite(shared / "data", "shapes") if each.name == name)
    assert pt.cluster(case.rows).k == k


@pytest.mark.parametrize("name", figures.ONE_SHAPE)
def test_one_bent_shape_is_one_population(name):
    assert pt.cluster(figures.ONE_SHAPE[name](np.random.default_rng(0), 1000)).k == 1


@pytest.mark.parametrize("n", [120, 150, 200, 250])
@pytest.mark.parametrize("seed", range(10, 13))
def test_two_moons_of_few_rows_are_not_one_curve(n, seed):
    X, classes = make_moons(n, noise=0.05, random_state=seed)
    assert adjusted_rand_score(classes, pt.cluster(X).labels) == 1


@pytest.mark.parametrize("seed", range(4))
def test_two_noisy_moons_are_not_one_curve(seed):
    X, classes = make_moons(300, noise=0.1, random_state=seed)
    assert adjusted_rand_score(classes, pt.cluster(X).labels) > 0.9


def test_a_cross_has_four_ends_and_a_curve_two():
    labels = np.arange(5)
    cross = np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1.0]])
    assert connected._ends(cross, labels, 5) == 4
    assert connected._ends(np.c_[np.cos(labels), np.sin(labels)], labels, 5) == 2


@pytest.mark.parametrize("seed", range(3))
def test_knots_beside_a_ring_take_no_part_of_it(seed):
    rng = np.random.default_rng(seed)
    rings, classes = make_circles(1000, noise=0.025, factor=0.2, random_state=seed)
    knots = rng.normal(np.repeat([[1.4, 1], [1.4, 0.4], [1.4, -0.6]], 10, axis=0), 0.02)
    assert adjusted_rand_score(classes, pt.cluster(np.r_[rings, knots]).labels[:1000]) == 1


def test_a_few_rows_that_repeat_are_the_clusters():
    assert pt.cluster(np.repeat([[1, 2, 3], [4, 1, 7]], 500, axis=0)).sizes == (500, 500)
    assert pt.cluster(np.repeat([9.99, 19.99, 499], [300, 200, 100])).sizes == (300, 200, 100)


def test_a_scale_or_some_coins_are_not_clusters():
    rng = np.random.default_rng(0)
    assert pt.cluster(rng.binomial(4, 0.5, 500)).k == 1
    assert pt.cluster(rng.integers(2, size=(500, 3))).k == 1


@pytest.mark.parametrize("direction", [(3, 0), (2.12, 2.12)])
def test_many_rows_show_a_shallow_valley(direction):
    X = np.random.default_rng(0).normal(size=(6000, 2))
    X[:2400] += direction
    assert pt.cluster(X).k == 2


@pytest.mark.parametrize("n", [400, 25_000])
def test_the_order_of_rows_and_columns_does_not_matter(n):
    rng = np.random.default_rng(0)
    X = np.round(np.exp(tables.groups(rng, n, 5, 4, gap=2.8)[0] / 3), 1)
    X = np.c_[X, X[:, :2].sum(axis=1)]
    rows, columns = rng.permutation(n), rng.permutation(6)
    first, second = pt.cluster(X, 4), pt.cluster(X[rows][:, columns], 4)
    assert adjusted_rand_score(first.labels[rows], second.labels) == 1


def test_a_saved_model_of_curved_clusters_holds_no_row(tmp_path):
    X, _ = moons()
    result = pt.cluster(X)
    result.save(tmp_path / "model.npz")
    loaded, fresh = pt.load(tmp_path / "model.npz"), make_moons(300, noise=0.06, random_state=1)
    assert np.array_equal(loaded.predict(X), result.labels)
    assert adjusted_rand_score(fresh[1], loaded.predict(fresh[0])) > 0.98
    prototypes = loaded.model.rule.prototypes
    assert 3 * len(prototypes) <= len(X)
    assert pt.pairwise(prototypes, loaded.transform(X)).min() > 1e-6
    assert not loaded.alternatives


def test_curved_clusters_take_weights_gaps_and_outliers():
    X, classes = moons()
    X[:10, 0] = np.nan
    X, weights = np.r_[X, [[4, 3]]], np.random.default_rng(0).uniform(0.5, 2, len(X) + 1)
    result = pt.cluster(X, weights=weights, missing="place", outliers=True)
    assert result.labels[-1] == -1
    assert (result.labels[:10] >= 0).all()
    assert adjusted_rand_score(classes[10:], result.labels[10:-1]) > 0.95


def test_curved_clusters_stream():
    dask_array = pytest.importorskip("dask.array")
    X, classes = moons(60_000)
    result = pt.cluster(dask_array.from_array(X, chunks=(7000, 2)))
    assert adjusted_rand_score(classes, np.asarray(result.labels)) > 0.99
    assert result.sizes == pt.cluster(X).sizes


def test_curved_clusters_are_stable():
    X, _ = moons()
    assert pt.stability(X, pt.cluster(X), resamples=6).overall > 0.9


def test_alternatives_are_whole_results_with_other_k(iris):
    X, classes = iris
    result = pickle.loads(pickle.dumps(pt.cluster(X)))
    assert result.k not in result.alternatives
    assert adjusted_rand_score(classes == 0, result.alternatives[2].labels) == 1
    for k, other in result.alternatives.items():
        assert (other.k, sum(other.sizes)) == (k, len(X))
        assert np.array_equal(other.predict(X), other.labels)
        assert other.explanation.startswith(f"It found {k} ")


@pytest.mark.parametrize("criterion", ["auto", "j_w", "density"])
def test_a_range_has_an_alternative_for_every_k(blobs, criterion):
    result = pt.cluster(blobs[0], range(1, 6), criterion)
    assert next(iter(result.alternatives)) == result.k == 3
    assert sorted(other.k for other in result.alternatives.values()) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize("k", [None, 1])
def test_one_far_row_among_nine_is_an_outlier(d, k):
    X = np.random.default_rng(0).normal(size=(9, d))
    X[4, 0] += 200
    assert np.flatnonzero(pt.cluster(X, k, outliers=True).labels < 0).tolist() == [4]


def test_copies_of_one_row_make_no_cluster():
    X, classes = tables.groups(np.random.default_rng(0), 600, 5, 6, 9)
    result = pt.cluster(np.r_[X, X[:1].repeat(400, axis=0)], outliers=True)
    assert result.k == 6
    assert adjusted_rand_score(classes, result.labels[:600]) > 0.97

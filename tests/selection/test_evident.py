import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import partita as pt
from partita.search.density import Terrain


def evident_k(X, min_size=1):
    return next(iter(Terrain(np.array(X, float), None).evident_counts(min_size)), None)


@pytest.mark.parametrize("n", [400, 12_000])
def test_plain_gaps_settle_k_without_the_automatic_rule(n, monkeypatch):
    monkeypatch.setattr("partita.selection.auto.counting.count_for", None)
    X, truth = make_blobs(n, centers=[[0, 0], [15, 0], [0, 20], [40, 40]], random_state=0)
    result = pt.cluster(X, criterion="density")
    assert adjusted_rand_score(truth, result.labels) == 1
    assert [result.k, *result.alternatives] == [each.k for each in result.candidates]


def test_a_range_without_the_evident_k_is_honoured():
    X = make_moons(600, noise=0.04, random_state=0)[0]
    assert evident_k(X) == 2
    assert pt.cluster(X, range(3, 6), "density").k in range(3, 6)


def test_a_group_under_min_size_is_not_counted():
    X = make_blobs([200, 200, 40], centers=[[0, 0], [20, 0], [0, 90]], random_state=0)[0]
    assert (evident_k(X), evident_k(X, min_size=50)) == (3, 2)


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("d", [1, 2, 8])
def test_one_population_has_no_evident_k(draw, d):
    sample = getattr(np.random.default_rng(d), draw)
    assert not any(evident_k(sample(size=(n, d))) for n in [40, 150, 600] * 5)


def test_rounding_and_copies_make_no_evident_k():
    rng = np.random.default_rng(0)
    stripes = np.column_stack([rng.integers(5, size=2000), rng.uniform(0, 4, 2000)])
    assert evident_k(stripes) is None
    assert evident_k(rng.normal(size=(100, 2)).repeat(6, axis=0)) is None


def test_neighbouring_towns_stay_apart_though_others_are_far():
    centres = [[50, 8], [52, 13], [-34, 151], [35, -100]]
    places, truth = make_blobs(800, centers=centres, cluster_std=0.3, random_state=0)
    assert adjusted_rand_score(truth, pt.cluster(places, metric="haversine").labels) == 1


def test_one_town_on_the_180th_meridian_is_one_population():
    places = np.random.default_rng(0).normal([-17, 180], 0.5, (300, 2))
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    result = pt.cluster(places, metric="haversine")
    assert (result.k, pt.cluster(places, 2, metric="haversine").verdict) == (1, "none")

"""`min_size` and `max_size`, and the transport problem behind them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import partita as pt
from partita.search.sizes import transported
from partita.selection.criteria import MODULE_OF
from tests.naive.search import gaussians, squared_distances

TREES = [name for name, module in MODULE_OF.items() if module == "search.hierarchy"]
BENDING = [name for name in MODULE_OF if name not in (*TREES, "j_b2")]


def least_cost(costs, least, most):
    """As an assignment to seats, of which the first `least` in each cluster must be taken."""
    bonus = 2 * np.ptp(costs) * len(costs) + 1
    seats = np.repeat(costs, most, axis=1)
    rows, taken = linear_sum_assignment(
        seats - bonus * np.tile(np.arange(most) < least, costs.shape[1])
    )
    return seats[rows, taken].sum()


@pytest.mark.parametrize("seed", range(40))
def test_transport_is_optimal_from_any_prices(seed):
    rng = np.random.default_rng(seed)
    k, each = int(rng.integers(2, 7)), int(rng.choice([1, 3, 20, 110]))
    least, most = rng.choice([0, each // 2, each]), rng.choice([each, each + 2, 2 * each])
    costs = rng.normal(size=(k * each, k)) + 2 * rng.normal(size=k)
    costs = costs.round() if seed % 3 == 0 else costs
    prices = rng.normal(size=k) * (seed % 2)
    labels = transported(costs, least, most, prices)
    sizes = np.bincount(labels, minlength=k)
    assert least <= sizes.min() <= sizes.max() <= most
    total = costs[np.arange(len(costs)), labels].sum()
    assert total == pytest.approx(least_cost(costs, least, most))


def test_rows_pass_along_a_chain():
    X, centres = np.array([0, 1, 2, 4, 10, 12.0]), [0, 10, 20]
    assert transported((X[:, None] - centres) ** 2, 2, np.inf).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("distinct", [5, 60_000])
def test_prices_prove_a_large_transport_optimal(distinct):
    rng, prices = np.random.default_rng(0), np.zeros(6)
    X = rng.lognormal(size=(distinct, 2))[np.arange(60_000) % distinct]
    costs = squared_distances(X, rng.lognormal(size=(6, 2)))
    labels = transported(costs, 8000, 12_000, prices)
    sizes, paid = np.bincount(labels), costs + prices
    assert 8000 <= sizes.min() <= sizes.max() <= 12_000
    np.testing.assert_allclose(paid[np.arange(60_000), labels], paid.min(axis=1), atol=1e-9)
    assert (sizes[prices > 1e-9] == 12_000).all()
    assert (sizes[prices < -1e-9] == 8000).all()


@pytest.mark.parametrize("criterion", BENDING)
@pytest.mark.parametrize(("least", "most"), [(None, 40), (32, 45)])
def test_every_criterion_keeps_both_limits(criterion, least, most, blobs):
    sizes = pt.cluster(blobs[0], 3, criterion, min_size=least, max_size=most, effort="quick").sizes
    assert (least or 40) <= min(sizes) <= max(sizes) <= most


@pytest.mark.parametrize("criterion", ["auto", "j_w", "j1", "j4", "scott_symons", "hyperplane"])
def test_more_rows_than_are_searched(criterion):
    X = np.random.default_rng(0).lognormal(size=(9001, 2))
    weights = np.arange(9001) % 3 + 0.5
    result = pt.cluster(X, 4, criterion, max_size=2251, weights=weights, effort="quick")
    assert max(result.sizes) <= 2251
    assert sum(result.sizes) == 9001


@pytest.mark.parametrize("criterion", ["auto", "j_w"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows(criterion, metric):
    X = sparse.random_array((90, 2100), density=0.02, format="csr", rng=0)
    assert (
        pt.cluster(X, 3, criterion, metric=metric, max_size=30, effort="quick").sizes == (30,) * 3
    )


@pytest.mark.parametrize("criterion", ["auto", "j_w", "medoid"])
def test_rows_that_are_not_learnt_from_count_too(criterion, blobs):
    X, weights = blobs[0].copy(), np.ones(120)
    X[:9, 0], weights[20:40] = np.nan, 0
    result = pt.cluster(X, 3, criterion, max_size=40, weights=weights, missing="place")
    assert result.sizes == (40, 40, 40)


@pytest.mark.parametrize("criterion", ["auto", "j_w"])
def test_an_open_k_grows_until_the_clusters_fit(criterion, blobs):
    X, truth = blobs
    assert np.array_equal(pt.cluster(X, None, criterion, max_size=55).labels, truth)
    result = pt.cluster(X, None, criterion, max_size=42)
    assert result.k == 4
    assert max(result.sizes) <= 42
    assert any("need 4" in notice for notice in result.notices)
    ranged = pt.cluster(X, range(2, 6), criterion, max_size=35)
    assert sorted(ranged.alternatives) == [4, 5]
    assert all(max(each.sizes) <= 35 for each in ranged.alternatives.values())


def test_estimators_words_outliers_and_reruns(blobs, tmp_path):
    X, truth = blobs
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "kind": np.array([*"abc"])[truth]})
    assert max(pt.AutoClustering(3, max_size=44).fit(frame).result_.sizes) <= 44
    result = pt.cluster(np.r_[X, [[90, 0, 0]]], 3, "j_w", max_size=41, outliers=True)
    assert max(result.sizes) <= 41
    assert result.labels[-1] == -1
    result = pt.cluster(X, 3, "j_w", max_size=40)
    assert pt.stability(X, result, resamples=3).overall > 0.5
    assert result.verdict in ("clear", "weak")
    result.save(tmp_path / "model.npz")
    assert pt.load(tmp_path / "model.npz").settings["max_size"] == 40


def test_limits_that_cannot_be_met_are_refused(blobs):
    X = blobs[0]
    with pytest.raises(ValueError, match="k=3 clusters of max_size=39 hold 117 rows"):
        pt.cluster(X, 3, max_size=39)
    with pytest.raises(ValueError, match="max_size must be"):
        pt.cluster(X, 3, min_size=40, max_size=30)
    with pytest.raises(ValueError, match="55 rows, and cannot be bent to max_size=50"):
        pt.cluster(X, 3, "ward", max_size=50)
    X = gaussians(60_000, 2, 4, 30)[0]
    with pytest.raises(ValueError, match=r"max_size=21000.*chunks"):
        pt.cluster(pytest.importorskip("dask.array").from_array(X), 3, "j_w", max_size=21_000)

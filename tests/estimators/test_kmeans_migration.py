import inspect

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster as theirs
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import partita as pt


def test_the_signature_is_scikit_learns():
    def described(kind):
        return [(p.name, p.kind, p.default) for p in inspect.signature(kind).parameters.values()]

    assert described(pt.KMeans) == described(theirs.KMeans)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix])
def test_given_centres_keep_their_order_and_give_the_same_fit(form, blobs):
    X, weights = form(blobs[0]), np.arange(120) % 3 + 0.5
    start = blobs[0][[110, 0, 60]]
    ours, peer = (
        kind(3, init=start).fit(X, sample_weight=weights) for kind in (pt.KMeans, theirs.KMeans)
    )
    assert np.array_equal(ours.labels_, peer.labels_)
    assert np.array_equal(ours.predict(X), peer.labels_)
    assert ours.cluster_centers_.dtype == peer.cluster_centers_.dtype
    np.testing.assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=1e-5)
    np.testing.assert_allclose(ours.transform(X), peer.transform(X), rtol=1e-4)
    assert ours.inertia_ == pytest.approx(peer.inertia_, rel=1e-5)
    assert ours.score(X[:30] * 2) == pytest.approx(peer.score(X[:30] * 2), rel=1e-5)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"n_init": 1},
        {"n_init": 25},
        {"init": "random"},
        {"init": lambda X, k, random_state: X[::50][:k]},
    ],
)
def test_every_kind_of_start_finds_the_optimum(arguments, iris):
    fitted = pt.KMeans(3, random_state=np.random.RandomState(0), **arguments).fit(iris[0])
    assert fitted.inertia_ == pytest.approx(78.851441426)


def test_max_iter_ends_the_descent():
    X = np.random.default_rng(0).normal(size=(500, 2))
    early, late = (pt.KMeans(9, init=X[:9], max_iter=passes).fit(X) for passes in (1, 300))
    assert early.n_iter_ == 1
    assert early.inertia_ > late.inertia_


def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        fitted = pt.KMeans(3).fit([[1], [1], [1], [5], [5]])
    assert fitted.cluster_centers_.shape == (3, 1)
    assert fitted.predict([[5], [1]]).tolist() == [1, 0]


def test_edited_centres_are_used(blobs):
    fitted = pt.KMeans(3, random_state=0).fit(blobs[0])
    fitted.cluster_centers_ = fitted.cluster_centers_[::-1]
    assert np.array_equal(fitted.predict(blobs[0]), 2 - fitted.labels_)


@pytest.mark.parametrize("limits", [{}, {"tol": 0}, {"tol": 0.02}, {"max_iter": 4}])
@pytest.mark.parametrize("form", ["dense", "weighted", "offset", "sparse", "far centre", "random"])
def test_lloyds_steps_are_scikit_learns(form, limits):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 40 if form == "sparse" else 3)) + 1e4 * (form == "offset")
    start = X[:7].copy()
    start[2] += 50 * (form == "far centre")
    X = sparse.csr_array(X * (rng.random(X.shape) < 0.2)) if form == "sparse" else X
    weights = rng.lognormal(size=3000) if form == "weighted" else None
    arguments = {"init": "random" if form == "random" else start, "random_state": 1, **limits}
    ours = pt.KMeans(7, **arguments).fit(X, None, weights)
    with threadpool_limits(1):
        peer = theirs.KMeans(7, **arguments).fit(X, None, weights)
    assert ours.n_iter_ == peer.n_iter_
    assert np.array_equal(ours.labels_, peer.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=1e-9)
    assert ours.inertia_ == pytest.approx(peer.inertia_, rel=1e-9)


def test_rows_of_no_weight_never_refill_an_empty_cluster():
    fitted = pt.KMeans(2, init=[[0], [-99]]).fit([[0], [1], [5], [50]], sample_weight=[1, 1, 1, 0])
    assert fitted.cluster_centers_.tolist() == [[0.5], [5]]


@pytest.mark.parametrize("kind", [pt.KMeans, pt.KMedoids])
def test_weights_may_be_given_by_position(kind):
    X, weights = [[0], [4], [10], [30]], [1, 1, 9, 0]
    assert kind(2, random_state=0).fit_predict(X, None, weights).tolist() == [0, 0, 1, 1]
    assert kind(2, random_state=0).fit_transform(X, None, weights)[2].min() == 0


def test_the_search_prints_its_passes_and_checks_tol(blobs, capsys):
    model = pt.KMeans(3, verbose=1, random_state=0).fit(blobs[0])
    assert capsys.readouterr().out.endswith(f"inertia {model.inertia_}.\n")
    with pytest.raises(ValueError, match="tol must be"):
        pt.KMeans(3, tol=-1).fit(blobs[0])


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix])
def test_score_weighs_rows_across_blocks(form):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(30_000, 30)), rng.integers(3, size=30_000)
    model = pt.KMeans(4, init=X[:4], max_iter=2).fit(form(X))
    squares = ((X[:, None] - model.cluster_centers_) ** 2).sum(axis=2).min(axis=1)
    assert model.score(form(X), sample_weight=weights) == pytest.approx(-weights @ squares)

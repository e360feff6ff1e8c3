import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import partita as pt
from partita.summaries.moments import moments
from partita.summaries.scatter import scatter, span_of
from tests.naive.indices import scatter_sums

CRITERIA = ["j1", "j2", "j3", "j4", "j5", "j6"]


@pytest.mark.parametrize("container", [np.array, csr_array])
def test_moments_merge(container, blobs):
    X, codes = np.maximum(blobs[0], 0), np.int32(blobs[1])
    weights = np.arange(120) % 4.0
    parts = (moments(container(X[s]), codes[s], 4, weights[s]) for s in (slice(70), slice(70, 120)))
    merged = next(parts).merged(next(parts))
    groups = [X.repeat(np.int64(weights * (codes == c)), axis=0) for c in range(3)]
    np.testing.assert_allclose(merged.means[:3], [g.mean(0) for g in groups])
    np.testing.assert_allclose(merged.squares[:3], [len(g) * g.var(0) for g in groups])
    assert merged.sizes.tolist() == [*map(len, groups), 0]


def test_matrices_match_their_definitions_over_many_blocks():
    rng = np.random.default_rng(0)
    labels = np.sort(rng.integers(4, size=60_000))
    X = rng.normal(size=(60_000, 11)) + labels[:, None]
    each, W, B, T = scatter_sums(X, labels)
    found = pt.scatter(X, labels)
    np.testing.assert_allclose(
        [found.within, found.between, found.total], np.divide([W, B, T], 60_000), atol=1e-12
    )
    sums = scatter(X, np.int32(labels), 4)
    whitened = sums.span.whitening.T @ each @ sums.span.whitening
    np.testing.assert_allclose(sums.whitened_per_cluster, whitened, atol=1e-12)


def test_the_worked_example():
    X = [[0, 0], [2, 0], [1, 3], [6, 1], [8, 1], [7, 2], [7, 4], [3, 8], [4, 10], [99, 99]]
    found = pt.scatter(X, [0, 0, 0, 1, 1, 1, 1, 2, 2, -1])
    np.testing.assert_allclose(found.n * found.within, [[4.5, 1], [1, 14]])
    np.testing.assert_allclose(81 * found.total, [[608, 5], [5, 914]])
    np.testing.assert_allclose(found.eigenvalues, [14.441943028, 6.165583854])


def test_weights_equal_repeated_rows(blobs):
    X, labels = blobs
    weights = np.arange(120) % 3
    a, b = (
        pt.scatter(X, labels, weights=weights),
        pt.scatter(X.repeat(weights, 0), labels.repeat(weights)),
    )
    assert a.n == b.n
    np.testing.assert_allclose([a.within, a.between], [b.within, b.between])


def test_axes_are_those_of_linear_discriminant_analysis(wine):
    X, labels = wine
    found = pt.scatter(X, labels)
    projected = (X - found.mean) @ found.axes
    theirs = LinearDiscriminantAnalysis().fit_transform(X, labels)
    np.testing.assert_allclose(abs(projected[:, :2]), abs(theirs / theirs.std(0)), atol=1e-8)
    np.testing.assert_allclose(np.cov(projected.T, bias=True), np.eye(13), atol=1e-9)


@given(st.integers(0, 10**6))
def test_criteria_ignore_linear_maps_and_redundant_columns(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(40) % 3
    X = rng.normal(size=(40, 4)) + rng.normal(size=(3, 4))[labels]
    mapped = X @ rng.normal(size=(4, 6)) * 10.0 ** rng.integers(-9, 9, 6)
    expected = dict(pt.score(X, labels, CRITERIA))
    assert dict(pt.score(np.c_[np.full(40, 0.1), mapped], labels, CRITERIA)) == pytest.approx(
        expected
    )


def test_a_singular_w_is_seen_among_nearly_collinear_columns(blobs):
    X, labels = blobs
    scores = pt.score(np.c_[X, X[:, 0] + 1e-3 * labels], labels, ["j1", "j4"])
    assert [*scores.values()] == [np.inf, 0]


@pytest.mark.parametrize("d", [8, 3000])
def test_the_span_keeps_the_first_independent_columns(d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 3)) @ rng.normal(size=(3, d))
    X[:, 0], X[:, 2] = 7, 1e-8 * X[:, 1]
    span = span_of(X)
    assert span.columns.tolist() == [1, 3, 4]
    np.testing.assert_allclose(span.whiten(X).T @ span.whiten(X), np.eye(3), atol=1e-9)


def test_wide_data_need_no_square_matrix():
    X = np.random.default_rng(0).normal(size=(12, 200_000))
    found = pt.scatter(X, np.arange(12) % 3)
    assert found.eigenvalues.tolist() == [np.inf] * 2 + [0] * 9
    assert found.axes.shape == (200_000, 11)


def test_no_rows_left_is_an_error():
    with pytest.raises(ValueError, match="no rows are left"):
        pt.scatter([1, 2], [-1, -1])


@pytest.mark.parametrize("container", [np.array, csr_array])
def test_wide_rows_have_the_eigenvalues_of_their_total_scatter(container):
    X = np.random.default_rng(0).normal(size=(8, 300))
    found = scatter(container(X), np.arange(8, dtype=np.int32) % 2, 2).total_eigenvalues
    np.testing.assert_allclose(found, np.linalg.svd(X - X.mean(axis=0))[1][:7] ** 2)

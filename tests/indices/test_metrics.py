"""`partita.metrics` against scikit-learn."""

import math
from inspect import signature

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist
from sklearn.metrics import cluster as theirs

from partita import metrics as ours
from partita.data.labels import as_labels

ON_ROWS = [
    "silhouette_score",
    "silhouette_samples",
    "calinski_harabasz_score",
    "davies_bouldin_score",
]
ON_LABELS = [n for n in ours.__all__ if "labels_true" in signature(getattr(ours, n)).parameters]
A, L = np.array([[0.0], [1], [2], [10], [11], [12]]), [0, 0, 0, 1, 1, 1]


def assert_agree(name, *arguments, **options):
    mine, peer = (getattr(module, name)(*arguments, **options) for module in (ours, theirs))
    np.testing.assert_allclose(mine, peer, rtol=1e-9, atol=1e-12, err_msg=name)
    assert type(mine) is type(peer)


@pytest.mark.parametrize("name", sorted({*ours.__all__} - {"expected_mutual_information"}))
def test_signatures_are_scikit_learn_s(name):
    mine, peer = (signature(getattr(module, name)).parameters.values() for module in (ours, theirs))
    assert [(p.name, p.kind, p.default) for p in mine] == [
        (p.name, p.kind, p.default) for p in peer
    ]


@given(st.lists(st.tuples(st.integers(-1, 3), st.sampled_from("abc")), min_size=1, max_size=25))
def test_external_metrics(pairs):
    for name in ON_LABELS:
        assert_agree(name, [a for a, _ in pairs], [b for _, b in pairs])


def test_options_of_external_metrics():
    two = np.random.default_rng(0).integers(-1, 5, (2, 300))
    for method in "min", "max", "geometric":
        assert_agree("adjusted_mutual_info_score", *two, average_method=method)
        assert_agree("normalized_mutual_info_score", *two, average_method=method)
    assert_agree("v_measure_score", *two, beta=2.5)
    assert_agree("contingency_matrix", *two, eps=0.5)
    table = ours.contingency_matrix(*two, sparse=True)
    np.testing.assert_array_equal(table.toarray(), theirs.contingency_matrix(*two))
    assert_agree("mutual_info_score", None, None, contingency=table)
    assert_agree("mutual_info_score", None, None, contingency=[[3, 0, 1], [0, 0, 0], [1, 0, 5]])
    assert_agree("expected_mutual_information", table, 300)
    biclusters = (two > 1, two < 3)
    assert_agree("consensus_score", biclusters, biclusters[::-1])


@pytest.mark.parametrize("name", ON_ROWS)
def test_internal_metrics_take_minus_one_as_a_label(name, overlapping):
    assert_agree(name, overlapping[0], overlapping[1] - 1)


@pytest.mark.parametrize("name", ON_ROWS)
def test_internal_metrics_raise_where_scikit_learn_does(name):
    for labels in [0] * 6, range(6):
        with pytest.raises(ValueError, match="Number of labels is"):
            getattr(ours, name)(A, labels)
    for bad in np.nan, np.inf:
        with pytest.raises(ValueError, match="row 2"):
            getattr(ours, name)(np.where(A == 2, bad, A), L)


def test_the_silhouette_s_options(overlapping):
    X, labels = overlapping
    for metric in "l1", "cosine", "braycurtis", lambda x, y: abs(x - y).max():
        assert_agree("silhouette_score", X, labels, metric=metric, n_jobs=1)
        assert_agree("silhouette_score", X, labels, metric=metric, sample_size=50, random_state=3)
    assert_agree("silhouette_score", csr_matrix(X), labels, sample_size=50, random_state=3)
    options = {"metric": "precomputed", "sample_size": 50, "random_state": 3}
    assert_agree("silhouette_score", cdist(X, X), labels, **options)


def test_the_right_value_where_scikit_learn_is_wrong():
    for X in A + 1.7e9, A * 1e-9:
        assert ours.silhouette_score(X, L) == pytest.approx(0.8656566)
        assert ours.davies_bouldin_score(X, L) == pytest.approx(2 / 15)
    assert ours.davies_bouldin_score([[-1], [1], [-2], [2]], [0, 0, 1, 1]) == math.inf
    assert ours.calinski_harabasz_score([[0], [0], [5], [5]], [0, 0, 1, 1]) == math.inf
    labels = np.repeat([0, 1], [9998, 2])
    sampled = ours.silhouette_score(10 * labels[:, None], labels, sample_size=100, random_state=0)
    assert sampled == pytest.approx(1)


@pytest.mark.parametrize("dtype", ["U7", "S5", "f8", "f2", "?", "i8"])
def test_long_arrays_of_labels_are_coded_as_short_ones_are(dtype):
    labels = np.random.default_rng(0).integers(-1, 5000, 9000)
    labels = (labels << 40 if dtype == "i8" else labels).astype(dtype)
    fast, plain = as_labels(labels), as_labels(labels.astype(object))
    assert fast.names == plain.names
    np.testing.assert_array_equal(fast.codes, plain.codes)


def test_a_missing_label_in_a_long_array_is_named():
    with pytest.raises(ValueError, match="row 4000"):
        ours.rand_score(np.r_[np.zeros(4000), np.nan], np.zeros(4001))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.expected_mutual_information([[2, 0], [0, 2]], 5), "counts 4 rows"),
        (lambda: ours.v_measure_score(L, L, beta=-1), "beta must be"),
        (lambda: ours.mutual_info_score(None, None, contingency=[[1, -1]]), "negative cell"),
        (lambda: ours.rand_score([0, -math.inf], [0, 1]), "labels_true contains infinity"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_sparse_table_is_merged_from_several_blocks():
    first = np.arange(1_200_000) % 1000
    table = ours.contingency_matrix(first, (first + 1) % 1000, sparse=True)
    np.testing.assert_array_equal(table.toarray(), 1200 * np.roll(np.eye(1000), 1, axis=1))

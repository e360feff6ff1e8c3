from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import partita as pt
from partita.selection.features.subsets import MERIT_OF, Columns, Subset
from partita.summaries.scatter import scatter
from tests.naive.indices import scatter_sums


def correlated(seed, n=60, d=9, k=4):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    noise = rng.normal(size=(n, d)) @ rng.normal(size=(d, d))
    return (noise + rng.normal(size=(k, d))[labels]) * 10.0 ** rng.integers(-3, 3, d), labels


def best_by_trying_all(X, labels, n, criterion):
    _, W, _, T = scatter_sums(X / X.std(0), labels)

    def loss(columns):
        ratio = np.linalg.solve(T[np.ix_(columns, columns)], W[np.ix_(columns, columns)])
        if criterion in ("j1", "j2"):
            return -np.trace(np.linalg.inv(ratio))
        return np.trace(ratio) if criterion == "j5" else np.linalg.det(ratio)

    return list(min(combinations(range(X.shape[1]), n), key=loss))


@pytest.mark.parametrize("criterion", MERIT_OF)
@given(seed=st.integers(0, 10**6), n=st.integers(1, 9))
def test_branch_and_bound_finds_the_best_set(criterion, seed, n):
    X, labels = correlated(seed)
    found = pt.select_features(X, labels, n, criterion)
    assert found.exact
    assert found.columns == best_by_trying_all(X, labels, n, criterion)
    assert found.value == pytest.approx(pt.score(X[:, found.columns], labels, criterion)[criterion])


@pytest.mark.parametrize("merit", set(MERIT_OF.values()))
def test_updates_agree_with_starting_afresh(merit):
    X, labels = correlated(0)
    columns = Columns(scatter(X, np.int32(labels), 4), merit)
    whole = Subset.of(columns, (5, 1, 7, 2))
    without = [Subset.of(columns, rest).merit for rest in combinations(whole.chosen, 3)][::-1]
    np.testing.assert_allclose(whole.merit - whole.losses(), without)


def test_wide_data_are_searched_by_floating():
    rng = np.random.default_rng(0)
    labels, X = np.arange(80) % 4, rng.normal(size=(80, 3000))
    X[:, [5, 900, 2500]] += 4 * np.eye(4)[labels, :3]
    found = pt.select_features(X, labels, 3)
    assert (found.columns, found.method) == ([5, 900, 2500], "floating search")


@pytest.mark.parametrize("criterion", ["j1", "j4", "j5"])
def test_constant_and_repeated_columns_are_never_chosen(criterion, blobs):
    X, labels = blobs
    frame = pd.DataFrame(
        {"flat": 7, "x": X[:, 0], "twice": 2 * X[:, 0], "y": X[:, 1], "z": X[:, 2]}
    )
    assert pt.select_features(frame, labels, 3, criterion).columns in (
        ["x", "y", "z"],
        ["twice", "y", "z"],
    )
    with pytest.raises(ValueError, match="span only 3"):
        pt.select_features(frame, labels, 4, criterion)


def test_a_column_that_is_constant_within_clusters_wins(blobs):
    X, labels = blobs
    found = pt.select_features(np.c_[X, labels], labels, 2)
    assert 3 in found.columns
    assert found.value == np.inf


def test_weights_equal_repeated_rows():
    (X, labels), weights = correlated(1), np.arange(60) % 3
    weighted = pt.select_features(X, labels, 4, weights=weights)
    repeated = pt.select_features(X.repeat(weights, axis=0), labels.repeat(weights), 4)
    assert (weighted.columns, weighted.value) == (repeated.columns, pytest.approx(repeated.value))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 4}, "3 columns"),
        ({"n": 0}, "at least 1"),
        ({"criterion": "j_w"}, "j6"),
        ({"labels": [0] * 120}, "2 clusters"),
    ],
)
def test_bad_input_names_its_cause(arguments, message, blobs):
    with pytest.raises(ValueError, match=message):
        pt.select_features(**{"X": blobs[0], "labels": blobs[1], "n": 2} | arguments)

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import partita as pt

A = [0, 1, 2, 10, 11, 12]


@pytest.mark.parametrize(
    ("X", "arguments", "message"),
    [
        ([0, 1, np.nan, 10], {}, "row 2, column 0"),
        ([0, np.inf, 2], {"missing": "place"}, "infinite at row 1"),
        ([1, 1, 1, 5, 5], {"k": 3}, "k=3.*2 distinct rows"),
        ([1], {}, "too few rows"),
        (np.empty((0, 2)), {}, "too few rows"),
        (A, {"weights": [0] * 6}, "too few rows"),
        (A, {"k": 0}, "k must be at least 1"),
        (A, {"k": 2.5}, "k must be a whole number"),
        (A, {"k": range(3, 3)}, "empty range"),
        (A, {"k": range(1, 10**9)}, "at most 200"),
        (A, {"k": 2, "min_size": 4}, "min_size=4 need 8 rows"),
        (A, {"criterion": "J4"}, "unknown criterion 'J4'. Did you mean 'j4'"),
        (A, {"metric": "euclid"}, "unknown metric"),
        (A, {"effort": "hard"}, "unknown effort"),
        (A, {"missing": "drop"}, "unknown missing"),
        (A, {"max_passes": 3}, "named criterion"),
        (A, {"n_init": 3}, "unknown argument 'n_init'"),
        (A, {"k": 3, "init": [0, 0, 0, 1, 1, 1]}, "init has 2 clusters, but k=3"),
        (A, {"init": "random"}, "labels or centres"),
        (A, {"roles": "auto"}, "frame"),
        (pd.DataFrame({"x": A, "town": [*"abcabc"]}), {"criterion": "j_w"}, "'town'"),
    ],
)
def test_bad_requests_name_their_cause(X, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pt.cluster(X, **arguments)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"x": [0, 0, 9, 9], "y": [9, 9, 0, 0]})
    result = pt.cluster(frame, 2, "j_w")
    assert result.predict(frame[["y", "x"]].assign(note="text")).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="needs: y"):
        result.predict(frame[["x"]])
    with pytest.raises(ValueError, match="3 columns, but 2"):
        result.predict(np.ones((1, 3)))


@pytest.mark.parametrize("criterion", ["auto", "j_w", "j4"])
def test_rows_with_gaps_are_placed(criterion, blobs):
    X, classes = blobs[0].copy(), blobs[1].copy()
    X[::10, 2], X[7], classes[7] = np.nan, np.nan, -1
    before = X.copy()
    result = pt.cluster(X, 3, criterion, missing="place")
    assert np.array_equal(result.labels, classes)
    assert [result.predict(row[None])[0] for row in X[:12]] == classes[:12].tolist()
    assert np.isnan(result.certainty()).tolist() == (classes < 0).tolist()
    assert result.score(X, result.criterion)[result.criterion] == pytest.approx(result.value)
    assert np.array_equal(X, before, equal_nan=True)


@pytest.mark.parametrize("metric", ["mahalanobis", "manhattan", "gower", "cosine"])
def test_gaps_under_other_metrics(metric, blobs):
    X = blobs[0].copy()
    X[3, 1] = X[9] = np.nan
    labels = pt.cluster(X, 3, metric=metric, missing="place").labels
    assert np.flatnonzero(labels < 0).tolist() == [9]


def test_a_table_with_no_complete_row_is_still_clustered():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 3
    X = 5 * rng.normal(size=(3, 6))[classes] + rng.normal(size=(300, 6))
    X[np.arange(300), rng.integers(6, size=300)] = np.nan
    assert adjusted_rand_score(classes, pt.cluster(X, missing="place").labels) > 0.98


def test_rows_of_no_weight_are_labelled_but_not_learnt_from():
    result = pt.cluster([*A, 1000], 2, "j_w", weights=[1] * 6 + [0])
    assert result.labels.tolist() == [1, 1, 1, 0, 0, 0, 0]
    assert result.value == pytest.approx(4)


def test_precomputed_rows_of_no_weight():
    points = np.array([500, *A])[:, None]
    distances = cdist(points, points)
    result = pt.cluster(distances, 2, "medoid", metric="precomputed", weights=[0] + [1] * 6)
    assert result.centre_rows.tolist() == [5, 2]
    assert np.array_equal(result.predict(distances), result.labels)


def test_distances_passed_as_rows_draw_a_warning():
    points = np.array(A)[:, None]
    with pytest.warns(UserWarning, match="precomputed"):
        pt.cluster(cdist(points, points), 2, "j_w")


@pytest.mark.parametrize("criterion", ["auto", "j_w"])
def test_far_rows_are_flagged(criterion, blobs):
    result = pt.cluster(blobs[0], 3, criterion)
    assert result.is_far([[0.5, 0, 0], [40, -30, 0]]).tolist() == [False, True]
    assert not result.is_far().any()


def test_roles_pick_the_measurements(blobs):
    frame = pd.DataFrame(blobs[0], columns=[*"xyz"]).assign(
        id=range(120), note=[f"n{i}" for i in range(120)]
    )
    result = pt.cluster(frame, roles="auto")
    assert result.columns == [*"xyz"]
    assert set(result.settings["left_out"]) == {"id", "note"}
    assert pt.cluster(frame, roles={"z": "code"}).columns == [*"xy"]


def test_numbers_as_text_are_not_taken_for_categories(iris):
    with pytest.raises(ValueError, match="'0' holds numbers as text"):
        pt.cluster(pd.DataFrame(iris[0]).astype(str))
    with pytest.raises(ValueError, match="'note' is text that hardly repeats"):
        pt.cluster(pd.DataFrame({"note": [f"row {at}" for at in range(30)]}))


def test_a_group_that_always_lacks_a_column_is_found(blobs):
    group = np.random.default_rng(0).normal(size=(20, 3)) + np.array([50, 50, np.nan])
    result = pt.cluster(np.r_[blobs[0], group], missing="place")
    assert result.sizes == (55, 40, 25, 20)


def test_certainty_of_given_labels(blobs):
    X = blobs[0]
    result = pt.cluster(X, 3, "kmeans")
    assert np.array_equal(result.certainty(X, result.labels), result.certainty())
    assert result.certainty(X, (result.labels + 1) % 3).max() < 0.5


def test_score_picks_columns_by_their_roles(blobs):
    X, labels = blobs
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(id=[f"r{at}" for at in range(120)])
    assert dict(pt.score(frame, labels, roles="auto")) == pytest.approx(pt.score(X, labels))

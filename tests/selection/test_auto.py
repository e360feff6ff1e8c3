import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import partita as pt
from benchmarks import tables


def groups(n, d, k, gap=6, seed=0):
    return tables.groups(np.random.default_rng(seed), n, d, k, gap)


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_classic_tables(name, request):
    X, classes = request.getfixturevalue(name)
    result = pt.cluster(X)
    assert result.k == 3
    assert adjusted_rand_score(classes, result.labels) > 0.9


def test_the_labelled_reference_tables(shared):
    labelled = [*tables.tables_in(shared / "data" / "labelled")]
    unaided = [adjusted_rand_score(t.classes, pt.cluster(t.rows).labels) for t in labelled]
    given = [
        adjusted_rand_score(t.classes, pt.cluster(t.rows, t.classes.max() + 1).labels)
        for t in labelled
    ]
    assert np.mean(unaided) >= 0.80
    assert np.mean(given) >= 0.87


def test_units_and_zero_points_do_not_matter(wine):
    X, _ = wine
    rescaled = X * np.geomspace(1e-9, 1e6, 13) + 1.7e9 * (np.arange(13) == 12)
    assert np.array_equal(pt.cluster(rescaled).labels, pt.cluster(X).labels)


def test_constant_and_repeated_columns_change_nothing(iris):
    X, _ = iris
    padded = np.c_[X, np.full(len(X), 7), 2 * X[:, 0], X.sum(axis=1)]
    assert np.array_equal(pt.cluster(padded).labels, pt.cluster(X).labels)


def test_the_result_is_the_same_on_one_thread():
    X, _ = groups(2500, 3, 3)
    X = np.exp(X / 3)
    with pt.thread_limit(1):
        alone = pt.cluster(X)
    together = pt.cluster(X)
    assert (together.value, together.candidates) == (alone.value, alone.candidates)


@pytest.mark.parametrize("kind", tables.NO_CLUSTERS)
def test_no_clusters_is_said_plainly(kind):
    result = pt.cluster(tables.NO_CLUSTERS[kind](np.random.default_rng(0), 400, 4))
    assert result.k == 1
    assert "no clusters" in result.explanation
    assert result.candidates[0].k == 1
    assert result.runner_up.score <= result.candidates[0].score


@pytest.mark.parametrize("k", [2, 5, 15])
def test_separate_clusters_give_their_number(k):
    assert pt.cluster(groups(900, 3, k, 8)[0]).k == k


@pytest.mark.parametrize("k", [None, 4])
def test_a_distinct_half_percent_is_found(k):
    X, _ = groups(60_000, 4, 3)
    X[-300:] = 20 + np.random.default_rng(1).normal(size=(300, 4))
    result = pt.cluster(X, k)
    assert result.k == 4
    assert np.flatnonzero(result.labels == 3).tolist() == list(range(59_700, 60_000))


@pytest.mark.parametrize(
    "table", [*tables.generated_tables(held_out=False)][::2], ids=lambda table: table.name
)
def test_awkward_columns(table):
    assert adjusted_rand_score(table.classes, pt.cluster(table.rows).labels) > 0.7


def test_wide_tables_are_reduced_without_a_square_matrix():
    X, classes = groups(60, 8000, 3, 50)
    tracemalloc.start()
    result = pt.cluster(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(classes, result.labels) == 1
    assert "principal axes" in result.notices[0]
    assert peak < 8000 * 8000 * 8 / 4


def test_the_value_and_centres_belong_to_the_labels(wine):
    X, _ = wine
    result = pt.cluster(X)
    scores = pt.score(result.transform(X), result.labels, result.criterion)
    assert result.value == pytest.approx(scores[result.criterion], rel=1e-10)
    assert result.score(X, result.criterion)[result.criterion] == pytest.approx(result.value)
    np.testing.assert_allclose(result.centres, [X[result.labels == j].mean(0) for j in range(3)])
    assert np.array_equal(result.predict(X), result.labels)


def test_wrong_labels_are_the_unsure_ones(iris):
    X, classes = iris
    result = pt.cluster(X)
    commonest = [np.bincount(classes[result.labels == j]).argmax() for j in range(3)]
    wrong = np.take(commonest, result.labels) != classes
    assert result.certainty()[wrong].mean() < 0.9 < 0.95 < result.certainty()[~wrong].mean()


def test_rescaled_weights_give_the_same_answer(iris):
    weights = np.random.default_rng(0).uniform(0.5, 2, 150)
    first, second = (pt.cluster(iris[0], weights=weights * scale) for scale in (1, 1e4))
    assert np.array_equal(first.labels, second.labels)


def test_min_size_holds():
    X, _ = groups(300, 2, 4, 10)
    assert min(pt.cluster(X, 4, min_size=70).sizes) >= 70
    assert min(pt.cluster(X, min_size=90).sizes) >= 90


def test_a_range_is_kept_to(blobs):
    assert pt.cluster(blobs[0], range(4, 7)).k in (4, 5, 6)
    assert pt.cluster(blobs[0], [1, 2]).k == 2
    assert pt.cluster(blobs[0], 1).k == 1


def test_init_is_refined(blobs):
    X, classes = blobs
    spoilt = np.where(np.arange(120) % 9 == 0, (classes + 1) % 3, classes)
    assert np.array_equal(pt.cluster(X, init=spoilt).labels, classes)
    assert np.array_equal(pt.cluster(X, init=X[[0, 60, 110]]).labels, classes)


def test_outliers_get_no_cluster(blobs):
    X = np.r_[blobs[0], [[60, -40, 9], [-35, 30, 50]]]
    result = pt.cluster(X, outliers=True)
    assert result.labels.tolist() == [*blobs[1], -1, -1]
    assert np.array_equal(result.predict(X), result.labels)


def test_sparse_rows_give_the_dense_answer(blobs):
    assert np.array_equal(pt.cluster(sparse.csr_array(blobs[0])).labels, blobs[1])


@pytest.mark.parametrize(
    ("X", "k", "labels"),
    [
        ([0, 1, 2, 10, 11, 12], None, [0, 0, 0, 1, 1, 1]),
        ([0.5, 10.5, 1.5, 11.5, 2.5, 12.5], 2, [0, 1, 0, 1, 0, 1]),
        ([1, 2, 9], 3, [0, 1, 2]),
        ([4, 4, 4, 4], None, [0, 0, 0, 0]),
        ([1, 2], None, [0, 0]),
    ],
)
def test_tiny_tables(X, k, labels):
    assert pt.cluster(X, k).labels.tolist() == labels


@pytest.mark.parametrize(
    ("metric", "criterion", "judge"),
    [
        ("cosine", "j_w", "expected agreement with the true groups"),
        ("manhattan", "medoid", "silhouette"),
    ],
)
def test_other_metrics_choose_k(metric, criterion, judge):
    result = pt.cluster(groups(200, 6, 4, 14)[0], metric=metric)
    assert (result.k, result.criterion) == (4, criterion)
    assert result.candidates[0].scored_by == judge


@pytest.mark.parametrize(("metric", "criterion"), [("euclidean", "mixture"), ("gower", "medoid")])
def test_a_table_of_words(metric, criterion):
    rng = np.random.default_rng(0)
    classes = np.arange(90) % 3
    answers = np.where(rng.random((90, 6)) < 0.1, rng.integers(3, size=(90, 6)), classes[:, None])
    result = pt.cluster(
        pd.DataFrame(np.array(["red", "tea", "bus"])[answers], columns=[*"abcdef"]), metric=metric
    )
    assert (result.k, result.criterion, result.metric) == (3, criterion, metric)
    assert adjusted_rand_score(classes, result.labels) > 0.9


@pytest.mark.parametrize(
    "criterion", ["j_w", "j1", "j2", "j4", "j5", "scott_symons", "medoid", "ward"]
)
def test_named_criteria_choose_k(criterion):
    assert pt.cluster(groups(240, 2, 3, 12)[0], criterion=criterion).k == 3
    assert pt.cluster(np.random.default_rng(0).normal(size=(240, 2)), criterion=criterion).k == 1


def test_a_named_criterion_widens_its_range():
    assert pt.cluster(groups(600, 4, 15, 14)[0], criterion="j_w").k == 15


def test_the_number_of_lines_is_found():
    rng = np.random.default_rng(0)
    x, line = rng.uniform(-1, 1, 180), np.arange(180) % 3
    X = np.c_[x, (line - 1) * (x + 0.3) + 0.005 * rng.normal(size=180)]
    assert pt.cluster(X, range(1, 6), "hyperplane").k == 3


def test_random_answers_have_no_clusters():
    answers = np.random.default_rng(0).choice(["red", "green", "blue"], (240, 6))
    assert pt.cluster(pd.DataFrame(answers, columns=[*"abcdef"])).k == 1


def test_a_column_that_makes_the_scatter_singular_does_not_hide_the_clusters(blobs):
    assert pt.cluster(np.c_[blobs[0], blobs[1] == 0], criterion="j4").k == 3


@pytest.mark.parametrize("d", [1, 2])
def test_chance_valleys_in_uniform_columns_are_not_clusters(d):
    ks = [pt.cluster(np.random.default_rng([seed, 300]).random((300, d))).k for seed in range(8)]
    assert ks == [1] * 8


def test_outliers_never_take_a_cluster_below_min_size(blobs):
    X = np.vstack([blobs[0], [[2, 30, 3], [2, 10, 25]]])
    assert pt.cluster(X, 3, outliers=True).sizes[-1] < 27
    assert pt.cluster(X, 3, outliers=True, min_size=27).sizes[-1] >= 27


def test_worded_answers_with_one_factor_have_no_clusters():
    scale = np.array(["strongly disagree", "disagree", "neutral", "agree", "strongly agree"])
    answers = tables.NO_CLUSTERS["Likert"](np.random.default_rng(0), 400, 4).astype(int) - 1
    assert pt.cluster(pd.DataFrame(scale[answers], columns=[*"abcdefgh"])).k == 1


def test_tiny_flat_clusters_do_not_win_the_choice_of_k(iris):
    assert pt.cluster(iris[0], criterion="scott_symons").k in (2, 3)


def test_copies_of_rows_make_no_clusters_and_hide_none(iris):
    assert pt.cluster(np.random.default_rng(0).normal(size=(100, 3)).repeat(10, axis=0)).k == 1
    assert pt.cluster(iris[0].repeat(np.arange(150) % 4 + 1, axis=0)).k == 3


def test_a_string_of_clusters_gives_its_number():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    X[:, 0] += 10 * (np.arange(1500) % 15)
    assert pt.cluster(X).sizes == (100,) * 15


def test_two_telling_columns_are_found_among_fifty_of_noise():
    X, classes = groups(600, 2, 3, 7)
    result = pt.cluster(np.c_[np.random.default_rng(1).normal(size=(600, 50)), X])
    assert adjusted_rand_score(classes, result.labels) > 0.95
    assert "look like noise" in result.explanation


def test_rounded_skewed_columns_have_no_clusters():
    assert pt.cluster(np.round(np.random.default_rng(0).lognormal(3, 1, (3000, 3)) / 5)).k == 1

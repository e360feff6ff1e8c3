"""The automatic rule on rows that are directions."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

import partita as pt
from partita.models.directions import Directions


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def topics(n, d, k, noise=1.0, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(n) % k
    rows = rng.normal(size=(k, d))[labels] + noise * rng.normal(size=(n, d))
    return unit(rows + rng.normal(size=d)).astype(np.float32), labels


def documents(n, k, words=3000):
    rng, labels = np.random.default_rng(0), np.arange(n) % k
    common = 1 / np.arange(1, words + 1)
    chances = np.array([common + rng.permutation(common) for _ in range(k)])
    counts = rng.multinomial(40, (chances / chances.sum(axis=1, keepdims=True))[labels])
    return TfidfTransformer().fit_transform(csr_array(counts)), labels


def saw_directions(result):
    return any(isinstance(step, Directions) for step in result.model.steps)


@pytest.mark.parametrize(("n", "k"), [(60, 2), (400, 4), (2000, 77)])
@pytest.mark.parametrize("given", [False, True])
def test_topics_few_and_many(n, k, given):
    X, labels = topics(n, 128, k)
    result = pt.cluster(X, k if given else None)
    assert saw_directions(result)
    assert adjusted_rand_score(labels, result.labels) == 1
    assert np.array_equal(result.predict(X), result.labels)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_value_is_that_of_the_labels(metric):
    X = topics(300, 64, 5)[0]
    weights = np.random.default_rng(0).integers(1, 4, 300)
    result = pt.cluster(X, metric=metric, weights=weights)
    cells, own = unit(result.transform(X).astype(float)), result.labels
    sums = np.array([weights[own == j] @ cells[own == j] for j in range(result.k)])
    lengths = np.linalg.norm(sums, axis=1)
    explained = lengths if metric == "cosine" else lengths**2 / np.bincount(own, weights)
    assert (result.criterion, result.metric) == ("j_w", metric)
    assert result.value == pytest.approx(weights.sum() - explained.sum())
    means = np.array([np.average(X[own == j], 0, weights[own == j]) for j in range(result.k)])
    assert result.centres == pytest.approx(unit(means) if metric == "cosine" else means, abs=1e-6)


@pytest.mark.parametrize("d", [3, 10, 200])
@pytest.mark.parametrize("n", [100, 1000])
def test_one_cloud_is_one_cluster(n, d):
    X = 2 + np.random.default_rng(0).normal(size=(n, d)) / np.arange(1, d + 1) ** 0.7
    assert pt.cluster(X, metric="cosine").k == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("words", [1000, 3000])
@pytest.mark.parametrize("k", [1, 12])
def test_tf_idf(k, words, metric, tmp_path):
    X, labels = documents(600, k, words)
    result = pt.cluster(X, metric=metric)
    assert (result.k, saw_directions(result)) == (k, True)
    assert adjusted_rand_score(labels, result.labels) > 0.98
    result.save(tmp_path / "model.npz")
    assert np.array_equal(pt.load(tmp_path / "model.npz").predict(X), result.labels)


def test_order_and_lengths_do_not_matter():
    X, rng = topics(500, 48, 9, noise=2.2)[0].astype(float), np.random.default_rng(1)
    rows, columns = rng.permutation(500), rng.permutation(48)
    other = X[rows][:, columns] * rng.uniform(0.1, 10, (500, 1))
    first, second = (pt.cluster(each, metric="cosine").labels for each in (X, other))
    assert adjusted_rand_score(first[rows], second) == 1


def test_vectors_of_any_length_are_seen_whatever_their_units():
    X, labels = topics(900, 128, 30)
    rng = np.random.default_rng(0)
    X = X * rng.uniform(0.8, 1.2, (900, 1))
    for rows in (X, X * 10 ** rng.uniform(-3, 3, 128) + rng.normal(size=128)):
        result = pt.cluster(rows)
        assert saw_directions(result)
        assert adjusted_rand_score(labels, result.labels) == 1


def test_principal_scores_keep_their_scales():
    X, labels = topics(600, 100, 5, noise=2)
    X = X - X.mean(axis=0)
    result = pt.cluster(X @ np.linalg.svd(X, full_matrices=False)[2][:50].T)
    assert saw_directions(result)
    assert adjusted_rand_score(labels, result.labels) > 0.97


@pytest.mark.parametrize("kind", ["offset", "one-hot", "few factors", "ring"])
def test_tables_are_not_taken_for_directions(kind):
    rng = np.random.default_rng(0)
    X = {
        "offset": 1000 + rng.normal(size=(150, 40)),
        "one-hot": np.eye(4)[rng.integers(4, size=(150, 10))].reshape(150, -1),
        "few factors": rng.normal(size=(150, 3)) @ rng.normal(size=(3, 120))
        + rng.normal(size=(150, 120)),
        "ring": unit(rng.normal(size=(150, 2))),
    }[kind]
    assert not saw_directions(pt.cluster(X, 2))


def test_the_alternatives_are_the_levels():
    rng, finest = np.random.default_rng(0), np.arange(1440) % 36
    levels = {3: finest // 12, 12: finest // 3, 36: finest}
    X = sum(rng.normal(size=(k, 96))[labels] for k, labels in levels.items())
    result = pickle.loads(pickle.dumps(pt.cluster(unit(X + 1.5 * rng.normal(size=X.shape)))))
    found = {result.k: result, **result.alternatives}
    for k, labels in levels.items():
        assert adjusted_rand_score(labels, found[k].labels) > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [None, 6])
def test_strays_are_outliers_with_or_without_copies(k, metric):
    X, labels = topics(300, 40, 6, noise=0.5)
    X = np.r_[X, unit(np.random.default_rng(5).normal(size=(15, 40)))]
    plain = pt.cluster(X, k, metric=metric, outliers=True).labels
    assert (plain[300:] == -1).all()
    assert adjusted_rand_score(labels, plain[:300]) > 0.98
    for row in (0, 310):
        copied = pt.cluster(np.r_[X, X[[row] * 400]], k, metric=metric, outliers=True).labels
        assert np.array_equal(copied[:315] < 0, plain < 0)
        assert adjusted_rand_score(plain, copied[:315]) == 1


def test_the_sample_grows_with_the_clusters():
    X, labels = topics(15_000, 32, 500, noise=0.3)
    result = pt.cluster(X, effort="quick")
    assert result.k == 500
    assert adjusted_rand_score(labels, result.labels) > 0.99


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8])
def test_narrow_rows_are_not_widened(dtype):
    X, labels = topics(60_000, 384, 10)
    X = np.rint(400 * X).astype(dtype) if dtype == np.int8 else X.astype(dtype)
    pt.cluster(X[:200])
    tracemalloc.start()
    with pt.thread_limit(1):
        result = pt.cluster(X, effort="quick")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.rows.values.dtype == np.float32
    assert peak < 8 * X.size
    assert adjusted_rand_score(labels, result.labels) == 1


def test_a_parquet_column_of_vectors(tmp_path):
    X, labels = topics(300, 64, 6)
    pl.DataFrame({"vector": X}).write_parquet(tmp_path / "vectors.parquet")
    result = pt.cluster(pt.read_table(tmp_path / "vectors.parquet").frame)
    assert (saw_directions(result), result.rows.values.dtype) == (True, np.float32)
    assert adjusted_rand_score(labels, result.labels) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_in_chunks(metric):
    X, labels = topics(52_000, 32, 8, noise=0.5)
    result = pt.cluster(da.from_array(X, chunks=(20_000, 32)), metric=metric, effort="quick")
    assert saw_directions(result)
    assert adjusted_rand_score(labels, np.asarray(result.labels)) == 1


def test_sizes_ranges_starts_and_few_rows():
    X, labels = topics(240, 32, 8, noise=0.5)
    assert min(pt.cluster(X, 5, min_size=45).sizes) >= 45
    assert min(pt.cluster(X, min_size=45).sizes) >= 45
    assert sorted(pt.cluster(X, range(6, 10)).alternatives) == [6, 7, 8, 9]
    assert adjusted_rand_score(labels, pt.cluster(X, metric="cosine", init=labels).labels) == 1
    assert pt.cluster(X[:9], 8, metric="cosine").k == 8
    assert pt.cluster(X[[0, 1] * 30], metric="cosine").sizes == (30, 30)
    assert pt.stability(X, pt.cluster(X)).overall > 0.95


def test_the_verdict():
    assert pt.cluster(topics(200, 32, 4, noise=0.5)[0]).verdict == "clear"
    assert pt.cluster(topics(200, 32, 1)[0], 4).verdict == "none"


def test_strays_among_loose_topics():
    rng, labels = np.random.default_rng(0), np.arange(600) % 10
    noise = rng.uniform(0.3, 2, (600, 1)) * rng.normal(size=(600, 100))
    X = unit(np.r_[rng.normal(size=(10, 100))[labels] + noise, rng.normal(size=(12, 100))])
    strays = pt.cluster(X, outliers=True).labels < 0
    assert strays[600:].mean() > 0.9
    assert strays[:600].mean() < 0.03


@pytest.mark.parametrize("n", [300, 1500])
def test_strays_off_the_axes_of_the_topics(n, tmp_path):
    """As in real text, documents vary along a few axes, and the topics on them are loose."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(384, 40)))[0].T
    near = topics(2 * n, 40, 6, noise=1.5)[0] @ axes
    X = unit(near + rng.uniform(0.01, 0.04, (2 * n, 1)) * rng.normal(size=near.shape))
    strays = unit(rng.normal(size=(20, 384)))
    given = np.r_[X[:n], strays[:10]]
    result = pt.cluster(given, outliers=True)
    assert (result.labels[n:] == -1).all()
    assert (result.labels[:n] == -1).mean() < 0.05
    result.save(tmp_path / "model.npz")
    model = pt.load(tmp_path / "model.npz")
    assert np.array_equal(model.predict(given), result.labels)
    assert (model.predict(strays[10:]) == -1).all()
    assert (model.predict(X[n:]) == -1).mean() < 0.06

"""Indices of Dask collections equal those of the same rows in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import partita as pt
from partita.indices.registry import all_indices
from partita.indices.streamed import can_stream

STREAMED = [entry.name for entry in all_indices("internal") if can_stream(entry)]
UNEVEN = (0, 1, 250, 0, 7, 342, 0)


def in_chunks(array, lengths=UNEVEN):
    return da.from_array(array, (lengths, *array.shape[1:]))


def assert_same(found, expected):
    assert dict(found) == pytest.approx(dict(expected), rel=1e-9, abs=0, nan_ok=True)
    assert found.reasons == expected.reasons
    assert found.coverage == pytest.approx(expected.coverage)


@pytest.mark.parametrize("arrangement", ["shuffled", "sorted", "offset", "tiny", "redundant"])
def test_every_streamed_index_equals_its_value_in_memory(groups, arrangement):
    X, labels = groups(600)
    order = labels.argsort() if arrangement == "sorted" else slice(None)
    changed = {
        "offset": X + 1.7e9,
        "tiny": X * 1e-9,
        "redundant": np.c_[X, 2 * X[:, 0], 0 * labels],
    }
    X, labels = changed.get(arrangement, X)[order], labels[order]
    assert_same(pt.score(in_chunks(X), in_chunks(labels), STREAMED), pt.score(X, labels, STREAMED))


@pytest.mark.parametrize("noise", ["drop", "cluster"])
def test_weights_noise_and_chunks_that_do_not_line_up(groups, noise):
    X, labels = groups(600)
    labels[:251], labels[-3:], labels[300] = -1, 8, 9
    weights = np.random.default_rng(0).integers(4, size=600) / 2
    weights[-3:], weights[300] = 0, 1
    lazy = {"weights": da.from_array(weights, 77), "noise": noise}
    assert_same(
        pt.score(da.from_array(X, (UNEVEN, (1, 3))), da.from_array(labels, 251), STREAMED, **lazy),
        pt.score(X, labels, STREAMED, weights=weights, noise=noise),
    )


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", "manhattan", "correlation"])
def test_silhouettes_under_other_metrics(groups, metric):
    X, labels = groups(600)
    assert_same(pt.score(in_chunks(X), labels, metric=metric), pt.score(X, labels, metric=metric))


def test_frames_with_empty_partitions_and_worded_labels(groups):
    X, labels = groups(600)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(kind=np.array(["x", "y", "z"])[labels])
    frame["part"] = frame.index // 100
    lazy = dd.from_pandas(frame, npartitions=6)
    lazy, frame = lazy[lazy.part != 2], frame[frame.part != 2]
    expected = pt.score(frame[list("abcd")], frame.kind)
    assert_same(pt.score(lazy[list("abcd")], lazy.kind), expected)
    assert_same(pt.score(lazy[list("abcd")].values, frame.kind.tolist()), expected)


@pytest.mark.parametrize(
    "labels", [[0, 0, 0, 1, 1, 1], [0] * 6, list(range(6)), [-1] * 6, [1, 1, 1, "1", "1", "1"]]
)
def test_one_column_and_trivial_partitions(labels):
    X = np.array([0, 20, 40, 200, 220, 240], np.uint8)
    assert_same(pt.score(da.from_array(X, 2), labels, STREAMED), pt.score(X, labels, STREAMED))


def test_more_columns_than_rows():
    scores = pt.score(da.from_array(np.eye(5)[:4], 1), [0, 0, 1, 1], ["j_w", "j1", "j4", "j5"])
    assert dict(scores) == pytest.approx({"j_w": 2, "j1": np.inf, "j4": 0, "j5": 2})


@pytest.mark.parametrize(
    ("indices", "passes"),
    [
        (["calinski_harabasz", "j4", "scott_symons"], 1),
        ([name for name in STREAMED if not name.startswith("silhouette")], 2),
    ],
)
def test_number_of_passes(groups, indices, passes):
    X, labels = groups(600)
    reads = []

    def read(chunk):
        reads.append(len(chunk))
        return chunk

    both = da.from_array(np.c_[X, labels], (100, 5)).map_blocks(read, meta=np.empty((0, 5)))
    with dask.config.set(scheduler="sync"):
        pt.score(both[:, :4], both[:, 4], indices)
    assert sum(reads) == passes * 600


def test_a_sampled_silhouette_brackets_the_exact_one(groups):
    X, labels = groups(600)
    weights = np.random.default_rng(0).integers(1, 4, 600)
    exact = pt.score(X, labels, "silhouette", weights=weights)["silhouette"]
    some, every = (
        pt.score(in_chunks(X), labels, "silhouette", weights=weights, sample=size)
        for size in (150, 600)
    )
    low, high = some.intervals["silhouette"]
    assert low < exact < high < low + 0.1
    assert every["silhouette"] == pytest.approx(exact, rel=1e-9)


def test_what_cannot_be_streamed_says_so(groups):
    X, labels = groups(600)
    lazy = in_chunks(X)
    assert "in memory" in pt.score(lazy, labels, "all").reasons["dunn"]
    for call in [
        lambda: pt.score(lazy, labels, "dunn"),
        lambda: pt.score(lazy, labels, metric="mahalanobis"),
        lambda: pt.score(lazy, labels - 1, noise="singletons"),
        lambda: pt.compare(in_chunks(labels), labels - 1, noise="singletons"),
        lambda: pt.cluster(lazy, 3, "ward"),
        lambda: pt.linkage(lazy, "ward"),
        lambda: pt.sweep(lazy),
    ]:
        with pytest.raises((ValueError, TypeError), match="in memory"):
            call()


def test_errors_count_rows_over_all_chunks(groups):
    X, labels = groups(600)
    faulty = np.arange(600) == 400
    for message, rows, names, options in [
        ("row 400, column 0", np.where(faulty[:, None], np.nan, X), labels, {}),
        ("row 400 of X", np.where(faulty[:, None], 0, X), labels, {"metric": "cosine"}),
        ("missing label in row 400", X, np.where(faulty, np.nan, labels), {}),
        ("row 400 has -1", X, labels, {"weights": np.where(faulty, -1, 1)}),
        ("599 entries", X, labels[1:], {}),
    ]:
        with pytest.raises(ValueError, match=message):
            pt.score(in_chunks(rows), names, **options)


@pytest.mark.parametrize("noise", ["drop", "cluster"])
@pytest.mark.parametrize("unit", [None, 1, 0.5])
def test_compare(groups, noise, unit):
    rng = np.random.default_rng(0)
    truth = np.sort(groups(600)[1])
    found = np.where(rng.random(600) < 0.3, rng.integers(-1, 5, 600), truth)
    options = {"noise": noise, "weights": unit and unit * rng.integers(4, size=600)}
    expected = pt.compare(truth, found, "all", **options)
    assert_same(pt.compare(in_chunks(truth), da.from_array(found, 99), "all", **options), expected)
    assert_same(pt.compare(truth, in_chunks(found), "all", **options), expected)


def test_scatter(groups):
    X, labels = groups(600)
    found, expected = pt.scatter(in_chunks(X), labels), pt.scatter(X, labels)
    for part in ("within", "between", "total", "eigenvalues", "n"):
        assert getattr(found, part) == pytest.approx(getattr(expected, part), rel=1e-9)


def test_a_chunk_of_nothing_but_noise_adds_nothing_to_the_silhouette(groups):
    X, labels = groups(300)
    labels[100:200] = -1
    found = pt.score(da.from_array(X, chunks=(100, 4)), labels, "silhouette")
    assert found["silhouette"] == pytest.approx(pt.score(X, labels, "silhouette")["silhouette"])

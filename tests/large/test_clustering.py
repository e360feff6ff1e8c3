"""Searches over Dask collections and mapped files come as close as those in memory."""

import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import partita as pt
from partita.data import mapped
from partita.search import streamed


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """So that modest tables are sampled, and their samples sampled again."""
    monkeypatch.setattr(streamed, "_SAMPLE_ROWS", 8000)


def in_chunks(X, rows=7000):
    return da.from_array(X, (rows, -1))


@pytest.mark.parametrize("criterion", ["j_w", "j1", "j4", "j5", "scott_symons"])
def test_value_is_that_of_the_lazy_labels_and_near_the_one_in_memory(groups, criterion):
    X, _ = groups(90_000, spread=1.5)
    result = pt.cluster(in_chunks(X), 3, criterion)
    assert isinstance(result.labels, da.Array)
    labels = result.labels.compute()
    assert result.value == pytest.approx(pt.score(X, labels, criterion)[criterion], rel=1e-9)
    assert result.value == pytest.approx(pt.cluster(X, 3, criterion).value, rel=1e-3)
    assert list(result.sizes) == np.bincount(labels).tolist() == sorted(result.sizes)[::-1]
    assert result.centres[2] == pytest.approx(X[labels == 2].mean(axis=0))
    assert result.history[-1] == result.value


@pytest.mark.parametrize("k", [None, 3])
def test_auto_gives_what_it_gives_in_memory(groups, k):
    X, _ = groups(60_000)
    result, expected = pt.cluster(in_chunks(X), k), pt.cluster(X, k)
    assert (result.k, result.criterion) == (expected.k, expected.criterion)
    assert result.value == pytest.approx(expected.value, rel=1e-9)
    assert result.centres == pytest.approx(expected.centres)
    assert (result.labels.compute() == expected.labels).all()
    assert result.transform(in_chunks(X)).compute() == pytest.approx(expected.transform(X))


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize(("criterion", "k"), [("j_w", 4), ("j4", 4), ("auto", 4), ("auto", None)])
def test_a_far_cluster_of_one_row_in_ten_thousand_is_found(groups, criterion, k, order):
    X, truth = groups(200_000, spread=6, far=400)
    at = truth.argsort() if order == "sorted" else slice(None)
    result = pt.cluster(in_chunks(X[at], 20_000), k, criterion)
    assert ((result.labels.compute() == 3) == (truth[at] == 3)).all()


def test_a_far_cluster_is_kept_when_more_clusters_are_asked_for_than_there_are(groups):
    X, truth = groups(200_000, k=2, spread=6, far=400)
    assert ((pt.cluster(X, 5).labels == 4) == (truth == 2)).all()


@pytest.mark.parametrize("tail", ["standard_cauchy", "lognormal", "standard_exponential"])
def test_heavy_tails_are_no_far_cluster(tail):
    X = getattr(np.random.default_rng(0), tail)(size=(150_000, 2))
    assert min(pt.cluster(X).sizes) > 150


def test_a_few_rows_get_exactly_the_answer_in_memory(iris):
    result, expected = pt.cluster(in_chunks(iris[0], 40), 3, "j1"), pt.cluster(iris[0], 3, "j1")
    assert (result.labels.compute() == expected.labels).all()
    assert dict(result.score()) == pytest.approx(dict(expected.score()))


def test_weights_and_missing_cells(groups):
    X, _ = groups(60_000)
    weights = np.random.default_rng(0).integers(3, size=len(X))
    X[::50, 1], X[7], weights[:7000] = np.nan, np.nan, 0
    options = {"weights": weights, "missing": "place"}
    result, expected = (pt.cluster(rows, 3, "j_w", **options) for rows in (in_chunks(X), X))
    labels = result.labels.compute()
    assert result.value == pytest.approx(expected.value, rel=1e-3)
    assert labels[7] == -1
    assert list(result.sizes) == np.bincount(labels[labels >= 0]).tolist()
    assert result.score(None, "j_w")["j_w"] == pytest.approx(result.value, rel=1e-9)
    with pytest.raises(ValueError, match="row 0, column 1"):
        pt.cluster(in_chunks(X), 3, "j_w")


@pytest.mark.parametrize(
    "arguments",
    [
        {"k": 3, "criterion": "j_w", "metric": "cosine"},
        {"k": range(2, 6), "criterion": "j_w"},
        {"k": 1, "criterion": "j4"},
        {"k": 3, "criterion": "j_w", "min_size": 500},
        {"k": 50, "effort": "quick"},
    ],
)
def test_options(groups, arguments):
    X, _ = groups(60_000)
    result, expected = pt.cluster(in_chunks(X), **arguments), pt.cluster(X, **arguments)
    assert result.k == expected.k
    assert result.value == pytest.approx(expected.value, rel=1e-3 if result.k < 50 else 0.05)


@pytest.mark.parametrize("criterion", ["j_w", "auto"])
def test_outliers_and_starts(groups, criterion):
    X, truth = groups(60_000, spread=6)
    started = pt.cluster(in_chunks(X), None, criterion, init=da.from_array(truth, 9999))
    assert pt.compare(truth, started.labels, "adjusted_rand")["adjusted_rand"] > 0.95
    X[[5, 50_000]] = [[90], [-70]]
    labels = pt.cluster(in_chunks(X), 3, criterion, outliers=True).labels.compute()
    assert labels[5] == labels[50_000] == -1
    assert (labels == -1).mean() < 0.01


def test_impossible_requests(groups):
    with pytest.raises(ValueError, match="the 2 distinct rows"):
        pt.cluster(in_chunks(np.repeat([[1.0], [5.0]], 30_000, axis=0)), 3, "j_w")
    with pytest.raises(ValueError, match="min_size=19000"):
        pt.cluster(in_chunks(groups(60_000, spread=9)[0]), 3, "j_w", min_size=19_000)


def test_frames_are_predicted_by_name_and_the_result_is_saved_and_reported(groups, tmp_path):
    X, _ = groups(60_000, spread=6)
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")), npartitions=5)
    result = pt.cluster(frame, 3, "j_w")
    result.save(tmp_path / "model.npz")
    predicted = pt.load(tmp_path / "model.npz").predict(frame[list("dcba")].assign(note="x"))
    assert isinstance(predicted, da.Array)
    assert (predicted == result.labels).all().compute()
    assert (frame.assign(cluster=predicted).cluster.compute() == result.predict(X)).all()
    assert result.certainty().compute() == pytest.approx(result.certainty(X))
    assert result.is_far().mean().compute() < 0.01
    assert pt.stability(frame, result, resamples=3).overall > 0.95
    result.report(tmp_path / "report.html")
    assert "60,000 rows" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "F"), (">i2", "C")])
def test_mapped_files_stream(groups, tmp_path, monkeypatch, dtype, order):
    monkeypatch.setattr(mapped, "LEAST_STREAMED_BYTES", 1000)
    monkeypatch.setattr(mapped, "CHUNK_CELLS", 30_000)
    X = np.asarray(100 * groups(60_000)[0], dtype, order)
    np.save(tmp_path / "rows.npy", X)
    stored = np.load(tmp_path / "rows.npy", mmap_mode="r")
    result = pt.cluster(stored, 3, "j_w")
    assert not result.clustered_rows().source.in_memory
    assert (result.labels == result.predict(X)).all()
    assert dict(pt.score(stored, result.labels)) == pytest.approx(dict(pt.score(X, result.labels)))
    assert pt.cluster(stored[:500], 3, "ward").k == 3
    assert pt.score(stored[:500], result.labels[:500], "dunn")["dunn"] > 0


def test_changes_to_a_copy_on_write_map_survive(groups, tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "LEAST_STREAMED_BYTES", 1000)
    X, labels = groups(600)
    np.save(tmp_path / "rows.npy", X)
    stored = np.load(tmp_path / "rows.npy", mmap_mode="c")
    stored *= 2
    pt.score(stored, labels)
    assert (stored == 2 * X).all()


RESIDENT = """
import re, sys, numpy as np, partita as pt
def peak(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
X = np.load(sys.argv[1], mmap_mode="r")
labels = np.arange(len(X), dtype=np.int8) % 3
with pt.thread_limit(2):
    pt.score(X[: len(X) // 8], labels[: len(X) // 8], "j_w")
    before = peak()
    pt.score(X, labels, "j_w")
print((peak() - before) * 1024 / X.nbytes, "dask" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_mapped_file_needs_neither_its_size_in_memory_nor_dask(tmp_path):
    np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", np.float64, (2_400_000, 32)).flush()
    command = [sys.executable, "-c", RESIDENT, tmp_path / "rows.npy"]
    growth, has_dask = subprocess.check_output(command, text=True).split()
    assert float(growth) < 0.1
    assert has_dask == "False"


@pytest.mark.parametrize(
    ("criterion", "options"),
    [
        ("auto", {}),
        ("auto", {"metric": "cosine"}),
        ("j_w", {"standardise": True, "missing": "place"}),
        ("j4", {"outliers": True}),
        ("density", {}),
    ],
)
def test_a_result_on_dask_rows_can_be_pickled(groups, criterion, options):
    result = pt.cluster(in_chunks(groups(60_000)[0]), 3, criterion, effort="quick", **options)
    lazy = result.labels, result.certainty(), result.is_far(), result.probabilities()
    again, *copies = pickle.loads(pickle.dumps((result, *lazy)))
    for own, copied in zip((lazy[0], *lazy), (again.labels, *copies), strict=True):
        np.testing.assert_array_equal(copied[:500], own[:500])


def test_rows_in_chunks_get_the_same_advice_on_units(groups):
    X = groups(60_000)[0].copy()
    X[:, 0] *= 1000
    notices = [pt.cluster(rows, 3, "j_w", effort="quick").notices for rows in (X, in_chunks(X))]
    assert notices[0] == notices[1]
    assert "standardise=True" in notices[0][0]

"""Indices against scikit-learn and R's clusterCrit."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics as theirs

import partita as pt
from benchmarks.harness import blobs, header, row, run_r, timed
from partita import metrics as ours

_CLUSTERCRIT = """
library(clusterCrit)
table <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
cat(system.time(intCriteria(table[, -1], as.integer(table[, 1]), "all"))[["elapsed"]])
"""


def _side_by_side(jobs):
    header("work", "partita, ms", "scikit-learn, ms", "ratio", "relative difference")
    for title, name, arguments, options in jobs:
        mine, peer = (partial(getattr(m, name), *arguments, **options) for m in (ours, theirs))
        mine()
        (our_time, our_value), (their_time, their_value) = timed(mine, 0.2), timed(peer, 0.1)
        difference = f"{abs(our_value / their_value - 1):.0e}"
        row(title, 1e3 * our_time, 1e3 * their_time, their_time / our_time, difference)


def _silhouette(n, d, k=10, note="", dtype=np.float64, spread=3.0, **options):
    title = f"{n:,} × {d}, k = {k:,}{note}"
    return title, "silhouette_score", blobs(n, d, k, spread, dtype=dtype), options


def silhouette(_):
    shapes = [(20_000, 2), (20_000, 15), (20_000, 60), (10_000, 384)]
    apart = [_silhouette(*shape) for shape in shapes]
    # Here any cluster may be a row's nearest, so every pair is measured.
    _side_by_side(
        apart + [_silhouette(*shape, note=", random labels", spread=0) for shape in shapes]
    )


def other_inputs(_):
    rows, labels = blobs(5000, 16, 10)
    words = sparse.random_array((5000, 20_000), density=0.003, format="csr", rng=0)
    name = "silhouette_score"
    _side_by_side(
        [
            _silhouette(10_000, 16, note=", float32", dtype=np.float32),
            _silhouette(10_000, 384, note=", float32", dtype=np.float32),
            _silhouette(10_000, 16, 2000),
            _silhouette(5000, 2048),
            _silhouette(10_000, 256, note=", cosine", metric="cosine"),
            _silhouette(5000, 16, note=", Manhattan", metric="manhattan"),
            ("5,000, precomputed", name, (cdist(rows, rows), labels), {"metric": "precomputed"}),
            ("5,000 × 20,000, sparse", name, (words, labels), {}),
            ("5,000 × 20,000, sparse, cosine", name, (words, labels), {"metric": "cosine"}),
        ]
    )


def _linear_jobs(n):
    rows, labels = blobs(n, 16, 10)
    other = np.where(np.random.default_rng(1).random(n) < 0.2, 0, labels)
    names = np.array([f"group {code}" for code in range(10)])
    return [
        ("Calinski-Harabasz", "calinski_harabasz_score", (rows, labels), {}),
        ("Davies-Bouldin", "davies_bouldin_score", (rows, labels), {}),
        ("adjusted Rand", "adjusted_rand_score", (labels, other), {}),
        ("adjusted Rand, text", "adjusted_rand_score", (names[labels], names[other]), {}),
        ("normalised mutual information", "normalized_mutual_info_score", (labels, other), {}),
        ("adjusted mutual information", "adjusted_mutual_info_score", (labels, other), {}),
    ]


def million_rows(_):
    _side_by_side(_linear_jobs(1_000_000))


def small(_):
    _side_by_side([("silhouette", "silhouette_score", blobs(200, 16, 10), {}), *_linear_jobs(200)])


def every_index(_):
    rows, labels = blobs(2000, 10, 8)
    pt.score(rows, labels, "all")
    seconds = timed(lambda: pt.score(rows, labels, "all"))[0]
    header("2,000 × 10, k = 8", "ms", "over partita's")
    row("partita, all indices", 1e3 * seconds, 1)
    silhouettes = 3 * timed(lambda: theirs.silhouette_score(rows, labels))[0]
    row("3 of scikit-learn's silhouettes", 1e3 * silhouettes, silhouettes / seconds)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        np.savetxt(path, np.column_stack([labels + 1, rows]), delimiter=",")
        in_r = float(run_r(_CLUSTERCRIT, path))
    row("clusterCrit, all indices", 1e3 * in_r, in_r / seconds)


def large(_):
    header("work", "seconds", "peak MB beyond the input")
    for n, d, name, options in [
        (200_000, 16, "silhouette", {}),
        (300_000, 256, "silhouette", {"metric": "cosine"}),
        (2_000_000, 16, "silhouette", {"sample": 1000}),
        (200_000, 5, "dbcv", {}),
        (20_000, 10, "all", {}),
    ]:
        rows, labels = blobs(n, d, 10)
        pt.score(rows[:500], labels[:500], name, **options)
        tracemalloc.start()
        seconds = timed(partial(pt.score, rows, labels, name, **options), 0)[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        settings = "".join(f", {option}={value}" for option, value in options.items())
        row(f"{name}, {n:,} × {d}{settings}", seconds, peak / 1e6)


PARTS = {
    part.__name__: part
    for part in (silhouette, other_inputs, million_rows, small, every_index, large)
}

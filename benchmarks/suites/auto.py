"""`cluster(X)` beside the loops that users write, HDBSCAN and mclust.

`benchmarks.fit_chooser` has the cross-validated figures on the public suite.
"""

import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

import partita as pt
from benchmarks import corpus, figures, tables
from benchmarks.harness import Skipped, header, peer, row, run_r, timed
from partita.selection.auto import refine

MCLUST = """
suppressMessages(library(mclust)); set.seed(0)
x <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
if (ncol(x) > 100) x <- prcomp(x, rank. = 10)$x  # It would form square matrices.
start <- if (nrow(x) > 1000) list(subset = sample(nrow(x), 1000))
cat(Mclust(x, initialization = start, verbose = FALSE)$classification)
"""


def kmeans_by_silhouette(X):
    X = scale(X)
    tried = [KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in range(2, 13)]
    return max(tried, key=lambda labels: silhouette_score(X, labels))


def mixtures_by_bic(X):
    X = scale(X)
    forms = ["spherical", "diag"] + ["tied", "full"] * (X.shape[1] <= 100)
    fits = [
        GaussianMixture(k, covariance_type=form, random_state=0).fit(X)
        for k in range(1, 13)
        for form in forms
    ]
    return min(fits, key=lambda fit: fit.bic(X)).predict(X)


def hdbscan(X):
    return HDBSCAN(min_cluster_size=max(5, len(X) // 50), copy=True).fit_predict(scale(X))


def mclust(X):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "x.csv"), scale(X[:, X.std(axis=0) > 0]), delimiter=",")
        return run_r(MCLUST, Path(folder, "x.csv")).split()


PEERS = {
    "k-means": kmeans_by_silhouette,
    "mixtures": mixtures_by_bic,
    "HDBSCAN": hdbscan,
    "mclust": mclust,
}


def _agreement(method, case):
    try:
        with warnings.catch_warnings(action="ignore"):
            labels = np.unique(method(case.rows), return_inverse=True)[1]
            return max(corpus.agreement(each, labels) for each in case.references)
    except Skipped:
        return float("nan")


def _compare(groups, peers):
    header("sets", "count", "k unknown", "k given", *peers)
    for title, cases in groups.items():
        scores = [
            [*corpus.judged(case)[:2], *(_agreement(method, case) for method in peers.values())]
            for case in cases
        ]
        row(title, len(scores), *np.mean(scores, axis=0).round(3))


def unseen(_):
    """Sets that had no part in fitting the weights or in choosing the measures."""
    groups = {
        "real tables": corpus.unseen_real(),
        "generated shapes": corpus.generated_shapes(44, seed=1),
        "generated tables": corpus.generated_tables(42, seed=1),
    }
    _compare(groups, {"k-means": kmeans_by_silhouette, "HDBSCAN": hdbscan})


def classic(data):
    _compare({"classic": corpus.classic(data)}, PEERS)


def steps(data):
    """What each refining step earns: on the suite's tables, and on long tables made to need one."""
    rng, hard = np.random.default_rng(4), defaultdict(list)
    for d in (3, 6, 12):
        X, classes = tables.groups(rng, 20_000, d, 4, 3.5)
        hard["overlapping, 20,000 rows"].append((X, classes))
        for title, n, size in [("0.3% apart", 15_000, 45), ("0.02% apart", 200_000, 40)]:
            X, classes = tables.groups(rng, n, d, 3, 7)
            X[:size] = X.max(axis=0) + 8 + rng.normal(size=(size, d))
            hard[title].append((X, np.where(np.arange(n) < size, 3, classes)))
    hard["suite tables"] = [(c.rows, c.references[0]) for c in corpus.suite(data, "tables")]
    header("adjusted Rand (right k)", *hard)
    for left_out in (None, *refine.STEPS):
        with mock.patch.object(refine, "STEPS", [s for s in refine.STEPS if s is not left_out]):
            cells = []
            for group in hard.values():
                found = [(pt.cluster(X), classes) for X, classes in group]
                mean = np.mean([adjusted_rand_score(classes, r.labels) for r, classes in found])
                right = sum(r.k == len(set(classes)) for r, classes in found)
                cells.append(f"{mean:.3f} ({right} of {len(group)})")
        row(f"without `{left_out.__name__}`" if left_out else "all steps", *cells)


def verdicts(data):
    """How often an answer comes back, on rows and with a seed that its verdict has not seen."""
    back = defaultdict(list)
    for case in [
        *corpus.suite(data, "shapes"),
        *corpus.suite(data, "tables"),
        *corpus.classic(data),
    ]:
        result, n = pt.cluster(case.rows), len(case.rows)
        for seed in (21, 22, 23):
            kept = np.sort(np.random.default_rng(seed).permutation(n)[: n * 4 // 5])
            again = pt.cluster(case.rows[kept], seed=seed).labels
            back[result.verdict].append(adjusted_rand_score(result.labels[kept], again) >= 0.8)
    header("verdict", "repeats", "came back")
    for verdict, each in back.items():
        row(verdict, len(each), int(sum(each)))


def one_shape(_):
    header("data", "tables", "answered k = 1")
    for name, make in figures.ONE_SHAPE.items():
        sizes = (200, 300, 500, 700, 1000, 1500, 2000, 3000, 5000, 8000)
        ks = [pt.cluster(make(np.random.default_rng([100, n]), n)).k for n in sizes]
        row(name, len(ks), ks.count(1))


def density(_):
    lumbermark = peer("lumbermark")
    header("rows", "k", "partita, s", "Lumbermark, s", "ratio", "adjusted Rand", "Lumbermark's")
    rng = np.random.default_rng(3)
    for name, (X, classes) in {
        "300,000 × 2, blobs": tables.groups(rng, 300_000, 2, 8, 7),
        "300,000 × 2, spirals": figures.spirals(rng, 300_000),
        "80,000 × 7, blobs": tables.groups(rng, 80_000, 7, 6, 7),
    }.items():
        k = int(classes.max()) + 1
        pt.cluster(X[:5000], k, "density")
        ours, result = timed(lambda X=X, k=k: pt.cluster(X, k, "density"), 1.5)
        theirs, labels = timed(lambda X=X, k=k: lumbermark.Lumbermark(k).fit_predict(X), 1.5)
        found = (adjusted_rand_score(classes, each) for each in (result.labels, labels))
        row(name, k, ours, theirs, theirs / ours, *found)


def no_clusters(_):
    sizes = [
        (50, 3),
        (100, 2),
        (150, 10),
        (300, 4),
        (500, 2),
        (500, 25),
        (1000, 6),
        (5000, 3),
        (3000, 12),
        (20_000, 5),
    ]
    header("data", "tables", "answered k = 1")
    for name, make in tables.NO_CLUSTERS.items():
        ks = [
            pt.cluster(make(np.random.default_rng([turn, n, d]), n, d)).k
            for turn in (100, 101)
            for n, d in sizes
        ]
        row(name, len(ks), ks.count(1))


def speed(_):
    pt.cluster(tables.groups(np.random.default_rng(0), 3000, 4, 3)[0])
    X, classes = tables.groups(np.random.default_rng(1), 20_000, 10, 6)
    header("20,000 × 10", "seconds", "times partita's", "adjusted Rand")
    ours, result = timed(lambda: pt.cluster(X))
    row("partita", ours, 1.0, adjusted_rand_score(classes, result.labels))
    for method in (mixtures_by_bic, kmeans_by_silhouette):
        seconds, labels = timed(lambda method=method: method(X))
        row(method.__name__, seconds, seconds / ours, adjusted_rand_score(classes, labels))


def scaling(_):
    header("rows × columns", "seconds", "k", "k found", "adjusted Rand")
    for n, d, k in [
        (200, 4, 3),
        (100_000, 16, 8),
        (1_000_000, 16, 8),
        (10_000_000, 16, 8),
        (20_000, 384, 10),
        (200, 20_000, 3),
    ]:
        X, classes = tables.groups(np.random.default_rng(2), n, d, k, 6 + d**0.5 / 3)
        seconds, result = timed(lambda X=X: pt.cluster(X))
        row(f"{n:,} × {d:,}", seconds, k, result.k, adjusted_rand_score(classes, result.labels))


PARTS = {
    "unseen": unseen,
    "classic": classic,
    "verdicts": verdicts,
    "one_shape": one_shape,
    "density": density,
    "steps": steps,
    "no_clusters": no_clusters,
    "speed": speed,
    "scaling": scaling,
}

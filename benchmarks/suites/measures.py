"""`pairwise` beside SciPy and scikit-learn, and `linkage` beside fastcluster."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

import partita as pt
from benchmarks.harness import blobs, geometric_mean, header, peer, row, timed
from benchmarks.suites.medoids import in_own_process

REAL = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "canberra", "cosine", "correlation"]
BINARY = ["hamming", "jaccard", "dice"]
SHAPES = [(200, 8), (2000, 4), (1500, 32), (600, 384)]


def ratio(X, Y, metric, **options):
    """Our speed over the faster peer's."""
    pt.pairwise(X, Y, metric, **options)  # Loads the compiled code.
    ours, found = timed(partial(pt.pairwise, X, Y, metric, **options), 0.03)
    scipys, expected = timed(partial(cdist, X, Y, metric, **options), 0.02)
    np.testing.assert_allclose(found[:20], expected[:20], rtol=1e-8, atol=1e-12)
    # For the other metrics, scikit-learn calls SciPy.
    if metric in ("euclidean", "cityblock", "cosine"):
        scipys = min(scipys, timed(partial(pairwise_distances, X, Y, metric), 0.02)[0])
    return scipys / ours


def pairwise(data):
    header("metric", *(f"{n} × {d}" for n, d in SHAPES))
    cases = [(name, {}) for name in [*REAL, *BINARY, "mahalanobis"]]
    ratios = []
    for metric, options in [*cases, ("minkowski", {"p": 3}), ("minkowski", {"p": 1.5})]:
        line = []
        for n, d in SHAPES:
            X, Y = np.split(blobs(2 * n, d, 5)[0], 2)
            if metric in BINARY:
                X, Y = (np.c_[np.ones(n, bool), side[:, 1:] > 0] for side in (X, Y))
            if metric == "mahalanobis":
                # SciPy spends d² on each pair, so it gets fewer of them.
                X, Y, options = (
                    X[: 20_000 // d],
                    Y[: 20_000 // d],
                    {"VI": np.linalg.inv(np.cov(X.T))},
                )
            line.append(ratio(X, Y, metric, **options))
        row(metric + (f", p = {options['p']}" if "p" in options else ""), *np.round(line, 1))
        ratios.append(line)
    row("geometric mean", *(round(geometric_mean(column), 1) for column in np.transpose(ratios)))


def wide(data):
    """scikit-learn multiplies matrices here, in float32 for cosine if the rows are."""
    header("3,000 × 3,000 rows of 768 columns", "scikit-learn, s", "partita, s", "ratio")
    for dtype in ("float64", "float32"):
        X, Y = np.split(blobs(6000, 768, 5)[0].astype(dtype), 2)
        for metric in ("euclidean", "cosine"):
            pt.pairwise(X[:300], Y[:300], metric)  # Loads the compiled code.
            theirs = timed(partial(pairwise_distances, X, Y, metric), 0.6)[0]
            ours = timed(partial(pt.pairwise, X, Y, metric), 0.6)[0]
            row(f"{metric}, {dtype}", theirs, ours, theirs / ours)


def fingerprints(data):
    header("metric", "1,500 × 1,500 rows of 1,024 bits: speed over SciPy")
    X, Y = np.random.default_rng(0).random((2, 1500, 1024)) < 0.1
    for metric in BINARY:
        row(metric, ratio(X, Y, metric))


def linkage(data):
    fastcluster = peer("fastcluster")
    shapes = [(4000, 2), (3000, 32)]
    header("method", *(f"{n} × {d}: speed over fastcluster" for n, d in shapes))
    pt.linkage([0, 1], "single")
    for method in ("single", "complete", "average", "centroid", "ward", "median"):
        builds = [fastcluster.linkage]
        builds += [] if method in ("complete", "average") else [fastcluster.linkage_vector]
        line = []
        for X in (blobs(n, d, 10)[0] for n, d in shapes):
            theirs = min(timed(partial(build, X, method), 0.1)[0] for build in builds)
            line.append(theirs / timed(partial(pt.linkage, X, method), 0.1)[0])
        row(method, *np.round(line, 2))


def large_trees(data):
    header("method", "50,000 × 8: seconds", "peak memory of the process, MB")
    for method in ("nearest", "ward", "centroid", "median"):
        row(method, *in_own_process(f"pt.linkage(X, '{method}')", 50_000, 8, 10))


PARTS = {
    "pairwise": pairwise,
    "wide": wide,
    "fingerprints": fingerprints,
    "linkage": linkage,
    "large_trees": large_trees,
}

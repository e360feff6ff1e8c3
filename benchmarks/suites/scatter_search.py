"""How surely the scatter criteria reach their best known values, and how fast."""

import csv
from functools import partial

import numpy as np

import partita as pt
from benchmarks.harness import blobs, data_folder, header, peer, row, timed
from benchmarks.suites.kmeans import patches, read

SEEDS = 20
OTHER_BEST_VALUES = [
    ("iris", 3, "j1", 34.101308814),
    ("iris", 3, "j5", 2.440988392),
    ("wine", 3, "j1", 18.186869957),
    ("wine", 3, "j5", 11.288372825),
]


def best_known(data):
    folder = data_folder(data, "labelled")
    with (folder / "best_known.csv").open() as file:
        cases = [
            (c["dataset"], int(c["k"]), "j4", float(c["j4_best"])) for c in csv.DictReader(file)
        ]
    header("table", "k", "criterion", "best known", "seeds that reach it", "slowest, ms")
    for name, k, criterion, best in cases + OTHER_BEST_VALUES:
        X = np.genfromtxt(folder / f"{name}.csv", delimiter=",", skip_header=1)[:, :-1]
        pt.cluster(X, k, criterion, effort="quick")
        runs = [timed(partial(pt.cluster, X, k, criterion, seed=seed), 0) for seed in range(SEEDS)]
        reached = sum(abs(result.value / best - 1) < 1e-6 for _, result in runs)
        slowest = max(seconds for seconds, _ in runs)
        row(name, k, criterion, best, f"{reached} of {SEEDS}", 1000 * slowest)


def large(_):
    """j4 beside scikit-learn's k-means with ten starts, on 100,000 × 16 with k = 10."""
    model = peer("sklearn.cluster").KMeans(10, n_init=10, random_state=0)
    header("clusters", "partita, s", "scikit-learn, s", "ratio", "j4", "j4 of its labels")
    for name, spread in (("separated", 3), ("touching", 1), ("overlapping", 0.4)):
        X = blobs(100_000, 16, 10, spread)[0]
        pt.cluster(X, 10, "j4", effort="quick")
        ours, result = timed(partial(pt.cluster, X, 10, "j4"))
        theirs = timed(partial(model.fit, X))[0]
        row(name, ours, theirs, theirs / ours, result.value, pt.score(X, model.labels_, "j4")["j4"])


def overlapping(n, d, k, spread, seed, kind="round"):
    """Clusters of unequal size, in mixed columns."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 5)))
    X = rng.standard_t(8, (n, d)) if kind == "heavy-tailed" else rng.standard_normal((n, d))
    X *= rng.uniform(0.6, 1.4, (k, d))[labels] if kind == "stretched" else 1
    return (X + rng.normal(0, spread, (k, d))[labels]) @ rng.standard_normal((d, d))


def seed_inputs():
    """Only the first heavy-tailed one had a part in tuning the search, for `scott_symons`."""
    for n, d, k, spread, kind in [
        (120_000, 14, 9, 0.45, "round"),
        (25_000, 18, 12, 1.0, "round"),
        (45_000, 10, 14, 1.2, "stretched"),
        (35_000, 7, 6, 0.9, "heavy-tailed"),
        (60_000, 9, 8, 0.8, "heavy-tailed"),
        (400_000, 8, 7, 0.7, "stretched"),
    ]:
        yield f"{kind}, {n:,} × {d}", overlapping(n, d, k, spread, n + d, kind), k
    yield "patches of a photograph, 66,570 × 16", patches()[:, ::4], 8


def spread_of(X, k, criterion, count=5):
    """How far the worst seed is from the best, in percent; the best value; and the median time."""
    runs = [timed(partial(pt.cluster, X, k, criterion, seed=seed), 0) for seed in range(count)]
    values = np.array([result.value for _, result in runs])
    best = values.max() if criterion in ("j1", "j_b") else values.min()
    if criterion == "scott_symons":
        # A logarithm has no natural zero, so the mean generalised variances are compared.
        values = np.exp((values - best) / len(X))
    return 100 * (values.max() / values.min() - 1), best, np.median([took for took, _ in runs])


def seeds(data):
    """How much five seeds differ at normal effort."""
    criteria = ("j1", "j4", "j5", "scott_symons", "j_b")
    header("input", "k", *criteria)
    inputs = [*seed_inputs()]
    if data:
        inputs += [("page_blocks, 5,473 × 10", read(data, "page_blocks"), k) for k in (5, 10)]
    for name, X, k in inputs:
        found = (spread_of(X, k, criterion) for criterion in criteria)
        row(name, k, *(f"{spread:.2f}%, {seconds:.1f} s" for spread, _, seconds in found))


PARTS = {"best_known": best_known, "large": large, "seeds": seeds}

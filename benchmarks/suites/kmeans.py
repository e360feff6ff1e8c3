"""k-means beside scikit-learn, faiss, scikit-learn-intelex and bkmeans."""

import csv
import time
import tracemalloc
from functools import partial

import numpy as np

import partita as pt
from benchmarks.harness import blobs, data_folder, geometric_mean, header, peer, row, timed
from benchmarks.suites.wide import make_table


def read(data, name):
    return np.loadtxt(data_folder(data, "kmeans") / f"{name}.csv", delimiter=",", skiprows=1)


def j_w(X, labels):
    return pt.score(X, labels, "j_w")["j_w"]


def photograph():
    return peer("sklearn.datasets").load_sample_image("china.jpg") / 255


def patches():
    grey = photograph().mean(axis=2).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(grey, (8, 8))
    return np.ascontiguousarray(windows[::2, ::2].reshape(-1, 64))


def large_inputs(data):
    yield "letter", read(data, "letter"), 50
    yield "overlapping", blobs(20_000, 16, 50, 1.0)[0], 50
    yield "separated", blobs(200_000, 32, 20, 3.0)[0], 20
    yield "pixels", photograph().reshape(-1, 3), 32
    yield "separated", blobs(1_000_000, 4, 10, 6.0)[0], 10
    yield "overlapping", blobs(1_000_000, 4, 10, 1.5)[0], 10
    yield "patches", patches(), 64
    yield "separated", blobs(50_000, 128, 100, 2.0, dtype=np.float32)[0], 100
    yield "overlapping", blobs(50_000, 128, 100, 0.3, dtype=np.float32)[0], 100


def describe(name, X, k):
    single = ", float32" if X.dtype == np.float32 else ""
    return f"{name}, {X.shape[0]:,} × {X.shape[1]:,}{single}, k = {k}"


def by_partita(X, k, seed=0, **options):
    return pt.cluster(X, k, "j_w", seed=seed, **options).labels


def by_sklearn(X, k, starts, seed=0, module="sklearn.cluster"):
    return peer(module).KMeans(k, n_init=starts, random_state=seed).fit(X).labels_


def by_faiss(X, k, starts, seed=0):
    X = np.ascontiguousarray(X, np.float32)
    model = peer("faiss").Kmeans(X.shape[1], k, nredo=starts, seed=seed)
    model.train(X)
    return model.index.search(X, 1)[1].ravel()


def by_bkmeans(X, k):
    model = peer("bkmeans").BKMeans(n_clusters=k, random_state=0)
    model.fit(X)
    return model.labels_


BEST_OF_TEN = {
    "scikit-learn": lambda X, k: by_sklearn(X, k, 10),
    "faiss": lambda X, k: by_faiss(X, k, 10),
    "intelex": lambda X, k: by_sklearn(X, k, 10, module="sklearnex.cluster"),
    "bkmeans": by_bkmeans,
}


def once(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def percent(value, reference):
    return f"{100 * (value / reference - 1):+.3f}%"


def warm_up():
    for dtype in (np.float32, np.float64):
        X = blobs(50_000, 3, 3, dtype=dtype)[0]
        by_partita(X, 3)
        by_sklearn(X, 3, 1)


def against_best_known(data, effort):
    with (data_folder(data, "kmeans") / "best_known.csv").open() as file:
        cases = list(csv.DictReader(file))
    tables = {name: read(data, name) for name in {case["dataset"] for case in cases}}
    warm_up()
    seconds, gaps, no_worse, lower = 0.0, [], 0, []
    for case in cases:
        X, k, target = tables[case["dataset"]], int(case["k"]), float(case["target"])
        took, result = once(partial(pt.cluster, X, k, "j_w", effort=effort))
        seconds += took
        gaps.append(100 * (result.value / target - 1))
        no_worse += result.value <= float(case["sklearn_10_starts"]) * (1 + 1e-9)
        if result.value < target * (1 - 1e-9):
            lower.append(f"{case['dataset']}, k = {k}: {result.value:.12g}, against {target:.12g}")
    header("effort", "mean gap, %", "worst gap, %", "no worse than ten starts", "seconds")
    row(effort, np.mean(gaps), max(gaps), f"{no_worse} of {len(cases)}", seconds)
    print(f"\nHG-means took {sum(float(case['hgmeans_cpu_s']) for case in cases):.0f} CPU seconds.")
    for line in lower:
        print(f"Below the best known: {line}")


def large(data):
    """Default effort. Each peer shows its time, and how far its j_w lies above partita's."""
    warm_up()
    for fit in BEST_OF_TEN.values():
        fit(blobs(2000, 3, 3)[0], 3)
    header("input", "partita, s", *BEST_OF_TEN, "× scikit-learn", "× fastest within 0.01%")
    ratios = []
    for name, X, k in large_inputs(data):
        seconds, labels = timed(partial(by_partita, X, k))
        ours = j_w(X, labels)
        runs = [once(partial(fit, X, k)) for fit in BEST_OF_TEN.values()]
        runs = [(took, j_w(X, theirs)) for took, theirs in runs]
        level = [took / seconds for took, value in runs if value <= ours * 1.0001]
        ratios.append(runs[0][0] / seconds)
        cells = [f"{took:.2f} s, {percent(value, ours)}" for took, value in runs]
        row(describe(name, X, k), seconds, *cells, ratios[-1], min(level) if level else "none")
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}× scikit-learn's ten starts.")


def quick(data):
    """Quick effort beside single starts: the median time and mean j_w of five seeds."""
    warm_up()
    fits = (
        partial(by_partita, effort="quick"),
        partial(by_sklearn, starts=1),
        partial(by_faiss, starts=1),
    )
    header("input", "partita, ms", "× scikit-learn", "its j_w", "× faiss", "its j_w")
    for name, X, k in large_inputs(data):
        seconds, values = [], []
        for fit in fits:
            time.sleep(0.2)  # A peer's idle threads spin for a while.
            runs = [once(partial(fit, X, k, seed=seed)) for seed in range(5)]
            seconds.append(np.median([took for took, _ in runs]))
            values.append(np.mean([j_w(X, labels) for _, labels in runs]))
        cells = [(seconds[i] / seconds[0], percent(values[i], values[0])) for i in (1, 2)]
        row(describe(name, X, k), 1000 * seconds[0], *cells[0], *cells[1])


def predict(data):
    header("input", "partita, ms", "scikit-learn, ms", "ratio")
    for name, X, k in [("iris", read(data, "iris"), 3), *large_inputs(data)]:
        ours = pt.cluster(X, k, "j_w", effort="quick")
        start = ours.centres.astype(X.dtype)
        theirs = peer("sklearn.cluster").KMeans(k, init=start, max_iter=1).fit(X)
        time.sleep(0.2)
        seconds = [timed(partial(model.predict, X), 0.2)[0] for model in (ours, theirs)]
        row(describe(name, X, k), 1000 * seconds[0], 1000 * seconds[1], seconds[1] / seconds[0])


def documents(n, words, topics, length=100):
    """TF-IDF rows. A fifth of a document's words follow its topic's own Zipf law."""
    rng = np.random.default_rng(0)
    ranks = (words ** rng.random((n, length))).astype(np.intp) - 1
    own_words = np.array([rng.permutation(words) for _ in range(topics)])
    on_topic = own_words[rng.integers(topics, size=(n, 1)), ranks]
    columns = np.where(rng.random((n, length)) < 0.2, on_topic, ranks).astype(np.int32)
    rows = np.repeat(np.arange(n, dtype=np.int32), length)
    counts = peer("scipy.sparse").csr_array(
        (np.ones(n * length), (rows, columns.ravel())), (n, words)
    )
    return peer("sklearn.feature_extraction.text").TfidfTransformer().fit_transform(counts)


def varied_inputs():
    rng = np.random.default_rng(0)
    yield "small", blobs(200, 5, 4, 1.5)[0], 4, {}
    yield "weighted", blobs(100_000, 8, 20, 1.5)[0], 20, {"weights": rng.lognormal(size=100_000)}
    yield "TF-IDF", documents(20_000, 100_000, 20), 20, {}
    embeddings = blobs(20_000, 384, 50, 0.4, dtype=np.float32)[0]
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    yield "cosine", embeddings, 50, {"metric": "cosine"}
    yield "many clusters", blobs(50_000, 16, 1000, 1.5, dtype=np.float32)[0], 1000, {}
    yield "625 distinct rows", rng.binomial(4, 0.4, (300_000, 4)).astype(float), 20, {}


def varied(_):
    """Default effort beside scikit-learn's ten starts, which gets unit rows for the cosine."""
    header("input", "partita, s", "scikit-learn, s", "ratio", "its j_w")
    for name, X, k, options in varied_inputs():
        weights = options.get("weights")
        by_partita(X, k, effort="quick", **options)
        seconds, ours = timed(partial(by_partita, X, k, **options))
        model = peer("sklearn.cluster").KMeans(k, n_init=10, random_state=0)
        took = timed(partial(model.fit, X, sample_weight=weights))[0]
        values = [
            pt.score(X, labels, "j_w", weights=weights)["j_w"] for labels in (model.labels_, ours)
        ]
        row(describe(name, X, k), seconds, took, took / seconds, percent(*values))


def growth(_):
    """Time and working memory as rows are added, at default effort."""
    header("rows × 8, k = 10", "criterion", "seconds", "ns a row", "memory beyond the data, MB")
    for n in (100_000, 1_000_000, 10_000_000):
        X = blobs(n, 8, 10, 1.5, dtype=np.float32)[0]
        for criterion in ("j_w", "j4"):
            tracemalloc.start()
            pt.cluster(X, 10, criterion)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            seconds = timed(partial(pt.cluster, X, 10, criterion))[0]
            row(f"{n:,}", criterion, seconds, seconds / n * 1e9, peak / 1e6)


def unequal_inputs():
    rng, (n, d, k) = np.random.default_rng(1), (9000, 6, 18)
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 2)))
    yield "18 unequal groups", rng.normal(size=(n, d)) + rng.normal(0, 4, (k, d))[labels]
    yield "18 overlapping groups", blobs(n, d, k, 1.5, seed=1)[0]
    yield "7 groups", blobs(n, d, 7, 4.0, seed=1)[0]
    yield "one skewed group", rng.lognormal(sigma=0.6, size=(n, d))


def equal_sizes(_):
    """18 clusters of 500 rows, beside k-means-constrained with ten starts on all cores."""
    kind = peer("k_means_constrained").KMeansConstrained
    model = kind(18, size_min=500, size_max=500, n_init=10, random_state=0, n_jobs=-1)
    header("9,000 × 6", "partita, s", "k-means-constrained, s", "ratio", "its j_w")
    for name, X in unequal_inputs():
        by_partita(X, 18, max_size=500, effort="quick")
        seconds, ours = timed(partial(by_partita, X, 18, max_size=500))
        took = once(partial(model.fit, X))[0]
        row(name, seconds, took, took / seconds, percent(j_w(X, model.labels_), j_w(X, ours)))


def wide_rows(_):
    """The estimator on 20,000 × 200 float32 with k = 100, beside intelex's."""
    X = make_table(20_000, 200, 100, "float32").X
    settings = {
        "fit, n_init=1": {"n_init": 1},
        "fit, n_init=10": {"n_init": 10},
        "fit, from centres": {"n_init": 1, "init": X[:100]},
    }
    sides = []
    for kind in (pt.KMeans, peer("sklearnex.cluster").KMeans):
        runs = {}
        for job, arguments in settings.items():
            model = kind(100, random_state=0, **arguments).fit(X)
            runs[job] = timed(partial(model.fit, X), 1)[0], j_w(X, model.labels_)
        for job in ("predict", "transform", "score"):
            runs[job] = timed(partial(getattr(model, job), X))[0], None
        sides.append(runs)
    header("job", "partita, ms", "intelex, ms", "ratio", "its j_w")
    for job, (seconds, value) in sides[0].items():
        took, theirs = sides[1][job]
        row(
            job,
            1000 * seconds,
            1000 * took,
            took / seconds,
            percent(theirs, value) if value else "",
        )


PARTS = {
    "best_known": partial(against_best_known, effort="normal"),
    "thorough": partial(against_best_known, effort="thorough"),
    "large": large,
    "quick": quick,
    "predict": predict,
    "varied": varied,
    "growth": growth,
    "equal_sizes": equal_sizes,
    "wide_rows": wide_rows,
}

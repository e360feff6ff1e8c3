"""The automatic rule and spherical k-means on embeddings, against EVoC and faiss."""

import time
import tracemalloc
from functools import partial

import numpy as np

import partita as pt
from benchmarks import embedded
from benchmarks.corpus import agreement
from benchmarks.harness import header, peer, row, timed

_TOPICS = 150


def _blends(data, n):
    return embedded.blended(embedded.suite(data)[1:], n, _TOPICS)


def quality(data):
    header("set", "topics", "k", "k unknown", "k given", "best of four")
    for case in [*embedded.suite(data), *embedded.other_texts(data)]:
        free, (topics,), (k,) = pt.cluster(case.rows), case.references, case.counts
        answers = [free, pt.cluster(case.rows, k), *free.alternatives.values()]
        unknown, given, *others = (agreement(topics, each.labels) for each in answers)
        row(f"{case.name}, {case.kind}", k, free.k, unknown, given, max(unknown, *others))


def strays(data):
    """Each set, with documents of the other sets and random vectors mixed in."""
    cases = [*embedded.suite(data), *(c for c in embedded.other_texts(data) if c.kind != "tf-idf")]
    header("share given -1", "own documents", "other sets' documents", "random vectors")
    rng = np.random.default_rng(1)
    for case in cases:
        own = rng.permutation(case.rows)[:3000]
        foreign = [rng.permutation(c.rows)[:12] for c in cases if c is not case]
        noise = rng.normal(size=(30, own.shape[1]))
        rows = np.vstack([own, *foreign, noise / np.linalg.norm(noise, axis=1, keepdims=True)])
        flagged = pt.cluster(rows, outliers=True).labels < 0
        row(case.name, *(part.mean() for part in np.split(flagged, [len(own), -len(noise)])))


def unknown_k(data):
    rows, topics = _blends(data, 100_000)
    header("100,000 × 384, 150 topics", "seconds", "k", "adjusted Rand")
    for name, call in [
        ("partita", lambda X: pt.cluster(X).labels),
        ("EVoC", lambda X: peer("evoc").EVoC().fit_predict(X)),
    ]:
        call(rows[:3000])
        seconds, labels = timed(partial(call, rows))
        row(name, seconds, labels.max() + 1, agreement(topics, labels))


def given_k(data):
    rows = _blends(data, 100_000)[0]

    def by_faiss():
        model = peer("faiss").Kmeans(rows.shape[1], _TOPICS, nredo=10, spherical=True)
        model.train(rows)
        return model.index.search(rows, 1)[1][:, 0]

    pt.cluster(rows[:25_000], 5, "j_w", metric="cosine")
    header("100,000 × 384, k = 150", "seconds", "j_w")
    for name, call in [
        ("partita", lambda: pt.cluster(rows, _TOPICS, "j_w", metric="cosine").labels),
        ("faiss, nredo=10", by_faiss),
    ]:
        seconds, labels = timed(call)
        sums = [rows[labels == j].sum(axis=0, dtype=float) for j in range(_TOPICS)]
        row(name, seconds, f"{len(rows) - np.linalg.norm(sums, axis=1).sum():.1f}")


def million(data):
    rows, topics = _blends(data, 1_000_000)
    pt.cluster(rows[:3000])
    tracemalloc.start()
    start = time.perf_counter()
    result = pt.cluster(rows)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    header("1,000,000 × 384", "seconds", "GB beside the data", "k", "adjusted Rand")
    row("partita", seconds, peak / 1e9, result.k, agreement(topics, result.labels))


PARTS = {
    "quality": quality,
    "strays": strays,
    "unknown_k": unknown_k,
    "given_k": given_k,
    "million": million,
}

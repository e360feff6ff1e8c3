"""`cluster` on surveys and mixed tables, beside one-hot k-means and StepMix's latent classes."""

import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks import corpus, mixed_corpus, mixed_tables
from benchmarks.harness import blobs, header, peer, row, timed
from partita import cluster

# Seeds below these were used in fitting.
HELD_OUT = range(100, 102)


def one_hot(rows):
    frame = pd.DataFrame(rows.values)
    numbers = frame.drop(columns=rows.schema.categories)
    parts = [((numbers - numbers.mean()) / numbers.std()).fillna(0)]
    return np.hstack(parts + [pd.get_dummies(frame[at]) for at in rows.schema.categories])


def compare(cases):
    header("table", "classes", "found", "k unknown", "k given", "one-hot k-means, k given")
    scores = []
    for case in cases:
        unknown, given, _, result = corpus.judged(case)
        kmeans = KMeans(case.counts[0], n_init=10, random_state=0).fit_predict(one_hot(case.rows))
        scores.append([unknown, given, adjusted_rand_score(case.references[0], kmeans)])
        row(case.name, case.counts[0], result.k, *np.round(scores[-1], 2))
    row("mean", "", "", *np.mean(scores, axis=0).round(3))


def suite(data):
    """With the package's weights, which saw these. `fit_chooser --judge` cross-validates."""
    compare(mixed_corpus.suite(data))


def unseen(data):
    compare(mixed_corpus.unseen_real())


def generated(data):
    compare(mixed_corpus.generated(HELD_OUT))


def one_population(data):
    header("table", "called one population, of 20")
    counts = defaultdict(int)
    for name, frame, _ in mixed_tables.unclustered_tables(range(300, 320)):
        counts[name] += cluster(frame).k == 1
    for name, count in counts.items():
        row(name, count)


def latent_classes(data):
    """6,000 × 18 categories. StepMix chooses k from 1 to 8."""
    rng = np.random.default_rng(100)
    classes = mixed_tables.classes_of(rng, 6000, 5)
    frame = pd.DataFrame(mixed_tables.profiles(rng, classes, 18, 4, 1.0))
    codes = frame.apply(lambda cells: pd.factorize(cells)[0]).to_numpy()
    model = peer("stepmix.stepmix").StepMix

    def stepmix():
        options = {"measurement": "categorical", "random_state": 0, "progress_bar": 0}
        with warnings.catch_warnings(action="ignore"):
            fits = [model(n_components=k, **options).fit(codes) for k in range(1, 9)]
        return min(fits, key=lambda fit: fit.bic(codes)).predict(codes)

    header("method", "seconds", "adjusted Rand")
    for name, call in (("partita", lambda: cluster(frame).labels), ("StepMix", stepmix)):
        seconds, labels = timed(call, 1.5)
        row(name, seconds, adjusted_rand_score(classes, labels))


def million(data):
    """1,000,000 × 30 in five clusters, as Polars frames."""
    pl = peer("polars")
    cells, classes = blobs(1_000_000, 30, 5, spread=1.0)
    numbers = pl.DataFrame(cells)
    codes = pl.nth(range(10, 30)).add(2).round().clip(0, 4).cast(pl.Int8)
    mixed = numbers.with_columns(codes).with_columns(
        pl.nth(range(10, 20)).replace_strict(range(5), mixed_tables.LIKERT.tolist()),
        pl.nth(range(20, 30)).replace_strict(range(5), mixed_tables.words(np.arange(5)).tolist()),
    )
    header("columns", "seconds", "adjusted Rand")
    for name, frame in (("30 numbers", numbers), ("10 numbers, 10 scales, 10 categories", mixed)):
        seconds, result = timed(lambda frame=frame: cluster(frame), 1)
        row(name, seconds, adjusted_rand_score(classes, result.labels))


PARTS = {
    part.__name__: part
    for part in (suite, unseen, generated, one_population, latent_classes, million)
}

"""The mixed mixture beside one-hot k-means and StepMix's latent class model."""

import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks import mixed_tables
from benchmarks.harness import blobs, data_folder, header, peer, row, timed
from partita import cluster
from partita.blocks.blas import single_threaded_blas
from partita.data.roles import assign_roles
from partita.data.rows import as_rows
from partita.models.model import Model
from partita.search.mixture import mixed

# Seeds below these were used in tuning.
HELD_OUT = range(100, 103)


def rows_of(frame):
    return as_rows(frame, like=assign_roles(frame, answers=True).schema, allow_missing=True)


def fits_of(rows, ks=range(1, 13)):
    """Goes on past the usual k while BIC is still rising at its end."""
    with single_threaded_blas():
        fits = mixed.propose(rows.values, rows.schema, None, ks, np.random.default_rng(0))
    rising = max(fits, key=lambda fit: fit.bic).k == max(ks) == 12
    return fits_of(rows, [*ks, 16, 20, 25, 32, 40]) if rising else fits


def chosen(fits, k=None):
    return mixed.best_of(fits, np.random.default_rng(0), k)


def kmeans(cells, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(cells)


def one_hot(rows):
    frame = pd.DataFrame(rows.values)
    numbers = frame.drop(columns=rows.schema.categories)
    parts = [((numbers - numbers.mean()) / numbers.std()).fillna(0)]
    return np.hstack(parts + [pd.get_dummies(frame[at]) for at in rows.schema.categories])


def compare(tables):
    header("table", "classes", "found", "k unknown", "k given", "k-means, embedded", "one-hot")
    results = defaultdict(list)
    for name, frame, classes in tables:
        rows, k = rows_of(frame), len(set(classes))
        fits = fits_of(rows)
        free = chosen(fits)
        embedded = kmeans(mixed.embed(free).apply(rows.values), k)
        given = chosen(fits, k) or chosen(fits_of(rows, [k]), k)
        labels = (
            free.labels,
            given.labels if given else embedded,
            embedded,
            kmeans(one_hot(rows), k),
        )
        results[name].append(
            [k, free.k, *(adjusted_rand_score(classes, found) for found in labels)]
        )
    means = {name: np.mean(lines, axis=0) for name, lines in results.items()}
    for name, line in means.items():
        row(name, *line.round(2))
    row("mean", "", "", *np.mean(list(means.values()), axis=0)[2:].round(3))


def suite(data):
    compare(mixed_tables.tables_in(data_folder(data, "suite/mixed")))


def real(data):
    compare(mixed_tables.real_tables(held_out=True))


def generated(data):
    compare(mixed_tables.generated_tables(HELD_OUT))


def one_population(data):
    header("table", "called one population, of 20")
    counts = defaultdict(int)
    for name, frame, _ in mixed_tables.unclustered_tables(range(300, 320)):
        counts[name] += chosen(fits_of(rows_of(frame), range(1, 7))).k == 1
    for name, count in counts.items():
        row(name, count)


def latent_classes(data):
    """6,000 × 18 categories, with k chosen from 1 to 8."""
    rng = np.random.default_rng(100)
    classes = mixed_tables.classes_of(rng, 6000, 5)
    frame = pd.DataFrame(mixed_tables.profiles(rng, classes, 18, 4, 1.0))
    codes, model = rows_of(frame).values.astype(int), peer("stepmix.stepmix").StepMix

    def stepmix():
        options = {"measurement": "categorical", "random_state": 0, "progress_bar": 0}
        with warnings.catch_warnings(action="ignore"):
            fits = [model(n_components=k, **options).fit(codes) for k in range(1, 9)]
        return min(fits, key=lambda fit: fit.bic(codes)).predict(codes)

    header("method", "seconds", "adjusted Rand")
    ours = ("partita", lambda: chosen(fits_of(rows_of(frame), range(1, 9))).labels)
    for name, call in (ours, ("StepMix", stepmix)):
        seconds, labels = timed(call, 1.5)
        row(name, seconds, adjusted_rand_score(classes, labels))


def assigning(data):
    """1,000,000 × 30, for a model of five clusters."""
    numbers, _ = blobs(1_000_000, 30, 5, spread=1.0)
    header("columns", "seconds")
    plain, rows = cluster(numbers[:3000], 5).model, as_rows(numbers)
    with single_threaded_blas():
        row("30 numbers", timed(lambda: plain.assign(rows), 1)[0])
    values = numbers.copy()
    values[:, 10:] = np.clip(np.round(values[:, 10:] + 2), 0, 4)
    frame = pd.DataFrame(values[:3000])
    schema = assign_roles(frame, dict.fromkeys(range(20, 30), "category")).schema
    for name, share in (("10 numbers, 10 scales, 10 categories", 0), ("with 5% gaps", 0.05)):
        values[np.random.default_rng(0).random(values.shape, np.float32) < share] = np.nan
        rows = as_rows(values, like=schema, allow_missing=True)
        for fit in fits_of(rows.take(np.arange(3000)), [5]):
            if fit.k == 5:
                model = Model(5, schema, (), fit.rule)
                with single_threaded_blas():
                    seconds = timed(lambda model=model, rows=rows: model.assign(rows))[0]
                row(f"{name}: {fit.form}", seconds)


PARTS = {
    part.__name__: part
    for part in (suite, real, generated, one_population, latent_classes, assigning)
}

"""`select_features` against scikit-learn's sequential selector with LDA."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector

import partita as pt
from benchmarks.harness import blobs, header, row, timed


def _correlated(n, d):
    rows, labels = blobs(n, d, 5, spread=0.25)
    rng = np.random.default_rng(1)
    return rows + rng.normal(size=(n, 8)) @ rng.normal(size=(8, d)) / 2, labels


def shapes(_):
    header("work", "seconds", "method", "j1")
    for n, d, wanted in [(10_000, 100, 10), (200, 30, 10), (100, 20_000, 20), (1_000_000, 30, 5)]:
        call = partial(pt.select_features, *_correlated(n, d), wanted)
        call()
        seconds, found = timed(call)
        row(f"{wanted} of {d:,} columns, {n:,} rows", seconds, found.method, found.value)


def sequential(_):
    rows, labels = _correlated(10_000, 100)
    selector = SequentialFeatureSelector(LinearDiscriminantAnalysis(), n_features_to_select=10)
    seconds = timed(lambda: selector.fit(rows, labels), 0)[0]
    header("work", "seconds", "j1")
    value = pt.score(selector.transform(rows), labels, "j1")["j1"]
    row("scikit-learn, 10 of 100 columns, 10,000 rows", seconds, value)


PARTS = {"shapes": shapes, "sequential": sequential}

"""k-means on long rows, which is searched on their leading axes."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import partita as pt
from partita.models.tiles import lens_for
from partita.search.kmeans.reduced import reduced
from partita.search.sampling import whole


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_long_rows_reach_the_planted_optimum(metric):
    rng, labels = np.random.default_rng(0), np.arange(4500) % 32
    X = rng.normal(size=(32, 256))[labels] + 0.5 * rng.normal(size=(4500, 256))
    assert reduced(whole(X, None), lens_for(X, metric == "cosine"), 32).values.shape == (4500, 64)
    assert adjusted_rand_score(labels, pt.cluster(X, 32, "j_w", metric=metric).labels) == 1


def test_rows_that_need_every_column_keep_them():
    X = np.random.default_rng(0).normal(size=(1000, 256))
    assert reduced(whole(X, None), lens_for(X), 32) is None

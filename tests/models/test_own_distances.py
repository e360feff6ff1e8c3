import numpy as np
import pytest
from sklearn.datasets import make_blobs

import partita as pt


@pytest.mark.parametrize("outliers", [False, True])
@pytest.mark.parametrize("criterion", ["density", "j_w", "mixture"])
def test_own_distances_are_those_to_the_labels_among_all(criterion, outliers):
    X, _ = make_blobs(300, centers=4, random_state=0)
    result = pt.cluster(X, 4, criterion, outliers=outliers)
    labels = np.random.default_rng(0).integers(3, size=300)  # The last cluster has none.
    found = result.model.own_distances(result.rows, labels)
    np.testing.assert_allclose(found, result.distances(X)[np.arange(300), labels])

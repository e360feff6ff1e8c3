import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from partita.data.positions import subsample
from partita.summaries.agreement import adjusted_rand_matrix
from partita.summaries.pca import pca


def test_all_pairs_of_adjusted_rand_are_scikit_learns():
    rng, n = np.random.default_rng(0), 700
    labellings = [rng.integers(-1, k, size=n) for k in (1, 2, 3, 7, 40, 300, 600) * 2]
    labellings += [np.zeros(n, int), np.arange(n), np.arange(n) // 2, labellings[2] + 1]
    expected = [[adjusted_rand_score(a, b) for b in labellings] for a in labellings]
    np.testing.assert_allclose(adjusted_rand_matrix(labellings), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("n", "d", "count"), [(50, 4, None), (9, 40, 3), (400, 300, 2), (30, 1, 1)]
)
def test_pca_is_scikit_learns(n, d, count):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n, d)) * np.r_[30, 20, 9, np.ones(d)][:d] + 5
    found, expected = pca(rows, count), PCA(count, svd_solver="full").fit(rows)
    np.testing.assert_allclose(found.variances, expected.explained_variance_ * (n - 1) / n)
    np.testing.assert_allclose(abs(found.scores(rows)), abs(expected.transform(rows)), atol=1e-6)


def test_a_subsample_is_distinct_ascending_and_repeatable():
    drawn = subsample(1000, 300, 4)
    assert len(drawn) == 300
    assert (np.diff(drawn) > 0).all()
    assert np.array_equal(drawn, subsample(1000, 300, 4))
    assert subsample(3, 300).tolist() == [0, 1, 2]

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_t

from partita.search.mixture.fit import DIAGONAL, EM, FULL, TIED, Sample, covariance_type_of


def densities(mixture, rows, columns=slice(None)):
    pairs = zip(mixture.means, mixture.covariances(), strict=True)
    laws = [multivariate_t(m[columns], c[columns][:, columns], mixture.dof) for m, c in pairs]
    return np.array([law.logpdf(rows[:, columns]) for law in laws]).T


@pytest.fixture(
    params=[DIAGONAL, TIED, FULL], ids=lambda covariance_type: covariance_type.description
)
def em(request):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=333)
    rows = rng.normal(size=(333, 7)) @ rng.normal(size=(7, 7)) + 4 * rng.normal(size=(3, 7))[labels]
    return EM(Sample(rows, rng.uniform(0.5, 2, 333)), request.param, labels, 3).advance()


def test_the_likelihood_is_that_of_the_definition(em):
    sample, sizes = em.sample, em.state.sizes
    background = multivariate_t(sample.rows.mean(0), np.diag(2.5**2 * sample.rows.var(0)), 3)
    each = np.c_[densities(em.fit().mixture, sample.rows), background.logpdf(sample.rows)]
    shares = np.maximum(sizes, 0.5) / sizes.sum()
    expected = sample.weights @ logsumexp(each + np.log(shares), axis=1)
    assert em.likelihood == pytest.approx(expected, rel=1e-10)


def test_one_step_gives_the_weighted_means_and_blended_covariances(em):
    from partita.search.mixture.kernels import UNCORRELATED, em_rounds

    sample, state, covariance_type = em.sample, em.state, em.covariance_type
    sizes = state.responsibilities[:3].sum(axis=1)
    pulls = (state.responsibilities[:3] * state.pulls)[:, : sample.n]
    own = np.array([np.cov(sample.rows.T, aweights=pull, bias=True) for pull in pulls])
    pooled = np.average(own, axis=0, weights=pulls.sum(axis=1))
    kept = (sizes / (sizes + covariance_type.pooling(7, sizes.mean())))[:, None, None]
    expected = kept * own + (1 - kept) * pooled
    if covariance_type.form == UNCORRELATED:
        expected *= np.eye(7)
    data = sample.columns, sample.padded_weights, sample.background
    em_rounds(
        *data,
        state,
        covariance_type.form,
        covariance_type.pooling(7, sizes.mean()),
        covariance_type.ridge,
        sample.dof,
        1,
    )
    mixture = em.fit().mixture
    np.testing.assert_allclose(mixture.means, pulls @ sample.rows / pulls.sum(axis=1)[:, None])
    np.testing.assert_allclose(mixture.covariances(), expected, atol=1e-5)
    assert covariance_type_of(mixture) is covariance_type


def test_a_row_with_gaps_is_placed_by_the_marginal_density(em):
    mixture, rows = em.fit().mixture, em.sample.rows.copy()
    rows[:, [1, 4]] = np.nan
    expected = densities(mixture, rows, [0, 2, 3, 5, 6]) + np.log(mixture.shares)
    np.testing.assert_allclose(mixture.log_odds(rows), expected)


def test_rows_with_different_gaps_are_each_measured_in_their_own_cells(em):
    mixture, rows = em.fit().mixture, em.sample.rows[:20].copy()
    rows[np.random.default_rng(0).random(rows.shape) < 0.3] = np.nan
    rows[0], rows[1] = np.nan, em.sample.rows[1]
    expected = [densities(mixture, row[None], ~np.isnan(row)) for row in rows[1:]]
    odds = mixture.log_odds(rows) - np.log(mixture.shares)
    np.testing.assert_allclose(odds, [np.zeros(3), *expected], atol=1e-6)

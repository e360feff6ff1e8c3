"""A finished mixed mixture, and the measures by which to choose among such."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.models.mixed import MixedMixture
from partita.models.mixture import Mixture, log_t_density
from partita.search.mixture.kernels import whiteners_of
from partita.search.mixture.mixed.em import EM
from partita.search.mixture.mixed.hinge import hinge
from partita.search.mixture.mixed.sample import DOF, Table

# Per row, about what a ceiling costs. More comes from clusters, and every column would count it.
_MOST_MISFIT = 0.1


@dataclass(frozen=True, eq=False)
class MixedFit:
    """`bic` and `icl` are per row, on the scale of the log-likelihood: more is better."""

    #: How numbers vary within a cluster: "diagonal", "tied" or "full".
    form: str
    rule: MixedMixture
    labels: Array
    likelihood: float
    bic: float
    icl: float
    #: For each column, the log-likelihood per row that the clusters gain in it, less its price.
    gains: Array
    table: Table = field(repr=False)

    @property
    def k(self) -> int:
        return len(self.rule.mixture.shares)

    @property
    def carrying(self) -> Array:
        """The positions of the columns that shape the clusters. The rest only describe them."""
        return self.rule.sources()

    @cached_property
    def hinge(self) -> float:
        """From 0 to 1: how far some two clusters only restate a category or two."""
        return hinge(self.rule, self.table)


def finished(em: EM) -> MixedFit:
    sample, k, table = em.sample, em.k, em.sample.table
    numbers, levels = em.numbers.carrying, em.levels.carrying
    means, whiteners = np.zeros((k, 0)), np.zeros((k, 0, 0))
    if numbers.any():
        means = em.numbers.means[:, numbers]
        covariances = em.numbers.covariances()[:, numbers][:, :, numbers]
        whiteners = whiteners_of(covariances)[0]
    log_probabilities = em.levels.log_probabilities[:, :k].T if sample.q else np.zeros((k, 1))
    rule = MixedMixture(
        sample.numbers.only(numbers),
        sample.levels.only(levels),
        Mixture(means, whiteners, em.shares, DOF),
        log_probabilities,
    )
    shares = em.responsibilities[:, :k] / sample.weights[:, None]
    entropy = -np.einsum("ij,ij->", em.responsibilities[:, :k], np.log(shares))
    gains = np.zeros(table.given.shape[1])
    # With one cluster, what a column gains is rounding error.
    gains[sample.numbers.columns] += numbers * np.maximum(em.numbers.gains, 0)
    gains[sample.levels.columns] += levels * np.maximum(em.levels.gains, 0)
    bic = em.bic + _misfit_of_scales(em)
    likelihood, bic, icl = np.array([em.likelihood, bic, bic - entropy]) / sample.total
    labels = rule.assign(table.given)
    return MixedFit(em.form, rule, labels, likelihood, bic, icl, gains / sample.total, table)


def _misfit_of_scales(em: EM) -> float:
    """What scales read as numbers would gain if each point had its own frequency, less the price.

    As levels they do. Without this, a ceiling would count against correlated clusters, and for
    more of them.
    """
    sample, gain = em.sample, 0.0
    for at, feature in sample.scales.items():
        known = feature.places >= 0
        counts = np.bincount(feature.places[known], sample.weights[known])
        points = np.empty((len(counts), 1))
        points[feature.places[known], 0] = sample.cells[known, at]
        variances = em.numbers.covariances()[:, at, at]
        squares = (points - em.numbers.means[:, at]) ** 2 / variances
        densities = np.exp(log_t_density(squares, 1, DOF)) @ (em.shares / np.sqrt(variances))
        misfit = counts @ np.log(counts / (counts.sum() * densities * sample.steps[at]))
        gain += min(misfit, _MOST_MISFIT * counts.sum()) - (len(counts) - 3) * em.numbers.price_each
    return float(gain)

"""The case for no clusters: one population, whose columns may have any single-peaked shape."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from partita.blocks.kernel import Array
from partita.search.mixture.fit import ALIKE, FREE, Fit, Sample, best_fit
from partita.selection.auto.gaps import CLEARLY_APART, separations, valleys

_TAILS = (3, 10, 100)
# Fitted to one population, a mixture gains about 1 in log-likelihood per parameter, and rarely 2.
_PRICE_PER_PARAMETER = 2.0
# Ranks of rounded or heavy-tailed columns are not quite Gaussian; gains this small come from that.
_IDLE_GAIN_IN_RANKS = 0.025
_VALLEY = 0.8
_LEAST_SHARE = 0.025


class Population:
    """One elliptical cluster, with heavy, medium or light tails, for partitions to beat."""

    def __init__(self, rows: Array, weights: Array) -> None:
        together = [np.zeros(len(rows), np.intp)]
        fits = [best_fit(Sample(rows, weights, dof), ALIKE, together, 1) for dof in _TAILS]
        self.single = max(fits, key=lambda fit: fit.likelihood)
        self.sample = Sample(rows, weights, min(int(self.single.mixture.dof), 30))

    def challenge(self, rival: Fit) -> tuple[float, Fit]:
        """The gain per row, beyond what chance gives, of a mixture started from the rival's labels.

        Only families that contain this population compete: others would win on thrift alone.
        """
        fits = [best_fit(self.sample, family, [rival.labels], rival.k) for family in (ALIKE, FREE)]
        return max(((self._surplus(fit), fit) for fit in fits), key=lambda pair: pair[0])

    def _surplus(self, fit: Fit) -> float:
        if fit.smallest < max(3, _LEAST_SHARE * len(fit.labels)):
            # A knot of odd rows says nothing about the rest. It is split off later, if distinct.
            return min(fit.evidence - self.single.evidence, 0) / self.sample.total
        price = _PRICE_PER_PARAMETER * (fit.parameters - self.single.parameters + 1)
        return (fit.likelihood - self.single.likelihood - price) / self.sample.total


class NoClusters:
    """A partition refutes this if it beats one population, and not by the columns' shapes alone."""

    def __init__(self, rows: Array, blurred: Sample, continuous: Array, rng: Generator) -> None:
        # Once each column is made Gaussian, skew, flat tops and piles of zeros are gone.
        ranks = np.lexsort(np.stack([rng.uniform(size=rows.shape), rows]), axis=0).argsort(axis=0)
        scores = ndtri((ranks + 0.5) / len(rows))
        trials = [(blurred.rows, scores, continuous)]
        if continuous.sum() > 2:
            # Among many idle columns, clusters cannot pay for all the parameters.
            leading = (_leading_axes(cells[:, continuous]) for cells in (rows, scores))
            trials.append((next(leading), next(leading), np.ones(2, bool)))
        self._trials = [
            (Population(cells, blurred.weights), Population(ranked, blurred.weights), columns)
            for cells, ranked, columns in trials
        ]

    def evidence_against(self, rival: Fit) -> float:
        """Per row. Positive if a valley parts the clusters, or if they show in the ranks too."""
        gains = []
        for as_given, in_ranks, continuous in self._trials:
            gain, fit = as_given.challenge(rival)
            if gain > 0 and not _has_valley(as_given.sample, fit, continuous):
                gain = min(gain, in_ranks.challenge(rival)[0] - _IDLE_GAIN_IN_RANKS)
            gains.append(gain)
        return max(gains)


def _leading_axes(rows: Array) -> Array:
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]


def _has_valley(sample: Sample, fit: Fit, continuous: Array) -> bool:
    """Whether some cluster is parted by a valley from every other."""
    if (
        fit.family.shared
        and continuous.all()
        and separations(fit.mixture).min() > 1.25 * CLEARLY_APART
    ):
        return True  # A small table has too few rows for counts to show even a wide gap.
    depths = valleys(sample.rows, fit.labels, fit.mixture, continuous)
    np.fill_diagonal(depths, 0)
    return bool(depths.max(axis=1).min() < _VALLEY)

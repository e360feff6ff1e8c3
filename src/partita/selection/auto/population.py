"""Tests whether the rows are one population, whose columns may have any single-peaked shape."""

import math
from threading import Event
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.search.mixture.fit import FULL, TIED, Fit, Sample, best_fit
from partita.search.mixture.starts import splits
from partita.selection.auto.connected import has_gap, is_one_bent_shape
from partita.selection.auto.gaps import CLEARLY_APART, separations, valleys
from partita.selection.auto.measures import Field
from partita.selection.auto.survey import Survey
from partita.summaries.pca import pca

_ROWS, _LEADING = 1500, 3
_TAILS = (3, 10, 100)
# Fitted to one population, a mixture gains about 1 in log-likelihood per parameter, and rarely 2.
_PRICE_PER_PARAMETER = 2.0
# Ranks of rounded or heavy-tailed columns are not quite Gaussian; gains this small come from that.
_IDLE_GAIN_IN_RANKS = 0.025
_VALLEY = 0.8
_MANY_ROWS, _TWO_PEAKS = 3000, 2.6
# A uniform column is √12 = 3.46 standard deviations wide.
_FLAT_WIDTH, _LEAST_ROWS_TO_LOOK_FLAT = 3.85, 80
_CORRELATED = 0.2
_LEAST_SHARE = 0.025


def has_clusters(survey: Survey, field: Field, order: Array) -> bool:
    """`order` has the positions of the survey's proposals, best first."""
    likeliest = order[np.argsort(-field.borders.tied[field.entries[order]], kind="stable")]
    leading, others = (_first_of_each_k(field, each) for each in (order, likeliest))
    rivals = [survey.proposals[at].labels for at in dict.fromkeys([*leading[:_LEADING], *others])]
    if any(has_gap(survey.main, labels) for labels in rivals[:_LEADING]):
        return True
    if is_one_bent_shape(survey.main, rivals[0], field.borders, field.entries[order[0]]):
        return False
    scene = max(survey.for_mixtures, key=lambda scene: scene.view.has_logarithms)
    # A shallow valley shows only among many rows, which the leading rivals then get.
    for size, tried in [(_ROWS, rivals), (survey.n, rivals[:2] * (survey.n > _ROWS))]:
        if tried:
            rows, sample = scene.view.apply(survey.drawn.rows[:size]), scene.sample(size)
            doubt = _NoClusters(rows, sample, scene.view.continuous)
            if doubt.is_refuted_by([labels[:size] for labels in tried]):
                return True
    return False


def _first_of_each_k(field: Field, order: Array) -> Array:
    return order[np.sort(np.unique(field.ks[order], return_index=True)[1])]


class Population:
    """One elliptical cluster, with heavy, medium or light tails, for partitions to beat."""

    def __init__(self, rows: Array, weights: Array) -> None:
        together = [np.zeros(len(rows), np.intp)]
        fits = [best_fit(Sample(rows, weights, dof), TIED, together, 1) for dof in _TAILS]
        self.single = max(fits, key=lambda fit: fit.likelihood)
        self.sample = Sample(rows, weights, min(int(self.single.mixture.dof), 30))

    def challenge(self, rival: Array) -> tuple[float, Fit]:
        """The gain per row, beyond what chance gives, of a mixture started from the rival's labels.

        Only families that contain this population compete: others would win on thrift alone.
        """
        k = int(rival.max()) + 1
        fits = [best_fit(self.sample, family, [rival], k) for family in (TIED, FULL)]
        return max(((self._surplus(fit), fit) for fit in fits), key=lambda pair: pair[0])

    def _surplus(self, fit: Fit) -> float:
        if fit.smallest < max(3, _LEAST_SHARE * len(fit.labels)):
            # A knot of odd rows says nothing about the rest. It is split off later, if distinct.
            return min(fit.bic - self.single.bic, 0) / self.sample.total
        price = _PRICE_PER_PARAMETER * (fit.parameters - self.single.parameters + 1)
        return (fit.likelihood - self.single.likelihood - price) / self.sample.total


class _Trial(NamedTuple):
    as_given: Population
    #: The columns in which a valley counts.
    telling: Array
    #: The same with each column made Gaussian, which removes skew, flat tops and piles of zeros.
    in_ranks: Population | None

    def gain(self, rival: Array) -> float:
        gain, fit = self.as_given.challenge(rival)
        if gain <= 0 or _has_valley(self.as_given.sample, fit, self.telling):
            return gain
        if self.telling.any() and _is_plainly_gaussian(self.as_given, fit):
            return gain
        if self.in_ranks is None:
            return -math.inf
        return min(gain, self.in_ranks.challenge(rival)[0] - _IDLE_GAIN_IN_RANKS)


class _NoClusters:
    """A partition refutes this if it beats one population, and not by the columns' shapes alone."""

    def __init__(self, rows: Array, blurred: Sample, continuous: Array) -> None:
        ranks = np.lexsort(np.stack([blurred.rows, rows]), axis=0).argsort(axis=0)
        scores, weights = ndtri((ranks + 0.5) / len(rows)), blurred.weights
        # A valley in a flat column is luck, and one in a tied column is its rounding, unless
        # other columns go with it.
        telling = (continuous & ~_flat(rows)) | _correlated(scores)
        whole = _Trial(Population(blurred.rows, weights), telling, Population(scores, weights))
        self._trials = [whole]
        if telling.sum() > 2:
            # Among many idle columns, clusters cannot pay for all the parameters.
            leading = Population(_leading_axes(blurred.rows[:, telling]), weights)
            # Sums of answers pile up at the end of their scale, even in ranks.
            tied = not continuous[telling].all()
            in_ranks = None if tied else Population(_leading_axes(scores[:, telling]), weights)
            self._trials.append(_Trial(leading, np.ones(2, bool), in_ranks))

    def is_refuted_by(self, rivals: list[Array]) -> bool:
        """Whether a valley parts some rival's clusters, or they show in the ranks too."""
        refuted = Event()

        def challenge(rival: Array) -> None:
            if not refuted.is_set() and any(trial.gain(rival) > 0 for trial in self._trials):
                refuted.set()

        # Where there are clusters, the first nearly always settles it.
        challenge(rivals[0])
        if not refuted.is_set():
            run(challenge, rivals[1:])
        return refuted.is_set()


def _flat(rows: Array) -> Array:
    """Which columns look uniform: likelier so than Gaussian, and even by a chi-square test."""
    n, bins = len(rows), math.isqrt(len(rows))
    if n < _LEAST_ROWS_TO_LOOK_FLAT:
        return np.zeros(rows.shape[1], bool)
    counts = np.array([np.histogram(column, bins)[0] for column in rows.T])
    even = chdtrc(bins - 1, ((counts - n / bins) ** 2).sum(axis=1) * bins / n) > 0.001
    return even & (np.ptp(rows, axis=0) < _FLAT_WIDTH * rows.std(axis=0))


def _correlated(scores: Array) -> Array:
    correlations = np.abs(scores.T @ scores) / len(scores)
    np.fill_diagonal(correlations, 0)
    return correlations.max(axis=0) > _CORRELATED + 1 / math.sqrt(len(scores))


def _leading_axes(rows: Array) -> Array:
    return pca(rows, 2).scores(rows)


def _is_plainly_gaussian(population: Population, fit: Fit) -> bool:
    """Whether many rows show separate Gaussians, and no more of them. Skew would take more."""
    sample, rng = population.sample, np.random.default_rng(0)
    if sample.n < _MANY_ROWS or separations(fit.mixture).min() < _TWO_PEAKS:
        return False
    finer = best_fit(sample, FULL, splits(sample, fit, fit.k, rng), fit.k + 1)
    return fit.covariance_type.shared and finer.bic < fit.bic


def _has_valley(sample: Sample, fit: Fit, continuous: Array) -> bool:
    """Whether some cluster is parted by a valley from every other."""
    if (
        fit.covariance_type.shared
        and continuous.all()
        and separations(fit.mixture).min() > 1.25 * CLEARLY_APART
    ):
        return True  # A small table has too few rows for counts to show even a wide gap.
    depths = valleys(sample.rows, fit.labels, fit.mixture, continuous)
    np.fill_diagonal(depths, 0)
    return bool(depths.max(axis=1).min() < _VALLEY)

"""Fits one mixture from one start."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint
from partita.models.mixture import Mixture, log_t_density
from partita.search.mixture.kernels import CORRELATED, ROW_MULTIPLE, UNCORRELATED, State, em_rounds
from partita.summaries.likelihood import bic

_BACKGROUND_WIDTH = 2.5
_BACKGROUND_DOF = 3
_ROUNDS_PER_CHECK = 5
#: Small samples have more local optima, and their starts cost little.
SMALL_SAMPLE = 1000
_SETTLED_GAIN_PER_ROW = 5e-4


class CovarianceType(NamedTuple):
    """How the clusters' covariances are tied."""

    description: str
    form: int
    shared: bool
    #: Added to every variance, so that columns which nearly restate others cannot decide.
    ridge: float = 0.0
    #: Further pooling, as a share of a cluster's mean size.
    pooled_share: float = 0.0

    def pooling(self, d: int, mean_size: float) -> float:
        """How many rows' worth of the pooled covariance is blended into each cluster's own."""
        least = 2.0 + (d if self.form == CORRELATED else 1)
        return math.inf if self.shared else least + self.pooled_share * mean_size


DIAGONAL = CovarianceType("clusters with their own spread in each column", UNCORRELATED, False)
TIED = CovarianceType("clusters of one shape", CORRELATED, shared=True)
FULL = CovarianceType("clusters with shapes of their own", CORRELATED, shared=False)
SMOOTH = FULL._replace(description="clusters of similar shapes", ridge=0.01, pooled_share=0.2)


def covariance_type_of(mixture: Mixture) -> CovarianceType:
    if (mixture.whiteners == mixture.whiteners[0]).all():
        return TIED
    return FULL if np.tril(mixture.whiteners, -1).any() else DIAGONAL


def effective_weights(weights: Array | None, n: int) -> Array:
    """Weights that sum to Kish's effective number of rows, whatever their own scale."""
    if weights is None:
        return np.ones(n)
    shares = weights / weights.sum()
    return shares / (shares @ shares)


class Sample:
    """Rows laid out for the kernel. `dof` is the least degrees of freedom of a cluster's tails."""

    def __init__(self, rows: Array, weights: Array, dof: int = 10) -> None:
        self.rows, self.weights = rows, weights
        self.n, self.d = rows.shape
        self.total = float(weights.sum())
        self.dof = float(dof + (dof + self.d) % 2)
        padding = -self.n % ROW_MULTIPLE
        self.columns = frozen(np.pad(rows.T, ((0, 0), (0, padding))), np.float64)
        self.padded_weights = frozen(np.pad(weights, (0, padding)))
        # Stray rows fall to the background instead of stretching a cluster or claiming one.
        widths = _BACKGROUND_WIDTH * np.maximum(rows.std(axis=0), 1e-3)
        squares = (((self.columns.T - rows.mean(axis=0)) / widths) ** 2).sum(axis=1)
        heights = log_t_density(squares, self.d, _BACKGROUND_DOF) - np.log(widths).sum()
        self.background = frozen(np.exp(-2 * heights / (self.dof + self.d)))


@dataclass(frozen=True, eq=False)
class Fit:
    covariance_type: CovarianceType
    mixture: Mixture
    labels: Array
    likelihood: float
    parameters: float
    #: The log-likelihood less BIC's price for the parameters.
    bic: float

    @property
    def k(self) -> int:
        return len(self.mixture.means)

    @property
    def smallest(self) -> int:
        return int(np.bincount(self.labels, minlength=self.k).min())


class EM:
    """EM from given labels, run a few rounds at a time so that poor starts can be dropped."""

    def __init__(
        self, sample: Sample, covariance_type: CovarianceType, labels: Array, k: int
    ) -> None:
        self.sample, self.covariance_type, self.k = sample, covariance_type, k
        self.likelihood, self.settled = -math.inf, False
        d, n = sample.columns.shape
        responsibilities = np.zeros((k + 1, n))
        responsibilities[labels, np.arange(sample.n)] = 0.99 * sample.weights
        responsibilities[k] += 0.01 * sample.padded_weights
        self.state = State(
            responsibilities=responsibilities,
            pulls=np.ones((k, n)),
            sizes=np.empty(k + 1),
            means=np.empty((k, d)),
            covariances=np.zeros((k + 1, d, d)),
            whiteners=np.zeros((k, d, d)),
            scales=np.empty(k + 1),
            scratch=np.empty((d + 2, n)),
        )

    def advance(self, checks: int = 20) -> "EM":
        sample, covariance_type = self.sample, self.covariance_type
        data = sample.columns, sample.padded_weights, sample.background
        model = (
            covariance_type.pooling(sample.d, sample.total / self.k),
            covariance_type.ridge,
            sample.dof,
        )
        for _ in range(checks):
            if self.settled:
                break
            checkpoint()
            earlier = self.likelihood
            self.likelihood = em_rounds(
                *data, self.state, covariance_type.form, *model, _ROUNDS_PER_CHECK
            )
            self.settled = abs(self.likelihood - earlier) < _SETTLED_GAIN_PER_ROW * sample.total
        return self

    def fit(self) -> Fit:
        sample, state = self.sample, self.state
        responsibilities = state.responsibilities[:-1, : sample.n]
        sizes = state.sizes[:-1]
        mixture = Mixture(state.means, state.whiteners, sizes / sizes.sum(), sample.dof)
        likelihood, parameters = self.likelihood, self._parameters()
        penalised = bic(likelihood, parameters, sample.total)
        labels = responsibilities.argmax(axis=0)
        return Fit(self.covariance_type, mixture, labels, likelihood, parameters, penalised)

    def _parameters(self) -> float:
        """A covariance that is partly pooled counts in part."""
        d, sizes = self.sample.d, self.state.sizes[:-1]
        per_covariance = d * (d + 1) / 2 if self.covariance_type.form == CORRELATED else d
        own = sizes / (sizes + self.covariance_type.pooling(d, sizes.mean()))
        return float(self.k * (d + 1) + per_covariance * (1 + own.sum() - own.max()))


def best_fit(
    sample: Sample, covariance_type: CovarianceType, starts: list[Array], k: int, checks: int = 20
) -> Fit:
    """Tries every start briefly, and finishes those that lead. A start's -1 is background."""
    care = 2 if sample.n <= SMALL_SAMPLE else 1
    runs = [EM(sample, covariance_type, labels, k).advance(care) for labels in starts]
    leaders = sorted(runs, key=lambda em: -em.likelihood)[:care]
    return max((em.advance(checks) for em in leaders), key=lambda em: em.likelihood).fit()

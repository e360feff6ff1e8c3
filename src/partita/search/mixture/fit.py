"""Fits one mixture from one start."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint
from partita.models.mixture import Mixture, log_t_density
from partita.search.mixture.kernels import DIAGONAL, FULL, ROUND, ROW_MULTIPLE, State, iterate
from partita.summaries.likelihood import bic

_BACKGROUND_WIDTH = 2.5
_BACKGROUND_DOF = 3
_ROUNDS_PER_CHECK = 5
#: Small samples have more local optima, and their starts cost little.
SMALL_SAMPLE = 1000
_SETTLED_GAIN_PER_ROW = 5e-4


class Family(NamedTuple):
    """How the clusters' covariances are tied, and the criterion that assumes the same."""

    description: str
    criterion: str
    form: int
    shared: bool
    #: Added to every variance, so that columns which nearly restate others cannot decide.
    ridge: float = 0.0
    #: Further pooling, as a share of a cluster's mean size.
    pooled_share: float = 0.0

    def pooling(self, d: int, mean_size: float) -> float:
        """How many rows' worth of the pooled covariance is blended into each cluster's own."""
        least = 2.0 + (d if self.form == FULL else 1)
        return math.inf if self.shared else least + self.pooled_share * mean_size


SPHERES = Family("round clusters", "j_w", ROUND, shared=True)
UPRIGHT = Family("clusters with their own spread in each column", "scott_symons", DIAGONAL, False)
ALIKE = Family("clusters of one shape", "j4", FULL, shared=True)
FREE = Family("clusters with shapes of their own", "scott_symons", FULL, shared=False)
SMOOTH = FREE._replace(description="clusters of similar shapes", ridge=0.01, pooled_share=0.2)
FAMILIES = (SPHERES, UPRIGHT, ALIKE, FREE)


def family_of(mixture: Mixture) -> Family:
    shared = (mixture.whiteners == mixture.whiteners[0]).all()
    if np.tril(mixture.whiteners, -1).any():
        return ALIKE if shared else FREE
    return SPHERES if shared else UPRIGHT


def as_evidence(weights: Array | None, n: int) -> Array:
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
    family: Family
    mixture: Mixture
    labels: Array
    likelihood: float
    parameters: float
    #: The log-likelihood less BIC's price for the parameters.
    evidence: float
    #: How unsure the labels are, summed over the rows.
    entropy: float

    @property
    def k(self) -> int:
        return len(self.mixture.means)

    @property
    def icl(self) -> float:
        return self.evidence - self.entropy

    @property
    def smallest(self) -> int:
        return int(np.bincount(self.labels, minlength=self.k).min())


class Climb:
    """EM from given labels, run a few rounds at a time so that poor starts can be dropped."""

    def __init__(self, sample: Sample, family: Family, labels: Array, k: int) -> None:
        self.sample, self.family, self.k = sample, family, k
        self.likelihood, self.settled = -math.inf, False
        d, n = sample.columns.shape
        members = np.zeros((k + 1, n))
        members[labels, np.arange(sample.n)] = 0.99 * sample.weights
        members[k] += 0.01 * sample.padded_weights
        self.state = State(
            members=members,
            pulls=np.ones((k, n)),
            sizes=np.empty(k + 1),
            means=np.empty((k, d)),
            covariances=np.zeros((k + 1, d, d)),
            whiteners=np.zeros((k, d, d)),
            scales=np.empty(k + 1),
            scratch=np.empty((d + 2, n)),
        )

    def advance(self, checks: int = 20) -> "Climb":
        sample, family = self.sample, self.family
        data = sample.columns, sample.padded_weights, sample.background
        model = family.pooling(sample.d, sample.total / self.k), family.ridge, sample.dof
        for _ in range(checks):
            if self.settled:
                break
            checkpoint()
            earlier = self.likelihood
            self.likelihood = iterate(*data, self.state, family.form, *model, _ROUNDS_PER_CHECK)
            self.settled = abs(self.likelihood - earlier) < _SETTLED_GAIN_PER_ROW * sample.total
        return self

    def fit(self) -> Fit:
        sample, state = self.sample, self.state
        members = state.members[:-1, : sample.n]
        shares = members / members.sum(axis=0)
        entropy = -np.einsum("ji,ji->i", shares, np.log(shares)) @ sample.weights
        sizes = state.sizes[:-1]
        mixture = Mixture(state.means, state.whiteners, sizes / sizes.sum(), sample.dof)
        likelihood, parameters = self.likelihood, self._parameters()
        evidence = bic(likelihood, parameters, sample.total)
        labels = members.argmax(axis=0)
        return Fit(self.family, mixture, labels, likelihood, parameters, evidence, float(entropy))

    def _parameters(self) -> float:
        """A covariance that is partly pooled counts in part."""
        d, sizes = self.sample.d, self.state.sizes[:-1]
        per_covariance = {ROUND: 1, DIAGONAL: d, FULL: d * (d + 1) / 2}[self.family.form]
        own = sizes / (sizes + self.family.pooling(d, sizes.mean()))
        return float(self.k * (d + 1) + per_covariance * (1 + own.sum() - own.max()))


def best_fit(sample: Sample, family: Family, starts: list[Array], k: int, checks: int = 20) -> Fit:
    """Tries every start briefly, and finishes those that lead. A start's -1 is background."""
    care = 2 if sample.n <= SMALL_SAMPLE else 1
    climbs = [Climb(sample, family, labels, k).advance(care) for labels in starts]
    leaders = sorted(climbs, key=lambda climb: -climb.likelihood)[:care]
    return max(
        (climb.advance(checks) for climb in leaders), key=lambda climb: climb.likelihood
    ).fit()

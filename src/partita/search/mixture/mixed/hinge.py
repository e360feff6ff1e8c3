"""Whether two clusters are more than a category or two.

A mixture gains by splitting a species by sex, or by any two categories that go together. The gain
is real, but the user has those columns already.
"""

import numpy as np
from scipy.special import entr, expit

from partita.blocks.kernel import Array
from partita.models.mixed import MixedMixture
from partita.models.mixture import Mixture
from partita.search.mixture.mixed.sample import Table

# One column parts two clusters by itself if their levels overlap by less than this.
_NO_OVERLAP = 0.08
# As a Bhattacharyya distance: two Gaussians two thirds of a deviation apart.
_ALIKE = 0.055


def hinge(rule: MixedMixture, table: Table) -> float:
    """From 0 to 1, for the worst pair of clusters.

    It is 1 if they differ in two categories at most, which identify no mixture (Kruskal). If one
    column parts them by itself, it is the doubt, in bits per row, once that column is hidden.
    """
    k = len(rule.mixture.shares)
    if k == 1:
        return 0.0
    chances = [
        np.exp(rule.log_probabilities[:, np.unique(line[line > 0])]) for line in rule.levels.lookup
    ]
    distances = np.array([-np.log(np.sqrt(p) @ np.sqrt(p).T) for p in chances]).reshape(-1, k, k)
    categories = [feature.position for feature in table.features if feature.kind == "category"]
    two_most = np.sort(distances[np.isin(rule.levels.columns, categories)], axis=0)[-2:].sum(axis=0)
    others = _bhattacharyya(rule.mixture) + distances.sum(axis=0) - two_most
    if (others[np.triu_indices(k, 1)] < _ALIKE).any():
        return 1.0
    parted = [np.minimum(p[:, None], p).sum(axis=2) < _NO_OVERLAP for p in chances]
    if not np.any(parted):
        return 0.0
    odds, codes = rule.log_odds(table.values), rule.levels.of(table.values)
    labels = odds.argmax(axis=1)
    members = (labels == np.arange(k)[:, None]) * table.weights
    members /= members.sum(axis=1, keepdims=True) + 1e-9
    odds -= np.log(rule.mixture.shares)
    worst = 0.0
    for column in np.flatnonzero(np.any(parted, axis=(1, 2))):
        hidden = odds - rule.log_probabilities.T[codes[:, column]]
        own = expit(hidden[np.arange(len(labels)), labels, None] - hidden)
        doubts = members @ (entr(own) + entr(1 - own))
        worst = max(worst, float((doubts + doubts.T)[parted[column]].max() / np.log(4)))
    return worst


def _bhattacharyya(mixture: Mixture) -> Array:
    """Between every two clusters, as if they were Gaussian."""
    covariances, shifts = mixture.covariances(), mixture.means[:, None] - mixture.means
    distances = np.zeros(shifts.shape[:2])
    own = np.linalg.slogdet(covariances)[1]
    for j, covariance in enumerate(covariances[:-1]):
        pooled, shift = (covariance + covariances[j + 1 :]) / 2, shifts[j, j + 1 :, :, None]
        apart = (shift * np.linalg.solve(pooled, shift)).sum(axis=(1, 2))
        unlike = np.linalg.slogdet(pooled)[1] - (own[j] + own[j + 1 :]) / 2
        distances[j, j + 1 :] = apart / 8 + unlike / 2
    return distances + distances.T

"""Whether yes/no items measure one trait that is spread as in one population.

That is the two-parameter logistic model, fitted by Bock and Aitkin's EM. A mixture would slice it.
"""

import math

import numpy as np
from scipy.special import entr, expit, logsumexp, softmax

from partita.blocks.kernel import Array
from partita.search.mixture.mixed.columns import Feature
from partita.summaries.pca import pca

_NODES = np.linspace(-3.5, 3.5, 21)
_ROUNDS, _RIDGE = 20, 0.1
# In log-likelihood: what a free spread of the trait gains by chance, and per row by a mild skew.
_CHANCE_GAIN, _IDLE_GAIN = 5.0, 0.004


def trait_gain(items: list[Feature], weights: Array) -> float:
    """What the trait gains per row over independent items, less BIC's price.

    It is 0 if the trait is plainly not Gaussian, as when the rows lie at its two ends.
    """
    places = np.column_stack([item.places for item in items])
    yes, known, total = 1.0 * (places == 1), 1.0 * (places >= 0), weights.sum()
    rates = weights @ yes / (weights @ known)
    independent = -(weights @ known) @ (entr(rates) + entr(1 - rates))
    axis = pca((yes - rates) * known, 1).axes[:, 0]
    lines = np.column_stack([np.log(rates / (1 - rates)), axis * math.sqrt(len(axis))])
    design = np.column_stack([np.ones(len(_NODES)), _NODES])
    log_shares, likelihoods = np.log(softmax(-(_NODES**2) / 2)), []
    for free in (False, True):
        for _ in range(_ROUNDS):
            logits = lines @ design.T
            odds = yes @ logits - known @ np.logaddexp(0, logits) + log_shares
            shared = softmax(odds, axis=1) * weights[:, None]
            chances, asked = expit(logits), known.T @ shared
            slopes = (yes.T @ shared - asked * chances) @ design - _RIDGE * lines
            curvature = (design.T * (asked * chances * (1 - chances))[:, None]) @ design
            steps = np.linalg.solve(curvature + _RIDGE * np.eye(2), slopes[..., None])[..., 0]
            lines += np.clip(steps, -1, 1)
            if free:
                log_shares = np.log(shared.sum(axis=0) / total + 1e-12)
        likelihoods.append(weights @ logsumexp(odds, axis=1))
    if likelihoods[1] - likelihoods[0] > _CHANCE_GAIN + _IDLE_GAIN * total:
        return 0.0
    return float(likelihoods[0] - independent - len(items) * math.log(total) / 2) / total

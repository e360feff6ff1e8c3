"""Likelihoods, less a price for their parameters."""

import math

import numpy as np

from partita.blocks.kernel import Array


def bic(log_likelihood: float, parameters: float, n: float) -> float:
    """Schwarz's criterion, on the scale of the log-likelihood: higher is better."""
    return log_likelihood - parameters * math.log(max(n, 2)) / 2


def classification_bic(sizes: Array, log_spread: float, parameters: float, n: int) -> float:
    """Per row, of the rows and their labels. `log_spread` is the mean log-determinant."""
    shares = sizes / sizes.sum()
    return float(shares @ np.log(shares) - log_spread / 2 + bic(0, parameters, n) / n)


def mean_one(weights: Array | None) -> Array | None:
    """BIC counts rows, whatever the scale of their weights."""
    return None if weights is None else weights / weights.mean()

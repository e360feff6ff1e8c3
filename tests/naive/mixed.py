"""A mixed mixture's densities from their definitions, a row at a time."""

import numpy as np
from scipy.stats import multivariate_t


def log_densities(numbers, levels, shares, means, scales, dof, log_probabilities):
    """Each row's log density in each cluster, times its share. NaN and level 0 are gaps."""
    densities = np.tile(np.log(shares), (len(numbers), 1))
    for row, (cells, codes) in enumerate(zip(numbers, levels, strict=True)):
        known = ~np.isnan(cells)
        for j in range(len(shares)):
            densities[row, j] += sum(log_probabilities[j, code] for code in codes if code)
            if known.any():
                marginal = multivariate_t(means[j, known], scales[j][known][:, known], df=dof)
                densities[row, j] += marginal.logpdf(cells[known])
    return densities


def expected_moments(numbers, mean, scale, shares, pulls):
    """The sums of x and xxᵀ for one cluster's M-step, with the gaps integrated out."""
    sums, products = 0, 0
    for cells, share, pull in zip(numbers, shares, pulls, strict=True):
        gaps = np.isnan(cells)
        slopes = scale[gaps][:, ~gaps] @ np.linalg.inv(scale[~gaps][:, ~gaps])
        filled, doubt = cells.copy(), np.zeros_like(scale)
        filled[gaps] = mean[gaps] + slopes @ (cells - mean)[~gaps]
        doubt[np.ix_(gaps, gaps)] = scale[gaps][:, gaps] - slopes @ scale[~gaps][:, gaps]
        sums = sums + pull * filled
        products = products + pull * np.outer(filled, filled) + share * doubt
    return sums, products

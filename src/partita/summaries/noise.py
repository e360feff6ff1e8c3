"""What becomes of noise, and of rows without weight, before a partition is judged."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.labels import NOISE, Labels, cluster_sums

NOISE_RULES = ("drop", "singletons", "cluster")


class Kept(NamedTuple):
    """Rows that take no part have code -1, and each of the k clusters has a row."""

    codes: Array
    k: int
    #: The share of the weight that is not labelled as noise.
    coverage: float


def settle_noise(labels: Labels, weights: Array | None, rule: str) -> Kept:
    codes, k = labels.codes, labels.k
    coverage = 1.0 if len(codes) else np.nan
    if len(codes) and codes.min() == NOISE:
        is_noise = codes == NOISE
        coverage = share_of(~is_noise, weights)
        if rule != "drop":
            added = np.cumsum(is_noise) if rule == "singletons" else is_noise
            codes, k = np.where(is_noise, k - 1 + added, codes), k + int(added.max())
    if weights is not None and not weights.all():
        codes, k = without_gaps(np.where(weights > 0, codes, NOISE), k)
    return Kept(frozen(codes, np.int32), k, coverage)


def share_of(chosen: Array, weights: Array | None) -> float:
    if weights is None:
        return np.count_nonzero(chosen) / len(chosen) if len(chosen) else np.nan
    return float(weights[chosen].sum() / weights.sum()) if weights.any() else np.nan


def without_gaps(codes: Array, k: int) -> tuple[Array, int]:
    """Renumbers the clusters that still have rows."""
    present = cluster_sums(codes, k) > 0
    renumbered = np.append(np.cumsum(present) - 1, NOISE).astype(np.int32)
    return frozen(renumbered[codes]), int(present.sum())

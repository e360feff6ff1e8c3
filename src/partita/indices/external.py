"""Indices that compare a candidate labelling with a reference.

Pairs of rows are together in both (yy), in the reference only (yn), in the candidate only (ny) or
in neither (nn).
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from partita.indices.registry import ZERO_OVER_ZERO, Pass, Undefined, index
from partita.summaries.contingency import Contingency

Average = Callable[[float, float], float]

on_table = partial(index, kind="external", direction="max", needs=Pass.TABLE)
on_pair_counts = partial(on_table, counts_pairs=True)


def arithmetic_mean(a: float, b: float) -> float:
    return (a + b) / 2


def _ratio(top: float, bottom: float) -> float:
    if not bottom:
        raise Undefined(ZERO_OVER_ZERO)
    return top / bottom


@on_pair_counts("rand")
def rand(t: Contingency) -> float:
    """Share of the pairs of rows that the two labellings treat alike."""
    return (t.pairs.yy + t.pairs.nn) / sum(t.pairs)


@on_pair_counts("adjusted_rand")
def adjusted_rand(t: Contingency) -> float:
    """The Rand index, rescaled so that chance gives 0 and agreement 1."""
    return t.pairs.adjusted_rand


@on_pair_counts("pair_precision")
def pair_precision(t: Contingency) -> float:
    """Share of the candidate's pairs that the reference also puts together."""
    return _ratio(t.pairs.yy, t.pairs.yy + t.pairs.ny)


@on_pair_counts("pair_recall")
def pair_recall(t: Contingency) -> float:
    """Share of the reference's pairs that the candidate also puts together."""
    return _ratio(t.pairs.yy, t.pairs.yy + t.pairs.yn)


@on_pair_counts("fowlkes_mallows")
def fowlkes_mallows(t: Contingency) -> float:
    """Geometric mean of pair precision and recall."""
    return math.sqrt(pair_precision(t) * pair_recall(t)) if t.pairs.yy else float(t.identical)


@on_pair_counts("czekanowski_dice")
def czekanowski_dice(t: Contingency) -> float:
    """Harmonic mean of pair precision and recall."""
    yy, yn, ny, _ = t.pairs
    return _ratio(2 * yy, 2 * yy + yn + ny)


@on_pair_counts("kulczynski")
def kulczynski(t: Contingency) -> float:
    """Arithmetic mean of pair precision and recall."""
    return (pair_precision(t) + pair_recall(t)) / 2


@on_pair_counts("jaccard")
def jaccard(t: Contingency) -> float:
    """Of the pairs that either labelling puts together, the share that both do."""
    yy, yn, ny, _ = t.pairs
    return _ratio(yy, yy + yn + ny)


@on_pair_counts("hubert", "phi")
def hubert(t: Contingency) -> float:
    """Correlation, over pairs of rows, of being together in one labelling and in the other."""
    yy, yn, ny, nn = t.pairs
    return _ratio(yy * nn - yn * ny, math.sqrt((yy + yn) * (yy + ny) * (nn + yn) * (nn + ny)))


@on_pair_counts("mcnemar", direction="none")
def mcnemar(t: Contingency) -> float:
    """Positive when the candidate splits more of the reference's pairs than it joins others."""
    return _ratio(t.pairs.yn - t.pairs.ny, math.sqrt(t.pairs.yn + t.pairs.ny))


@on_pair_counts("rogers_tanimoto")
def rogers_tanimoto(t: Contingency) -> float:
    """The Rand index with disagreements counted twice."""
    yy, yn, ny, nn = t.pairs
    return (yy + nn) / (yy + nn + 2 * (yn + ny))


@on_pair_counts("russel_rao")
def russel_rao(t: Contingency) -> float:
    """Share of all pairs of rows that both labellings put together."""
    return t.pairs.yy / sum(t.pairs)


@on_pair_counts("sokal_sneath1")
def sokal_sneath1(t: Contingency) -> float:
    """The Jaccard index with disagreements counted twice."""
    yy, yn, ny, _ = t.pairs
    return _ratio(yy, yy + 2 * (yn + ny))


@on_pair_counts("sokal_sneath2")
def sokal_sneath2(t: Contingency) -> float:
    """The Rand index with agreements counted twice."""
    yy, yn, ny, nn = t.pairs
    return 2 * (yy + nn) / (2 * (yy + nn) + yn + ny)


@on_table("mutual_info")
def mutual_info(t: Contingency) -> float:
    """What one labelling tells of the other, in nats."""
    return t.mutual_information


@on_table("normalized_mutual_info", "v_measure")
def normalized_mutual_info(t: Contingency, average: Average = arithmetic_mean) -> float:
    """Mutual information over the mean of the two entropies, from 0 to 1."""
    if t.identical:
        return 1.0
    return t.mutual_information and t.mutual_information / average(*t.entropies)


@on_pair_counts("adjusted_mutual_info")
def adjusted_mutual_info(t: Contingency, average: Average = arithmetic_mean) -> float:
    """Mutual information, rescaled so that chance gives 0 and agreement 1."""
    if t.identical:
        return 1.0
    if {len(t.a), len(t.b)} & {1, t.n}:  # Every permutation then has the same information.
        return 0.0
    expected = t.expected_information
    return (t.mutual_information - expected) / (average(*t.entropies) - expected)


@on_table("homogeneity")
def homogeneity(t: Contingency) -> float:
    """How nearly each of the candidate's clusters holds one class of the reference."""
    return t.mutual_information / t.entropies[0] if len(t.a) > 1 else 1.0


@on_table("completeness")
def completeness(t: Contingency) -> float:
    """How nearly each class of the reference lies in one of the candidate's clusters."""
    return t.mutual_information / t.entropies[1] if len(t.b) > 1 else 1.0


@on_table("variation_of_information", direction="min")
def variation_of_information(t: Contingency) -> float:
    """The information lost and gained between the labellings, in nats: a true distance."""
    return t.cells @ np.log(t.a[t.rows] * t.b[t.columns] / t.cells**2) / t.n


@on_table("purity")
def purity(t: Contingency) -> float:
    """Share of the rows that belong to their cluster's most common class."""
    largest = np.zeros(len(t.b))
    np.maximum.at(largest, t.columns, t.cells)
    return largest.sum() / t.n


@on_table("matched_accuracy")
def matched_accuracy(t: Contingency) -> float:
    """Share of the rows that agree, once clusters are paired one to one with classes."""
    return t.best_matching(t.cells) / t.n


@on_table("normalized_clustering_accuracy")
def normalized_clustering_accuracy(t: Contingency) -> float:
    """Matched accuracy with every class counting equally, rescaled so that chance gives 0."""
    if len(t.a) == 1:
        raise Undefined("needs at least 2 clusters in the reference")
    return (t.best_matching(t.cells / t.a[t.rows]) - 1) / (len(t.a) - 1)


@on_table("pair_sets_index")
def pair_sets_index(t: Contingency) -> float:
    """Overlap of clusters paired one to one, each counting equally, corrected for chance."""
    if t.identical:
        return 1.0
    fewer, more = sorted([len(t.a), len(t.b)])
    expected = np.minimum(np.sort(t.a)[-fewer:], np.sort(t.b)[-fewer:]).sum() / t.n
    overlap = t.best_matching(t.cells / np.maximum(t.a[t.rows], t.b[t.columns]))
    return max(0.0, (overlap - expected) / (more - expected))

"""Ranks the proposals by a weighted sum of their measures.

`python -m benchmarks.fit_chooser` remakes `weights.json`.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.selection.auto.measures import MEASURES, Field, real_borders, softmax

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# A mixture has a small model and true chances for each row, so it wins a near tie.
_NEAR_TIE = 0.01
_OVERLAPPING, _ALIKE, _AS_LIKELY = 1.0, 0.7, 0.05
# An alternative is for the case that the scores mislead, so they are trusted this much less.
_HEDGING = 0.5

#: For one kind of table: the weights of the signs of "borders", and of the "measures".
Weights = Mapping[str, Mapping[str, float]]


class Ranking(NamedTuple):
    #: Positions in the field, best first.
    order: Array
    #: For each of those: its mean agreement with them all, weighted by their chances of being true.
    expected: Array
    scores: Array


@cache
def weights_for(kind: str) -> Weights:
    return json.loads(WEIGHTS_FILE.read_text())[kind]


def scores_of(field: Field, weights: Weights) -> Array:
    """The log of each proposal's odds of being the true partition."""
    real = real_borders(field.borders, weights["borders"])
    terms = (weight * MEASURES[name](field, real) for name, weight in weights["measures"].items())
    return sum(terms, np.zeros(len(field.ks)))


def by_expected_agreement(field: Field, allowed: Array, scores: Array) -> Ranking:
    """Of the proposals at `allowed`. The safest bet wins, and it need not be the likeliest."""
    expected = field.agreement[np.ix_(allowed, allowed)] @ softmax(scores[allowed])
    favoured = (field.families[allowed] == "mixture") & (
        field.ks[allowed] == field.ks[allowed[expected.argmax()]]
    )
    expected = np.minimum(expected + _NEAR_TIE * favoured, 1 + _NEAR_TIE) / (1 + _NEAR_TIE)
    order = np.argsort(-expected.round(9), kind="stable")
    if len(gaussian := np.flatnonzero(_gaussian_versions(field, allowed[order]))):
        order = np.append(order[gaussian[0]], np.delete(order, gaussian[0]))
        expected[order[0]] = expected.max()
    return Ranking(allowed[order], expected[order], scores[allowed[order]])


def _gaussian_versions(field: Field, order: Array) -> Array:
    """Which are mixtures much like the first, if its clusters overlap and Gaussians suit them.

    A cut through overlapping rows is ragged, where a mixture draws the best border.
    """
    first, likelihoods = order[0], field.borders.full[field.entries]
    overlap = field.summed(field.borders.sign("link"))[first] > _OVERLAPPING
    alike = (field.ks[order] == field.ks[first]) & (field.agreement[first, order] > _ALIKE)
    likely = likelihoods[order] > likelihoods.max() - _AS_LIKELY
    is_mixture = field.families[order] == "mixture"
    return is_mixture & alike & likely & overlap & ~is_mixture[0]


def hedges(field: Field, ranking: Ranking, held: list[int], chosen_k: int, count: int) -> list[int]:
    """Proposals with other k, each of which most raises the expected best agreement of all held."""
    order, chances = ranking.order, softmax(_HEDGING * ranking.scores)
    agreement, found = field.agreement[:, order], list[int]()
    free = field.ks[order] != chosen_k
    while free.any() and len(found) < count:
        best = agreement[[*held, *found]].max(axis=0, initial=0)
        found.append(
            int(order[free][(np.maximum(agreement[order[free]], best) @ chances).argmax()])
        )
        free &= field.ks[order] != field.ks[found[-1]]
    return found

"""The further measures by which the partitions of a mixed table compete."""

import math
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, xlogy

from partita.blocks.kernel import Array
from partita.search.mixture.mixed import MixedFit
from partita.search.mixture.mixed.columns import Feature
from partita.selection.auto import scorer
from partita.selection.auto.measures import MEASURES, Field, softmax
from partita.selection.auto.mixed.survey import MixedSurvey

_BINS, _MOST_LEVELS = 5, 30
# In log-likelihood per row. A smaller gain is no yardstick for others.
_LEAST_GAIN = 0.02
# Real clusters never quite fit the model, so BIC goes on rising long after they are all found.
# Multiplying k by e must bring this share of all that clusters gain.
_THRIFT = 0.1
_SHARPNESS, _SHARPNESS_IN_NUMBERS = 20, 15
#: A mixture with a greater `hinge` only restates a category.
HINGED = 0.15


class Facts(NamedTuple):
    """For each proposal. The first three are NaN for proposals of other origins."""

    #: A mixed mixture's `_merit`; and the same, if it treats the numbers as the likeliest does.
    merit: Array
    merit_in_best_form: Array
    #: Its score among the proposals from the numbers alone, by the weights for numbers.
    score_in_numbers: Array
    #: What its labels tell of the columns, less what it takes to give the labels, per row.
    economy: Array


@dataclass(frozen=True, eq=False)
class MixedField(Field):
    facts: Facts
    #: Of the table's columns.
    share_of_numbers: float

    @classmethod
    def over(cls, survey: MixedSurvey) -> "MixedField":
        field, features = Field.of(survey, survey.proposals), survey.table.features
        merit, in_best_form = _merits(survey)
        facts = Facts(merit, in_best_form, _scores_in_numbers(survey), _economies(survey, field))
        share = sum(not feature.is_coarse for feature in features) / len(features)
        return cls(**_parts(field), facts=facts, share_of_numbers=share)

    def among(self, kept: Array) -> "MixedField":
        facts, parts = Facts(*(each[kept] for each in self.facts)), _parts(super().among(kept))
        return MixedField(**parts, facts=facts, share_of_numbers=self.share_of_numbers)

    def like_the_best_of(self, merits: Array) -> Array:
        """Agreement with the proposals of most merit, among those that have any."""
        known = ~np.isnan(merits)
        return self.agreement[:, known] @ (softmax(merits[known]) if known.any() else merits[:0])


def like_best_mixed_mixture(field: MixedField, _: Array) -> Array:
    return field.like_the_best_of(_SHARPNESS * field.facts.merit)


def like_best_of_best_form(field: MixedField, _: Array) -> Array:
    """Diagonal clusters slice correlated numbers, and have no vote here if correlated ones fit."""
    return field.like_the_best_of(_SHARPNESS * field.facts.merit_in_best_form)


def like_best_in_numbers(field: MixedField, _: Array) -> Array:
    """Agreement with what they would choose. It counts as far as the table is made of numbers."""
    scores = field.facts.score_in_numbers
    expected = np.where(np.isnan(scores), np.nan, field.like_the_best_of(scores))
    return field.share_of_numbers * field.like_the_best_of(_SHARPNESS_IN_NUMBERS * expected)


def economy(field: MixedField, _: Array) -> Array:
    """The classification likelihood of latent classes, on a scale where the best is about 1."""
    return field.facts.economy / (np.abs(field.facts.economy).max() + _LEAST_GAIN)


def is_mixed_mixture(field: MixedField, _: Array) -> Array:
    return 1.0 - np.isnan(field.facts.merit)


_OWN: list[Any] = [
    like_best_mixed_mixture,
    like_best_of_best_form,
    like_best_in_numbers,
    economy,
    is_mixed_mixture,
]
MEASURES.update({measure.__name__: measure for measure in _OWN})


def _parts(field: Field) -> dict[str, Any]:
    return {part.name: getattr(field, part.name) for part in fields(Field)}


def _merits(survey: MixedSurvey) -> Array:
    merits = np.full((2, len(survey.proposals)), np.nan)
    best = max(survey.fit_of.values(), key=lambda fit: fit.bic, default=None)
    for at, each in enumerate(survey.proposals):
        if best and (fit := survey.fit_of.get(each)):
            merits[: 1 + _are_alike(fit, best), at] = _merit(fit, survey.fits)
    return merits


def _are_alike(one: MixedFit, other: MixedFit) -> bool:
    """Whether both let numbers be correlated, or neither does."""
    return (one.form == "diagonal") == (other.form == "diagonal")


def _merit(fit: MixedFit, fits: list[MixedFit]) -> float:
    """Minus BIC's shortfall from the best of its like, as a share of what clusters gain.

    It also pays for its k, for resting on one column, whose shape it may only be tracing, and for
    restating a category.
    """
    alike = [one for one in fits if _are_alike(one, fit)]
    clustered = [one for one in alike if one.k > 1] or [fit]
    top = max(one.bic for one in [one for one in clustered if one.hinge <= HINGED] or clustered)
    alone = max((one.bic for one in alike if one.k == 1), default=top)
    return -float(
        max(top - fit.bic, 0) / max(top - alone, _LEAST_GAIN)
        + _THRIFT * math.log(fit.k)
        + fit.gains.max() / (fit.gains.sum() + 1e-9)
        + (fit.hinge > HINGED)
    )


def _scores_in_numbers(survey: MixedSurvey) -> Array:
    scores = np.full(len(survey.proposals), np.nan)
    if survey.adopted and (own := survey.by_numbers):
        scores[survey.adopted] = scorer.scores_of(own.field, scorer.weights_for(own.survey.kind))
    return scores


def _economies(survey: MixedSurvey, field: Field) -> Array:
    """Numbers count by their quantiles. Each column pays half of BIC's price, or is left out."""
    table, bins = survey.table, [*map(_bins, survey.table.features)]
    widths, total = np.array([each.max() + 1 for each in bins]), table.weights.sum()
    starts = np.cumsum(widths) - widths
    marks = np.zeros((len(table.rows), widths.sum() + 1), np.float32)
    for feature, own, start in zip(table.features, bins, starts, strict=True):
        marks[np.arange(len(marks)), np.append(own + start, -1)[feature.places]] = table.weights

    def likelihoods(labels: Array, k: int) -> Array:
        counts = ((labels == np.arange(k)[:, None]).astype(np.float32) @ marks)[:, :-1]
        counts = counts.astype(np.float64)
        sums = np.add.reduceat(counts, starts, axis=1)
        return (np.add.reduceat(xlogy(counts, counts), starts, axis=1) - xlogy(sums, sums)).sum(0)

    alone, found = likelihoods(np.zeros(len(marks), np.intp), 1), []
    for at in np.unique(field.entries, return_index=True)[1]:
        labels, k = survey.proposals[at].labels[table.rows], field.ks[at]
        gains = likelihoods(labels, k) - alone - (k - 1) * (widths - 1) * math.log(total) / 4
        entropy = entr(np.bincount(labels, table.weights) / total).sum()
        found.append(np.maximum(gains, 0).sum() / total - entropy)
    return np.array(found)[field.entries]


def _bins(feature: Feature) -> Array:
    """For each of its values."""
    counts = feature.counts
    if feature.is_coarse:
        return np.minimum(np.lexsort((feature.keys, -counts)).argsort(), _MOST_LEVELS)
    return (_BINS * (np.cumsum(counts) - counts / 2) / counts.sum()).astype(np.intp)

"""The decision for a mixed table, in which one population has another meaning."""

from collections.abc import Collection
from functools import cached_property
from itertools import chain

import numpy as np

from partita.search.mixture.mixed import MixedFit
from partita.search.mixture.mixed.population import is_one_population
from partita.selection.auto.decision import Decision
from partita.selection.auto.mixed.measures import HINGED, MixedField
from partita.selection.auto.mixed.survey import MixedSurvey
from partita.selection.auto.survey import Proposal

_MUCH_THE_SAME, _NEAR, _NESTED = 0.85, 0.75, 0.93
# The entropy of the labels, per row.
_NO_DOUBT = 0.03
# A split's gain in ICL, as a share of what the clusters before it gain, and of its gain in BIC.
_MUCH, _CLEAN = 0.1, 0.8


class MixedDecision(Decision):
    survey: MixedSurvey

    @cached_property
    def field(self) -> MixedField:
        return MixedField.over(self.survey)

    @cached_property
    def one_population(self) -> Proposal:
        return self.survey.proposal_of(self.survey.fits[0])

    def best(self, ks: Collection[int] | None) -> Proposal | None:
        """A mixed mixture wins if it says much the same: it weighs every cell that a row has."""
        best, ranking = super().best(ks), self._ranked(ks)
        if best is None or ranking is None or not self.has_clusters:
            return best
        at, field, fit_of = self.proposals.index(best), self.field, self.survey.fit_of
        mixtures = [(place, p) for place in ranking.order if (p := self.proposals[place]) in fit_of]
        finer = (p for place, p in mixtures if field.kept_together[at, place] > _NESTED)
        splits = (p for p in finer if p.k == best.k + 1 and self._is_clean_split(fit_of[p]))
        alike = (p for place, p in mixtures if field.agreement[at, place] > _MUCH_THE_SAME)
        near = (p for place, p in mixtures if field.agreement[at, place] > _NEAR)
        peaks = (p for p in near if p.k > best.k and self._is_sure_peak(fit_of[p]))
        return next(chain(peaks, splits, (p for p in alike if p.k == best.k)), best)

    def _is_sure_peak(self, fit: MixedFit) -> bool:
        """Whether more clusters fit worse, and its own leave no doubt.

        Agreement cannot tell it from a partition that joins two of many clusters.
        """
        fits = self.survey.fits
        is_peak = fit is max(fits, key=lambda one: one.icl) and fit.k < max(one.k for one in fits)
        return is_peak and fit.bic - fit.icl < _NO_DOUBT and fit.hinge <= HINGED

    def _is_clean_split(self, fit: MixedFit) -> bool:
        """Whether its last cluster gains much, and leaves few more rows in doubt.

        A far group takes most of the votes, and would hide a plain border among the rest. Diagonal
        clusters do not count, since they gain by slicing correlated numbers.
        """
        correlated = [one for one in self.survey.fits if one.form != "diagonal"]
        fewer = [one for one in correlated if one.k == fit.k - 1]
        if fit not in correlated or not fewer or fit.hinge > HINGED:
            return False
        coarser = max(fewer, key=lambda one: one.icl)
        so_far = coarser.icl - max(one.bic for one in self.survey.fits if one.k == 1)
        gain = fit.icl - coarser.icl
        return gain > _MUCH * max(so_far, _MUCH) and gain > _CLEAN * (fit.bic - coarser.bic)

    @cached_property
    def has_clusters(self) -> bool:
        """Either the mixed mixtures or the numbers alone can refute one population."""
        survey, ranking = self.survey, self._ranked(None, self._large)
        if not ranking:
            return False
        fits = (survey.fit_of.get(self.proposals[at]) for at in ranking.order)
        leader, rng = next(filter(None, fits), None), np.random.default_rng(survey.seed)
        if leader and not is_one_population(survey.fits, leader, rng):
            return True
        return bool(survey.by_numbers and survey.by_numbers.has_clusters)

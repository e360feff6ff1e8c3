"""The decision for a mixed table, in which one population has another meaning."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from partita.search.mixture.mixed.population import is_one_population
from partita.selection.auto.decision import Decision
from partita.selection.auto.mixed.measures import MixedField
from partita.selection.auto.mixed.survey import MixedSurvey
from partita.selection.auto.survey import Proposal

_MUCH_THE_SAME = 0.85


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
        agreement = self.field.agreement[self.proposals.index(best)]
        alike = (self.proposals[at] for at in ranking.order if agreement[at] > _MUCH_THE_SAME)
        return next(
            (each for each in alike if each.k == best.k and each in self.survey.fit_of), best
        )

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

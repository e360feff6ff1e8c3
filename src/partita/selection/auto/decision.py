"""Chooses among a survey's proposals: the winner, whether there are clusters, and what else."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.selection.auto import scorer
from partita.selection.auto.families import kmeans, mixture
from partita.selection.auto.measures import Field, real_borders
from partita.selection.auto.population import has_clusters
from partita.selection.auto.survey import Proposal, Survey
from partita.selection.choice import Candidate, Counts

Eligible = Callable[[Proposal], bool]
_LEAST_ROWS = 3
_ALTERNATIVES = 3
_SCORED_BY = "expected agreement with the true groups"


class Decision:
    """Every proposal is a witness. Only those that are `eligible` and large enough can win."""

    def __init__(
        self, survey: Survey, counts: Counts, least_rows: float, eligible: Eligible
    ) -> None:
        self.survey, self.counts, self.proposals = survey, counts, survey.proposals
        self._weights = scorer.weights_for(survey.kind)
        self._ks = np.array([each.k for each in self.proposals], int)
        self._eligible = np.array([*map(eligible, self.proposals)], bool)
        smallest = np.array([np.bincount(each.labels).min() for each in self.proposals], int)
        self._least_rows = max(least_rows, _LEAST_ROWS)
        self._large = smallest >= self._least_rows
        self._ranking = self._ranked(None if counts.open_ended else counts.ks)

    @cached_property
    def field(self) -> Field:
        return Field.of(self.survey, self.proposals)

    @cached_property
    def one_population(self) -> Proposal:
        return mixture.from_labels(self.survey, np.zeros(self.survey.n, np.intp), 1)[0]

    @property
    def leading_k(self) -> int:
        """That of the best partition, whether or not there are clusters."""
        return int(self._ks[self._ranking.order[0]]) if self._ranking else 1

    @cached_property
    def has_clusters(self) -> bool:
        """Whether anything refutes one population. The rows decide that, not the k asked for."""
        ranking = self._ranked(None, self._large)
        return bool(ranking and has_clusters(self.survey, self.field, ranking.order))

    @cached_property
    def winner(self) -> Proposal | None:
        """None if no proposal has a number of clusters that was asked for."""
        return self.best(None if self.counts.open_ended else self.counts.ks)

    def best(self, ks: Collection[int] | None) -> Proposal | None:
        """Among these k, or all. One population is sliced by k-means, whose cuts best come back."""
        ranking = self._ranked(ks)
        if (ks is None or 1 in ks) and not (ranking and self.has_clusters):
            return self.one_population
        if ranking is None:
            return None
        ranked = [self.proposals[at] for at in ranking.order]
        slicings = [each for each in ranked if each.way == kmeans.WAY and not self.has_clusters]
        if len(slicings) > 1:
            slicings = kmeans.most_repeatable(self.survey, slicings) or slicings
        return self._settled(slicings[0]) if slicings else ranked[0]

    def alternatives(self, chosen_k: int) -> list[Proposal]:
        """The best for each other k of a range, or else a few that could well be right.

        For one population those are the slicings that best come back.
        """
        if not self.counts.open_ended and len(self.counts.ks) > 1:
            ks = [*(self._ks[self._ranking.order] if self._ranking else ()), *self.counts.ks]
            found = (self.best([k]) for k in dict.fromkeys(ks) if k != chosen_k)
            return [each for each in found if each]
        if not (ranking := self._ranked(None)):
            return []
        if not self.has_clusters:
            slicings = [self.proposals[at] for at in ranking.order]
            slicings = [p for p in slicings if p.way == kmeans.WAY and p.k != chosen_k]
            best = kmeans.most_repeatable(self.survey, slicings)[:_ALTERNATIVES]
            return [*map(self._settled, best)]
        held = [at for at, each in enumerate(self.proposals) if each is self.winner]
        order = scorer.hedges(self.field, ranking, held, chosen_k, _ALTERNATIVES)
        return [self.proposals[at] for at in order]

    def candidates(self, chosen: Proposal, description: str, k: int) -> tuple[Candidate, ...]:
        """All that could have won, after the `chosen` one as it was finally described."""
        ranked = dict(zip(*self._ranking[:2], strict=True)) if self._ranking else {}
        rest = [
            Candidate(p.k, p.family.name, p.described, float(ranked[at]), _SCORED_BY)
            for at in ranked
            if (p := self.proposals[at]) is not chosen
        ]
        score = 1.0 if chosen.k == 1 else float(max(ranked.values(), default=1.0))
        return Candidate(k, chosen.family.name, description, score, _SCORED_BY), *rest

    def support(self, proposal: Proposal) -> tuple[Array, Array]:
        """Its agreement with each other way's nearest proposal, and how real its borders are."""
        at, field = self.proposals.index(proposal), self.field
        matches, ways = field.matches
        start = field.borders.starts[field.entries[at]]
        return matches[at, field.ways[ways] != proposal.way], self._real[start : start + proposal.k]

    def _settled(self, slicing: Proposal) -> Proposal:
        """After a full search, which takes its place among the proposals."""
        at, search = self.proposals.index(slicing), kmeans.searched_in_full
        found = self.survey.once((search, at), lambda: search(self.survey, slicing))
        if np.bincount(found.labels).min() >= self._least_rows:
            self.proposals[at] = found
        return self.proposals[at]

    @cached_property
    def _real(self) -> Array:
        return real_borders(self.field.borders, self._weights["borders"])

    def _ranked(
        self, ks: Collection[int] | None, among: Array | None = None
    ) -> scorer.Ranking | None:
        allowed = self._eligible if among is None else among
        allowed = allowed if ks is None else allowed & np.isin(self._ks, list(ks))
        # Rows can be moved into a small cluster, where one population is not an answer.
        if (allowed & self._large).any() or ks is None or 1 in ks:
            allowed = allowed & self._large
        if not allowed.any():
            return None
        return scorer.by_expected_agreement(self.field, np.flatnonzero(allowed), self._scores)

    @cached_property
    def _scores(self) -> Array:
        return scorer.scores_of(self.field, self._weights)

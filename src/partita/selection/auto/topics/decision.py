"""Chooses among partitions of directions. The alternatives are the levels above and below."""

from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.selection.auto.decision import Decision
from partita.selection.auto.survey import Proposal
from partita.selection.auto.topics import population
from partita.selection.auto.topics.measures import TopicField
from partita.selection.auto.topics.proposals import one_cluster, steepness
from partita.selection.auto.topics.survey import TopicSurvey

# A level has between these many times more or fewer clusters than the next.
_LEVEL, _FARTHEST = 1.7, 16
# It holds up if this share of the finer one's pairs stay together, other ways agree with it,
_NESTED, _AGREED = 0.7, 0.5
# and, if it is the finer, it keeps this much of the silhouette.
_KEPT = 0.7
# What a level gains by a step in the tree of merges, and loses by lying a factor of e away.
_STEEP, _FAR = 3.0, 0.15
_ALTERNATIVES = 3


class TopicDecision(Decision):
    survey: TopicSurvey

    @cached_property
    def field(self) -> TopicField:
        return TopicField.of(self.survey, self.proposals)

    @cached_property
    def one_population(self) -> Proposal:
        return one_cluster(self.survey)

    @cached_property
    def has_clusters(self) -> bool:
        ranking = self._ranked(None, self._large)
        return bool(
            ranking and population.has_clusters(self.survey, int(self._ks[ranking.order[0]]))
        )

    def alternatives(self, chosen_k: int) -> list[Proposal]:
        usual = super().alternatives(chosen_k)
        if chosen_k == 1 or not (self.counts.open_ended or len(self.counts.ks) == 1):
            return usual
        assert self.winner
        held = [self.proposals.index(self.winner)]
        for finer in (False, True, False, True):
            held += self._level(held, finer)
        by_k: dict[int, Proposal] = {}
        for each in [*(self.proposals[at] for at in held[1:]), *usual]:
            by_k.setdefault(each.k, each)
        return [*by_k.values()][:_ALTERNATIVES]

    def _level(self, held: list[int], finer: bool) -> list[int]:
        """The place of the partition that best splits or joins the clusters of the first held."""
        field, ks, at = self.field, self._ks, held[0]
        silhouettes, agreed = field.fact("silhouette"), self._agreed
        holding = self._large & (agreed > _AGREED) & ((ks > ks[at]) == finer)
        away = np.abs(np.log(ks[:, None] / ks[held])).min(axis=1)
        holding &= (np.log(_LEVEL) < away) & (away < np.log(_FARTHEST))
        if finer:
            holding &= (field.kept_together[at] > _NESTED) & (silhouettes > _KEPT * silhouettes[at])
        else:
            holding &= field.kept_together[:, at] > _NESTED
        merits = agreed + _STEEP * steepness(self.survey, ks) - _FAR * away
        return [int(np.where(holding, merits, -np.inf).argmax())] if holding.any() else []

    @cached_property
    def _agreed(self) -> Array:
        """Each proposal's mean agreement with the others for its k."""
        peers = (self._ks[:, None] == self._ks) & ~np.eye(len(self._ks), dtype=bool)
        return (self.field.agreement * peers).sum(axis=1) / np.maximum(peers.sum(axis=1), 1)

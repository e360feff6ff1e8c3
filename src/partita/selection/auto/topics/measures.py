"""The further measures by which partitions of directions compete."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.models.directions import unit
from partita.selection.auto.measures import MEASURES, Field
from partita.selection.auto.survey import Proposal, Survey
from partita.selection.auto.topics.survey import FEW_HOPS, Diffusion, TopicSurvey, sums_by

_SILHOUETTE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class TopicField(Field):
    #: [entry, fact], in the order of `FACTS`.
    facts: Array

    @classmethod
    def of(cls, survey: Survey, proposals: Sequence[Proposal]) -> "TopicField":
        assert isinstance(survey, TopicSurvey)
        field = Field.of(survey, proposals)
        distinct = [proposals[at] for at in np.unique(field.entries, return_index=True)[1]]
        return cls._with(field, np.array(run(partial(_facts, survey), distinct)))

    def fact(self, name: str) -> Array:
        return self.facts[self.entries, [each.__name__ for each in FACTS].index(name)]

    def among(self, kept: Array) -> "TopicField":
        return self._with(super().among(kept), self.facts)

    @classmethod
    def _with(cls, field: Field, facts: Array) -> "TopicField":
        return cls(**{each.name: getattr(field, each.name) for each in fields(Field)}, facts=facts)


def silhouette(diffusion: Diffusion, proposal: Proposal) -> float:
    """Under the cosine, a row's mean distance to a cluster follows from that cluster's mean."""
    scene, labels = diffusion.scene, proposal.labels
    sums = sums_by(labels, proposal.k, scene.cells, scene.weights)
    means = sums / np.bincount(labels, scene.weights).astype(np.float32)[:, None]
    gaps = 1 - scene.cells[:_SILHOUETTE_ROWS] @ means.T
    own = np.arange(len(gaps)), labels[: len(gaps)]
    sizes = np.bincount(labels)[own[1]]
    near = gaps[own] * sizes / np.maximum(sizes - 1, 1)
    gaps[own] = np.inf
    far = gaps.min(axis=1)
    return float(np.mean((far - near) / np.maximum(np.maximum(far, near), 1e-9)))


def kept_links(diffusion: Diffusion, proposal: Proposal) -> float:
    """The share of the graph's weight that lies inside clusters."""
    clusters = diffusion.graph.coarsened(frozen(proposal.labels, np.int32), proposal.k)
    return float(clusters.inner.sum() / clusters.volumes.sum())


def closest_cosine(diffusion: Diffusion, proposal: Proposal) -> float:
    """Between each cluster and the one most like it, seen from the mean of the smoothed rows."""
    weights, labels = diffusion.scene.weights, proposal.labels
    sums = sums_by(labels, proposal.k, diffusion.smoothed(FEW_HOPS), weights)
    sizes = np.bincount(labels, weights)
    centres = unit(sums / sizes[:, None] - sums.sum(axis=0) / sizes.sum())
    cosines = centres @ centres.T
    np.fill_diagonal(cosines, -1)
    return float(np.average(cosines.max(axis=1), weights=sizes))


FACTS = (silhouette, kept_links, closest_cosine)


def _facts(survey: TopicSurvey, proposal: Proposal) -> list[float]:
    return [fact(survey.diffusion, proposal) for fact in FACTS]


def _measured(name: str, field: Field, _: Array) -> Array:
    assert isinstance(field, TopicField)
    return field.fact(name)


MEASURES.update({each.__name__: partial(_measured, each.__name__) for each in FACTS})

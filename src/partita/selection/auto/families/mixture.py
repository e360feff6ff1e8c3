"""Mixtures of Student's t clusters, started from the other families' partitions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from partita.blocks.kernel import Array
from partita.models.parts import Rule
from partita.search.mixture.fit import (
    DIAGONAL,
    FULL,
    SMALL_SAMPLE,
    SMOOTH,
    TIED,
    CovarianceType,
    Fit,
    Sample,
    best_fit,
    effective_weights,
)
from partita.search.mixture.starts import sphered_seeds, splits
from partita.selection.auto.families import density, graph, kmeans
from partita.selection.auto.families.neighbours import TIED_WAY
from partita.selection.auto.survey import Family, Proposal, Scene, Survey, Task
from partita.summaries.proximity.graph import FEW_COLUMNS

_ROWS = {"quick": 1000, "normal": 1500, "thorough": 5000}
_STARTS = {"quick": 1, "normal": 2, "thorough": 6}
_TAILS = (10, 60)
_ROWS_PER_CLUSTER, _CHECKS = 40, 5
# Beyond this many clusters, a random start has no chance against the other families' partitions.
_MOST_SEEDED = 12
#: Ways that only follow other partitions: the covariance, and the ways whose labels start it.
_FOLLOWERS = {
    "mixture, smooth from the graph": (SMOOTH, [graph.WIDE]),
    "mixture, smooth from k-means": (SMOOTH, [kmeans.WAY]),
    "mixture, diagonal": (DIAGONAL, [graph.WIDE, kmeans.WAY]),
}
_IN_SECOND_VIEW = {graph.WIDE: graph.SECOND, kmeans.WAY: kmeans.SECOND}


def _fit(covariance: CovarianceType, cells: Array, weights: Array, labels: Array) -> Rule:
    """With heavy tails or light ones, whichever fit better: the rows' chances depend on that."""
    k, evidence = int(labels.max()) + 1, effective_weights(weights, len(cells))
    fits = (best_fit(Sample(cells, evidence, dof), covariance, [labels], k) for dof in _TAILS)
    return max(fits, key=lambda fit: fit.likelihood).mixture


def _tried(sample: Sample, covariance: CovarianceType, starts: list[Array], k: int) -> Fit:
    """EM creeps longest where k is too large, and there it matters least."""
    return best_fit(sample, covariance, starts, k, 20 if sample.n <= SMALL_SAMPLE else _CHECKS)


def _proposal(survey: Survey, way: str, scene: Scene, fit: Fit) -> Proposal:
    way += "" if scene is survey.for_mixtures[0] else ", second view"
    labels, refit = fit.mixture.assign(scene.cells), partial(_fit, fit.covariance_type)
    description = fit.covariance_type.description
    return Proposal(MIXTURE, way, scene, labels, fit.k, description, refit, fit.mixture)


def _sample(survey: Survey, scene: Scene, k: int) -> Sample:
    return scene.sample(max(_ROWS[survey.effort], _ROWS_PER_CLUSTER * k))


def _starts(survey: Survey, sample: Sample, k: int, *ways: str) -> list[Array]:
    return [each.labels[: sample.n] for each in survey.made(k, *ways)]


def from_labels(survey: Survey, labels: Array, k: int) -> list[Proposal]:
    """Every kind of mixture that EM reaches from these labels. A label of -1 is left open."""
    return [
        _proposal(survey, f"mixture, {kind.description}", scene, best_fit(sample, kind, [start], k))
        for scene in survey.for_mixtures
        for sample, start in [(scene.sample(survey.n), labels)]
        for kind in ((TIED,) if k == 1 else (TIED, FULL, SMOOTH, DIAGONAL))
    ]


def _by_rising_k(survey: Survey, scene: Scene, ks: Sequence[int]) -> list[Proposal]:
    """Each k also starts from splits of the fit below it, and from random seeds."""
    found, count = [], _STARTS[survey.effort]
    below: dict[tuple[CovarianceType, int], Fit] = {}
    for k in ks:
        sample, rng = _sample(survey, scene, k), np.random.default_rng([survey.seed, k])
        given = _starts(survey, sample, k, kmeans.WAY, graph.WIDE)
        starts = given + splits(sample, below.get((TIED, k - 1)), count, rng)
        if k <= _MOST_SEEDED or not starts:
            starts += sphered_seeds(sample, k, count, rng)
        tied = below[TIED, k] = _tried(sample, TIED, starts, k)
        starts = [tied.labels, *given, *_starts(survey, sample, k, graph.SECOND)]
        if scene.view.d <= FEW_COLUMNS:
            starts += _starts(survey, sample, k, density.BY_MASS)
        starts += splits(
            sample, below.get((FULL, k - 1)), count // 2 + (scene.view.d <= FEW_COLUMNS), rng
        )
        full = below[FULL, k] = _tried(sample, FULL, starts, k)
        found += [_proposal(survey, TIED_WAY, scene, tied)]
        found += [_proposal(survey, "mixture, full", scene, full)]
    return found


def _followed(survey: Survey, scene: Scene, way: str, ks: Sequence[int]) -> list[Proposal]:
    found, (covariance, ways) = [], _FOLLOWERS[way]
    if scene is not survey.for_mixtures[0] and len(survey.for_neighbours) > 1:
        ways = [_IN_SECOND_VIEW[each] for each in ways]
    for k in ks:
        sample = _sample(survey, scene, k)
        if starts := _starts(survey, sample, k, *ways):
            found.append(_proposal(survey, way, scene, _tried(sample, covariance, starts, k)))
    return found


def _tasks(survey: Survey, ks: Sequence[int]) -> list[Task]:
    scenes = survey.for_mixtures
    ladders: list[Task] = [partial(_by_rising_k, survey, scene, ks) for scene in scenes]
    return ladders + [partial(_followed, survey, s, way, ks) for s in scenes for way in _FOLLOWERS]


MIXTURE = Family("mixture", _tasks, fallbacks=(partial(_fit, FULL),))

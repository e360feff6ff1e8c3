"""The rows are one topic if a Gaussian cloud with their covariance cuts as easily as they do.

The idea is that of SigClust (Liu et al., 2008), with the normalised cut as the statistic.
"""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.directions import unit
from partita.search.graph.communities import Communities
from partita.selection.auto.survey import Scene
from partita.selection.auto.topics.survey import Diffusion, TopicSurvey, diffusion_of

_FIRST_LOOK, _ROWS_OF_CLOUDS, _MOST_CLOUDS = 1500, 3000, 8
_SMALL_KS, _MOST_K = (2, 4), 50
# The share of a cloud's cut that clusters must stay under, and how much less among few links.
_EASIER, _LUCK = 0.8, 3.0


def has_clusters(survey: TopicSurvey, k: int) -> bool:
    """`k` is that of the best partition."""
    if survey.n > 2 * _FIRST_LOOK and _cut_margin(survey, _first_rows(survey, _FIRST_LOOK), k) > 0:
        return True
    return _cut_margin(survey, survey.diffusion, k) > 0


def _cut_margin(survey: TopicSurvey, diffusion: Diffusion, k: int) -> float:
    """Positive if the rows are easier to cut than chance allows."""
    n, scores = diffusion.graph.n, survey.embedded.scores.astype(np.float64)
    ks = sorted({min(each, max(n // 8, 2), _MOST_K) for each in (*_SMALL_KS, k)})
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores.T)))
    root, rng = (axes * np.sqrt(variances.clip(0))).T, np.random.default_rng(0)

    def cloud() -> Diffusion:
        cells = unit(scores.mean(axis=0) + rng.standard_normal((n, len(root))) @ root)
        scene = Scene(survey.main.view, cells.astype(np.float32), diffusion.scene.weights)
        return diffusion_of(scene)

    clouds = np.clip(_ROWS_OF_CLOUDS // n, 1, _MOST_CLOUDS)
    by_chance = np.mean([_cuts(cloud(), ks) for _ in range(clouds)], axis=0)
    own = _cuts(diffusion, ks)
    # The cut of a few rows' worth of links varies by about its root.
    allowed = _EASIER * np.exp(-_LUCK / np.sqrt(n * by_chance + 1e-9))
    return float((allowed * by_chance - own).max())


def _first_rows(survey: TopicSurvey, n: int) -> Diffusion:
    main = survey.main
    return diffusion_of(Scene(main.view, main.cells[:n], main.weights[:n]))


def _cuts(diffusion: Diffusion, ks: list[int]) -> Array:
    """For each k: the share of a cluster's links that leave it, on average."""
    graph = diffusion.graph
    communities = Communities(graph, max(ks))
    return np.array([graph.normalised_cut(communities.cut(k), k) / k for k in ks])

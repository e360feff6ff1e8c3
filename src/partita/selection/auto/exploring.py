"""Which numbers of clusters to try. Past a dozen, the families' own hints say where to look."""

import numpy as np

from partita.selection.auto.borders import borders_of
from partita.selection.auto.families import CHEAP_ROUNDS, ROUNDS, density, kmeans, propose
from partita.selection.auto.survey import Survey
from partita.selection.choice import Counts

_USUAL, _USUAL_LEAST_MEAN_SIZE = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12), 10
# A hint at up to this many clusters is worth every family's time. Above it, the borders must
# run through thin ground, or the clusters lie this many deviations apart.
_MOST_TRUSTED, _THIN, _SEPARATE = 24, 0.25, 5.0
#: A sample with fewer rows for each cluster is too small.
ROWS_PER_CLUSTER = 25
_MOST_STEPS, _MOST_TRIED_IN_FULL, _FEW = 8, 24, 4
# The share of the rows whose few nearest neighbours stand well apart from the next.
_CLUMPED, _APART = 0.5, 2.0


def explore(survey: Survey, counts: Counts) -> None:
    """Proposals at other k than those asked for are made too, as witnesses."""
    top, usual = _top(survey.n), usual_counts(survey.n)
    if counts.open_ended:
        propose(survey, usual)
        survey.hinted_k = _follow_hints(survey, top, survey.n // 3)
    elif len(counts.ks) <= _MOST_TRIED_IN_FULL:
        # Many small clusters cannot pay for their parameters, so a few must refute one population.
        few = usual if counts.least <= _MOST_TRUSTED else usual[:_FEW]
        near = _around(counts)
        propose(survey, [*few, *near], CHEAP_ROUNDS)
        propose(survey, near)
    else:
        spread = np.array(counts.ks)[np.linspace(0, len(counts.ks) - 1, 4).astype(int)]
        propose(survey, [*usual, *spread.tolist()])
        _follow_hints(survey, max(top, counts.least - 1), counts.most)


def _around(counts: Counts) -> list[int]:
    """The k that are asked for, and the next on either side. Mixtures at others add nothing."""
    beside = [counts.least - 1, counts.most + 1] if counts.least <= _MOST_TRUSTED else []
    return [*counts.ks, *beside]


def usual_counts(n: int) -> list[int]:
    return [k for k in _USUAL if k <= _top(n)]


def _top(n: int) -> int:
    return min(_USUAL[-1], max(n // _USUAL_LEAST_MEAN_SIZE, 3))


def has_small_clumps(survey: Survey) -> bool:
    """Whether rows lie in groups smaller than a neighbourhood, which more rows might fill."""
    distances = survey.main.knn.distances[:, 1 if survey.main.view.d > 3 else 3 :]
    apart = (distances[:, 1:] > _APART * distances[:, :-1]).any(axis=1)
    return bool(survey.main.view.d > 1 and apart.mean() > _CLUMPED)


def _follow_hints(survey: Survey, top: int, most: int) -> int:
    hints = [hint for families in ROUNDS for family in families for hint in family.hints(survey)]
    hints = [hint[: most + 1] for hint in hints if len(hint) > 2]
    # Toward the end of a hierarchy, its own small leaves make the steps.
    hints = [hint * np.minimum(3 - 3 * np.arange(len(hint)) / len(hint), 1) for hint in hints]
    peaks = {int(hint.argmax()) for hint in hints}
    strong = sorted(k for k in peaks if k > top or k == _USUAL[-1] - 1 <= top)
    beyond = {top + 1 + int(hint[top + 1 :].argmax()) for hint in hints if len(hint) > top + 1}
    propose(survey, [*strong, *sorted(beyond)[:2]], CHEAP_ROUNDS)
    propose(survey, [k for k in strong if k <= _MOST_TRUSTED])
    rounded = [each for k in strong for each in survey.made(k, kmeans.WAY, density.BY_MASS)]
    if not rounded:
        return 0
    borders = borders_of(survey, [each.labels for each in rounded])
    thinness, separation = (
        borders.by_partition(borders.sign(s)) for s in ("thinness", "separation")
    )
    if not (plausible := (thinness > _THIN) | (separation > np.log(_SEPARATE))).any():
        return 0
    k = rounded[np.where(plausible, borders.tied, -np.inf).argmax()].k
    if survey.drawn.share == 1 or ROWS_PER_CLUSTER * k <= survey.n:
        _climb(survey, k, most)
    return k


def _climb(survey: Survey, k: int, most: int) -> None:
    """Tries the next k on either side, for as long as the clusters get likelier."""
    for _ in range(_MOST_STEPS):
        propose(survey, [each for each in (k - 1, k, k + 1) if each <= most])
        near = [each for each in survey.proposals if abs(each.k - k) <= 1]
        best = near[borders_of(survey, [each.labels for each in near]).tied.argmax()].k
        if best == k:
            return
        k = best

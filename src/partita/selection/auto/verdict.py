"""Decides among the surveyed partitions, and says why."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.search.mixture.fit import SPHERES, Fit
from partita.selection.auto.gaps import CLEARLY_APART, separations
from partita.selection.auto.population import NoClusters
from partita.selection.auto.survey import Survey
from partita.selection.auto.vote import Entry, vote
from partita.selection.choice import Candidate

# The vote leans to the middle of the range of k, so from here on a clear-cut best fit overrules it.
_MANY = 6
_LEAST_SHARE_OF_MEAN_SIZE = 0.2


class Verdict(NamedTuple):
    """`entry` is None when there are no clusters. Otherwise `reason` has a {} to describe them."""

    entry: Entry | None
    candidates: list[Candidate]
    reason: str


def best_partition(survey: Survey, allowed: list[Entry]) -> Verdict:
    """The best of the `allowed` entries. All of the survey's entries vote."""
    icl = np.array([entry.icl for entry in allowed])
    fittest = allowed[icl.argmax()]
    if fittest.fit.k >= _MANY and is_clear_cut(fittest.fit):
        reason = "The best fit has {}, and they stand clearly apart."
        return Verdict(fittest, _ranked(allowed, icl - icl.min(), "fit (ICL) per row"), reason)
    score_of = dict(zip(survey.entries, vote(survey.entries), strict=True))
    scores = np.array([score_of[entry] for entry in allowed])
    reason = f"The {len(survey.entries)} models that were tried agree most on {{}}."
    return Verdict(allowed[scores.argmax()], _ranked(allowed, scores, "agreement"), reason)


def doubted(survey: Survey, allowed: list[Entry], rng: Generator) -> Verdict:
    """The best partition if the data has clusters at all, and otherwise a verdict of none."""
    by_evidence = sorted(allowed, key=lambda entry: entry.evidence)
    view = by_evidence[-1].view
    doubt = NoClusters(view.apply(survey.rows), survey.sample(view), view.continuous, rng)
    fittest_by_k = {entry.fit.k: entry for entry in by_evidence}
    rivals, gains = [fittest_by_k[k] for k in sorted(fittest_by_k)], []
    for rival in rivals:
        gains.append(doubt.evidence_against(rival.fit))
        if gains[-1] > 0:
            return best_partition(survey, allowed)
    scored_by = "gain per row over one population"
    one = Candidate(1, "j_w", "a single population", 0.0, scored_by)
    reason = "No partition beats a single population by more than chance or skew would give."
    return Verdict(None, [one, *_ranked(rivals, np.array(gains), scored_by)], reason)


def is_clear_cut(fit: Fit) -> bool:
    """Whether the clusters are of comparable size, and most stand well apart from all others."""
    balanced = fit.smallest >= _LEAST_SHARE_OF_MEAN_SIZE * len(fit.labels) / fit.k
    # In many columns, any few rows can be parted from the rest.
    supported = fit.smallest > fit.mixture.means.shape[1] or fit.family is SPHERES
    return balanced and supported and bool(np.median(separations(fit.mixture)) > CLEARLY_APART)


def _ranked(entries: list[Entry], scores: Array, scored_by: str) -> list[Candidate]:
    return [
        Candidate(
            entries[at].fit.k,
            entries[at].fit.family.criterion,
            f"{entries[at].fit.family.description}, on {entries[at].view.description}",
            float(scores[at]),
            scored_by,
        )
        for at in np.argsort(-scores, kind="stable")
    ]

"""The families that propose partitions. Adding one takes a module and a place in `ROUNDS`."""

from collections.abc import Sequence

import numpy as np

from partita.blocks.pool import run
from partita.blocks.progress import announce
from partita.selection.auto.families import density, graph, kmeans, mixture
from partita.selection.auto.survey import Family, Proposal, Survey

#: The families of a round work side by side, and may start from the proposals of earlier rounds.
ROUNDS: tuple[tuple[Family, ...], ...] = (
    (graph.GRAPH, density.DENSITY),
    (kmeans.KMEANS,),
    (mixture.MIXTURE,),
    (graph.SPHERED, density.SPHERED),
)
#: The rounds that cost little, however large k is.
CHEAP_ROUNDS = ROUNDS[:2]


def propose(survey: Survey, ks: Sequence[int], rounds: Sequence[Sequence[Family]] = ROUNDS) -> None:
    """Adds each family's proposals for these k to the survey, unless it has made them already."""
    for done, families in enumerate(rounds):
        announce("trying partitions", done / len(rounds))
        tried: set[int] = survey.once(tuple(families), set)
        new = sorted({k for k in ks if 1 < k < survey.n} - tried)
        tried.update(new)
        tasks = [task for family in families if new for task in family.tasks(survey, new)]
        for found in run(lambda task: task(), tasks):
            survey.proposals += filter(fills_every_cluster, found)
    announce("trying partitions", 1.0)


def fills_every_cluster(proposal: Proposal) -> bool:
    return bool(np.bincount(proposal.labels, minlength=proposal.k).all())

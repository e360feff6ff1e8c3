"""The number of clusters, where the gaps between the rows leave no doubt of it."""

from partita.search.density import Terrain
from partita.search.problem import Problem
from partita.selection.choice import Candidate, Counts

_SCORED_BY = "log ratio of the weakest gap that is cut to the strongest that is not"


def evident_count(
    terrain: Terrain, problem: Problem, counts: Counts
) -> tuple[int, tuple[Candidate, ...], str] | None:
    """k, the runners-up too, and why. None if it is in doubt, or was not among the counts."""
    plateaus = terrain.evident_counts(problem.min_size)
    ks = [k for k in plateaus if counts.open_ended or k in counts.ks]
    if not ks or ks[0] != next(iter(plateaus)):
        return None
    name, what = problem.criterion.name, "dense regions, on the columns as given"
    candidates = tuple(Candidate(k, name, what, plateaus[k], _SCORED_BY) for k in ks)
    why = (
        f"The rows fall into {ks[0]} dense regions, and no gap within one comes near those between."
    )
    return ks[0], candidates, why

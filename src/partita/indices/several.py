"""Indices that compare partitions of the same rows into different numbers of clusters.

w_k is tr W at k clusters, and r the rank of the centred data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.indices.centres import sd_dis, sd_scat
from partita.indices.pairs import average_between, mean_within
from partita.indices.registry import Pass, Rule, Undefined, index
from partita.indices.scatter import degrees_of_freedom
from partita.summaries.contingency import contingency
from partita.summaries.partition import Partition

across_k = partial(index, kind="several", direction="none", needs=Pass.SCATTER, one_cluster=True)


@dataclass(frozen=True)
class Rung:
    """One partition among several."""

    here: Partition
    every: Sequence[Partition]
    #: For a k: log w_k of each reference set that has no clusters. It may raise Undefined.
    reference_logs: Callable[[int], Array]

    @property
    def k(self) -> int:
        return self.here.k

    @property
    def w(self) -> float:
        return self.here.moments.within_ss

    @property
    def rank(self) -> int:
        return self.here.scatter.span.rank

    def at(self, k: int) -> "Rung":
        found = [other for other in self.every if other.k == k]
        if len(found) != 1:
            raise Undefined(f"needs exactly one partition with k={k}")
        if not np.array_equal(found[0].codes < 0, self.here.codes < 0):
            raise Undefined(f"the partition with k={k} has other rows as noise")
        return Rung(found[0], self.every, self.reference_logs)


class _Split(NamedTuple):
    """The cluster that the next partition splits: its size, and its sums of squares."""

    n: float
    before: float
    after: float


def _first_where(words: str, holds: Callable[[Rung, float], bool], shift: int = 0) -> Rule:
    def choose(values: list[tuple[Rung, float]]) -> int | None:
        return next((rung.k + shift for rung, value in values if holds(rung, value)), None)

    return Rule(words, choose)


def _split(rung: Rung) -> _Split:
    coarse, fine = rung.here, rung.at(rung.k + 1).here
    table = contingency(coarse.codes, fine.codes, (coarse.k, fine.k))
    parent = np.bincount(table.rows).argmax()
    if len(table.cells) != fine.k or coarse.sizes[parent] <= 2:
        raise Undefined("the next partition must split one cluster of more than 2 rows")
    after = fine.moments.cluster_ss[table.columns[table.rows == parent]].sum()
    return _Split(coarse.sizes[parent], coarse.moments.cluster_ss[parent], after)


def _duda_limit(rung: Rung) -> float:
    n, r = _split(rung).n, rung.rank
    return 1 - 2 / (np.pi * r) - 3.2 * np.sqrt(2 * (1 - 8 / (np.pi**2 * r)) / (n * r))


def _pseudot2_is_small(rung: Rung, value: float) -> bool:
    limit = _duda_limit(rung)
    return value <= (_split(rung).n - 2) * (1 - limit) / limit


def _beale_is_likely(rung: Rung, value: float) -> bool:
    from scipy.special import fdtrc

    return fdtrc(rung.rank, (_split(rung).n - 2) * rung.rank, value) >= 0.1


def _gap_stops_rising(rung: Rung, value: float) -> bool:
    try:
        following = rung.at(rung.k + 1)
        logs = rung.reference_logs(following.k)
        return value >= gap(following) - logs.std() * np.sqrt(1 + 1 / len(logs))
    except Undefined:
        return False


@across_k("kl", direction="max", one_cluster=False)
def kl(rung: Rung) -> float:
    """Krzanowski and Lai: the gain from k−1 to k clusters, over that from k to k+1."""
    ks = (rung.k - 1, rung.k, rung.k + 1)
    before, here, after = (k ** (2 / rung.rank) * rung.at(k).w for k in ks)
    return abs((before - here) / (here - after))


@across_k("hartigan", needs=Pass.MOMENTS, rule=_first_where("first ≤ 10", lambda _, v: v <= 10))
def hartigan(rung: Rung) -> float:
    """The fall in the within sum of squares from one more cluster, as an F ratio."""
    following = rung.at(rung.k + 1)
    return (rung.w / following.w - 1) * degrees_of_freedom(following.here)


@across_k("duda", rule=_first_where("first above its limit", lambda r, v: v >= _duda_limit(r)))
def duda(rung: Rung) -> float:
    """Duda and Hart: the share of a cluster's sum of squares that is left once it is split."""
    _, before, after = _split(rung)
    return after / before


@across_k("pseudot2", rule=_first_where("first below its limit", _pseudot2_is_small))
def pseudot2(rung: Rung) -> float:
    """The gain from splitting a cluster, as a squared t statistic."""
    n, before, after = _split(rung)
    return (n - 2) * (before - after) / after


@across_k("beale", rule=_first_where("first with p ≥ 0.1", _beale_is_likely))
def beale(rung: Rung) -> float:
    """The gain from splitting a cluster, over what one round cluster would give."""
    n, before, after = _split(rung)
    return (before - after) / after / (2 ** (2 / rung.rank) * (n - 1) / (n - 2) - 1)


@across_k(
    "frey",
    needs=Pass.PAIRS,
    one_cluster=False,
    any_metric=True,
    counts_pairs=True,
    rule=_first_where("before the first < 1", lambda _, value: value < 1, shift=-1),
)
def frey(rung: Rung) -> float:
    """With one more cluster: the change in mean between distance over that in within distance."""
    a, b = rung.here, rung.at(rung.k + 1).here
    return (average_between(b) - average_between(a)) / (mean_within(b) - mean_within(a))


@across_k("sd_index", direction="min", needs=Pass.MOMENTS, one_cluster=False)
def sd_index(rung: Rung) -> float:
    """sd_scat, weighted by sd_dis at the largest k, plus sd_dis."""
    finest = rung.at(max(other.k for other in rung.every)).here
    return sd_dis(finest) * sd_scat(rung.here) + sd_dis(rung.here)


@across_k(
    "gap",
    needs=Pass.MOMENTS,
    rule=_first_where("first within an error of the next", _gap_stops_rising),
)
def gap(rung: Rung) -> float:
    """How far log tr W lies below that of uniform data, clustered by the same method."""
    if rung.here.coverage < 1:
        raise Undefined("needs labels without noise")
    return rung.reference_logs(rung.k).mean() - np.log(rung.w)

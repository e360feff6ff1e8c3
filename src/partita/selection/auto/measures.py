"""The measures by which partitions compete. They need only rows and labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.selection.auto.borders import SIGNS, Borders, borders_of
from partita.selection.auto.survey import Proposal, Survey
from partita.summaries.agreement import pair_counts_between

_COMPARED_ROWS, _COMPARED_PER_CLUSTER = 1200, 10


@dataclass(frozen=True, eq=False)
class Field:
    """The proposals side by side. Those with equal labels share one entry of `borders`."""

    columns: int
    families: Array
    ways: Array
    ks: Array
    entries: Array
    borders: Borders
    #: [a, b]: the adjusted Rand index, and the share of b's pairs of rows that a keeps together.
    agreement: Array
    kept_together: Array

    @classmethod
    def of(cls, survey: Survey, proposals: Sequence[Proposal]) -> "Field":
        distinct: dict[bytes, tuple[int, Array]] = {}
        keys = [_first_seen(each.labels).tobytes() for each in proposals]
        for key, each in zip(keys, proposals, strict=True):
            distinct.setdefault(key, (len(distinct), each.labels))
        entries = np.array([distinct[key][0] for key in keys])
        labellings, ks = [labels for _, labels in distinct.values()], [p.k for p in proposals]
        size = max(_COMPARED_ROWS, _COMPARED_PER_CLUSTER * max(ks))
        pairs, every = (
            pair_counts_between([each[:size] for each in labellings]),
            np.ix_(entries, entries),
        )
        together = pairs[0]
        return cls(
            survey.main.view.d,
            np.array([each.family.name for each in proposals]),
            np.array([each.way for each in proposals]),
            np.array(ks),
            entries,
            borders_of(survey, labellings),
            np.nan_to_num(pairs.adjusted_rand, nan=1)[every],
            (together / np.maximum(together.diagonal(), 1))[every],
        )

    def among(self, kept: Array) -> "Field":
        each, every = (self.families, self.ways, self.ks, self.entries), np.ix_(kept, kept)
        families, ways, ks, entries = (values[kept] for values in each)
        pairs = self.agreement[every], self.kept_together[every]
        return Field(self.columns, families, ways, ks, entries, self.borders, *pairs)

    @cached_property
    def matches(self) -> tuple[Array, Array]:
        """[proposal, way]: its agreement with that way's closest proposal; and one of each way."""
        order = np.argsort(self.ways, kind="stable")
        starts = np.unique(self.ways[order], return_index=True)[1]
        return np.maximum.reduceat(self.agreement[:, order], starts, axis=1), order[starts]

    def found_by(self, family: str | None, power: int = 3) -> Array:
        """Mean agreement with the closest proposal of each other way, of one family or of all.

        The power makes a close match count for much more than a loose one.
        """
        matches, ways = self.matches
        counted = (self.ways[:, None] != self.ways[ways]) & (
            (self.families[ways] == family) | (not family)
        )
        return _mean_where(matches**power, counted)

    def summed(self, by_cluster: Array) -> Array:
        """For each proposal: a mean over its clusters, by their sizes."""
        return self.borders.by_partition(by_cluster)[self.entries]

    def like_the_best(self, merits: Array, sharpness: float) -> Array:
        """Agreement with the proposals of most merit."""
        return self.agreement @ softmax(sharpness * merits)


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def real_borders(borders: Borders, weights: Mapping[str, float]) -> Array:
    """For each cluster: the chance that its border parts two true groups."""
    odds = borders.signs @ [weights.get(name, 0) for name in SIGNS] + weights["constant"]
    return 1 / (1 + np.exp(-odds))


#: From the field and `real_borders`, a number for each proposal.
Measure = Callable[[Field, Array], Array]
MEASURES: dict[str, Measure] = {}


def _measure(function: Measure) -> Measure:
    MEASURES[function.__name__] = function
    return function


@_measure
def like_best_bordered(field: Field, real: Array) -> Array:
    """Agreement with the partitions that have the most real borders and the fewest false ones."""
    return field.like_the_best(field.summed((1 - 2 * real) * np.log(field.borders.shares)), 4)


@_measure
def separation(field: Field, _: Array) -> Array:
    """In deviations along the best straight line. Slices of a long, thin cluster have much."""
    return field.summed(field.borders.sign("separation"))


@_measure
def likelihood(field: Field, _: Array) -> Array:
    """Minus the root of how far it falls short, as Gaussians with shapes of their own."""
    own = field.borders.full[field.entries]
    return -np.sqrt(own.max() - own)


@_measure
def found_exactly(field: Field, _: Array) -> Array:
    return field.found_by(None, power=8)


@_measure
def information_by_neighbours(field: Field, _: Array) -> Array:
    """The entropy of the labels, as far as both graphs and densities find them too."""
    support = np.sqrt(field.found_by("graph", power=6) * field.found_by("density", power=6))
    return support * field.summed(-np.log(field.borders.shares))


@_measure
def real_share(field: Field, real: Array) -> Array:
    """The share of the rows whose cluster has a real border."""
    return field.summed(real)


@_measure
def missed_valleys(field: Field, _: Array) -> Array:
    """The most that a partition with thin borders adds, by only splitting its clusters."""
    thinness = np.maximum(field.summed(field.borders.sign("thinness")), 0)
    finer = (field.kept_together > 0.9) & (field.ks > field.ks[:, None])
    return (finer * thinness * (1 - field.agreement)).max(axis=1)


@_measure
def found_by_graphs(field: Field, _: Array) -> Array:
    return field.found_by("graph")


@_measure
def found_information(field: Field, _: Array) -> Array:
    """The entropy of the labels, as far as mixtures find them too."""
    return field.found_by("mixture") * field.summed(-np.log(field.borders.shares))


@_measure
def found_by_kmeans(field: Field, _: Array) -> Array:
    """k-means slices anything, so its support counts against a partition that has no other."""
    by_others = field.found_by(None, power=1)
    return np.where(field.families == "j_w", by_others, field.found_by("j_w", power=1))


@_measure
def like_mixtures(field: Field, _: Array) -> Array:
    """Mean agreement with the mixtures at every k."""
    return _mean_where(field.agreement, (field.families == "mixture")[None])


@_measure
def clusters(field: Field, _: Array) -> Array:
    return np.log(field.ks)


@_measure
def clusters_in_many_columns(field: Field, _: Array) -> Array:
    return np.log(field.ks) * np.log(field.columns / 10)


@_measure
def largest_share(field: Field, _: Array) -> Array:
    return np.maximum.reduceat(field.borders.shares, field.borders.starts)[field.entries]


@_measure
def smallest_share(field: Field, _: Array) -> Array:
    """As a logarithm, over the mean share."""
    shares = np.minimum.reduceat(field.borders.shares, field.borders.starts)[field.entries]
    return np.log(shares * field.ks)


def _mean_where(values: Array, counted: Array) -> Array:
    return (values * counted).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)


def _first_seen(labels: Array) -> Array:
    """Numbered in order of appearance, so that equal partitions have equal labels."""
    firsts = np.empty(labels.max() + 1, np.intp)
    firsts[labels[::-1]] = np.arange(len(labels))[::-1]
    return firsts.argsort().argsort().astype(np.int32)[labels]

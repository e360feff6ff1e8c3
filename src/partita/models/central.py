"""The member that stands for a set: least in the sum, or the median, of its distances to all."""

from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.measures.matrix import Grid
from partita.summaries.space import Space

# Small sets are measured together, up to this many rows, to save a call for each.
_BATCH_ROWS = 192


@dataclass(frozen=True)
class CentrePicker:
    """Ties go to the lesser sum of distances, then to the earlier row.

    With `finalists`, a large set costs about n·finalists·log n distances instead of n²: all
    members are judged against a few, the best quarter against four times as many, and so on
    (Baharav and Tse's correlated halving).
    """

    space: Space
    by_median: bool = False
    finalists: int | None = None

    def centres(
        self, members: Array, sizes: Array, holders: Array | None = None
    ) -> tuple[Array, Array]:
        """For consecutive sets of `members`: the centre of each, and its sum of distances.

        `holders` has a member of each set that is never screened out.
        """
        ends = np.cumsum(sizes)

        def pick(sets: range) -> tuple[Array, Array]:
            judges = members[ends[sets[0]] - sizes[sets[0]] : ends[sets[-1]]]
            if len(sets) > 1:
                return self._of_small_sets(judges, sizes[sets])
            contenders = self._screened(judges)
            if holders is not None and len(contenders) < len(judges):
                contenders = np.union1d(contenders, holders[sets])
            scores = self._scores(contenders, judges, self.space.row_weights[judges])
            best = np.lexsort(scores.T)[:1]
            return contenders[best], scores[best, 0]

        batches = _batches(sizes, 0 if self.by_median else _BATCH_ROWS)
        # A few large sets keep the cores busier with their strips than with a set each.
        spread = len(batches) >= 16 and len(members) > 4096
        found = run(pick, batches) if spread else map(pick, batches)
        centres, sums = map(np.concatenate, zip(*found, strict=True))
        return centres, sums

    def _of_small_sets(self, members: Array, sizes: Array) -> tuple[Array, Array]:
        owners = np.repeat(np.arange(len(sizes)), sizes)
        distances = self._grid(members, members).strip(slice(0, len(members)))
        sums = (distances * (owners == owners[:, None])) @ self.space.row_weights[members]
        best = np.lexsort((sums, owners))[np.cumsum(sizes) - sizes]
        return members[best], sums[best]

    def _screened(self, members: Array) -> Array:
        if self.finalists is None or len(members) <= 8 * self.finalists:
            return members
        contenders, count = members, self.finalists
        while len(contenders) > self.finalists:
            judges, votes = _panel(self.space.row_weights[members], count)
            ranking = np.lexsort(self._scores(contenders, members[judges], votes).T)
            contenders = contenders[np.sort(ranking[: max(self.finalists, len(ranking) // 4)])]
            count *= 4
        return contenders

    def _scores(self, contenders: Array, judges: Array, weights: Array) -> Array:
        """Each contender's sum of distances, then its median if that decides."""

        def score(distances: Array) -> Array:
            sums = np.einsum("ij,j->i", distances, weights)[:, None]
            return np.c_[sums, weighted_medians(distances, weights)] if self.by_median else sums

        return self._grid(contenders, judges).reduced(score)

    def _grid(self, left: Array, right: Array) -> Grid:
        return Grid.of(self.space.metric, self.space.points[left], self.space.points[right])


def _batches(sizes: Array, most_rows: int) -> list[range]:
    batches, first, rows = [], 0, 0
    for at, size in enumerate(sizes.tolist()):
        if rows and rows + size > most_rows:
            batches.append(range(first, at))
            first, rows = at, 0
        rows += size
    return [*batches, range(first, len(sizes))]


def _panel(weights: Array, count: int) -> tuple[Array, Array]:
    """Members drawn by weight, one from each of `count` equal stretches, and how often each was."""
    ends = np.cumsum(weights)
    marks = (np.arange(count) + np.random.default_rng(count).random(count)) * (ends[-1] / count)
    judges, votes = np.unique(np.searchsorted(ends[:-1], marks), return_counts=True)
    return judges, votes.astype(np.float64)


def weighted_medians(distances: Array, weights: Array) -> Array:
    """Of each line, as if each distance were repeated by its weight."""
    if (weights == weights[0]).all():
        ordered = np.sort(distances, axis=1)
        return (ordered[:, (len(weights) - 1) // 2] + ordered[:, len(weights) // 2]) / 2
    order = np.argsort(distances, axis=1)
    shares = np.cumsum(weights[order], axis=1) / weights.sum()
    lines = np.arange(len(distances))
    lower, upper = (order[lines, (shares < 0.5 + slack).sum(axis=1)] for slack in (-1e-12, 1e-12))
    return (distances[lines, lower] + distances[lines, upper]) / 2

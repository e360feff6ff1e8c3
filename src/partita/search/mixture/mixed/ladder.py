"""Fits each form for rising k, each rung starting from the one below and from fresh seeds."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.search.mixture.fit import SMALL_SAMPLE
from partita.search.mixture.mixed.em import EM
from partita.search.mixture.mixed.embedding import embedding_of
from partita.search.mixture.mixed.fit import MixedFit, finished
from partita.search.mixture.mixed.sample import Table
from partita.search.mixture.starts import first_axis
from partita.search.seeding import seeded
from partita.summaries.pca import pca

_STARTS = {"quick": 1, "normal": 3, "thorough": 9}
_MOST_TIED, _MOST_FULL = 64, 12
# This many rungs past a form's best BIC, its fits serve only as alternatives.
_PAST_THE_PEAK = 2
_LEAST_ROWS_TO_SPLIT = 4


class Ladder:
    def __init__(self, table: Table, effort: str, rng: Generator) -> None:
        self.table, self.rng, self.starts = table, rng, _STARTS[effort]
        self.fits: dict[tuple[str, int], EM] = {}
        sample = table.scales_as_numbers
        self.forms = ["diagonal"]
        if sample.p > 1:
            # Correlations are learnt from the rows that have both cells.
            filled = sample.known.mean()
            rows = sample.n * filled**2
            self.forms += ["tied"] * int(sample.p <= min(_MOST_TIED, rows / 3) and filled > 0.45)
            self.forms += ["full"] * int(sample.p <= min(_MOST_FULL, rows / 10) and filled > 0.8)
        every = np.ones(table.given.shape[1])
        self.embedded = embedding_of(table, every).apply(table.values)
        self.spaces = [self.embedded]
        if sample.p and sample.q:
            # The clusters may lie in the numbers or in the levels, and the rest be noise.
            is_number = np.isin(np.arange(len(every)), sample.numbers.columns)
            parts = (embedding_of(table, 1.0 * part) for part in (is_number, ~is_number))
            self.spaces += [part.apply(table.values) for part in parts]
        if "tied" in self.forms:
            # Among correlated numbers the clusters may lie across the long axis, not along it.
            axes = pca(sample.cells)
            self.whitened = axes.scores(sample.cells) / np.sqrt(axes.variances + 1e-3)

    def climb(self, ks: Iterable[int]) -> list[MixedFit]:
        """The fits at those k that are new. One that leaves a cluster empty is not offered."""
        ks = sorted(set(ks) - {k for _, k in self.fits})
        ks = [k for k in ks if k == 1 or (k <= len(self.embedded) and self.table.features)]
        for k in ks:
            rung: list[Array] = []
            for form in self.forms[: 2 if k == 1 else None]:
                self.fits[form, k] = self._best(form, k, self._starts(form, k, rung))
                rung.append(self.fits[form, k].labels())
        self._descend(ks)
        fits = (finished(em) for em in self.fits.values() if em.k in ks)
        rows = self.table.rows
        return [fit for fit in fits if np.bincount(fit.labels[rows], minlength=fit.k).all()]

    def improved(self, form: str, labels: Array, k: int) -> MixedFit | None:
        """The fit from these labels of the given rows, if it beats that rung's own."""
        if (form, k) not in self.fits or self._is_past_the_peak(form, k):
            return None
        trial = EM(self.table, form, labels[self.table.rows], k).advance(2)
        if trial.bic <= self.fits[form, k].bic:
            return None
        self.fits[form, k] = trial.advance()
        return finished(trial)

    def afresh(self, form: str, k: int) -> EM:
        """From seeds alone. If the rows cannot pay for that form, it is diagonal."""
        form = form if form in self.forms else "diagonal"
        starts = self._starts("diagonal", k, [])
        return self._best(form, k, starts + (self._starts(form, k, []) if form == "tied" else []))

    def _descend(self, ks: list[int]) -> None:
        """Offers each rung the one above, less a cluster, which undoes a poor early split."""
        for form, k in sorted(self.fits, key=lambda key: -key[1]):
            above = self.fits.get((form, k + 1))
            if above is not None and k > 1 and k in ks and not self._is_past_the_peak(form, k):
                trial = EM(self.table, form, _merged(above), k).advance(2)
                if trial.bic > self.fits[form, k].bic:
                    self.fits[form, k] = trial.advance()

    def _best(self, form: str, k: int, starts: list[Array]) -> EM:
        """Tries every start briefly, and finishes the one that leads."""
        trials = [EM(self.table, form, labels, k).advance(1) for labels in starts]
        leaders = sorted(trials, key=lambda em: -em.bic)[: 1 + len(trials) // 3]
        leader = max((em.advance(2) for em in leaders), key=lambda em: em.bic)
        return leader.advance(2 if self._is_past_the_peak(form, k) else 25)

    def _is_past_the_peak(self, form: str, k: int) -> bool:
        below = [(em.bic, em.k) for em in self.fits.values() if em.form == form and em.k < k]
        return bool(below) and sum(at > max(below)[1] for _, at in below) >= _PAST_THE_PEAK

    def _starts(self, form: str, k: int, rung: list[Array]) -> list[Array]:
        n = len(self.embedded)
        if k == 1:
            return [np.zeros(n, np.intp)]
        below = self.fits.get((form, k - 1), self.fits.get(("tied", 1)) if k == 2 else None)
        if below is not None and self._is_past_the_peak(form, k):
            return self._splits(below, 1) or [self._seeded(0, k)]
        starts = rung + ([] if below is None else self._splits(below, self.starts))
        count = self.starts * (2 if n <= SMALL_SAMPLE or below is None else 1)
        if form == "diagonal":
            starts += [self._seeded(turn, k) for turn in range(count)]
        if form == "tied":
            starts += [self._seeded(1 + turn, k) for turn in range(count // 3)]
            starts += [seeded(self.whitened, k, self.rng) for _ in range(count // 3)]
            starts += self._across_flat_axes() * (k == 2)
        return starts

    def _across_flat_axes(self) -> list[Array]:
        """Cuts across the two axes of least kurtosis, which is how two like groups show."""
        rows = self.whitened
        axes = pca(rows * np.linalg.norm(rows, axis=1, keepdims=True)).axes
        return [_lesser_side(rows @ axis).astype(np.intp) for axis in axes.T[-2:]]

    def _seeded(self, turn: int, k: int) -> Array:
        # k clusters' means span k - 1 axes. The others hold more noise than signal.
        return seeded(self.spaces[turn % len(self.spaces)][:, : k + 1], k, self.rng)

    def _splits(self, em: EM, count: int) -> list[Array]:
        """The clusters that are longest for their size, each cut across its first axis."""
        labels, cuts = em.labels(), []
        for cluster in range(em.k):
            members = np.flatnonzero(labels == cluster)
            if len(members) >= _LEAST_ROWS_TO_SPLIT:
                scores = first_axis(self.embedded[members])
                cuts.append((scores.var() * len(members) ** 0.5, members[_lesser_side(scores)]))
        starts = []
        for _, moved in sorted(cuts, key=lambda cut: -cut[0])[:count]:
            starts.append(labels.copy())
            starts[-1][moved] = em.k
        return starts


def _lesser_side(scores: Array) -> Array:
    """The side of the longer tail, whichever way the axis points."""
    return scores * (scores * scores @ scores) > 0


def _merged(em: EM) -> Array:
    """The labels once the two clusters that share most rows are one."""
    shares = em.responsibilities[:, : em.k] ** 0.25
    overlaps = shares.T @ shares
    lengths = np.sqrt(overlaps.diagonal())
    kept, gone = divmod(int(np.triu(overlaps / np.outer(lengths, lengths), 1).argmax()), em.k)
    renumbered = np.arange(em.k) - (np.arange(em.k) > gone)
    renumbered[gone] = kept
    return renumbered[em.labels()]

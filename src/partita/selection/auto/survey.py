"""Fits every family of mixture at every k, in every view of a sample."""

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.blocks.progress import announce
from partita.search.mixture.fit import FAMILIES, Fit, Sample, best_fit
from partita.search.mixture.ladder import Ladder
from partita.selection.auto.views import View, blurred
from partita.selection.auto.vote import Entry


class Survey:
    def __init__(
        self, rows: Array, weights: Array, views: list[View], effort: str, seed: int
    ) -> None:
        self.rows, self.weights, self.views = rows, weights, views
        self.entries: list[Entry] = []
        self._ladders: dict[View, Ladder] = {}
        self._volumes: dict[View, float] = {}
        for view in views:
            # Each view draws the same blur, so that chance favours none of them.
            rng = np.random.default_rng([seed, 1])
            cells, self._volumes[view] = blurred(view.apply(rows), rng)
            self._ladders[view] = Ladder(Sample(cells, weights), effort, rng)

    def sample(self, view: View) -> Sample:
        return self._ladders[view].sample

    def climb(self, ks: range | list[int]) -> None:
        for done, k in enumerate(ks):
            announce("trying numbers of clusters", done / len(ks))
            rungs = run(lambda view, k=k: self._ladders[view].climb(k), self.views)  # type: ignore[misc]
            for view, rung in zip(self.views, rungs, strict=True):
                self.entries += [self._entry(view, fit) for fit in rung if k > 1]
        announce("trying numbers of clusters", 1.0)

    def refine(self, labels: Array, k: int) -> None:
        for view in self.views:
            fits = [best_fit(self.sample(view), family, [labels], k) for family in FAMILIES]
            self.entries += [self._entry(view, fit) for fit in fits]

    def _entry(self, view: View, fit: Fit) -> Entry:
        total = self.sample(view).total
        evidence = fit.evidence / total + self._volumes[view] / len(self.rows)
        return Entry(view, fit, evidence, fit.entropy / total)

"""EM for a mixed mixture from one start, choosing its columns as it goes.

Each column is given parameters of its own in each cluster only while they pay their price
(Marbac, Sedki and Patin's penalised EM).
"""

import math

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.measures.tiles import aligned_zeros
from partita.models.coding import padded
from partita.search.mixture.mixed.kernels import softmax
from partita.search.mixture.mixed.levels import LatentClasses
from partita.search.mixture.mixed.numbers import FORMS
from partita.search.mixture.mixed.sample import Sample, Table

_STEPS_PER_ROUND = 4
_SETTLED_GAIN_PER_ROW = 5e-4
_IMPOSSIBLE = -1e100


def sample_for(table: Table, form: str) -> Sample:
    """Scales can be correlated only as numbers. As levels, they can have any shape."""
    return table.scales_as_levels if form == "diagonal" else table.scales_as_numbers


class EM:
    """It runs a few steps at a time, so that poor starts can be dropped. A start's -1 is unsure."""

    def __init__(self, table: Table, form: str, labels: Array, k: int) -> None:
        self.form, self.k = form, k
        self.sample = sample = sample_for(table, form)
        self.levels, self.numbers = LatentClasses(sample, k), FORMS[form](sample, k)
        starts = padded(np.vstack([0.98 * np.eye(k) + 0.02 / k, np.full(k, 1 / k)]))
        #: Each row's weight, shared out among the clusters. Its lines are padded.
        self.responsibilities = aligned_zeros(sample.n, starts.shape[1])
        np.multiply(starts.take(labels, axis=0), sample.weights[:, None], self.responsibilities)
        self._tops, self._totals = np.empty((2, sample.n))
        self.likelihood, self.bic, self.settled = -math.inf, -math.inf, False

    def advance(self, rounds: int = 25) -> "EM":
        for _ in range(rounds):
            if self.settled:
                break
            checkpoint()
            for step in range(_STEPS_PER_ROUND):
                self.m_step(select=step == _STEPS_PER_ROUND - 1)
                self.e_step()
            densities = self._tops + np.log(self._totals)
            self.likelihood = float(self.sample.weights @ densities) + self.sample.constant
            price = self.levels.price + self.numbers.price + (self.k - 1) * self.numbers.price_each
            earlier, self.bic = self.bic, self.likelihood - price
            self.settled = abs(self.bic - earlier) < _SETTLED_GAIN_PER_ROW * self.sample.total
        return self

    def m_step(self, select: bool) -> None:
        sizes = (np.ones(self.sample.n) @ self.responsibilities)[: self.k] + 1e-9
        self.shares = sizes / sizes.sum()
        if self.sample.q:
            self.levels.m_step(self.responsibilities, select)
        if self.sample.p:
            self.numbers.m_step(self.responsibilities, sizes, select)

    def e_step(self) -> None:
        odds, log_shares = self.responsibilities, padded(np.log(self.shares)[None], _IMPOSSIBLE)
        if self.sample.p:
            self.numbers.e_step(log_shares, odds)
        else:
            odds[:] = log_shares
        if self.sample.q:
            self.levels.e_step(odds)
        softmax(odds, self.sample.weights, self._tops, self._totals)

    def labels(self) -> Array:
        return self.responsibilities[:, : self.k].argmax(axis=1)

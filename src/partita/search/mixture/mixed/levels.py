"""The part of a mixed mixture that models levels: a latent class model."""

import numpy as np
from scipy.special import gammaln

from partita.blocks.kernel import Array, frozen
from partita.measures.tiles import aligned_zeros
from partita.models.coding import add_lines
from partita.search.mixture.mixed.kernels import tally
from partita.search.mixture.mixed.sample import Sample

# The Dirichlet prior is centred on the column's own frequencies, with this many rows a level.
_PRIOR_ROWS = 0.5


class LatentClasses:
    """Each cluster has its own probabilities in the `carrying` columns, and shares the rest."""

    def __init__(self, sample: Sample, k: int) -> None:
        self.sample, self.k = sample, k
        self.carrying = np.ones(sample.q, bool)
        self.prior_rows = _PRIOR_ROWS * np.diff(sample.starts)[:, None]
        self.prior = self.prior_rows[sample.owners] * sample.frequencies[:, None]
        #: What the parameters cost, in log-likelihood.
        self.price = 0.0
        self.gains = np.zeros(sample.q)

    def m_step(self, responsibilities: Array, select: bool) -> None:
        sample = self.sample
        table = aligned_zeros(sample.starts[-1], responsibilities.shape[1])
        tally(sample.codes, responsibilities, table)
        counts = table[1:, : self.k].copy()
        totals = self._by_column(counts)
        probabilities = (counts + self.prior) / (totals + self.prior_rows)[sample.owners]
        if select:
            apart, together = self._integrated(counts), self._integrated(sample.counts[:, None])
            self.gains = apart - together
            self.carrying = self.gains > 1e-6
        if not self.carrying.all():
            idle = ~self.carrying[sample.owners]
            probabilities[idle] = sample.frequencies[idle, None]
        table[:] = 0
        table[1:, : self.k] = np.log(probabilities)
        self.log_probabilities = frozen(table)
        if select:
            fitted = np.vdot(counts, table[1:, : self.k])
            self.price = float(fitted - np.where(self.carrying, apart, together).sum())

    def e_step(self, odds: Array) -> None:
        add_lines(self.sample.codes, self.log_probabilities, odds)

    def _integrated(self, counts: Array) -> Array:
        """Each column's log-likelihood with the probabilities integrated out.

        BIC charges in full for the levels that a cluster never has, and so drops good columns of
        small or many-levelled tables. This, Cheeseman and Stutz's price, does not.
        """
        cells = self._by_column(gammaln(counts + self.prior) - gammaln(self.prior))
        totals = gammaln(self._by_column(counts) + self.prior_rows) - gammaln(self.prior_rows)
        return (cells - totals).sum(axis=1)

    def _by_column(self, lines: Array) -> Array:
        return np.add.reduceat(lines, self.sample.starts[:-1] - 1)

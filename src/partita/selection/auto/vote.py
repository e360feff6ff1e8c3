"""Chooses among fitted partitions by how far the others agree with each."""

from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.search.mixture.fit import Fit
from partita.selection.auto.views import View

# What a partition gives up, in adjusted Rand points, for a worse fit, for unsure labels, and for
# each factor of e by which its smallest cluster is smaller.
_FIT_WEIGHT, _DOUBT_WEIGHT, _SIZE_WEIGHT = 0.15, 1.0, 0.08


@dataclass(frozen=True, eq=False)
class Entry:
    view: View
    fit: Fit
    #: The fit's evidence and entropy per row, comparable between views.
    evidence: float
    entropy: float

    @property
    def icl(self) -> float:
        return self.evidence - self.entropy


def vote(entries: list[Entry]) -> Array:
    """Each entry's score. Likelihood alone cuts any cluster that is not an ellipse into pieces,
    but different models cut it in different places, and agree only on the real groups."""
    icl, entropy = np.array([(entry.icl, entry.entropy) for entry in entries]).T
    shares = np.array([(entry.fit.smallest + 1) / len(entry.fit.labels) for entry in entries])
    shortfall = np.sqrt(icl.max() - icl)
    return (
        _agreement([entry.fit for entry in entries]).mean(axis=1)
        - _FIT_WEIGHT * shortfall
        - _DOUBT_WEIGHT * entropy
        + _SIZE_WEIGHT * np.log(shares / shares.max())
    )


def _agreement(fits: list[Fit]) -> Array:
    """The adjusted Rand index between every two."""
    labels = frozen(np.array([fit.labels for fit in fits], np.uint8))
    most = max(fit.k for fit in fits)
    together = np.empty((len(fits), len(fits)))
    _pairs_together(labels, np.empty((most, most), np.int64), together)
    own, n = together.diagonal(), labels.shape[1]
    chance = np.outer(own, own) / (n * (n - 1) / 2)
    return (together - chance) / np.maximum((own[:, None] + own) / 2 - chance, 1e-9)


@kernel
def _pairs_together(labels: Array, table: Array, together: Array) -> None:
    for first in range(labels.shape[0]):
        for second in range(first + 1):
            for a in range(table.shape[0]):
                for b in range(table.shape[1]):
                    table[a, b] = 0
            pairs = 0
            for row in range(labels.shape[1]):
                a, b = labels[first, row], labels[second, row]
                pairs += table[a, b]
                table[a, b] += 1
            together[first, second] = together[second, first] = pairs

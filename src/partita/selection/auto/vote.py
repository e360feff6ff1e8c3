"""Chooses among fitted partitions by how far the others agree with each."""

from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array
from partita.search.mixture.fit import Fit
from partita.selection.auto.views import View
from partita.summaries.agreement import adjusted_rand_matrix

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
        adjusted_rand_matrix([entry.fit.labels for entry in entries]).mean(axis=1)
        - _FIT_WEIGHT * shortfall
        - _DOUBT_WEIGHT * entropy
        + _SIZE_WEIGHT * np.log(shares / shares.max())
    )

"""Which indices rows in chunks can have, and the few passes that give them."""

from collections.abc import Iterable

from partita.indices.registry import Index, Pass
from partita.indices.sampled import SAMPLED
from partita.summaries.census import Grams

_ON_PAIRS = Pass.WIDTHS | Pass.PAIRS | Pass.NEIGHBOURS | Pass.SORTED


def can_stream(entry: Index) -> bool:
    return entry.name in SAMPLED or not entry.needs & _ON_PAIRS


def grams_for(indices: Iterable[Index]) -> Grams:
    """The scatter sums that the first pass should take along."""
    wanted = [entry.grams for entry in indices if Pass.SCATTER in entry.needs and can_stream(entry)]
    if not wanted:
        return "none"
    return "each" if "each" in wanted else "pooled"

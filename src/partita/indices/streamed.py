"""Which indices rows in chunks can have, and the few passes that give them."""

from collections.abc import Iterable, Sequence

from partita.indices.registry import Index, Pass
from partita.indices.sampled import SAMPLED
from partita.summaries.census import Grams
from partita.summaries.partition import distances_to_own_mean
from partita.summaries.streamed import StreamedPartition

NEEDS_MEMORY = "needs all rows in memory, and these come in chunks"

_ON_PAIRS = Pass.WIDTHS | Pass.PAIRS | Pass.NEIGHBOURS | Pass.SORTED


def can_stream(entry: Index) -> bool:
    return entry.name in SAMPLED or not entry.needs & _ON_PAIRS


def grams_for(indices: Iterable[Index]) -> Grams:
    """The scatter sums that the first pass should take along."""
    names = [entry.name for entry in indices if Pass.SCATTER in entry.needs and can_stream(entry)]
    if not names:
        return "none"
    return "each" if "scott_symons" in names else "pooled"


def plan_second_pass(p: StreamedPartition, entries: Sequence[Index]) -> None:
    terms = [distances_to_own_mean for entry in entries if Pass.CENTRES in entry.needs]
    p.prepare([*terms, *(term for entry in entries for term in entry.terms)])

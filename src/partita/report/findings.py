"""Everything that the report and the command's answer say, as plain data."""

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from partita.blocks.kernel import Array
from partita.data.roles import ColumnRole
from partita.indices.scores import Scores
from partita.report.lineage import Answer
from partita.report.marks import Portrait
from partita.report.members import Dendrogram
from partita.report.profiles import Profile
from partita.report.projection import Projection
from partita.report.rules import Rules
from partita.selection.choice import Candidate
from partita.selection.verdict import Verdict


def is_scored(candidate: Candidate) -> bool:
    """The automatic rule chooses one population by a test, and its 1 only puts it first."""
    return (candidate.k, candidate.score) != (1, 1)


class Silhouettes(NamedTuple):
    """`curves` has a row per cluster: its rows' widths at evenly spaced ranks, falling."""

    means: Array
    curves: Array
    overall: float
    #: The number of rows behind an estimate, or None if every row was measured.
    sample: int | None


@dataclass(frozen=True)
class Findings:
    title: str
    n: int
    sizes: tuple[int, ...]
    outliers: int
    unplaced: int
    weighted_shares: Array | None
    names: tuple[str, ...]
    portraits: list[Portrait]
    #: In a phrase, and in a paragraph.
    method: str
    methods: str
    criterion: str
    value: float
    explanation: str
    candidates: tuple[Candidate, ...]
    runner_up: Candidate | None
    #: None where a part cannot be had, as for one cluster.
    projection: Projection | None
    silhouettes: Silhouettes | None
    verdict: Verdict
    stability: Array | None
    scores: Scores | None
    rules: Rules | None
    dendrogram: Dendrogram | None
    #: Each cluster's rows by name, the most typical first. Empty unless a column names them.
    members: tuple[tuple[str, ...], ...]
    #: This answer and the others, by rising k; and how many more there are.
    answers: tuple[Answer, ...]
    further_answers: int
    #: Where no clusters were found: the k of the most repeatable slicing, and how to ask for it.
    slicing: tuple[int, str] | None
    #: How many rows have all that the picture needs.
    drawable: int
    #: The columns that separate the clusters most come first.
    profiles: tuple[Profile, ...]
    #: The names of those that have a say in a row's cluster.
    carrying: Container[str]
    columns: tuple[ColumnRole, ...]
    notices: tuple[str, ...]
    command: str
    seed: int
    version: str
    #: Whether scales, tiny clusters and rare answers may be shown.
    details: bool
    #: Whether any column is shown because it was asked for.
    described: bool

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def weighted(self) -> bool:
        return self.weighted_shares is not None
